import { z } from 'zod';
import { ALERT_KINDS } from '../monitor/index.ts';

export const alertSchema = z
  .strictObject({
    kind: z.enum(ALERT_KINDS),
    subject: z.string().describe('A queue, link, sender or certificate, the node, or * for all beyond the first few'),
    address: z.string().describe('The address concerned, which decides who may see the alert'),
    severity: z.enum(['warning', 'critical']),
    state: z
      .enum(['raised', 'clearing', 'cleared'])
      .describe('It is clearing while its cause has gone, and may return'),
    raisedAt: z.iso.datetime(),
    text: z.string(),
    owner: z.string().optional(),
    contacts: z.array(z.string()).readonly().optional(),
  })
  .meta({ id: 'Alert' });

export const webhookSchema = z.strictObject({
  waiting: z.int(),
  sent: z.int(),
  dropped: z.int(),
  fault: z.string().optional().describe('Why the last attempt failed'),
});
