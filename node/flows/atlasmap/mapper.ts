import { isTyped } from '../../message/index.ts';
import type { Message } from '../message.ts';
import { parseExact } from '../steps/json/exact.ts';
import { xmlName } from '../steps/json/names.ts';
import { JSON_TYPE, textOf, withText, XML } from '../steps/text.ts';
import { type Definition, type Field, type Mapping, readDefinition } from './file.ts';
import { depthOf, type Format, parsePath, qualified, type Segment } from './path.ts';
import { inputOf, outputOf, type Reader, spread } from './rules.ts';
import { type Item, jsonSource, type Source, xmlSource } from './sources.ts';
import { jsonTarget, type Target, xmlTarget } from './targets.ts';
import { convert, textOfDatum } from './values.ts';

export interface Mapper {
  readonly reads: Format;
  apply(message: Message): Message;
}

interface Side {
  readonly id: string | undefined;
  readonly format: Format;
  readonly namespaces: ReadonlyMap<string, string>;
}

interface Run {
  readonly message: Message;
  readonly source: Source;
  readonly target: Target;
  readonly properties: Map<string, string | undefined>;
}

function sideOf({ dataSource }: Definition, type: 'SOURCE' | 'TARGET'): Side {
  const [document, ...others] = dataSource.filter(({ dataSourceType }) => dataSourceType === type);
  if (!document) throw new Error(`it has no ${type} document`);
  if (others.length > 0) throw new Error(`several ${type} documents are not supported`);
  const namespaces = new Map(document.xmlNamespaces.map(({ alias, uri }) => [alias, uri]));
  return { id: document.id, format: document.uri.startsWith('atlas:xml') ? 'xml' : 'json', namespaces };
}

function pathIn(side: Side, { kind, docId, path, fieldType, jsonType }: Field): Segment[] {
  if (docId && side.id && docId !== side.id)
    throw new Error(`${path} has the docId "${docId}", and its document the id "${side.id}"`);
  if (kind !== side.format) throw new Error(`${path} is no field of a ${side.format} document`);
  if (fieldType === 'COMPLEX' && !jsonType.endsWith('EnumField')) {
    throw new Error(`the COMPLEX field ${path} is not supported; map the fields inside it`);
  }
  return parsePath(path, side.format);
}

const nameOf = ({ name, path }: Field): string => name ?? path.slice(path.lastIndexOf('/') + 1);

function at<Value>(place: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    throw new Error(`${place}: ${(error as Error).message}`);
  }
}

/** A date passes as its text, which is right only while it keeps its type or is a string on one side. */
function checkDates({ inputField, inputFieldGroup, outputField }: Mapping): void {
  const fields = [...inputField, ...(inputFieldGroup?.field ?? []), ...outputField];
  const types = new Set(fields.flatMap(({ fieldType = 'STRING' }) => (fieldType === 'STRING' ? [] : fieldType)));
  if (types.size > 1 && [...types].some((type) => /DATE|TIME/.test(type))) {
    throw new Error(`a conversion between ${[...types].join(' and ')} is not supported`);
  }
}

class Compiler {
  readonly from: Side;
  readonly to: Side;
  /** Of an XML target. */
  rootName: string | undefined;
  private readonly definition: Definition;

  constructor(definition: Definition) {
    this.definition = definition;
    this.from = sideOf(definition, 'SOURCE');
    this.to = sideOf(definition, 'TARGET');
  }

  rule(mapping: Mapping): (run: Run) => void {
    if (mapping.outputField.length === 0) throw new Error('it has no target field');
    checkDates(mapping);
    const { depth, read } = inputOf(mapping, (field) => this.reader(field));
    const writers = mapping.outputField.map((field) => this.writer(field, mapping, depth));
    return (run) => {
      const items = read(run);
      for (const write of writers) write(run, items);
    };
  }

