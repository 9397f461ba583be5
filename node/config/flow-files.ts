import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { WSDL_BYTES_MAX } from '../connectors/web/schema.ts';
import { FILES_BYTES_MAX, kindsOf, TABLE_BYTES_MAX } from '../flows/definition.ts';
import type { Problem } from '../notation/index.ts';
import { causeOf } from '../notation/index.ts';
import type { Source } from './source.ts';

type Document = Record<string, unknown>;

/**
 * Reads the files that flows, tables and services name into their entries, from beside the YAML file. What is wrongly shaped is
 * left for the schema to refuse. Throws a failure.
 */
export async function attachFiles(source: Source, file: string): Promise<void> {
  const problems: Problem[] = [];
  for (const [collection, attach] of [
    ['flows', attachToFlow],
    ['tables', attachToTable],
    ['services', attachToService],
  ] as const) {
    for (const [index, entry] of listOf((source.data as Document)[collection]).entries()) {
      if (typeof entry !== 'object' || entry === null) continue;
      await attach(entry as Document, dirname(file)).catch((error: unknown) => {
        problems.push({ path: [collection, index], text: causeOf(error) });
      });
    }
  }
  if (problems.length > 0) throw source.failure(problems);
}

async function attachToFlow(flow: Document, folder: string): Promise<void> {
  const named = kindsOf(listOf(flow.steps)).flatMap(({ kind, config }) => kind.files?.(config) ?? []);
  if (typeof (flow.files ?? {}) !== 'object') return;
  for (const name of [...named, ...listOf(flow.include)]) {
    if (typeof name !== 'string' || Object.hasOwn(flow.files ?? {}, name)) continue;
    const bytes = await read(folder, name, FILES_BYTES_MAX);
    flow.files = {
      ...(flow.files as object),
      [name]: isUtf8(bytes) ? String(bytes) : { base64: bytes.toString('base64') },
    };
  }
}

async function attachToTable(table: Document, folder: string): Promise<void> {
  const { file, key, encoding = 'utf-8' } = table;
  if (typeof file !== 'string' || !Array.isArray(key)) return;
  if (table.rows !== undefined) throw new Error('give either rows or file');
  const bytes = await read(folder, file, TABLE_BYTES_MAX);
  const { readTable } = await import('./csv/table.ts');
  table.rows = await readTable(bytes, key.map(String), String(encoding)).catch((error: unknown) => {
    throw new Error(`${file}: ${causeOf(error)}`);
  });
  delete table.file;
  delete table.encoding;
}

async function attachToService(service: Document, folder: string): Promise<void> {
  const { wsdl } = service;
  if (typeof wsdl !== 'string') return;
  const bytes = wsdl.includes('<') ? undefined : await read(folder, wsdl, WSDL_BYTES_MAX);
  const { checkedWsdl } = await import('../connectors/web/soap.ts');
  service.wsdl = await checkedWsdl(bytes ?? wsdl);
}

async function read(folder: string, name: string, bytesMax: number): Promise<Buffer> {
  const path = resolve(folder, name);
  try {
    const found = await stat(path);
    if (found.isFile() && found.size <= bytesMax) return await readFile(path);
  } catch (error) {
    throw new Error(`cannot read ${name} (${causeOf(error)}); its path starts at this file's folder`);
  }
  throw new Error(`${name} is not a file of at most ${bytesMax / 2 ** 20} MiB`);
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
