const moduleOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

const HOOK = `import { writeSync } from 'node:fs';
  export function resolve(name, context, next) { writeSync(2, name + '\\n'); return next(name, context); }`;

/** Options that make Node.js name each import on standard error. */
export const NAMING_IMPORTS = [
  '--import',
  moduleOf(`import { register } from 'node:module'; register(${JSON.stringify(moduleOf(HOOK))});`),
];

export const librariesIn = (stderr) => [...new Set(stderr.match(/^[@a-z][\w/-]*$/gm))].sort();
