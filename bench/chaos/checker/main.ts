import { check } from './check.ts';

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Name the folder that has the histories of a run');
const verdict = await check(folder);
console.log(JSON.stringify(verdict, undefined, 2));
process.exitCode = Object.keys(verdict.breaches).length > 0 ? 1 : 0;
