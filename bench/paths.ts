import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** This file runs as dist/bench/paths.js. */
const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const SOURCES: string = join(ROOT, 'bench');
export const JMS_CLIENTS: string = join(ROOT, 'test', 'jms', 'pom.xml');
export const CACHE: string = join(ROOT, '.cache', 'bench');
export const PROFILES: string = join(CACHE, 'profiles');
export const CHART: string = join(ROOT, 'docs', 'performance.svg');
export const NODE_COMMAND: string = join(ROOT, 'dist', 'node', 'cli', 'main.js');
