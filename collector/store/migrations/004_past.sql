-- Attempts as HTCondor recorded them: imported from its files, or heard from its schedds. They
-- stay apart from the agents' attempts, which outrank them whenever the ledger is read.
-- What the records do not say is null.
CREATE TABLE recorded_attempts (
    id            INTEGER PRIMARY KEY,
    cluster       INTEGER NOT NULL,
    proc          INTEGER NOT NULL,
    schedd        TEXT,
    submitted     INTEGER,
    user_name     TEXT,
    group_name    TEXT,
    number        INTEGER NOT NULL,
    node          TEXT,
    address       TEXT,
    slot          TEXT,
    started       INTEGER NOT NULL,
    ended         INTEGER,
    outcome       TEXT NOT NULL,
    is_certain    INTEGER NOT NULL,
    cores         INTEGER,
    cpu           INTEGER,
    checkpoint    INTEGER,
    -- For a row that sums all of a job's runs before a time, laid end to end from `started`.
    runs          INTEGER,
    runs_before   INTEGER,
    -- What the admin declared of the machine.
    watts         REAL,
    machine_cores INTEGER,
    pue           TEXT,
    is_imported   INTEGER NOT NULL,
    from_schedd   INTEGER NOT NULL,
    CHECK (is_imported = 1 OR from_schedd = 1)
) STRICT;
CREATE INDEX recorded_attempts_by_job ON recorded_attempts (cluster, proc);
CREATE INDEX recorded_attempts_by_end ON recorded_attempts (coalesce(ended, started), started);
-- Every report reads these, which are few beside those heard from the schedds.
CREATE INDEX imported_attempts ON recorded_attempts (coalesce(ended, started), started)
    WHERE is_imported = 1;

-- How far each schedd's records have been read.
CREATE TABLE schedd_bookmarks (
    schedd   TEXT PRIMARY KEY,
    bookmark TEXT NOT NULL
) STRICT, WITHOUT ROWID;
