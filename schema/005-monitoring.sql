-- The event log is the tables events_<week>, together with "notes".
CREATE TABLE events_template (
  -- The time in milliseconds and a suffix, so ids sort by time, and a write that is repeated adds nothing.
  id text COLLATE "C" PRIMARY KEY,
  at timestamptz NOT NULL,
  kind text NOT NULL,
  -- The key of the address concerned, which decides whose branch the event is in.
  address text NOT NULL,
  text text NOT NULL,
  -- The alert that was raised or cleared.
  alert json
);

-- The rate history is the tables history_<day>. A row holds the counts of one step, and the backlog at its end.
CREATE TABLE history_template (
  -- node, link, protocol, queue or traffic.
  kind text NOT NULL,
  at timestamptz NOT NULL,
  -- For traffic, the sending branch.
  name text NOT NULL,
  -- A link's role, a queue's kind, or the receiving branch.
  qualifier text NOT NULL,
  address text NOT NULL,
  received bigint NOT NULL,
  sent bigint NOT NULL,
  failed bigint NOT NULL,
  bytes bigint NOT NULL,
  waits bigint NOT NULL,
  waited_ms double precision NOT NULL,
  commits bigint NOT NULL,
  commit_ms double precision NOT NULL,
  waiting bigint NOT NULL,
  oldest_ms bigint NOT NULL,
  PRIMARY KEY (kind, at, name, qualifier)
);
