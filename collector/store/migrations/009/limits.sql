-- Power limits, clock curves and the time that nodes spent slowed.

-- One that is removed stays, for the chart of the past.
CREATE TABLE limits (
    number       INTEGER PRIMARY KEY,
    watts        REAL NOT NULL,
    node_group   TEXT, -- null for the pool
    since        INTEGER NOT NULL,
    until        INTEGER NOT NULL,
    hours        TEXT,
    above_price  TEXT,
    above_carbon TEXT,
    is_observed  INTEGER NOT NULL,
    made         INTEGER NOT NULL,
    removed      INTEGER
) STRICT;

-- A hardware model goes by the latest of its curves.
CREATE TABLE clock_curves (
    hardware TEXT NOT NULL,
    measurer INTEGER NOT NULL, -- the node, or 0 for a table
    at       INTEGER NOT NULL,
    curve    TEXT NOT NULL, -- JSON
    PRIMARY KEY (hardware, measurer)
) STRICT;

-- What each node's agent last said of its sleeping draw and of its restriction.
CREATE TABLE node_controls (
    node     INTEGER PRIMARY KEY REFERENCES nodes,
    controls TEXT NOT NULL -- JSON
) STRICT;

-- Stretches of slowed or paused time, each inside one quarter-hour, by the node's clock.
CREATE TABLE restricted (
    node      INTEGER NOT NULL REFERENCES nodes,
    since     INTEGER NOT NULL,
    elapsed   INTEGER NOT NULL,
    khz       INTEGER,
    gpu_watts REAL,
    is_closed INTEGER NOT NULL,
    is_paused INTEGER NOT NULL,
    speed     REAL NOT NULL,
    energy    INTEGER NOT NULL,
    idle      INTEGER NOT NULL,
    PRIMARY KEY (node, since)
) STRICT, WITHOUT ROWID /*partition since month*/;
