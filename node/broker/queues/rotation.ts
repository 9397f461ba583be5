/** A ring's links are kept in its members, so that joining and leaving allocate nothing. */
export interface Linked<Member> {
  before: Member | undefined;
  after: Member | undefined;
}

/** Members that take turns. */
export class Rotation<Member extends Linked<Member>> {
  size = 0;
  /** Whose turn it is. */
  current: Member | undefined;

  /** It gets the last turn, unless it has a place already. */
  add(member: Member): void {
    if (member.after) return;
    this.current ??= member;
    const last = this.current.before ?? member;
    member.before = last;
    member.after = this.current;
    last.after = member;
    this.current.before = member;
    this.size++;
  }

  remove(member: Member): void {
    const { before, after } = member;
    if (!before || !after) return;
    this.pass(member);
    before.after = after;
    after.before = before;
    member.before = member.after = undefined;
    if (--this.size === 0) this.current = undefined;
  }

  /** Ends the member's turn, if it has the turn. */
  pass(member: Member): void {
    if (this.current === member) this.current = member.after;
  }
}
