-- The archive. A run is up to 32,768 messages of one keep. Their contents are still where their commits wrote them, in
-- log_<segment>, or lie end to end in archive_shelf_<shelf>.
CREATE TABLE archive_runs (
  id bigint PRIMARY KEY,
  -- Messages are ordered by their time, and then by a number.
  first_ms bigint NOT NULL,
  first_number bigint NOT NULL,
  last_ms bigint NOT NULL,
  last_number bigint NOT NULL,
  expires_ms bigint NOT NULL,
  bytes bigint NOT NULL,
  shelf bigint,
  segment integer,
  messages integer NOT NULL,
  -- The places of the records that a later run has taken over.
  gone integer[] NOT NULL DEFAULT '{}',
  -- A record's fields: 1 time, 2 number, 3 keep, 4 label, 5 recipients, 6 counter, 7 offset, 8 size, 9 blob, and the
  -- hashes of 10 the message-id and 11 the correlation-id. Each is its base plus the bytes from its start to the next.
  bases bigint[] NOT NULL,
  starts smallint[] NOT NULL,
  records bytea NOT NULL,
  -- A line of JSON for each, which the records name by its number.
  labels text NOT NULL,
  recipients text NOT NULL,
  -- What finds the run: branches, types and blocks of ids, and a Bloom filter of the hashes.
  terms text[] COLLATE "C" NOT NULL,
  ids bytea
);
ALTER TABLE archive_runs ALTER records SET STORAGE EXTERNAL, ALTER ids SET STORAGE EXTERNAL,
  ALTER bases SET STORAGE PLAIN, ALTER starts SET STORAGE PLAIN;
CREATE INDEX ON archive_runs (expires_ms);
CREATE INDEX ON archive_runs (segment) WHERE segment IS NOT NULL;
CREATE INDEX ON archive_runs USING gin (terms);

-- A shelf is named by the second after which it is dropped. With a blob, "at" is the number of its part.
CREATE TABLE archive_shelf_template (
  run bigint,
  blob bigint,
  at integer,
  bodies bytea NOT NULL,
  PRIMARY KEY (run, blob, at)
);
ALTER TABLE archive_shelf_template ALTER bodies SET STORAGE EXTERNAL;

-- The rest serves the two views at the end. Offsets count from 0.

CREATE FUNCTION archive_number(bytes bytea, at integer, width integer) RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN ('x' || lpad(encode(substring(bytes FROM at + 1 FOR width), 'hex'), 16, '0'))::bit(64)::bigint;

CREATE FUNCTION archive_field(records bytea, bases bigint[], starts smallint[], place integer, field integer)
RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
RETURN bases[field] + archive_number(records, place * starts[12] + starts[field], starts[field + 1] - starts[field]);

-- jsonb takes neither a zero nor half of a surrogate pair.
CREATE FUNCTION archive_lines(lines text) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN regexp_replace('[' || replace(lines, E'\n', ',') || ']',
                      E'(\\\\\\\\)|\\\\u(?:0000|d[89a-f]..)', E'\\1', 'g')::jsonb;

-- Where the data of the AMQP value at an offset starts, and where the value ends.
CREATE FUNCTION archive_value(bytes bytea, at integer, OUT code integer, OUT data integer, OUT after integer)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
  code := get_byte(bytes, at);
  IF code = 0 THEN
    data := at + 1;
    after := (aos2.archive_value(bytes, (aos2.archive_value(bytes, data)).after)).after;
  ELSIF code < 160 THEN
    data := at + 1;
    after := data + (ARRAY[0, 1, 2, 4, 8, 16])[code / 16 - 3];
  ELSE
    data := at + 2 + 3 * (code / 16 % 2);
    after := data + aos2.archive_number(bytes, at + 1, data - at - 1);
  END IF;
END $$;

-- Whether the section at an offset has that descriptor, as a number or as a name.
CREATE FUNCTION archive_is_section(bytes bytea, at integer, number integer, name bytea) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
  item record := aos2.archive_value(bytes, at + 1);
BEGIN
  RETURN CASE WHEN item.code < 160 THEN get_byte(bytes, item.after - 1) = number
              ELSE substring(bytes FROM item.data + 1 FOR item.after - item.data) = name END;
END $$;

-- The AMQP sections of a record, from the annotations up to the properties, or else from the body on. This is the only
-- way from the views to the tables with contents, and it reaches nothing that is not archived.
CREATE FUNCTION archive_sections(run_id bigint, place integer, body boolean) RETURNS bytea
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path = aos2, pg_temp COST 1000 AS $$
DECLARE
  held record;
  source text;
  stored bytea;
  large bytea;
  numbers bigint[] := '{}';
  at integer := 2;
BEGIN
  SELECT segment, shelf, archive_field(records, bases, starts, place, 7) AS start,
         archive_field(records, bases, starts, place, 8) AS size, archive_field(records, bases, starts, place, 9) AS blob
  INTO held FROM archive_runs WHERE id = run_id AND place BETWEEN 0 AND messages - 1;
  IF NOT FOUND THEN RETURN NULL; END IF;
  source := coalesce('log_' || held.segment || ' WHERE',
                     'archive_shelf_' || held.shelf || ' WHERE run = ' || run_id || ' AND blob = 0 AND');
  EXECUTE format($query$
    SELECT string_agg(substring(bodies FROM $1 - at + 1 FOR $2), '' ORDER BY at) FROM %1$s at < $1 + $2
      AND at >= (SELECT at FROM %1$s at <= $1 ORDER BY at DESC LIMIT 1)$query$, source)
  INTO stored USING held.start::integer, held.size::integer;
  -- Two bytes and eight numbers of seven bits a byte come first. The fifth and the seventh are the offsets wanted.
  FOR field IN 1..8 LOOP
    numbers[field] := 0;
    FOR shift IN 0..56 BY 7 LOOP
      numbers[field] := numbers[field] + ((get_byte(stored, at) & 127)::bigint << shift);
      at := at + 1;
      EXIT WHEN get_byte(stored, at - 1) < 128;
    END LOOP;
  END LOOP;
  IF NOT body THEN RETURN substring(stored FROM at + 1 FOR numbers[5]::integer); END IF;
  IF held.blob > 0 THEN
    EXECUTE format($query$SELECT string_agg(bodies, '' ORDER BY at) FROM archive_shelf_%s WHERE run = $1 AND blob = $2$query$,
                   held.shelf)
    INTO large USING run_id, held.blob;
  END IF;
  RETURN substring(stored FROM at + numbers[7]::integer + 1) || coalesce(large, '');
