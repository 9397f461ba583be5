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

-- A duplicate key now starts with 32 bits that stand for its sender. Where the sender is not known, they are zero.
DO $$
DECLARE
  name text;
BEGIN
  FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename ~ '^duplicates_' LOOP
    EXECUTE format($sql$UPDATE %I SET key = ('00000000' || left(replace(key::text, '-', ''), 24))::uuid$sql$, name);
  END LOOP;
END $$;
