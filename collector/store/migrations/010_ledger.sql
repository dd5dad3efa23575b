-- Tokens that are never let in again, by the id that lists and logs give them.
CREATE TABLE revoked_tokens (
    token TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
-- Up to schema 8, only the log of changes names them.
INSERT INTO revoked_tokens
    SELECT DISTINCT substr(what, 15, 12) FROM changes WHERE substr(what, 1, 14) = 'revoked token ';

-- The rows of `changes` that the ledger lost by being restored from a backup.
CREATE TABLE undone_changes (
    at     INTEGER NOT NULL,
    author TEXT NOT NULL,
    what   TEXT NOT NULL,
    reason TEXT
) STRICT;

-- The closed statements that were carried over a restore.
CREATE TABLE carried_statements (
    digest TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- All the nodes' metered energy in a day. Any may be deleted: the collector makes it again.
CREATE TABLE pool_days (
    until  INTEGER NOT NULL,
    since  INTEGER NOT NULL,
    terms  INTEGER NOT NULL, -- a hash of all that priced it
    packed BLOB,             -- null while it is being counted
    PRIMARY KEY (until, since)
) STRICT;

-- A user's token that has no domain is bound to the only one that the name has in the ledger, or
-- else to the only one that any name has. The rtrim leaves a name up to its last @.
CREATE TABLE known_users (name TEXT NOT NULL, domain TEXT NOT NULL) STRICT;
INSERT INTO known_users
    SELECT head, substr(user_name, length(head) + 1)
    FROM (SELECT user_name, rtrim(user_name, replace(user_name, '@', '')) AS head
          FROM (SELECT user_name FROM attempts
                UNION SELECT user_name FROM recorded_attempts) AS users) AS parts
    WHERE head <> '';
UPDATE api_tokens SET subject = subject || coalesce(
        (SELECT '@' || min(domain) FROM known_users WHERE known_users.name = subject || '@'
         HAVING count(DISTINCT lower(domain)) = 1),
        (SELECT '@' || min(domain) FROM known_users HAVING count(DISTINCT lower(domain)) = 1),
        '')
    WHERE role = 'user' AND replace(subject, '@', '') = subject;
DROP TABLE known_users;
