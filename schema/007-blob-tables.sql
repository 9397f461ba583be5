-- A part of a large body is first written into one of the tables blobs_<stack>, which have the shape of the log and are
-- dropped whole. Its bytes are in "data" only if it has outlived most of its table.
ALTER TABLE blobs ALTER data DROP NOT NULL, ADD stack integer, ADD at integer, ADD size integer;
CREATE INDEX ON blobs (stack) WHERE stack IS NOT NULL;

CREATE FUNCTION blob_bytes(part blobs) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
DECLARE
  bytes bytea;
BEGIN
  IF part.stack IS NULL THEN RETURN part.data; END IF;
  EXECUTE format($query$SELECT string_agg(bodies, '')
                        FROM (SELECT bodies FROM aos2.blobs_%s WHERE at >= $1 AND at < $1 + $2 ORDER BY at) slices$query$,
                 part.stack)
  INTO bytes USING part.at, part.size;
  IF length(bytes) IS DISTINCT FROM part.size THEN
    RAISE data_corrupted USING MESSAGE = format('A part of a large body is missing from blobs_%s', part.stack);
  END IF;
  RETURN bytes;
END $$;
