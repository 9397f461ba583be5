-- Who changed what. A record commits with its change, and reaches this table at the next checkpoint.
CREATE TABLE audit (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  at timestamptz NOT NULL,
  actor text NOT NULL,
  action text NOT NULL,
  target text NOT NULL,
  -- The key of the address concerned, which decides whose branch the record is in.
  address text NOT NULL,
  -- JSON, with no secret in it.
  details text NOT NULL
);
CREATE INDEX ON audit (at);
