-- What has been written since the checkpoint, if anything. Its numbers replace those of `state`.
CREATE TABLE progress (
    only   INTEGER PRIMARY KEY CHECK (only = 1),
    last   INTEGER NOT NULL,
    stored INTEGER NOT NULL,
    text   TEXT NOT NULL
) STRICT;

PRAGMA user_version = 2;
