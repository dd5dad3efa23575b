-- Part of version 9.

CREATE TABLE budgets (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    holder    TEXT NOT NULL, -- centre, group or user
    name      TEXT NOT NULL,
    measure   TEXT NOT NULL, -- cost, energy or carbon
    amount    TEXT NOT NULL, -- a decimal
    shares    TEXT NOT NULL, -- JSON
    notify    TEXT NOT NULL, -- JSON
    -- Fractions of the amount at the collector's last look, for the metrics.
    used      REAL,
    projected REAL
) STRICT;

-- The users who have asked for a mail each month.
CREATE TABLE monthly_mails (
    user_name TEXT NOT NULL,
    schedd    TEXT NOT NULL, -- whose jobs it covers, or empty for all
    address   TEXT NOT NULL,
    since     INTEGER NOT NULL,
    PRIMARY KEY (user_name, schedd)
) STRICT;

-- A broker asks for its jobs' totals, and is not told them.
DELETE FROM notices WHERE substr(body, 3, 6) = 'Energy';
