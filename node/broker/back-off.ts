/** Doubles with each earlier failure. It is partly random, so that those who lost one peer do not return together. */
export function backOffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** failures, maxMs) * (0.5 + Math.random() / 2);
}
