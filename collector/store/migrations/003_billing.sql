-- Tariffs, carbon intensity and statements. Rates are billionths of the currency, or of a kilogram
-- of CO2e, for each kWh.

-- In order of id, a later series overrides an earlier one.
CREATE TABLE rates (
    id         INTEGER PRIMARY KEY,
    kind       TEXT NOT NULL CHECK (kind IN ('tariff', 'carbon intensity')),
    holds_from INTEGER NOT NULL,
    base       INTEGER,       -- null for a series
    bands      TEXT NOT NULL, -- one a line, as --band takes them
    source     TEXT
) STRICT;

CREATE TABLE rate_rows (
    series INTEGER NOT NULL REFERENCES rates ON DELETE CASCADE,
    since  INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    rate   INTEGER NOT NULL,
    PRIMARY KEY (series, since)
) STRICT, WITHOUT ROWID;

-- Days are dates of the site's calendar, such as 2026-11-01, and months such as 2026-11.
CREATE TABLE cost_centres (
    id         INTEGER PRIMARY KEY,
    user_name  TEXT,
    group_name TEXT,
    first_day  TEXT,
    last_day   TEXT,
    centre     TEXT NOT NULL
) STRICT;

CREATE TABLE credits (
    id        INTEGER PRIMARY KEY AUTOINCREMENT, -- the log names it, so it is never used again
    month     TEXT NOT NULL,
    centre    TEXT NOT NULL,
    user_name TEXT,
    amount    INTEGER NOT NULL, -- in the currency's smallest unit
    reason    TEXT NOT NULL
) STRICT;

-- Closed months. Rows are only ever added.
CREATE TABLE statements (
    month  TEXT PRIMARY KEY,
    since  INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    digest TEXT NOT NULL, -- SHA-256 of the body
    body   TEXT NOT NULL  -- JSON
) STRICT;
