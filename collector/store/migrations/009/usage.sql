-- Whom an attempt was for, and what it made of its slot. `gpus_used` is in thousandths of a GPU.
ALTER TABLE attempts ADD COLUMN project TEXT;
ALTER TABLE attempts ADD COLUMN group_user TEXT;
ALTER TABLE attempts ADD COLUMN memory_mib INTEGER;
ALTER TABLE attempts ADD COLUMN memory_used_mib INTEGER;
ALTER TABLE attempts ADD COLUMN gpus_used INTEGER;
ALTER TABLE attempts ADD COLUMN node_mib_per_core INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN project TEXT;
ALTER TABLE recorded_attempts ADD COLUMN group_user TEXT;
ALTER TABLE recorded_attempts ADD COLUMN memory_mib INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN memory_used_mib INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN gpus_used INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN node_mib_per_core INTEGER;
-- How it completed. An agent's attempt has `exit_kind` for that.
ALTER TABLE recorded_attempts ADD COLUMN exit_code INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN exit_signal INTEGER;
-- The HEPScore23 of one core, as the admin declared it.
ALTER TABLE recorded_attempts ADD COLUMN hs23 REAL;

-- Those of version 8 hold fewer sums. The collector makes them again.
DELETE FROM rollups;

-- A filter on users or nodes reads only their attempts.
CREATE INDEX rolled_by_user ON attempts (user_name, last_quarter, first_quarter) WHERE rolled = 1;
CREATE INDEX imported_by_user
    ON recorded_attempts (coalesce(user_name, ''), coalesce(ended, started), started)
    WHERE is_imported = 1;
CREATE INDEX imported_by_machine
    ON recorded_attempts (coalesce(node, address, ''), coalesce(ended, started), started)
    WHERE is_imported = 1;
CREATE INDEX imported_by_start ON recorded_attempts (started) WHERE is_imported = 1;

-- The totals of a day's or a month's imported attempts. Any may be deleted: it is made again.
CREATE TABLE imported_rollups (
    since       INTEGER NOT NULL,
    until       INTEGER NOT NULL,
    terms       INTEGER NOT NULL, -- a hash of all that priced it, or a mark of whoever is counting it
    -- From the first start to the last end among the attempts of its month.
    reach_since INTEGER NOT NULL,
    reach_until INTEGER NOT NULL,
    packed      BLOB,             -- null while it is being counted
    PRIMARY KEY (since, until)
) STRICT;
CREATE INDEX imported_rollups_by_reach ON imported_rollups (reach_until);

-- The items of a day's roll-up: each attempt's part in that day, packed some thousands to a row.
CREATE TABLE rollup_items (
    id     INTEGER PRIMARY KEY,
    since  INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    items  INTEGER NOT NULL,
    briefs BLOB NOT NULL, -- first, so that SQLite can read it without the rest
    rests  BLOB NOT NULL,
    FOREIGN KEY (since, until) REFERENCES rollups (since, until) ON DELETE CASCADE
) STRICT;
CREATE INDEX rollup_items_by_day ON rollup_items (since, until, items);

CREATE TABLE imported_items (
    id     INTEGER PRIMARY KEY,
    since  INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    items  INTEGER NOT NULL,
    briefs BLOB NOT NULL,
    rests  BLOB NOT NULL,
    FOREIGN KEY (since, until) REFERENCES imported_rollups (since, until) ON DELETE CASCADE
) STRICT;
CREATE INDEX imported_items_by_day ON imported_items (since, until, items);

-- They are packed already, and compressing them would take longer than all else.
/*postgres ALTER TABLE rollup_items ALTER briefs SET STORAGE EXTERNAL, ALTER rests SET STORAGE EXTERNAL;*/
/*postgres ALTER TABLE imported_items ALTER briefs SET STORAGE EXTERNAL, ALTER rests SET STORAGE EXTERNAL;*/

-- Each node's part of the day's sum. It stands only while `packed` does.
ALTER TABLE pool_days ADD COLUMN nodes BLOB;
/*postgres ALTER TABLE pool_days ALTER nodes SET STORAGE EXTERNAL;*/
