export { FramedSocket } from './framed-socket.ts';
export { certifiedName } from './identity.ts';
export { Listener, LOGIN_TIMEOUT_MS } from './listener.ts';
export { SocketOutput } from './output.ts';
