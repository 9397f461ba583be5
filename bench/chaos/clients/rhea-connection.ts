import type { Socket } from 'node:net';
import rhea, { type Connection } from 'rhea';

/** Logs in over a socket that is being connected, and destroys it if the node closes the connection or a link. */
export function logIn(socket: Socket, username: string, password: string, idleMs?: number): Connection {
  const connect = (_port: number, _host: string, _options: unknown, connected: () => void): Socket =>
    socket.once('connect', connected);
  const connection = rhea.create_container().connect({
    port: 0,
    username,
    password,
    reconnect: false,
    ...(idleMs && { idle_time_out: idleMs }),
    connection_details: () => ({ host: '', port: 0, connect }),
  });
  const ends = ['connection_close', 'session_close', 'sender_close', 'receiver_close', 'disconnected'];
  const errors = ['connection_error', 'session_error', 'sender_error', 'receiver_error', 'error'];
  for (const event of [...ends, ...errors]) connection.on(event, () => socket.destroy());
  // rhea stops its timers only on the end of a socket that it has not been robbed of.
  socket.once('close', () => socket.emit('end'));
  return connection;
}
