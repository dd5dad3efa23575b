-- The schedd's word: when it began the parallel run that the attempt is a rank of, and why the job
-- went back to the queue after the attempt completed.
ALTER TABLE attempts ADD COLUMN parallel_run INTEGER;
ALTER TABLE attempts ADD COLUMN sequel TEXT CHECK (sequel IN ('retry', 'resume'));
-- What follows from that and from the job's other attempts. The roll-ups depend on both.
ALTER TABLE attempts ADD COLUMN is_retried INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN is_extra_rank INTEGER NOT NULL DEFAULT 0;

UPDATE attempts SET is_retried = 1
WHERE (verdict = 'completed' OR (verdict IS NULL AND exit_kind IN ('code', 'signal')))
    AND EXISTS (SELECT 1 FROM attempts AS later
        WHERE later.cluster = attempts.cluster AND later.proc = attempts.proc
            AND later.schedd = attempts.schedd AND later.user_name = attempts.user_name
            AND coalesce(later.submitted = attempts.submitted, TRUE)
            AND later.started > attempts.started + (attempts.ended - attempts.started) / 2);
DELETE FROM rollups WHERE EXISTS (SELECT 1 FROM attempts WHERE is_retried = 1);

-- Which node of a parallel job an attempt is.
ALTER TABLE recorded_attempts ADD COLUMN rank_number INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN gpus INTEGER;
-- Its request for GPUs is an expression.
ALTER TABLE recorded_attempts ADD COLUMN has_computed_gpus INTEGER NOT NULL DEFAULT 0;
ALTER TABLE recorded_attempts ADD COLUMN is_retried INTEGER NOT NULL DEFAULT 0;
-- The row is in no report. It keeps another file from having this run charged.
ALTER TABLE recorded_attempts ADD COLUMN is_off_workers INTEGER NOT NULL DEFAULT 0;
ALTER TABLE recorded_attempts ADD COLUMN machine_gpus INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN gpu_watts REAL;
-- Null in the imports of earlier versions, which charge a machine with no `machine_cores` whole.
ALTER TABLE recorded_attempts ADD COLUMN split TEXT;
-- The files that gave it, as a JSON array. Null in the imports of earlier versions.
ALTER TABLE recorded_attempts ADD COLUMN sources TEXT;

