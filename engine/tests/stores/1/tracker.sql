PRAGMA user_version = 1;
PRAGMA foreign_keys = OFF;
BEGIN;
CREATE TABLE projects (
    id          TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(8)))),
    operation   TEXT NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    folded      TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL
) STRICT;
INSERT INTO projects VALUES ('2107d5954bbba397', '23475d30-c417-4bde-b740-9988a16078e4', 'Importer', 'importer', 'Reads files.');
CREATE TABLE milestones (
    id          INTEGER PRIMARY KEY,
    project     TEXT NOT NULL REFERENCES projects,
    name        TEXT NOT NULL,
    folded      TEXT NOT NULL,
    target_date TEXT,
    UNIQUE (project, folded)
) STRICT;
INSERT INTO milestones VALUES (1, '2107d5954bbba397', 'Beta', 'beta', NULL);
CREATE TABLE documents (
    id         INTEGER PRIMARY KEY,
    project    TEXT NOT NULL REFERENCES projects,
    title      TEXT NOT NULL,
    folded     TEXT NOT NULL,
    content    TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (project, folded)
) STRICT;
INSERT INTO documents VALUES (1, '2107d5954bbba397', 'Design', 'design', 'One pass.', 1798313873633);
CREATE TABLE updates (
    id        INTEGER PRIMARY KEY,
    project   TEXT NOT NULL REFERENCES projects,
    operation TEXT NOT NULL UNIQUE,
    body      TEXT NOT NULL,
    health    TEXT,
    at        INTEGER NOT NULL
) STRICT;
INSERT INTO updates VALUES (1, '2107d5954bbba397', 'ad4dd10c-ba59-470f-b2d3-6f3512155e8b', 'On time.', 'on_track', 1798313873649);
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
INSERT INTO issues VALUES (1, 'LOC', '249cb4d5-55c0-42e1-9f99-56113a71063a', 'Landed', 'completed', 2, NULL, '2107d5954bbba397', 1, 1798313873664, '');
INSERT INTO issues VALUES (2, 'LOC', '12339c29-9e11-425f-9236-6d28e1b0d852', 'Drafted', 'in_review', 0, NULL, NULL, NULL, 1798313873680, 'Één regel.');
INSERT INTO issues VALUES (3, 'LOC', '5d0ce74f-231b-4b4c-bd89-b4bb29a430fb', 'Asks', 'started', 0, NULL, NULL, NULL, 1798313873696, '');
INSERT INTO issues VALUES (4, 'LOC', '471a4afd-3b1c-4cf3-b932-4ed2015a08d1', 'Fails', 'started', 0, NULL, NULL, NULL, 1798313873712, '');
INSERT INTO issues VALUES (5, 'LOC', 'ccf9d33e-38d3-4877-b994-87cb528b456c', 'Blocked', 'started', 0, NULL, NULL, NULL, 1798313873727, '');
INSERT INTO issues VALUES (6, 'LOC', '1cf10787-5c52-47be-af83-1da1ba738ab0', 'Queued', 'started', 0, NULL, NULL, NULL, 1798313873742, '');
INSERT INTO issues VALUES (7, 'LOC', '7eb88990-6643-4641-ac5d-5835433bff69', 'Parent', 'started', 0, NULL, NULL, NULL, 1798313873759, '');
INSERT INTO issues VALUES (8, 'LOC', 'bd31f9e4-4546-4dc5-9b2c-aeea85250db9', 'Child', 'unstarted', 0, 7, NULL, NULL, 1798313873776, '');
CREATE UNIQUE INDEX issues_by_key ON issues (key);
CREATE INDEX issues_by_parent ON issues (parent);
CREATE TABLE blockers (
    issue   INTEGER NOT NULL REFERENCES issues,
    blocker INTEGER NOT NULL REFERENCES issues,
    PRIMARY KEY (issue, blocker)
) STRICT, WITHOUT ROWID;
INSERT INTO blockers VALUES (5, 2);
CREATE TABLE labels (
    id     INTEGER PRIMARY KEY,
    issue  INTEGER NOT NULL REFERENCES issues,
    name   TEXT NOT NULL,
    folded TEXT NOT NULL,
    UNIQUE (issue, folded)
) STRICT;
INSERT INTO labels VALUES (1, 1, 'bug', 'bug');
CREATE TABLE comments (
    id        INTEGER PRIMARY KEY,
    issue     INTEGER NOT NULL REFERENCES issues,
    operation TEXT NOT NULL UNIQUE,
    body      TEXT NOT NULL,
    at        INTEGER NOT NULL
) STRICT;
INSERT INTO comments VALUES (1, 2, 'c404b91a-1f30-4412-8be0-51d0626ca21b', 'A comment.', 1798313873792);
CREATE INDEX comments_by_issue ON comments (issue);
COMMIT;
