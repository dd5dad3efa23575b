-- Times are microseconds since 1970 in UTC, durations are microseconds and energy is microjoules.
-- An agent's unsigned 64-bit ids are kept as the signed integer with the same bits.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE authority (
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    certificate BLOB NOT NULL,
    private_key BLOB NOT NULL
) STRICT;

CREATE TABLE tokens (
    digest  BLOB PRIMARY KEY,
    created INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE nodes (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    public_key  BLOB NOT NULL,
    certificate BLOB NOT NULL,
    fingerprint BLOB NOT NULL UNIQUE,
    enrolled    INTEGER NOT NULL,
    facts       TEXT -- JSON, as the agent last sent them
) STRICT;

-- Apart from `nodes` because it changes with every sample.
CREATE TABLE node_status (
    node          INTEGER PRIMARY KEY REFERENCES nodes,
    connected     INTEGER NOT NULL DEFAULT 0, -- 0, or the id of the collector that it is on
    last_seen     INTEGER, -- by the collector's clock
    skew          INTEGER, -- the node's clock less the collector's
    sampled_since INTEGER,
    sampled_until INTEGER,
    watts         REAL,    -- over the latest interval
    quality       INTEGER
) STRICT;

CREATE TABLE streams (
    id          INTEGER PRIMARY KEY,
    node        INTEGER NOT NULL REFERENCES nodes,
    stream      INTEGER NOT NULL,
    last_number INTEGER NOT NULL DEFAULT 0,
    sampled_until INTEGER, -- the end of its last sample, even one that was passed over
    open_quarter INTEGER,
    open_chunk  BLOB, -- its latest raw samples, which are of `open_quarter`
    UNIQUE (node, stream)
) STRICT;

-- Records that were passed over as unsound.
CREATE TABLE rejections (
    node    INTEGER NOT NULL REFERENCES nodes,
    reason  TEXT NOT NULL,
    records INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    PRIMARY KEY (node, reason)
) STRICT, WITHOUT ROWID;

CREATE TABLE attempts (
    id         INTEGER PRIMARY KEY,
    node       INTEGER NOT NULL REFERENCES nodes,
    attempt    INTEGER NOT NULL, -- the worker's id for it
    slot       TEXT NOT NULL,
    started    INTEGER NOT NULL,
    -- The job: null until HTCondor has named it.
    schedd     TEXT,
    cluster    INTEGER,
    proc       INTEGER,
    submitted  INTEGER,
    user_name  TEXT,
    group_name TEXT,
    cores      INTEGER,
    gpus       TEXT, -- a JSON array
    -- The end, as the worker saw it: null while it runs.
    ended      INTEGER,
    duration   INTEGER,
    exit_kind  TEXT CHECK (exit_kind IN ('code', 'signal', 'interrupted', 'lost')),
    exit_value INTEGER,
    verdict    TEXT, -- the schedd's outcome
    -- The quarter-hours of its labels and of its energy, which disagree after a clock step.
    first_quarter INTEGER NOT NULL,
    last_quarter  INTEGER NOT NULL,
    is_metered    INTEGER NOT NULL DEFAULT 0,
    -- Whether it is in the roll-ups, and the checkpoint with which it was put there.
    rolled        INTEGER NOT NULL DEFAULT 0,
    checkpoint    INTEGER,
    UNIQUE (node, attempt)
) STRICT;
CREATE INDEX attempts_by_job ON attempts (cluster, proc);
CREATE INDEX attempts_unrolled ON attempts (node) WHERE rolled = 0;
CREATE INDEX attempts_rolled ON attempts (node, last_quarter, first_quarter) WHERE rolled = 1;
CREATE INDEX attempts_unmetered ON attempts (ended) WHERE is_metered = 0;

-- Ended attempts whose schedd has yet to say why they ended.
CREATE TABLE questions (
    attempt INTEGER PRIMARY KEY REFERENCES attempts,
    raised  INTEGER NOT NULL,
    due     INTEGER NOT NULL,
    round   INTEGER NOT NULL -- rises with news of the attempt, which voids an answer on its way
) STRICT;
CREATE INDEX questions_by_due ON questions (due);

-- Kept for good. `pieces` packs the node's parts and its attempts' shares, which add up to `total`.
CREATE TABLE energy (
    node    INTEGER NOT NULL REFERENCES nodes,
    quarter INTEGER NOT NULL,
    total   INTEGER NOT NULL,
    pieces  BLOB NOT NULL,
    PRIMARY KEY (node, quarter)
) STRICT, WITHOUT ROWID /*partition quarter month*/;

-- Chunks of raw samples, each with the record number of its last. Kept for the retention time.
CREATE TABLE samples (
    quarter INTEGER NOT NULL,
    node    INTEGER NOT NULL,
    stream  INTEGER NOT NULL REFERENCES streams,
    number  INTEGER NOT NULL,
    packed  BLOB NOT NULL,
    PRIMARY KEY (quarter, node, stream, number)
) STRICT /*partition quarter day*/;

-- What must stay of them for no total to change.
CREATE TABLE kept_samples (
    quarter INTEGER NOT NULL,
    node    INTEGER NOT NULL,
    stream  INTEGER NOT NULL REFERENCES streams,
    number  INTEGER NOT NULL,
    packed  BLOB NOT NULL,
    PRIMARY KEY (quarter, node, stream, number)
) STRICT, WITHOUT ROWID;

-- The totals of a day or a month. Any may be deleted: the collector makes it again.
CREATE TABLE rollups (
    since  INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    terms  INTEGER NOT NULL, -- a hash of all that priced it
    packed BLOB NOT NULL,
    PRIMARY KEY (since, until)
) STRICT;

CREATE TABLE upkeep (
    only_row     INTEGER NOT NULL PRIMARY KEY CHECK (only_row = 1),
    aged_until   INTEGER NOT NULL,
    -- Rises when an attempt enters or leaves the roll-ups, which voids one that is being counted.
    revision     INTEGER NOT NULL,
    -- The bounds of the rolled attempts' quarter-hours.
    rolled_since INTEGER,
    rolled_until INTEGER,
    longest      INTEGER NOT NULL
) STRICT;
INSERT INTO upkeep VALUES (1, 0, 0, NULL, NULL, 0);

CREATE TABLE pue (
    scope      TEXT NOT NULL CHECK (scope IN ('pool', 'group', 'node')),
    name       TEXT NOT NULL, -- empty for the pool
    holds_from INTEGER NOT NULL,
    millionths INTEGER NOT NULL,
    PRIMARY KEY (scope, name, holds_from)
) STRICT, WITHOUT ROWID;

CREATE TABLE group_members (
    group_name TEXT NOT NULL,
    pattern    TEXT NOT NULL,
    PRIMARY KEY (group_name, pattern)
) STRICT, WITHOUT ROWID;

-- Every change that re-prices energy. Rows are only ever added.
CREATE TABLE changes (
    id     INTEGER PRIMARY KEY,
    at     INTEGER NOT NULL,
    author TEXT NOT NULL,
    what   TEXT NOT NULL
) STRICT;
