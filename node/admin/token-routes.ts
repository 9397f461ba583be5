import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import {
  ACCESS_LIFETIME_MS,
  type Directory,
  type IdentityToken,
  mintIdentityToken,
  nameOfPrincipal,
  putting,
  REFRESH_LIFETIME_MS,
  removing,
  SERVICES,
} from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { formatDuration, parseDuration } from '../notation/index.ts';
import { scalar, section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { applyChanges } from './changes.ts';
import { ApiError } from './errors.ts';
import { pageOf } from './listing.ts';
import { listKeys, pageSchema } from './paging.ts';
import { type ApiRequest, Reply, type Route, route } from './route.ts';

const TOKENS_PER_SUBJECT_MAX = 16;
/** Keeps an access token below 4,095 characters, from which on Core sends a password at twice the size. */
const TERMS_BYTES_MAX = 1536;
const BODY_BYTES_MAX = 16_384;
const OWN_CLAIMS = ['iss', 'sub', 'iat', 'nbf', 'exp', 'authID', 'services_access'];

function lifetime({ min, max }: { readonly min: number; readonly max: number }): z.ZodType<number, string> {
  return scalar((text) => parseDuration(text, min, max));
}

const termsSchema = section({
  subject: z.string().max(255, 'use at most 255 characters').describe("A subscriber's address or an admin's name"),
  description: z
    .string()
    .regex(/^\P{C}{1,255}$/u, 'use 1 to 255 characters, none of them invisible')
    .optional(),
  services: z
    .array(z.string().regex(/^[^\s\p{C}]+$/u, 'write a name with no space'))
    .min(1, 'it is empty, so the token would open nothing')
    .optional()
    .describe(`The node's own are ${SERVICES.join(', ')}, which are also the default`),
  claims: z
    .record(z.string(), z.unknown())
    .refine((claims) => !OWN_CLAIMS.some((name) => name in claims), `the node sets ${OWN_CLAIMS.join(', ')} itself`)
    .optional(),
  accessLifetime: lifetime(ACCESS_LIFETIME_MS).optional().describe('1m to 10m; 5m by default'),
  refreshLifetime: lifetime(REFRESH_LIFETIME_MS).optional().describe('30d, the default, to 365d'),
}).refine(
  ({ services, claims }) => Buffer.byteLength(JSON.stringify([services, claims])) <= TERMS_BYTES_MAX,
  `services and claims may take ${TERMS_BYTES_MAX} bytes together, so that the token fits into a login`,
);

const tokenSchema = z.strictObject({
  id: z.string(),
  subject: z.string(),
  description: z.string().optional(),
  services: z.array(z.string()),
  claims: z.record(z.string(), z.any()).optional(),
  accessLifetime: z.string(),
  refreshLifetime: z.string(),
  createdAt: z.string().optional(),
});

const pairSchema = z
  .strictObject({
    access_token: z.string(),
    refresh_token: z.string(),
    token_type: z.literal('Bearer'),
    expires_in: z.number().describe('Seconds'),
  })
  .meta({ id: 'TokenPair' });

export const tokenRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/api/tokens',
    summary: 'Make an identity token, which is shown this once',
    access: ['administrator'],
    body: termsSchema,
    bodyBytesMax: BODY_BYTES_MAX,
    answer: tokenSchema.extend({ token: z.string() }),
    statuses: [201],
    handle: (request) => create(request),
  }),
  route({
    method: 'GET',
    path: '/api/tokens',
    summary: 'List the identity tokens',
    access: ['auditor'],
    query: section({ ...listKeys, subject: z.string().optional() }),
    answer: pageSchema(tokenSchema),
    handle: (request) => {
      const authority = Authority.of(request);
      const { broker, query } = request;
      const page = pageOf(request, query, {
        name: 'tokens',
        all: () => tokensOf(broker.directory, query.subject),
        has: (entry) => broker.directory.entries.tokens.has(entry.id) && authority.sees(putting('tokens', entry)),
        key: ({ subject, id }) => `${addressKey(subject)} ${id}`,
        addresses: ({ subject }) => [subject],
        texts: ({ id, subject, description }) => [id, subject, description],
      });
      return { ...page, items: page.items.map(shown) };
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/tokens/{id}',
    summary: 'Delete an identity token, with all that it has bought and the connections that those opened',
    access: ['administrator'],
    params: z.strictObject({ id: z.string() }),
    handle: async (request) => {
      const { id } = request.params;
      const entry = request.broker.directory.entries.tokens.get(id);
      if (!entry || !Authority.of(request).sees(putting('tokens', entry))) {
        throw new ApiError(404, 'There is no such token; GET /api/tokens lists their ids');
      }
      await applyChanges(request, [removing('tokens', id)]);
    },
  }),
  route({
    method: 'POST',
    path: '/api/token-key',
    summary: 'Replace the signing key. All access tokens end, with the connections that they opened',
    access: ['administrator'],
    answer: z.strictObject({ kid: z.string() }),
    handle: async (request) => {
      const { actor, broker } = request;
      Authority.of(request).require('administrator', broker.directory.node.key);
      return { kid: await broker.admission.tokens.replaceKey(actor.name) };
    },
  }),
  route({
    method: 'POST',
    path: '/auth-common/auth',
    summary: 'Buy an access token and a refresh token with an identity token',
    access: 'anyone',
    body: z.object({ ident_token: z.string() }),
    bodyBytesMax: BODY_BYTES_MAX,
    answer: pairSchema,
    handle: ({ broker, body, http }) => broker.admission.tokens.exchange(body.ident_token, socketOf(http)),
  }),
  route({
    method: 'POST',
    path: '/auth-common/refresh',
    summary: 'Spend a refresh token on a new pair',
    access: 'anyone',
    body: z.object({ refresh_token: z.string() }),
    bodyBytesMax: BODY_BYTES_MAX,
    answer: pairSchema,
    handle: ({ broker, body, http }) => broker.admission.tokens.refresh(body.refresh_token, socketOf(http)),
  }),
  route({
    method: 'GET',
    path: '/auth-common/key',
    summary: 'The public key of the access tokens, in PEM',
    access: 'anyone',
    rawAnswer: ['text/plain'],
    handle: async ({ broker }) =>
      new Reply(200, { 'Content-Type': 'text/plain' }, (await broker.admission.tokens.keys.current()).pem),
  }),
  route({
    method: 'GET',
    path: '/auth-common/jwks',
    summary: 'The public keys of the access tokens that may still hold, as a JSON Web Key Set',
    access: 'anyone',
    answer: z.strictObject({ keys: z.array(z.any()) }),
    handle: async ({ broker }) => ({ keys: await broker.admission.tokens.keys.published() }),
  }),
];

