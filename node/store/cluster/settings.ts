/** Passed at every start, so that a new release retunes existing clusters. They outrank `postgresql.conf`. */
export const SERVER_SETTINGS: Readonly<Record<string, string>> = {
  fsync: 'on',
  synchronous_commit: 'on',
  shared_buffers: '256MB',
  wal_buffers: '16MB',
  // Few log files are reused while they are still in the page cache. The node's own tables rarely outlive a checkpoint.
  max_wal_size: '512MB',
  min_wal_size: '512MB',
  max_connections: '100',
  // A backup and a restore lock every table at once, and each 64 MiB of messages is a table.
  max_locks_per_transaction: '256',
  jit: 'off',
  listen_addresses: '',
  unix_socket_permissions: '0700',
  log_checkpoints: 'off',
};

/** glibc would otherwise give back the memory of each batch, and fault it in again for the next. */
export const ALLOCATOR_SETTINGS: Readonly<Record<string, string>> = {
  MALLOC_MMAP_THRESHOLD_: String(2 ** 23),
  MALLOC_TRIM_THRESHOLD_: String(2 ** 24),
};

export const ROLE = 'aos2';
export const DATABASE = 'postgres';

/** Names the socket file only: nothing listens on TCP. */
export const PORT = 5432;
export const SOCKET_NAME = `.s.PGSQL.${PORT}`;
