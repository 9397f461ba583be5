import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import vm from 'node:vm';
import { z } from 'zod';
import { unlessRefused, type Value } from '../../message/index.ts';
import type { Message } from '../message.ts';
import { type Context, drop, next, type Result, type Step, send } from '../step.ts';
import { UTF8 } from './charsets.ts';
import { dataOf, JSON_TYPE, mediaTypeOf, propertiesOf, redeclared, textOf, withText } from './text.ts';

/** Runs before the module. A stack trace hook would be handed objects from outside the context. */
const PRELUDE = `
  Object.defineProperty(Error, 'prepareStackTrace', { value: undefined });
  Object.defineProperty(globalThis, 'Error', { value: Error, writable: false, configurable: false });
  delete globalThis.FinalizationRegistry;
  delete globalThis.SharedArrayBuffer;
  delete globalThis.Atomics;
  globalThis.gc = undefined;
  delete globalThis.WebAssembly;`;

/** Only strings pass in and out. Any object or function of ours would lead to the process. */
const adapter = (file: string): string => `
  import step from ${JSON.stringify(`./${file}`)};
  if (typeof step !== 'function') throw new Error('its default export must be a function');
  let answer;
  const finite = (key, item) => {
    if (typeof item !== 'number' || Number.isFinite(item)) return item;
    throw new Error('its result has ' + item + ' for "' + key + '", which JSON lacks');
  };
  const succeed = (value) => { answer = JSON.stringify({ value }, finite); };
  const fail = (error) => { answer = JSON.stringify({ error: String(error?.message ?? error) }); };
  export const take = () => answer;
  export function call(json) {
    answer = undefined;
    try {
      const value = step(...JSON.parse(json));
      if (value instanceof Promise) value.then(succeed).catch(fail);
      else succeed(value);
    } catch (error) {
      fail(error);
    }
  }`;

const result = z.strictObject({
  text: z.string().optional(),
  json: z.unknown().optional(),
  base64: z.base64().optional(),
  contentType: z.string().optional(),
  properties: z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])).optional(),
  to: z.string().optional(),
  drop: z.string().optional(),
});
type Given = z.infer<typeof result>;

/** Thrown as a string, for the same reason. */
function refuseImport(): never {
  throw 'import() is not available; import files of the flow statically';
}

async function load(file: string, { files, text }: Context): Promise<{ call(json: string): void; take(): unknown }> {
  const context = vm.createContext(Object.create(null), { codeGeneration: { strings: false, wasm: false } });
  vm.runInContext(PRELUDE, context);
  const create = (source: string, identifier: string): vm.SourceTextModule =>
    new vm.SourceTextModule(source, { context, identifier, importModuleDynamically: refuseImport });
  const modules = new Map<string, vm.SourceTextModule>();
  const root = create(adapter(file), '.');
  await root.link((specifier, { identifier }) => {
    const name = posix.join(posix.dirname(identifier), specifier);
    const stored = [name, `./${name}`].find((each) => files.has(each));
    if (!stored) throw new Error(`${specifier} may not be imported: it is not one of the flow's own files`);
    if (!modules.has(name)) modules.set(name, create(text(stored), name));
    return modules.get(name) as vm.SourceTextModule;
  });
  // With no timers and no input, all that can ever settle has done so by the next turn.
  const unsettled = await Promise.race([root.evaluate(), setImmediate(true)]);
  if (unsettled) throw new Error(`${file} awaits a promise that never settles`);
  return root.namespace as Awaited<ReturnType<typeof load>>;
}

function propertyValue(value: string | number | boolean | null): Value | undefined {
  if (typeof value !== 'number') return value ?? undefined;
  return { type: (value | 0) === value ? 'int' : 'double', value };
}

/** Only what differs from the input is changed, so that the rest keeps its bytes and its types. */
function resultOf(message: Message, input: Given, output: Given): Result {
  if (output.drop !== undefined) return drop(output.drop);
  const { text, json, base64, to } = output;
  const contentType = output.contentType === input.contentType ? undefined : output.contentType;
  const mediaType = contentType?.split(';')[0];
  let made = message;
  if (json !== undefined) made = withText(message, JSON.stringify(json), mediaType ?? JSON_TYPE);
  else if (base64 !== undefined && base64 !== input.base64) {
    made = message.withBody({ kind: 'bytes', bytes: Buffer.from(base64, 'base64') }, contentType);
  } else if (text !== undefined && text !== input.text) {
    made = withText(message, redeclared(text, UTF8), mediaType ?? mediaTypeOf(message) ?? 'text/plain');
  } else if (contentType !== undefined) made = message.withHead({ contentType });
  const changes = Object.entries(output.properties ?? {}).filter(([name, value]) => input.properties?.[name] !== value);
  if (changes.length > 0) made = made.withProperties(changes.map(([name, value]) => [name, propertyValue(value)]));
  return to === undefined ? next(made) : send(made, to);
}

export async function runModule(file: string, settings: Record<string, string>, context: Context): Promise<Step> {
  context.file(file);
  const { call, take } = await load(file, context);
  return async (message) => {
    const text = unlessRefused(() => textOf(message));
    const base64 = text === undefined ? dataOf(message)?.toString('base64') : undefined;
    const input: Given = { text, base64, contentType: message.head.contentType, properties: propertiesOf(message) };
    call(JSON.stringify([input, settings]));
    if (take() === undefined) await setImmediate();
    const answer = take();
    if (typeof answer !== 'string') throw new Error(`${file} returned a promise that never settles`);
    const { value, error } = JSON.parse(answer) as { value?: unknown; error?: string };
    if (error !== undefined) throw new Error(`${file} threw: ${error}`);
    const outputs = z.array(result).safeParse([value].flat());
    if (outputs.success) return outputs.data.map((output) => resultOf(message, input, output));
    const [issue] = outputs.error.issues;
    throw new Error(`${file} must return a message, several, or { drop }: ${issue?.path.join('.')}: ${issue?.message}`);
  };
}
