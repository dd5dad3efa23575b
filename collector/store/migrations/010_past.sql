-- Which node of a parallel job an attempt is.
ALTER TABLE recorded_attempts ADD COLUMN rank_number INTEGER;
ALTER TABLE recorded_attempts ADD COLUMN gpus INTEGER;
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
