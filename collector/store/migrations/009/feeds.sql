-- Series of rates, and the services that the collector follows.

-- The group of nodes that a tariff is for. It is null for the pool's.
ALTER TABLE rates ADD COLUMN node_group TEXT;

-- The rows of a series that start in one stretch of 32 days. Series that agree on them share it.
CREATE TABLE rate_chunks (
    id        INTEGER PRIMARY KEY,
    digest    BLOB NOT NULL UNIQUE, -- SHA-256 of `packed`
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    lowest    INTEGER NOT NULL,
    highest   INTEGER NOT NULL,
    is_whole  INTEGER NOT NULL,     -- it has no gap and no forecast
    packed    BLOB NOT NULL
) STRICT;

CREATE TABLE series_chunks (
    series INTEGER NOT NULL REFERENCES rates ON DELETE CASCADE,
    chunk  INTEGER NOT NULL REFERENCES rate_chunks,
    PRIMARY KEY (series, chunk)
) STRICT, WITHOUT ROWID;
CREATE INDEX series_of_chunk ON series_chunks (chunk);

-- `schema::migrate` has read these rows, and goes on to write them as chunks.
DROP TABLE rate_rows;

-- A series that the collector keeps current.
CREATE TABLE feeds (
    series INTEGER NOT NULL REFERENCES rates ON DELETE CASCADE,
    made   INTEGER NOT NULL,
    until  INTEGER NOT NULL, -- when it ends at the latest
    source TEXT NOT NULL,    -- JSON; it names a token's file, and never holds a token
    polls  TEXT NOT NULL,    -- JSON
    PRIMARY KEY (series)
) STRICT, WITHOUT ROWID;

-- Every program that uses the ledger shares each service's rate limit through this.
CREATE TABLE service_turns (
    service   TEXT NOT NULL,
    address   TEXT NOT NULL,
    rested_at INTEGER NOT NULL, -- when a whole burst of requests is allowed again
    PRIMARY KEY (service, address)
) STRICT, WITHOUT ROWID;