EXCEPTION WHEN undefined_table THEN
  RAISE serialization_failure USING MESSAGE = 'The node has moved or dropped archived bodies meanwhile',
    HINT = 'Run the query again.';
END $$;
REVOKE ALL ON FUNCTION archive_sections FROM PUBLIC;

-- The bytes of data, or of a text in UTF-8. Any other body, such as a map, stays in its AMQP encoding.
CREATE FUNCTION archive_body(sections bytea) RETURNS bytea LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
  at integer := 0;
  item record;
  parts bytea[] := '{}';
BEGIN
  WHILE at < length(sections) LOOP
    item := aos2.archive_value(sections, (aos2.archive_value(sections, at + 1)).after);
    IF NOT aos2.archive_is_section(sections, at, 120, 'amqp:footer:map') THEN
      IF item.code NOT IN (64, 160, 161, 176, 177) THEN RETURN sections; END IF;
      parts := parts || substring(sections FROM item.data + 1 FOR item.after - item.data);
    END IF;
    at := item.after;
  END LOOP;
  RETURN (SELECT coalesce(string_agg(part, '' ORDER BY place), '') FROM unnest(parts) WITH ORDINALITY AS all_parts (part, place));
END $$;

-- A field of the properties section as text: 0 is the message-id, 5 the correlation-id and 6 the content type.
CREATE FUNCTION archive_property(sections bytea, field integer) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
  at integer := 0;
  item record;
  data bytea;
BEGIN
  LOOP
    IF at >= length(sections) THEN RETURN NULL; END IF;
    item := aos2.archive_value(sections, (aos2.archive_value(sections, at + 1)).after);
    EXIT WHEN aos2.archive_is_section(sections, at, 115, 'amqp:properties:list');
    at := item.after;
  END LOOP;
  IF item.code NOT IN (192, 208) THEN RETURN NULL; END IF;
  at := item.data + CASE item.code WHEN 192 THEN 1 ELSE 4 END;
  IF aos2.archive_number(sections, item.data, at - item.data) <= field THEN RETURN NULL; END IF;
  FOR skipped IN 0..field LOOP
    item := aos2.archive_value(sections, at);
    at := item.after;
  END LOOP;
  data := substring(sections FROM item.data + 1 FOR item.after - item.data);
  RETURN CASE
    WHEN item.code = 64 THEN NULL
    WHEN item.code IN (161, 163, 177, 179) THEN convert_from(data, 'UTF8')
    WHEN item.code = 152 THEN encode(data, 'hex')::uuid::text
    WHEN item.code IN (68, 83, 128) THEN ((aos2.archive_number(data, 0, 8) + 18446744073709551616) % 18446744073709551616)::text
    ELSE upper(encode(data, 'hex')) END;
EXCEPTION WHEN character_not_in_repertoire THEN
  RETURN upper(encode(data, 'hex'));
END $$;

CREATE VIEW archive_envelopes AS
SELECT (label ->> 'origin') || '-' || archive_field(whole.records, bases, starts, place, 6) AS id,
       to_timestamp(at_ms / 1000.0) AS accepted_at,
       to_timestamp((at_ms + keep_ms) / 1000.0) AS kept_until,
       label ->> 'from' AS sender,
       ARRAY(SELECT jsonb_array_elements_text(lists -> archive_field(whole.records, bases, starts, place, 5)::integer))
         AS recipients,
       label ->> 'type' AS type,
       label ->> 'via' AS via,
       ARRAY(SELECT jsonb_array_elements_text(label -> 'path')) AS path,
       archive_field(whole.records, bases, starts, place, 2) AS number,
       to_timestamp(first_ms / 1000.0) AS run_started,
       to_timestamp(last_ms / 1000.0) AS run_ended,
       runs.id AS run,
       place
FROM archive_runs runs,
     -- OFFSET has each value unpacked once for its run, and not once for each use.
     LATERAL (SELECT records || ''::bytea AS records, archive_lines(labels) AS labels, archive_lines(recipients) AS lists
              OFFSET 0) whole,
     LATERAL (SELECT generate_series(0, messages - 1) EXCEPT ALL SELECT unnest(gone)) places (place),
     LATERAL (SELECT archive_field(whole.records, bases, starts, place, 1) AS at_ms,
                     archive_field(whole.records, bases, starts, place, 3) AS keep_ms,
                     whole.labels -> archive_field(whole.records, bases, starts, place, 4)::integer AS label) fields
WHERE at_ms + keep_ms > (SELECT (extract(epoch FROM statement_timestamp()) * 1000)::bigint);

CREATE VIEW archive_messages AS
SELECT *, archive_property(archive_sections(run, place, false), 0) AS message_id,
       archive_property(archive_sections(run, place, false), 5) AS correlation_id,
       archive_property(archive_sections(run, place, false), 6) AS content_type,
       archive_body(archive_sections(run, place, true)) AS body
FROM archive_envelopes;
