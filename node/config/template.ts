import { randomBytes } from 'node:crypto';
import { DEFAULT_QUEUE_POLICY as QUEUE } from '../directory/index.ts';
import { parseAddress } from '../message/index.ts';
import { AMQP_PORT, formatDuration, formatSize, HTTP_PORT, LOOPBACK } from '../notation/index.ts';
import { DEFAULT_JOURNAL_KEEP_MS, defaultData, DEFAULT_LIMITS as LIMITS } from './settings.ts';

/** Hexadecimal needs no escaping in YAML, a URL or a shell. */
export function generatePassword(): string {
  return randomBytes(12).toString('hex');
}

/** A first config: a lone node with one admin and two subscribers, and the other usual keys as comments. */
export function configTemplate(name: string, data?: string): string {
  const node = parseAddress(name).text.replace(':', '.');
  const parent = node.includes('.') ? node.slice(0, node.lastIndexOf('.')) : 'PARENT';
  return `# An AOS-2 node. Check this file with "aos2 check", and apply changes with "aos2 reload".
# Any value may come from the environment, as in  password: "\${APP_PASSWORD}"

node: "${node}"

# A private PostgreSQL lives here. To use a server of your own, replace this key with
#   database: postgres://user:password@host/name?sslmode=verify-full
data: ${data ? JSON.stringify(data) : defaultData(node)}

# An address beyond loopback needs "tls" below, or else  allowPlaintext: true
listen:
  amqp: ${LOOPBACK}:${AMQP_PORT}
  http: ${LOOPBACK}:${HTTP_PORT}

# With a certificate, every listener speaks TLS. Run  aos2 pki ca && aos2 pki node ${node} --host HOST
# and add  tls: { cert: pki/${node}.crt, key: pki/${node}.key, ca: pki/ca.crt }

# Admins read the status over HTTP and the dead-letter queue, DLQ, over AMQP.
admins:
  - { name: admin, password: "${generatePassword()}" }

# A subscriber logs in with its address or its login, sends anywhere, and reads its own queue.
subscribers:
  - { address: ${node}.APP1, password: "${generatePassword()}" }
  - { address: ${node}.APP2, password: "${generatePassword()}" }

# Encrypts the key that signs tokens, and the passwords that connectors, services and REST pushes are given at run time.
# A standby and a restore need the same key, so keep a copy, apart from the backups.
secrets: { key: "${randomBytes(32).toString('hex')}" }

# Queues and topics under any names, for JMS and REST applications. Every subscriber may send to them.
# queues:
#   - { name: orders.in, readers: [${node}.APP2] }
# topics:
#   - { name: prices, readers: ["*"] }

# A child dials its parent, with the password that the parent lists for it.
# parent: { node: ${parent}, urls: ["amqp://${LOOPBACK}:${AMQP_PORT + 1}"], password: "\${LINK_PASSWORD}" }
# children:
#   - { node: ${node}.CHILD, password: "${generatePassword()}" }

# Addresses that are reached through another neighbour than their names suggest.
# routes:
#   - { prefix: ${node}.MOVED, via: ${node}.CHILD }

# The defaults. A subscriber's "queue" overrides queueDefaults for that subscriber.
# queueDefaults:
#   maxSize: ${formatSize(QUEUE.bytesMax)}
#   maxMessages: unlimited
#   maxAttempts: ${QUEUE.attemptsMax}
#   retryDelay: ${formatDuration(QUEUE.retryDelayMs)}
#   maxRetryDelay: ${formatDuration(QUEUE.retryDelayMaxMs)}
# limits:
#   messageSize: ${formatSize(LIMITS.messageBytesMax)}
#   storageSize: ${formatSize(LIMITS.storageBytesMax)}
#   cacheSize: ${formatSize(LIMITS.cacheBytes)}
#   idleTimeout: ${formatDuration(LIMITS.idleTimeoutMs)}
#   linkTimeout: ${formatDuration(LIMITS.linkTimeoutMs)}
# journal: { keep: ${formatDuration(DEFAULT_JOURNAL_KEEP_MS)} }
# log: { level: info }
`;
}
