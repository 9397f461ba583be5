import { EVERYTHING, type Grant, isUnder, ROLES, type Role } from '../directory/index.ts';

/** What both allow. */
export function commonRoles(left: readonly Grant[], right: readonly Grant[]): Grant[] {
  const common = left.flatMap((one) =>
    right.flatMap((other): Grant[] => {
      const [wide, narrow] = isUnder(other.branch ?? EVERYTHING, one.branch ?? EVERYTHING)
        ? [one, other]
        : [other, one];
      if (!isUnder(narrow.branch ?? EVERYTHING, wide.branch ?? EVERYTHING)) return [];
      const role = ROLES.find((each) => each === one.role || each === other.role) as Role;
      return [{ role, branch: narrow.branch, readBodies: (one.readBodies && other.readBodies) || undefined }];
    }),
  );
  return [...new Map(common.map((grant) => [JSON.stringify(grant), grant])).values()];
}

/** What lies in both, where undefined stands for everything. */
export function commonBranches(
  left: readonly string[] | undefined,
  right: readonly string[] | undefined,
): readonly string[] | undefined {
  if (!left || !right) return left ?? right;
  const within = (inner: readonly string[], outer: readonly string[]): string[] =>
    inner.filter((branch) => outer.some((other) => isUnder(branch, other)));
  return [...new Set([...within(left, right), ...within(right, left)])];
}
