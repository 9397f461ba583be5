import { Refusal } from '../../message/index.ts';

const HTTP_CHALLENGE = 'Basic realm="aos2", charset="UTF-8", Bearer realm="aos2"';

const STATUSES = { wrong: 401, hindered: 403, slowed: 429, unavailable: 503 } as const;

/** Why a peer is not let in. The message repeats nothing that an unproven peer has sent, so it may be logged. */
export class LoginRefusal extends Refusal {
  /** A `hindered` peer has proved itself. One that is `slowed` or meets `unavailable` may be right, and try again. */
  readonly kind: keyof typeof STATUSES;
  readonly retryAfterSeconds: number | undefined;

  constructor(kind: LoginRefusal['kind'], message: string, retryAfterSeconds?: number) {
    super(retryAfterSeconds === undefined ? 'unauthorized' : 'limit-exceeded', message);
    this.kind = kind;
    this.retryAfterSeconds = retryAfterSeconds;
  }

  get status(): number {
    return STATUSES[this.kind];
  }

  get headers(): Readonly<Record<string, string>> {
    if (this.retryAfterSeconds !== undefined) return { 'Retry-After': String(this.retryAfterSeconds) };
    return this.kind === 'wrong' ? { 'WWW-Authenticate': HTTP_CHALLENGE } : {};
  }
}
