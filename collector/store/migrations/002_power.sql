-- What the planner remembers of each node.
CREATE TABLE power_records (
    node   INTEGER PRIMARY KEY REFERENCES nodes,
    record TEXT NOT NULL -- JSON
) STRICT;

-- Every change of state, and every decision about a node that changed none. Only ever added to.
CREATE TABLE power_events (
    id     INTEGER PRIMARY KEY,
    node   INTEGER NOT NULL REFERENCES nodes,
    at     INTEGER NOT NULL,
    state  TEXT NOT NULL,
    author TEXT NOT NULL,
    what   TEXT NOT NULL
) STRICT;
CREATE INDEX power_events_by_node ON power_events (node);

-- People's orders. A node's record names the one in hand, so an id is never used again.
CREATE TABLE power_requests (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    node    INTEGER NOT NULL REFERENCES nodes,
    at      INTEGER NOT NULL,
    author  TEXT NOT NULL,
    reason  TEXT,
    command TEXT NOT NULL, -- JSON
    dry_run INTEGER NOT NULL,
    stage   INTEGER, -- null until a collector takes it; then 0, taken, to 4, failed
    reply   TEXT
) STRICT;
CREATE INDEX power_requests_not_taken ON power_requests (id) WHERE stage IS NULL;

-- By the collector's clock.
CREATE TABLE sleeps (
    node         INTEGER NOT NULL REFERENCES nodes,
    since        INTEGER NOT NULL,
    until        INTEGER, -- null while it lasts
    asleep_watts REAL NOT NULL,
    idle_watts   REAL NOT NULL,
    PRIMARY KEY (node, since)
) STRICT, WITHOUT ROWID;

-- A worker's slot ads, as they were when it last went to sleep.
CREATE TABLE offline_ads (
    node INTEGER PRIMARY KEY REFERENCES nodes,
    ads  TEXT NOT NULL
) STRICT;
