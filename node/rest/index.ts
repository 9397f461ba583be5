export { httpErrorOf } from './errors.ts';
export { INERT } from './exchange.ts';
export { refuseCrossSite } from './gate.ts';
export { Presenter, type Shown } from './mapping/representation.ts';
export { formatValue } from './mapping/value-text.ts';
export { answerInactive } from './refuse.ts';
export { type RestOptions, RestServer } from './server.ts';
