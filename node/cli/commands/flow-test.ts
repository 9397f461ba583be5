import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import { attachFiles } from '../../config/flow-files.ts';
import { entrySchemas } from '../../config/index.ts';
import { Source } from '../../config/source.ts';
import { type Shown, type Trial, tryFlow } from '../../flows/index.ts';
import { addressKey } from '../../message/index.ts';
import { causeOf, Failure, oneLine } from '../../notation/index.ts';
import { explain, toProblems } from '../../notation/shapes.ts';
import { print, printJson } from '../terminal.ts';

export interface TestOptions {
  readonly config: string;
  readonly contentType?: string;
  readonly from?: string;
  readonly to?: string;
  readonly type?: string;
  readonly property?: Record<string, string>;
  readonly json?: boolean;
}

/** The rest of a config is not looked at, so a file for `aos2 apply` serves too. */
const fileSchema = z.object({
  flows: z.array(entrySchemas.flows).default([]),
  tables: z.array(entrySchemas.tables).default([]),
});

export async function testFlow(address: string, file: string, options: TestOptions): Promise<void> {
  const { config, json, property: properties, ...envelope } = options;
  const source = new Source(config, process.env);
  await attachFiles(source, config);
  const { data, error } = fileSchema.safeParse(source.data, { error: explain });
  if (!data) throw source.failure(error.issues.flatMap(toProblems));
  const index = data.flows.findIndex((flow) => addressKey(flow.address) === addressKey(address));
  const flow = data.flows[index];
  if (!flow) throw new Failure('badInput', `${config} has no flow ${address}; "aos2 export" writes the stored ones`);
  const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file)).catch((cause: unknown) => {
    throw new Failure('badInput', `Cannot read ${file} (${causeOf(cause)})`);
  });
  const sample = { ...envelope, properties, base64: bytes.toString('base64') };
  const trial = await tryFlow(flow, sample, (name) => data.tables.find((table) => table.name === name)).catch(
    (cause: unknown) => {
      throw source.failure([{ path: ['flows', index], text: causeOf(cause) }]);
    },
  );
  if (json) printJson(trial);
  else print(describe(trial, bytes.toString()));
  if (trial.outcome.failed) throw new Failure('failed', 'The sample would fail');
}

/** A body is shown only where it differs from the one shown before. */
function describe({ steps, outcome }: Trial, sample: string): string {
  const lines: string[] = [];
  let last: string | undefined = sample;
  for (const { step, results, moreResults } of steps) {
    lines.push(`step ${step}`);
    for (const result of results) {
      lines.push(`  ${summaryOf(result)}`);
      for (const [name, value] of Object.entries(result.properties ?? {}))
        lines.push(`    ${oneLine(`${name} = ${value}`)}`);
      const body = result.text ?? (result.base64 && `base64: ${result.base64}`);
      if (body === undefined || body === last) continue;
      lines.push(
        ...body
          .trimEnd()
          .split(/\r?\n/)
          .map((line) => `    | ${line}`),
        ...(result.isCut ? ['    | ...'] : []),
      );
      last = body;
    }
    if (moreResults) lines.push(`  and ${moreResults} more`);
  }
  const more = outcome.moreResults ? [`and ${outcome.moreResults} more`] : [];
  return [...lines, `outcome: ${[...outcome.results.map(summaryOf), ...more].join('; ')}`].join('\n');
}

function summaryOf({ kind, to, reason }: Shown): string {
  return oneLine(
    { next: 'goes on', send: `sent to ${to}`, drop: `dropped: ${reason}`, fault: `failed: ${reason}` }[kind],
  );
}
