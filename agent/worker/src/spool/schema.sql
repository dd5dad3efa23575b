CREATE TABLE state (
    only       INTEGER PRIMARY KEY CHECK (only = 1),
    stream     INTEGER NOT NULL,
    -- The number of the last record written, which may since have been dropped.
    last       INTEGER NOT NULL,
    -- The last that a collector has acknowledged. Such records are the first to go.
    stored     INTEGER NOT NULL,
    checkpoint TEXT
) STRICT;

CREATE TABLE records (
    number INTEGER PRIMARY KEY,
    -- 0: a sample that a later one of its span replaces. 1: a span's last sample. 2: an attempt.
    worth  INTEGER NOT NULL,
    entry  BLOB NOT NULL
) STRICT;

PRAGMA user_version = 1;
