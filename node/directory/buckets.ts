const NONE: ReadonlySet<never> = new Set();

/** Members by a key that several may share. */
export class Buckets<Member> {
  private readonly byKey = new Map<string, Set<Member>>();

  get(key: string): ReadonlySet<Member> {
    return this.byKey.get(key) ?? NONE;
  }

  add(key: string, member: Member): void {
    this.byKey.set(key, (this.byKey.get(key) ?? new Set<Member>()).add(member));
  }

  delete(key: string, member: Member): void {
    const members = this.byKey.get(key);
    if (members?.delete(member) && members.size === 0) this.byKey.delete(key);
  }
}
