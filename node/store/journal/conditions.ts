import { addressKey, namesIn } from '../../message/index.ts';
import { type Block, Column } from './block.ts';

/** All that is given must hold. An address covers those below it. */
export interface Condition {
  readonly from?: string | undefined;
  /** A recipient, or the group, alias or node that re-addressed the message. */
  readonly to?: string | undefined;
  readonly type?: string | undefined;
}

export function covers(branchKey: string, address: string): boolean {
  const key = addressKey(address);
  return key.startsWith(branchKey) && (key.length === branchKey.length || key[branchKey.length] === '.');
}

/** Tells whether a row meets any of the conditions. */
export function matcher(block: Block, conditions: readonly Condition[]): (row: number) => boolean {
  const test = (column: number, wanted: string | undefined, fits: (text: string) => boolean) => {
    if (wanted === undefined) return () => true;
    const verdicts = new Int8Array(block.texts.length);
    return (row: number): boolean => {
      const place = block.get(row, column);
      verdicts[place] ||= fits(block.texts[place] as string) ? 1 : -1;
      return verdicts[place] === 1;
    };
  };
  const tests = conditions.map(({ from, to, type }) => {
    const [fromKey, toKey] = [addressKey(from ?? ''), addressKey(to ?? '')];
    const isRecipient = (name: string): boolean => covers(toKey, name);
    const hasType = test(Column.type, type, (text) => text === type);
    const hasSender = test(Column.from, from, (text) => covers(fromKey, text));
    const hasRecipient = test(Column.to, to, (text) => namesIn(text).some(isRecipient));
    const hasVia = test(Column.via, to, isRecipient);
    return (row: number): boolean => hasType(row) && hasSender(row) && (hasRecipient(row) || hasVia(row));
  });
  return (row) => tests.some((fits) => fits(row));
}
