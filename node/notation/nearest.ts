/** The known word that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const [best] = known
    .filter((candidate) => word.length <= 2 * candidate.length + 2)
    .map((candidate) => ({ candidate, edits: editDistance(word.toLowerCase(), candidate.toLowerCase()) }))
    .sort((left, right) => left.edits - right.edits);
  return best && best.edits <= Math.max(2, best.candidate.length / 3) ? best.candidate : undefined;
}

function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 0; row < from.length; row++) {
    const costs = [row + 1];
    for (let column = 0; column < to.length; column++) {
      const replace = (above[column] ?? 0) + (from[row] === to[column] ? 0 : 1);
      costs.push(Math.min(replace, (above[column + 1] ?? 0) + 1, (costs[column] ?? 0) + 1));
    }
    above = costs;
  }
  return above[to.length] ?? 0;
}
