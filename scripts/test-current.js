// Runs the quick tests on conda-forge's current Node.js and PostgreSQL. Its parameters go to Vitest.
import { delimiter } from 'node:path';
import { condaPrograms } from './conda.js';
import { run } from './system.js';

const programs = condaPrograms('nodejs', 'postgresql');
process.env.PATH = `${programs}${delimiter}${process.env.PATH}`;
process.env.AOS2_POSTGRES_BIN = programs;
for (const program of ['node', 'postgres']) run(program, ['--version']);
run('node', ['node_modules/vitest/vitest.mjs', 'run', ...process.argv.slice(2)]);