  private reader(field: Field): Reader<Run> {
    const { kind, fieldType } = field;
    if (kind === 'json' || kind === 'xml') {
      const path = pathIn(this.from, field);
      return { depth: depthOf(path), read: ({ source }) => at(field.path, () => source(path, fieldType)) };
    }
    const name = nameOf(field);
    const declared = this.definition[kind === 'constant' ? 'constants' : 'properties'].find(
      (each) => each.name === name,
    );
    const preset = convert(field.value ?? declared?.value ?? null, fieldType);
    if (kind === 'constant' && preset === null) throw new Error(`the constant ${name} has no value`);
    const valueFor = ({ message }: Run): Item['value'] => {
      const stored = kind === 'property' ? message.head.properties.get(name) : undefined;
      return stored === undefined || stored === null
        ? preset
        : convert(String(isTyped(stored) ? stored.value : stored), fieldType);
    };
    return { depth: 0, read: (run) => [{ value: valueFor(run), indices: [] }] };
  }

  private writer(field: Field, mapping: Mapping, depth: number): (run: Run, items: readonly Item[]) => void {
    const output = outputOf(field, mapping, this.definition);
    const path = field.kind === 'property' ? undefined : this.targetPath(field);
    if (path && depthOf(path) > 0) {
      return ({ target }, items) => {
        if (items.length === 0) target.writeEmpty(path);
        for (const { value, indices } of spread({ items, depth }, depthOf(path)))
          target.write(path, indices, output(value));
      };
    }
    return ({ target, properties }, items) => {
      const item = items.at(depth > 0 ? (field.index ?? -1) : 0);
      if (!item) return;
      const value = output(item.value);
      if (path) target.write(path, [], value);
      else properties.set(nameOf(field), value === null ? undefined : textOfDatum(value));
    };
  }

  private targetPath(field: Field): Segment[] {
    const path = pathIn(this.to, field);
    if (this.to.format === 'json') return path;
    for (const { name, prefix } of path) {
      if (xmlName(name) !== name) throw new Error(`"${name}" is no XML name`);
      if (prefix && prefix !== 'xml' && !this.to.namespaces.has(prefix)) {
        throw new Error(`the target document does not declare the prefix ${prefix}`);
      }
    }
    const rootName = qualified(path[0] as Segment);
    this.rootName ??= rootName;
    if (rootName !== this.rootName) throw new Error(`${field.path} has another root element than ${this.rootName}`);
    return path;
  }
}

async function openerOf({ format, namespaces }: Side): Promise<(message: Message) => Source> {
  if (format === 'json') return (message) => jsonSource(parseExact(textOf(message)));
  const { rootElementOf } = await import('../steps/xml/index.ts');
  return (message) => xmlSource(rootElementOf(message), namespaces);
}

/** Throws an error that names the file, the mapping in it, and what is wrong or not supported. */
export async function compileMapper(name: string, bytes: Buffer): Promise<Mapper> {
  const definition = at(name, () => readDefinition(bytes));
  const compiler = at(name, () => new Compiler(definition));
  const rules = definition.mappings.mapping.map((mapping, index) => {
    const place = `${name}, mapping ${index + 1} (to ${mapping.outputField[0]?.path ?? 'nothing'})`;
    const rule = at(place, () => compiler.rule(mapping));
    return (run: Run) => at(place, () => rule(run));
  });
  const { from, to, rootName } = compiler;
  if (to.format === 'xml' && !rootName) throw new Error(`${name}: no mapping writes to the XML document`);
  const open = await openerOf(from);
  return {
    reads: from.format,
    apply(message) {
      const target = rootName ? xmlTarget(rootName, to.namespaces) : jsonTarget();
      const run: Run = { message, source: open(message), target, properties: new Map() };
      for (const rule of rules) rule(run);
      const mapped = withText(message, target.text(), rootName ? XML : JSON_TYPE);
      return run.properties.size > 0 ? mapped.withProperties(run.properties) : mapped;
    },
  };
}
