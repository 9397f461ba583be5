-- The node converts the tables former_journal_<day> when it starts.
DROP TABLE journal_template;
DO $$
DECLARE
  name text;
BEGIN
  FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename ~ '^journal_' LOOP
    EXECUTE format('ALTER TABLE %I RENAME TO %I', name, 'former_' || name);
  END LOOP;
END $$;

-- The journal is the tables journal_<id>. Each takes the records of one retention rule until it closes.
CREATE TABLE journal_tables (
  id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
  rule text NOT NULL,
  closes_ms bigint NOT NULL
);

-- A row is a block of up to 4,096 records. "ids" are hashes of runs of message ids, and the two filters are Bloom
-- filters. Small blocks with one "piece_of" are later replaced by a single block.
CREATE TABLE journal_template (
  started_ms bigint NOT NULL,
  ended_ms bigint NOT NULL,
  piece_of uuid,
  ids integer[] NOT NULL,
  id_filter bytea NOT NULL,
  envelope_filter bytea NOT NULL,
  records bytea NOT NULL
);
ALTER TABLE journal_template
  ALTER id_filter SET STORAGE EXTERNAL, ALTER envelope_filter SET STORAGE EXTERNAL, ALTER records SET STORAGE EXTERNAL;
CREATE INDEX ON journal_template (ended_ms);
CREATE INDEX ON journal_template USING gin (ids) WITH (gin_pending_list_limit = 64);

-- A page whose messages may outlast their records gets a block's filters, and is then searched as one.
ALTER TABLE pages ADD ids integer[], ADD id_filter bytea, ADD envelope_filter bytea;
CREATE INDEX ON pages (queued_ms) WHERE ids IS NOT NULL;
CREATE INDEX ON pages USING gin (ids) WITH (gin_pending_list_limit = 64) WHERE ids IS NOT NULL;
