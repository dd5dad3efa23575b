-- Up to version 8, brackets in a group's member were always a glob's. Those that would be read as a
-- range, and commas, are marked as globs, so that no node changes its group, and so its PUE. LIKE
-- is the same in both databases here, since these patterns have no letter and no backslash.
UPDATE group_members SET pattern = 'glob:' || pattern
WHERE pattern LIKE '%,%' OR pattern LIKE '%[%:%]%' OR pattern LIKE '%[%..%]%' OR pattern LIKE '%[%–%]%'
    OR pattern IN (
        SELECT pattern FROM (
            SELECT pattern, replace(replace(replace(replace(replace(replace(replace(replace(replace(
                replace(pattern, ' ', ''), '1', '0'), '2', '0'), '3', '0'), '4', '0'), '5', '0'),
                '6', '0'), '7', '0'), '8', '0'), '9', '0') AS shape
            FROM group_members
        ) AS shapes
        WHERE shape LIKE '%[%00-%]%' OR shape LIKE '%[%-00%]%'
    );

-- Where a series' last row ends, empty or not. The weekly plan holds again from there. It is null
-- for a weekly plan, and for a series of version 8 or older, which ends the weekly plan for good.
ALTER TABLE rates ADD COLUMN holds_until INTEGER;
