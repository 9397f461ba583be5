/** Totals since the process started. */
export class Counters {
  accepted = 0;
  duplicates = 0;
  refused = 0;
  delivered = 0;
  redelivered = 0;
  forwarded = 0;
  expired = 0;
  deadLettered = 0;
  commits = 0;
}
