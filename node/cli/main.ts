#!/usr/bin/env node
import { CommanderError } from 'commander';
import { causeOf, EXIT, Failure } from '../notation/index.ts';
import { createProgram } from './program.ts';
import { remark } from './terminal.ts';

// Later releases of Node.js have this. Without it pg tells the runtime by trying the Fetch API, which loads all of that.
Object.assign(globalThis, 'navigator' in globalThis ? {} : { navigator: { userAgent: 'Node.js' } });

const streams = [process.stdout, process.stderr];
// A reader that has gone, as after `| head`, must not cut a command short. Writes that matter check their own result.
for (const stream of streams) stream.on('error', () => {});

try {
  await (await createProgram(process.argv[2])).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.badInput;
  else {
    remark(causeOf(error));
    process.exitCode = EXIT[error instanceof Failure ? error.kind : 'failed'];
  }
}

// A failed command may leave a connection open, which must not keep the process alive.
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write('', flushed))));
process.exit();
