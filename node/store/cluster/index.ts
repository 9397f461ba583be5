export { findBinaries, findTools } from './binaries.ts';
export { PrivateCluster } from './private-cluster.ts';
export { SocketDirectory } from './socket-directory.ts';
