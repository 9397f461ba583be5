export class Moves {
  constructor(_broker: unknown) {}
  restore(): void {}
  locks(_key: string): boolean {
    return false;
  }
  awaitsKeys(_queue: unknown): boolean {
    return false;
  }
  isServedBeyond(_queue: unknown, _by: string | undefined, _priority: number): boolean {
    return false;
  }
  sentFrom(_neighbour: string, _sender: string, _priority: number): boolean {
    return false;
  }
  receive(_neighbour: string, _copy: unknown, _content: unknown): void {}
}
