import { setFlagsFromString } from 'node:v8';

/** With V8's defaults, full garbage collections take half of a node's time when bodies are large. */
const FLAGS = [
  // A small heap would be allowed to grow by as little as a tenth, buffers included. This is V8's own largest factor.
  '--heap-growing-percent=300',
  // Dead buffers would count until the next collection.
  '--no-concurrent-array-buffer-sweeping',
  // A short-lived object that V8 has placed in the old generation would take its message's body there.
  '--no-allocation-site-pretenuring',
];

export function tuneHeap(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
