-- In millionths. The rows of one user or group with the same days divide its costs between them.
ALTER TABLE cost_centres ADD COLUMN share INTEGER NOT NULL DEFAULT 1000000;

-- The finance office's list of cost centres.
CREATE TABLE centre_directory (
    code TEXT PRIMARY KEY,
    name TEXT,
    mail TEXT NOT NULL -- a JSON array of addresses
) STRICT, WITHOUT ROWID;

-- A token may be for one cost centre.
CREATE TABLE bearer_tokens (
    digest  BLOB PRIMARY KEY,
    name    TEXT,
    role    TEXT NOT NULL,
    subject TEXT, -- the user, the accounting group or the cost centre, for those roles
    created INTEGER NOT NULL,
    expires INTEGER,
    CHECK (role IN ('admin', 'viewer') AND subject IS NULL
        OR role IN ('user', 'group', 'centre') AND subject IS NOT NULL)
) STRICT, WITHOUT ROWID;
INSERT INTO bearer_tokens SELECT digest, name, role, subject, created, expires FROM api_tokens;
DROP TABLE api_tokens;
ALTER TABLE bearer_tokens RENAME TO api_tokens;

-- Mail that is to be sent once. Its row stays, so that the same key is not sent again.
CREATE TABLE outbox (
    name       TEXT PRIMARY KEY,
    posted     INTEGER NOT NULL,
    recipients TEXT NOT NULL, -- a JSON array
    subject    TEXT NOT NULL,
    letter     TEXT,          -- JSON; null once it has been sent or given up
    state      TEXT NOT NULL CHECK (state IN ('waiting', 'unconfirmed', 'sent', 'failed')),
    tried      INTEGER,
    next_try   INTEGER NOT NULL,
    fault      TEXT
) STRICT;
CREATE INDEX outbox_by_state ON outbox (state, next_try);

-- The closed months for which all that is due has been billed. A change to a month's records
-- deletes its row. Any may be deleted: statements then read that month again.
CREATE TABLE reconciled_months (
    month  TEXT PRIMARY KEY,
    since  INTEGER NOT NULL, -- the month, and all of the imported attempts that have a part in it
    until  INTEGER NOT NULL,
    ticket INTEGER NOT NULL, -- names the last closing that began to read the month
    terms  INTEGER           -- a hash of all else that decided it; null until a closing ends
) STRICT;
CREATE INDEX reconciled_months_by_end ON reconciled_months (until);

-- The carbon intensity of the electricity that the site has contracted for, from a month on.
CREATE TABLE market_intensities (
    month  TEXT PRIMARY KEY,
    rate   INTEGER NOT NULL, -- billionths of a kilogram of CO2e for each kWh
    source TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- What making one machine of a hardware model emitted.
CREATE TABLE embodied_carbon (
    model  TEXT PRIMARY KEY,
    grams  INTEGER NOT NULL,
    months INTEGER NOT NULL, -- its lifetime
    source TEXT NOT NULL
) STRICT, WITHOUT ROWID;
