import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 5;

/** Lets messages be delivered between the steps of a long loop. */
export async function inSlices<Item>(items: Iterable<Item>, step: (item: Item, index: number) => void): Promise<void> {
  let index = 0;
  let endMs = performance.now() + SLICE_MS;
  for (const item of items) {
    step(item, index++);
    if (performance.now() < endMs) continue;
    await setImmediate();
    endMs = performance.now() + SLICE_MS;
  }
}
