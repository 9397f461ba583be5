import { z } from 'zod';
import { password, section } from '../cli/config/index.ts';
import { type Change, proofOf, ROLES } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { warnOfLogins } from './changes.ts';
import { ApiError } from './errors.ts';
import { type Route, route } from './route.ts';

export const grantsSchema = z.array(
  z
    .strictObject({ role: z.enum(ROLES), branch: z.string().optional(), readBodies: z.boolean().optional() })
    .meta({ id: 'Grant' }),
);

export const accountRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/whoami',
    summary: 'Who asks, and with which roles at this node',
    access: ['auditor', 'subscriber'],
    answer: z.strictObject({
      node: z.string(),
      name: z.string(),
      kind: z.enum(['admin', 'subscriber']),
      roles: grantsSchema,
    }),
    handle: ({ actor: { name, kind, roles }, broker }) => ({
      node: broker.directory.node.text,
      name,
      kind: kind as 'admin' | 'subscriber',
      roles,
    }),
  }),
  route({
    method: 'PUT',
    path: '/api/password',
    summary: "Change one's own password. The connections that used the old one are closed",
    access: ['auditor', 'subscriber'],
    body: section({ password }),
    async handle(request) {
      const { actor, broker, body } = request;
      const collection = actor.kind === 'admin' ? 'admins' : 'subscribers';
      const key = addressKey(actor.name);
      // A token or a certificate must not be enough to gain a password.
      if (!actor.account || proofOf(actor.account).method !== 'password') {
        throw new ApiError(
          403,
          'Log in at this node with the password that is to be changed; one in LDAP is changed there',
        );
      }
      const entry = actor.account.secret;
      const { passwordHash: _, ...rest } = entry;
      const changes = [{ collection, key, entry: { ...rest, password: body.password } } as Change];
      warnOfLogins(request, changes);
      await broker.registry.change(changes, {
        actor: actor.name,
        precondition() {
          if (broker.directory.entries[collection].get(key) === entry) return;
          throw new ApiError(409, `${actor.name} has just been changed; try again`);
        },
      });
    },
  }),
];
