-- Format 1. The number covers the JSON in these tables as well as their columns.

-- One row, whose id marks the branches and worktrees that this store made.
CREATE TABLE store (
    id           TEXT NOT NULL,
    audit_length INTEGER NOT NULL, -- with audit_head, it shows an audit log that has lost its end
    audit_head   TEXT NOT NULL
) STRICT;
INSERT INTO store VALUES (lower(hex(randomblob(8))), 0, '');

CREATE TABLE audit (number INTEGER PRIMARY KEY, entry TEXT NOT NULL, hash TEXT NOT NULL) STRICT;

-- Every repository in which a worktree was made, so that gc finds those whose tasks are gone.
CREATE TABLE repositories (path TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE entities (
    entity   TEXT PRIMARY KEY COLLATE NOCASE,
    revision INTEGER NOT NULL,
    busy     INTEGER NOT NULL,
    record   TEXT NOT NULL, -- the changes that make it from nothing
    notes    TEXT           -- private to its actor
) STRICT;

-- Records that could not be read, and that the operator has given up on.
CREATE TABLE set_aside (entity TEXT NOT NULL, record ANY, notes ANY) STRICT;

-- The most recent deltas, for clients that are a little behind.
CREATE TABLE deltas (version INTEGER PRIMARY KEY, change TEXT NOT NULL) STRICT;

CREATE TABLE activity (
    version INTEGER PRIMARY KEY,
    task    TEXT NOT NULL COLLATE NOCASE,
    line    TEXT NOT NULL
) STRICT;
CREATE INDEX activity_by_task ON activity (task);

-- So that no sweep brings back a task that was removed.
CREATE TABLE removed_tasks (task TEXT PRIMARY KEY COLLATE NOCASE) STRICT, WITHOUT ROWID;

-- Commands that carried an idempotency key.
CREATE TABLE commands (
    key       TEXT PRIMARY KEY,
    hash      BLOB NOT NULL,
    operation TEXT NOT NULL,
    at        INTEGER NOT NULL,
    command   TEXT, -- kept for as long as a restart has to finish it
    reply     TEXT
) STRICT;
CREATE INDEX commands_by_age ON commands (at);
