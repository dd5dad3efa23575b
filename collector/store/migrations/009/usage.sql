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
