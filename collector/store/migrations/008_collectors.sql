-- The collectors that share a ledger in PostgreSQL. In SQLite these tables never change.

-- One row for each run of a collector. It is alive while it holds the advisory lock of its id.
CREATE TABLE collectors (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    host    TEXT NOT NULL,
    listen  TEXT NOT NULL,
    started INTEGER NOT NULL
) STRICT;

-- One row. The term rises whenever a collector takes the lead, which voids the last one's writes.
CREATE TABLE leadership (
    term      INTEGER NOT NULL,
    collector INTEGER NOT NULL
) STRICT;
INSERT INTO leadership VALUES (0, 0);

-- News of nodes on its way to the planner, and orders on their way back.
CREATE TABLE mail (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    recipient INTEGER NOT NULL, -- a collector, or 0 for the planner
    sender    INTEGER NOT NULL,
    body      TEXT -- null says that the sender has gone
) STRICT;
CREATE INDEX mail_by_recipient ON mail (recipient, id);
