export { Certificates, type TlsStatus } from './certificates.ts';
export { type DoorwayLimits, doorway } from './doorway.ts';
export { FramedSocket } from './framed-socket.ts';
export { certifiedName } from './identity.ts';
export { Listener, LOGIN_TIMEOUT_MS } from './listener.ts';
export { SocketOutput } from './output.ts';
export { tickEvery } from './ticker.ts';
export { dialSocket, secureServer, socketCause } from './tls.ts';
export { commonNameOf, loadTls, readCertificates, TlsFault, type TlsFiles, type TlsMaterial } from './tls-files.ts';
