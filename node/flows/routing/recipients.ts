import { z } from 'zod';

/** Only the directory knows which names are local ones, so they are checked when a message leaves. */
export const recipient = z
  .string()
  .trim()
  .regex(/^\P{C}{1,255}$/u, 'write an address or a local name')
  .refine(
    (text) => !/[.:]\*$/.test(text),
    'a flow cannot broadcast; send to a group that has the broadcast as a member',
  );

/** One or a list, as `stmq_to` has them. */
export const recipients: z.ZodType<string> = z
  .preprocess((given) => (typeof given === 'string' ? [given] : given), z.array(recipient).min(1, 'name a recipient'))
  .transform((names) => names.join(','))
  .meta({ type: ['string', 'array'] });
