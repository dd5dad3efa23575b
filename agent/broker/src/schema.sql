-- Each value is JSON.
CREATE TABLE site (stream INTEGER NOT NULL, value TEXT NOT NULL) STRICT;
CREATE TABLE agreements (key INTEGER PRIMARY KEY, value TEXT NOT NULL) STRICT;
CREATE TABLE clusters (key INTEGER PRIMARY KEY, value TEXT NOT NULL) STRICT;
-- Kept until the collector has them. A number is never used twice.
CREATE TABLE reports (key INTEGER PRIMARY KEY AUTOINCREMENT, value TEXT NOT NULL) STRICT;
PRAGMA user_version = 1;
