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
    UNIQUE (node, attempt)
) STRICT;
CREATE INDEX attempts_by_job ON attempts (cluster, proc, schedd, user_name);

-- Ended attempts whose schedd has yet to say why they ended.
CREATE TABLE questions (
    attempt INTEGER PRIMARY KEY REFERENCES attempts,
    raised  INTEGER NOT NULL,
    due     INTEGER NOT NULL,
    round   INTEGER NOT NULL -- rises with news of the attempt, which voids an answer on its way
) STRICT;
CREATE INDEX questions_by_due ON questions (due);

-- In both energy tables `quality` runs from 0, measured, to 3, declared, and `since` and `until`
-- bound the metered time inside the quarter-hour.
CREATE TABLE node_energy (
    node    INTEGER NOT NULL REFERENCES nodes,
    quarter INTEGER NOT NULL,
    quality INTEGER NOT NULL,
    since   INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    metered INTEGER NOT NULL,
    jobs    INTEGER NOT NULL,
    idle    INTEGER NOT NULL,
    other   INTEGER NOT NULL,
    sleep   INTEGER NOT NULL,
    total   INTEGER NOT NULL,
    PRIMARY KEY (node, quarter, quality)
) STRICT, WITHOUT ROWID;

CREATE TABLE attempt_energy (
    attempt     INTEGER NOT NULL REFERENCES attempts,
    quarter     INTEGER NOT NULL,
    quality     INTEGER NOT NULL,
    node        INTEGER NOT NULL,
    since       INTEGER NOT NULL,
    until       INTEGER NOT NULL,
    metered     INTEGER NOT NULL,
    idle        INTEGER NOT NULL,
    active      INTEGER NOT NULL,
    gpu         INTEGER NOT NULL,
    cpu         INTEGER NOT NULL,
    node_alone  INTEGER NOT NULL, -- the node's whole draw, with no other attempt on it
    node_shared INTEGER NOT NULL, -- the same, beside other attempts
    PRIMARY KEY (attempt, quarter, quality)
) STRICT, WITHOUT ROWID;
CREATE INDEX attempt_energy_by_node ON attempt_energy (node, quarter);

CREATE TABLE spans (
    id      INTEGER PRIMARY KEY,
    stream  INTEGER NOT NULL REFERENCES streams,
    span    INTEGER NOT NULL,
    node    INTEGER NOT NULL,
    started INTEGER NOT NULL,
    quality INTEGER NOT NULL,
    UNIQUE (stream, span)
) STRICT;
CREATE INDEX spans_by_node ON spans (node, started);

-- Raw samples. Counters run from the start of their span; inputs cover the last interval alone.
CREATE TABLE samples (
    span           INTEGER NOT NULL REFERENCES spans,
    position       INTEGER NOT NULL,
    elapsed        INTEGER NOT NULL,
    total          INTEGER NOT NULL,
    idle           INTEGER NOT NULL,
    other          INTEGER NOT NULL,
    sleep          INTEGER NOT NULL,
    -- For each attempt, five little-endian 64-bit integers: its id, idle, active, gpu and cpu.
    shares         BLOB NOT NULL,
    input_meter    TEXT NOT NULL,
    input_interval INTEGER NOT NULL,
    input_busy     INTEGER NOT NULL,
    input_machine  INTEGER,
    input_rapl     INTEGER,
    input_gpus     INTEGER,
    PRIMARY KEY (span, position)
) STRICT, WITHOUT ROWID;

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
