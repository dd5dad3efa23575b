-- Bearer tokens for the HTTP API. Apart from `tokens`, so that neither kind can pass for the other.
CREATE TABLE api_tokens (
    digest  BLOB PRIMARY KEY,
    name    TEXT,
    role    TEXT NOT NULL,
    subject TEXT, -- the user or the accounting group, for those roles
    created INTEGER NOT NULL,
    expires INTEGER,
    CHECK (role IN ('admin', 'viewer') AND subject IS NULL
        OR role IN ('user', 'group') AND subject IS NOT NULL)
) STRICT, WITHOUT ROWID;
