-- The imported ones are in `imported_attempts`, and an import pays for each index that they are in.
DROP INDEX recorded_attempts_by_end;
CREATE INDEX recorded_attempts_by_end ON recorded_attempts (coalesce(ended, started), started)
    WHERE is_imported = 0;
