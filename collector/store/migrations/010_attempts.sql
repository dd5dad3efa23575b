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

