-- Brokers, and what becomes of keys. A `fingerprint` is that of a public key, which a renewal keeps.

ALTER TABLE tokens ADD COLUMN for_brokers INTEGER NOT NULL DEFAULT 0;

ALTER TABLE nodes ADD COLUMN renewed INTEGER; -- null while it has its first certificate
ALTER TABLE nodes ADD COLUMN retired INTEGER;
ALTER TABLE nodes ADD COLUMN reenrol_until INTEGER; -- until then, one new key may take its name
ALTER TABLE nodes ADD COLUMN machine TEXT; -- HTCondor's name for it, which no other node may claim
ALTER TABLE nodes ADD COLUMN calibration TEXT; -- its agent's file, kept for after a reinstall
ALTER TABLE nodes ADD COLUMN is_reinstalled INTEGER NOT NULL DEFAULT 0; -- and has yet to get it back
CREATE UNIQUE INDEX nodes_by_machine ON nodes (machine);

CREATE INDEX nodes_in_service ON nodes (retired);

CREATE TABLE brokers (
    name        TEXT PRIMARY KEY,
    fingerprint BLOB NOT NULL UNIQUE,
    enrolled    INTEGER NOT NULL,
    renewed     INTEGER
) STRICT;

-- Only ever added to. Every collector follows it, to end the connections that it concerns. A key
-- that is here for any cause but a new name is never let in again.
CREATE TABLE dismissals (
    id          INTEGER PRIMARY KEY,
    fingerprint BLOB NOT NULL,
    name        TEXT NOT NULL,
    cause       TEXT NOT NULL CHECK (cause IN ('revoked', 'retired', 'renamed')),
    new_name    TEXT
) STRICT;
CREATE INDEX dismissals_by_key ON dismissals (fingerprint);
