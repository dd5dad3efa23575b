-- Service agreements: Relationship → Submission → Job.

-- Every version of each relationship. Rows are only ever added.
CREATE TABLE relationships (
    name    TEXT NOT NULL,
    version INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    author  TEXT NOT NULL,
    body    TEXT, -- JSON, or null for its removal
    PRIMARY KEY (name, version)
) STRICT, WITHOUT ROWID;

CREATE TABLE submit_hosts (
    broker      TEXT PRIMARY KEY,
    schedd      TEXT NOT NULL UNIQUE,
    stream      INTEGER NOT NULL,
    last_number INTEGER NOT NULL -- of the stream's reports
) STRICT, WITHOUT ROWID;

-- What each broker has yet to acknowledge.
CREATE TABLE notices (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    broker TEXT NOT NULL,
    body   TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX notices_by_broker ON notices (broker, id);

CREATE TABLE submissions (
    agreement    INTEGER NOT NULL,
    made         INTEGER NOT NULL,
    is_watched   INTEGER NOT NULL, -- it is being negotiated, or is open and has a booking
    has_deadline INTEGER NOT NULL,
    waking       TEXT NOT NULL,    -- JSON, as in the body
    body         TEXT NOT NULL,    -- JSON
    PRIMARY KEY (agreement)
) STRICT, WITHOUT ROWID;
CREATE INDEX submissions_by_time ON submissions (made);
CREATE INDEX submissions_watched ON submissions (agreement) WHERE is_watched = 1;
CREATE INDEX submissions_with_deadlines ON submissions (made) WHERE has_deadline = 1;

-- A schedd whose queue was wiped uses its numbers again, so the date is part of the key.
CREATE TABLE clusters (
    schedd    TEXT NOT NULL,
    cluster   INTEGER NOT NULL,
    submitted INTEGER NOT NULL,
    agreement INTEGER NOT NULL REFERENCES submissions,
    PRIMARY KEY (cluster, schedd, submitted)
) STRICT, WITHOUT ROWID;
CREATE INDEX clusters_by_agreement ON clusters (agreement);

CREATE TABLE job_agreements (
    agreement INTEGER NOT NULL REFERENCES submissions,
    cluster   INTEGER NOT NULL,
    proc      INTEGER NOT NULL,
    task      TEXT, -- null for a job that needs no worker
    submitted INTEGER NOT NULL,
    version   INTEGER NOT NULL,
    state     TEXT NOT NULL,
    was_held  INTEGER NOT NULL,
    started   INTEGER, -- its latest attempt, as the broker saw it
    ended     INTEGER,
    ran       INTEGER,
    due       INTEGER, -- when its energy is next added up
    account   TEXT,    -- JSON: its energy and settlement
    PRIMARY KEY (agreement, cluster, proc)
) STRICT, WITHOUT ROWID;
CREATE INDEX job_agreements_by_due ON job_agreements (due) WHERE due IS NOT NULL;

-- Rows are only ever added. A negotiation's events are known by their place in it.
CREATE TABLE agreement_events (
    id          INTEGER PRIMARY KEY,
    agreement   INTEGER NOT NULL REFERENCES submissions,
    negotiation INTEGER,
    place       INTEGER,
    at          INTEGER NOT NULL,
    version     INTEGER NOT NULL,
    party       TEXT NOT NULL,
    kind        TEXT NOT NULL,
    policy      TEXT,
    cluster     INTEGER,
    first_proc  INTEGER,
    last_proc   INTEGER,
    detail      TEXT NOT NULL,
    cause       TEXT NOT NULL,
    UNIQUE (agreement, negotiation, place)
) STRICT;

-- The share of an attempt's energy that is billed as the highest priority's surcharge.
CREATE TABLE surcharges (
    node       TEXT NOT NULL,
    attempt    INTEGER NOT NULL, -- the worker's id for it
    ended      INTEGER NOT NULL, -- its job
    millionths INTEGER NOT NULL,
    PRIMARY KEY (node, attempt)
) STRICT, WITHOUT ROWID;
CREATE INDEX surcharges_by_time ON surcharges (ended);

-- What a job with a deadline came to, in billionths of the currency.
CREATE TABLE settlements (
    agreement  INTEGER NOT NULL REFERENCES submissions,
    cluster    INTEGER NOT NULL,
    proc       INTEGER NOT NULL,
    ended      INTEGER NOT NULL,
    user_name  TEXT NOT NULL,
    group_name TEXT,
    amount     INTEGER NOT NULL, -- a penalty is negative
    PRIMARY KEY (agreement, cluster, proc)
) STRICT, WITHOUT ROWID;
CREATE INDEX settlements_by_time ON settlements (ended);

-- Each user's latest estimates beside how long the jobs ran, from which they are trusted.
CREATE TABLE estimates (
    user_name TEXT PRIMARY KEY,
    record    TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;
