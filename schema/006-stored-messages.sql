-- What /store/message keeps. "key" is a digest of the sender's system, request id and token. It is null once another
-- message has taken the key of one that is due and not yet sent. "owner" is the key of the address of the subscriber
-- that stored it. "head" is JSON.
CREATE TABLE stored_messages (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  key bytea UNIQUE,
  owner text NOT NULL,
  due_ms bigint NOT NULL,
  queue text,
  bytes integer NOT NULL,
  head text NOT NULL,
  body bytea NOT NULL
);
ALTER TABLE stored_messages ALTER body SET STORAGE EXTERNAL;
CREATE INDEX ON stored_messages (due_ms, id);
