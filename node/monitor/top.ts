export type Score<Item> = (item: Item) => number;

/** The items with the highest scores above zero, highest first. It never sorts more than twice `count`. */
export function top<Item>(items: Iterable<Item>, count: number, score: Score<Item>): Item[] {
  let best: { item: Item; points: number }[] = [];
  let floor = 0;
  const trim = (): void => {
    best = best.sort((left, right) => right.points - left.points).slice(0, count);
  };
  for (const item of items) {
    const points = score(item);
    if (points <= floor || best.push({ item, points }) <= 2 * count) continue;
    trim();
    floor = best.at(-1)?.points ?? 0;
  }
  trim();
  return best.map(({ item }) => item);
}

/** At most `count` items: the rankings take turns to name their next one, and any others fill what room is left. */
export function choose<Item>(items: readonly Item[], count: number, scores: readonly Score<Item>[]): readonly Item[] {
  if (items.length <= count) return items;
  const rankings = scores.map((score) => top(items, count, score));
  const inTurns = Array.from({ length: count }, (_, place) => rankings.flatMap((ranking) => ranking[place] ?? []));
  return [...new Set([...inTurns.flat(), ...items.slice(0, count)])].slice(0, count);
}
