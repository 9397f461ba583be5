import { ApiError } from './errors.ts';
import { BODY_BYTES_DEFAULT } from './route.ts';

const LARGE_UPLOADS_MAX = 4;

/** Bounds the requests whose large bodies are in memory at once. */
export class Uploads {
  private readonly underWay = new Set<object>();

  /** To be called before the body is read. `bytes` is the most that it can come to. */
  begin(request: object, bytes: number): void {
    if (bytes <= BODY_BYTES_DEFAULT) return;
    if (this.underWay.size >= LARGE_UPLOADS_MAX) {
      const text = `The node takes ${LARGE_UPLOADS_MAX} large uploads at once; try again when one has ended`;
      throw new ApiError(429, text, undefined, { 'Retry-After': '1' });
    }
    this.underWay.add(request);
  }

  end(request: object): void {
    this.underWay.delete(request);
  }
}
