import {
  type Change,
  COLLECTION_NAMES,
  Directory,
  type DirectoryDefinition,
  type Holder,
  isUnder,
  nameProblems,
  policyProblem,
  putting,
  referenceProblems,
} from '../directory/index.ts';
import { formatPath, type Problem } from '../notation/index.ts';

/** Holds the config's entries to the rules that those of the API meet. */
export function* checkDirectory(definition: DirectoryDefinition): Iterable<Problem> {
  const { node, parent, legacy, queueDefaults } = definition;
  if (parent && (!isUnder(node, parent.node) || isUnder(parent.node, node))) {
    const text = `${node} does not lie below ${parent.node}; a node's name starts with its parent's`;
    yield { path: ['parent', 'node'], text };
  }
  const text = policyProblem(queueDefaults);
  if (text) yield { path: ['queueDefaults'], text };

  const directory = new Directory({ node, parent, legacy, queueDefaults });
  const places = new Map<string, number>();
  const describe = ({ collection, key, field }: Holder): string =>
    formatPath([collection, places.get(`${collection} ${key}`) as number, field]);
  const all = COLLECTION_NAMES.flatMap((collection) =>
    (definition[collection] ?? []).map((entry, index): [Change, number] => [putting(collection, entry), index]),
  );
  for (const [change, index] of all) {
    const problems = nameProblems(directory, change, describe);
    for (const { path, text } of problems) yield { path: [change.collection, index, ...path], text };
    if (problems.length > 0) continue;
    directory.set(change);
    places.set(`${change.collection} ${change.key}`, index);
  }
  for (const [change, index] of all) {
    for (const { path, text } of referenceProblems(directory, change))
      yield { path: [change.collection, index, ...path], text };
  }
}