-- Every file that has been imported.
CREATE TABLE imported_files (
    name          TEXT PRIMARY KEY,
    -- Of its bytes when it was last imported, by which it is known once it has been moved.
    digest        TEXT,
    -- An import or a removal of it changed the ledger, and has not reached its end.
    is_unfinished INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The entries of `changes` for the imports of earlier versions.
CREATE TABLE untracked_imports (
    change_id INTEGER NOT NULL,
    PRIMARY KEY (change_id)
) STRICT, WITHOUT ROWID;
INSERT INTO untracked_imports SELECT id FROM changes WHERE substr(what, 1, 9) = 'imported ';
-- Up to version 8, brackets in a group's member were always a glob's. Those that would be read as a
-- range, and commas, are marked as globs, so that no node changes its group, and so its PUE. LIKE
-- is the same in both databases here, since these patterns have no letter and no backslash.
UPDATE group_members SET pattern = 'glob:' || pattern
WHERE pattern LIKE '%,%' OR pattern LIKE '%[%:%]%' OR pattern LIKE '%[%..%]%' OR pattern LIKE '%[%–%]%'
    OR pattern IN (
        SELECT pattern FROM (
            SELECT pattern, replace(replace(replace(replace(replace(replace(replace(replace(replace(
                replace(pattern, ' ', ''), '1', '0'), '2', '0'), '3', '0'), '4', '0'), '5', '0'),
                '6', '0'), '7', '0'), '8', '0'), '9', '0') AS shape
            FROM group_members
        ) AS shapes
        WHERE shape LIKE '%[%00-%]%' OR shape LIKE '%[%-00%]%'
    );

-- Where a series' last row ends, empty or not. The weekly plan holds again from there. It is null
-- for a weekly plan, and for a series of version 8 or older, which ends the weekly plan for good.
ALTER TABLE rates ADD COLUMN holds_until INTEGER;
-- Reasons, dated membership of groups, and the record of closing and reopening months.

ALTER TABLE changes ADD COLUMN reason TEXT;

-- A membership with no dates runs from 0 to the start of the year 9999.
CREATE TABLE dated_members (
    group_name TEXT NOT NULL,
    pattern    TEXT NOT NULL,
    since      INTEGER NOT NULL,
    until      INTEGER NOT NULL,
    PRIMARY KEY (group_name, pattern, since)
) STRICT, WITHOUT ROWID;
INSERT INTO dated_members SELECT group_name, pattern, 0, 253370764800000000 FROM group_members;
DROP TABLE group_members;
ALTER TABLE dated_members RENAME TO group_members;

-- One row for each time that a month was closed. Reopening moves its statement here.
CREATE TABLE closings (
    id          INTEGER PRIMARY KEY,
    month       TEXT NOT NULL,
    reopened    INTEGER, -- these four are null while it stays closed
    reopened_by TEXT,
    reason      TEXT,
    body        TEXT
) STRICT;
INSERT INTO closings (month) SELECT month FROM statements ORDER BY month;

-- What an admin's change moved in closed months, so that the adjustments can give its reason.
CREATE TABLE corrections (
    id    INTEGER PRIMARY KEY,
    month TEXT NOT NULL, -- of the statement that carries them
    lines TEXT NOT NULL  -- JSON
) STRICT;

-- The highest id that a credit has had. A sequence would also count those of dry runs.
INSERT INTO settings
    SELECT 'last_credit', CAST(count(*) AS TEXT) FROM changes
    WHERE substr(what, 1, 12) = 'gave credit ';
-- Tokens that are never let in again, by the id that lists and logs give them.
CREATE TABLE revoked_tokens (
    token TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
-- Up to schema 8, only the log of changes names them.
INSERT INTO revoked_tokens
    SELECT DISTINCT substr(what, 15, 12) FROM changes WHERE substr(what, 1, 14) = 'revoked token ';

-- The rows of `changes` that the ledger lost by being restored from a backup.
CREATE TABLE undone_changes (
    at     INTEGER NOT NULL,
    author TEXT NOT NULL,
    what   TEXT NOT NULL,
    reason TEXT
) STRICT;

-- The closed statements that were carried over a restore.
CREATE TABLE carried_statements (
    digest TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- All the nodes' metered energy in a day. Any may be deleted: the collector makes it again.
CREATE TABLE pool_days (
    until  INTEGER NOT NULL,
    since  INTEGER NOT NULL,
    terms  INTEGER NOT NULL, -- a hash of all that priced it
    packed BLOB,             -- null while it is being counted
    PRIMARY KEY (until, since)
) STRICT;

-- A user's token that has no domain is bound to the only one that the name has in the ledger, or
-- else to the only one that any name has. The rtrim leaves a name up to its last @.
CREATE TABLE known_users (name TEXT NOT NULL, domain TEXT NOT NULL) STRICT;
INSERT INTO known_users
    SELECT head, substr(user_name, length(head) + 1)
    FROM (SELECT user_name, rtrim(user_name, replace(user_name, '@', '')) AS head
          FROM (SELECT user_name FROM attempts
                UNION SELECT user_name FROM recorded_attempts) AS users) AS parts
    WHERE head <> '';
UPDATE api_tokens SET subject = subject || coalesce(
        (SELECT '@' || min(domain) FROM known_users WHERE known_users.name = subject || '@'
         HAVING count(DISTINCT lower(domain)) = 1),
        (SELECT '@' || min(domain) FROM known_users HAVING count(DISTINCT lower(domain)) = 1),
        '')
    WHERE role = 'user' AND replace(subject, '@', '') = subject;
DROP TABLE known_users;
