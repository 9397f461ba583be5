import { posix } from 'node:path';
import { Ajv, type AnySchemaObject, type ErrorObject, type Options } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { type Context, next, type Step } from '../../step.ts';
import { Pattern } from '../pattern.ts';
import { parseJson } from './exact.ts';
import { jsonForm } from './form.ts';
import { isMultiple } from './numbers.ts';

const BASE = 'flow:/';

/** Unknown keywords and `format` are annotations, as the standard has it. */
const OPTIONS: Options = {
  strict: false,
  validateFormats: false,
  ownProperties: true,
  logger: false,
  code: { regExp: Object.assign((source: string) => new Pattern(source), { code: 'Pattern' }) },
};

function describe({ instancePath, message, params }: ErrorObject): string {
  const key = params.additionalProperty ?? params.unevaluatedProperty;
  return `${instancePath || '/'} ${message}${key === undefined ? '' : ` (${key})`}`;
}

export async function validateJson(file: string, context: Context): Promise<Step> {
  const read = (name: string): AnySchemaObject => parseJson(context.text(name), name) as AnySchemaObject;
  const stated = read(file);
  const schema: AnySchemaObject = typeof stated === 'boolean' ? { allOf: [stated] } : stated;
  /** A reference is to a file's name, or to its `$id`. */
  const loadSchema = async (uri: string): Promise<AnySchemaObject> => {
    const path = decodeURI(uri.startsWith(BASE) ? uri.slice(BASE.length) : uri);
    const names = [...context.files.keys()];
    const name =
      names.find((candidate) => posix.normalize(candidate) === path) ??
      names.find((candidate) => candidate.endsWith('.json') && read(candidate).$id === uri);
    if (name === undefined) throw new Error(`${path} may not be read: it is not one of the flow's own files`);
    return { $id: uri, ...read(name) };
  };
  const draft = String(schema.$schema);
  const Validator = draft.includes('draft-07') ? Ajv : draft.includes('2019-09') ? Ajv2019 : Ajv2020;
  const validator = new Validator({ ...OPTIONS, loadSchema });
  validator.removeKeyword('multipleOf').addKeyword({
    keyword: 'multipleOf',
    type: 'number',
    errors: false,
    error: { message: ({ schema: step }) => `must be multiple of ${step}` },
    validate: (step: number, value: number) => isMultiple(value, step),
  });
  const validate = await validator.compileAsync({ $id: BASE + encodeURI(file), ...schema, $async: false });
  return (message) => {
    if (validate(message.form(jsonForm).value)) return next(message);
    throw new Error(`The body does not match ${file}: ${validate.errors?.slice(0, 5).map(describe).join('; ')}`);
  };
}