async function create(
  request: ApiRequest<unknown, unknown, z.output<typeof termsSchema>>,
): Promise<z.input<typeof tokenSchema> & { token: string }> {
  const { subject, accessLifetime, refreshLifetime, ...terms } = request.body;
  const { token, entry } = mintIdentityToken({
    ...terms,
    ...subjectOf(request, subject),
    accessLifetimeMs: accessLifetime,
    refreshLifetimeMs: refreshLifetime,
  });
  const precondition = (): void => {
    if (tokensOf(request.broker.directory, entry.subject).length < TOKENS_PER_SUBJECT_MAX) return;
    throw new ApiError(409, `${entry.subject} may have ${TOKENS_PER_SUBJECT_MAX} identity tokens; delete one`);
  };
  await applyChanges(request, [putting('tokens', entry)], { precondition });
  return { ...shown(entry), token };
}

/** A login stands for its holder only to an actor who sees that one, as a refusal would name it. */
function subjectOf(
  request: ApiRequest<unknown, unknown, unknown>,
  name: string,
): Pick<IdentityToken, 'subject' | 'kind'> {
  const { directory } = request.broker;
  const principal = directory.account(name)?.principal;
  if (!principal || principal.kind === 'child') return { subject: name };
  const subject = nameOfPrincipal(principal);
  const isKnown = addressKey(subject) === addressKey(name) || Authority.of(request).seesSubject(subject);
  return isKnown ? { subject, kind: principal.kind } : { subject: name };
}

function tokensOf({ entries, tokens }: Directory, subject: string | undefined): IdentityToken[] {
  return [...(subject ? tokens.get(addressKey(subject)) : entries.tokens.values())];
}

function shown(entry: IdentityToken): z.input<typeof tokenSchema> {
  const { id, subject, description, services = SERVICES, claims, createdAt } = entry;
  return {
    ...{ id, subject, description, services: [...services], claims, createdAt },
    accessLifetime: formatDuration(entry.accessLifetimeMs ?? ACCESS_LIFETIME_MS.default),
    refreshLifetime: formatDuration(entry.refreshLifetimeMs ?? REFRESH_LIFETIME_MS.default),
  };
}

function socketOf(http: IncomingMessage | undefined): IncomingMessage['socket'] {
  if (http) return http.socket;
  throw new ApiError(403, 'Tokens are bought at the node itself, and not through a link');
}
