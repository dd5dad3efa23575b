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
