-- Part of version 9.

-- The admin's table of HEPScore23, for whole machines.
CREATE TABLE scores (
    id      INTEGER PRIMARY KEY,
    model   TEXT NOT NULL, -- a hardware model, or a CPU's name
    threads INTEGER NOT NULL,
    hs23    REAL NOT NULL
) STRICT;

-- What each metered node lends to the others of its model.
CREATE TABLE lent_readings (
    node     INTEGER PRIMARY KEY REFERENCES nodes,
    hardware TEXT NOT NULL,
    count    INTEGER NOT NULL,
    points   TEXT NOT NULL -- JSON
) STRICT;

-- Whether `watts` is the estimate for the machine's hardware, and not the admin's own figure.
ALTER TABLE recorded_attempts ADD COLUMN is_estimated INTEGER NOT NULL DEFAULT 0;
