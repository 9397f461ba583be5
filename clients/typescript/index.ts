export { Client, type ReceiveOptions, type RequestOptions } from './client.ts';
export { ClientError, type ClientErrorCode } from './errors.ts';
export type { Body, PropertyValue, Recipients, SendOptions } from './message.ts';
export type { ClientOptions } from './options.ts';
export { bodyBytes, type Delivery, type Notice, Received } from './received.ts';
export type { TlsOptions } from './tls.ts';
