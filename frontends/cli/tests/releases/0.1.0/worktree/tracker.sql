BEGIN TRANSACTION;
CREATE TABLE blockers (
    issue   INTEGER NOT NULL REFERENCES issues,
    blocker INTEGER NOT NULL REFERENCES issues,
    PRIMARY KEY (issue, blocker)
) STRICT, WITHOUT ROWID;
CREATE TABLE comments (
    id        INTEGER PRIMARY KEY,
    issue     INTEGER NOT NULL REFERENCES issues,
    operation TEXT NOT NULL UNIQUE,
    body      TEXT NOT NULL,
    at        INTEGER NOT NULL
) STRICT;
CREATE TABLE documents (
    id         INTEGER PRIMARY KEY,
    project    TEXT NOT NULL REFERENCES projects,
    title      TEXT NOT NULL,
    folded     TEXT NOT NULL,
    content    TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (project, folded)
) STRICT;
CREATE TABLE issues (
    number      INTEGER PRIMARY KEY AUTOINCREMENT,
    prefix      TEXT NOT NULL,
    key         TEXT COLLATE NOCASE GENERATED ALWAYS AS (prefix || '-' || number),
    operation   TEXT NOT NULL UNIQUE,
    title       TEXT NOT NULL,
    state       TEXT NOT NULL,
    priority    INTEGER NOT NULL,
    parent      INTEGER REFERENCES issues,
    project     TEXT REFERENCES projects,
    milestone   INTEGER REFERENCES milestones,
    created_at  INTEGER NOT NULL,
    description TEXT NOT NULL
) STRICT;
INSERT INTO "issues" VALUES(1,'LOC','e85b4cff-babe-4dbc-97a0-9a11a9f87f9a','Half done','started',0,NULL,NULL,NULL,1798896725474,'');
CREATE TABLE labels (
    id     INTEGER PRIMARY KEY,
    issue  INTEGER NOT NULL REFERENCES issues,
    name   TEXT NOT NULL,
    folded TEXT NOT NULL,
    UNIQUE (issue, folded)
) STRICT;
CREATE TABLE milestones (
    id          INTEGER PRIMARY KEY,
    project     TEXT NOT NULL REFERENCES projects,
    name        TEXT NOT NULL,
    folded      TEXT NOT NULL,
    target_date TEXT,
    UNIQUE (project, folded)
) STRICT;
CREATE TABLE projects (
    id          TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(8)))),
    operation   TEXT NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    folded      TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL
) STRICT;
CREATE TABLE updates (
    id        INTEGER PRIMARY KEY,
    project   TEXT NOT NULL REFERENCES projects,
    operation TEXT NOT NULL UNIQUE,
    body      TEXT NOT NULL,
    health    TEXT,
    at        INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX issues_by_key ON issues (key);
CREATE INDEX issues_by_parent ON issues (parent);
CREATE INDEX comments_by_issue ON comments (issue);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('issues',1);
COMMIT;
PRAGMA user_version = 1;
