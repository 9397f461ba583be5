import { ApiError } from './errors.ts';

const SENDS_MAX = 4;
/** Smaller bodies are not counted, so that files under way keep no text out. */
const COUNTED_BYTES_MIN = 2 ** 16;
/** For a subscriber and those that it has made, of which there may be a thousand. */
const MAKER_BYTES_MAX = 2 ** 26;
const NODE_BYTES_MAX = 2 ** 29;

interface Send {
  readonly key: string;
  readonly makerKey: string;
  readonly bytes: number;
}

/** Bounds the subscribers' bodies that are in memory at once. Being apart from `Uploads`, they keep no import out. */
export class Sends {
  private readonly underWay = new Map<object, Send>();

  /** To be called before the body is read. `declaredBytes` is the most that it can come to. */
  begin(request: object, key: string, createdBy: string | undefined, declaredBytes: number): void {
    const makerKey = createdBy ?? key;
    const bytes = declaredBytes < COUNTED_BYTES_MIN ? 0 : declaredBytes;
    const others = [...this.underWay.values()];
    const exceeds = (sends: Send[], max: number): boolean => sends.reduce((sum, send) => sum + send.bytes, bytes) > max;
    if (others.filter((other) => other.key === key).length >= SENDS_MAX) {
      throw tooMany(`${key} may have ${SENDS_MAX} sends`);
    }
    const related = others.filter((other) => other.makerKey === makerKey);
    if (exceeds(related, MAKER_BYTES_MAX)) {
      throw tooMany(`${makerKey} and its sub-subscribers may have ${MAKER_BYTES_MAX / 2 ** 20} MiB`);
    }
    if (exceeds(others, NODE_BYTES_MAX)) throw tooMany(`All subscribers may have ${NODE_BYTES_MAX / 2 ** 20} MiB`);
    this.underWay.set(request, { key, makerKey, bytes });
  }

  end(request: object): void {
    this.underWay.delete(request);
  }
}

function tooMany(bound: string): ApiError {
  return new ApiError(429, `${bound} under way here; try again, or use REST`, undefined, { 'Retry-After': '1' });
}
