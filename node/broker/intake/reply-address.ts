import { type Directory, isUnder } from '../../directory/index.ts';
import { addressKey, isAddress, isTemporaryAddress } from '../../message/index.ts';

/**
 * The address that a reply-to stands for, if the sender itself reads there. Any temporary counts, as only its owner can
 * have given its address away.
 */
export function ownReplyAddress(directory: Directory, from: string, replyTo: string): string | undefined {
  const holderOf = (address: string): string => directory.routes.resolve({ key: addressKey(address) })?.name ?? '';
  const local = directory.localName(replyTo);
  if (local) return directory.mayRead(holderOf(from), local.name) ? local.address : undefined;
  const isOwn = isAddress(replyTo) && isUnder(replyTo, from) && holderOf(replyTo) === holderOf(from);
  return isOwn || isTemporaryAddress(replyTo) ? replyTo : undefined;
}
