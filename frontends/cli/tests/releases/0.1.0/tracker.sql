PRAGMA foreign_keys = OFF;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE blockers (
    issue   INTEGER NOT NULL REFERENCES issues,
    blocker INTEGER NOT NULL REFERENCES issues,
    PRIMARY KEY (issue, blocker)
) STRICT, WITHOUT ROWID;
INSERT INTO "blockers" VALUES(4,1);
INSERT INTO "blockers" VALUES(4,2);
INSERT INTO "blockers" VALUES(11,3);
CREATE TABLE comments (
    id        INTEGER PRIMARY KEY,
    issue     INTEGER NOT NULL REFERENCES issues,
    operation TEXT NOT NULL UNIQUE,
    body      TEXT NOT NULL,
    at        INTEGER NOT NULL
) STRICT;
INSERT INTO "comments" VALUES(1,13,'e5b028c7-46ca-415a-9911-2714352e58d5','Mind the nulls.',1798604035282);
CREATE TABLE documents (
    id         INTEGER PRIMARY KEY,
    project    TEXT NOT NULL REFERENCES projects,
    title      TEXT NOT NULL,
    folded     TEXT NOT NULL,
    content    TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (project, folded)
) STRICT;
INSERT INTO "documents" VALUES(1,'5e46e47a56c07be8','Design','design','# Starter pages

Pages for new readers.',1798603917634);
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
INSERT INTO "issues" VALUES(1,'LOC','686f3214-2ed5-4470-a05b-e5bf1128c93c.0','Add a glossary','completed',0,NULL,'5e46e47a56c07be8',1,1798603917661,'One page of terms.');
INSERT INTO "issues" VALUES(2,'LOC','686f3214-2ed5-4470-a05b-e5bf1128c93c.1','Add an FAQ','completed',0,NULL,'5e46e47a56c07be8',NULL,1798603917662,'Ask first.');
INSERT INTO "issues" VALUES(3,'LOC','686f3214-2ed5-4470-a05b-e5bf1128c93c.2','Add a tour','in_review',0,NULL,'5e46e47a56c07be8',NULL,1798603917663,'A short tour.');
INSERT INTO "issues" VALUES(4,'LOC','686f3214-2ed5-4470-a05b-e5bf1128c93c.3','Link the new pages','in_review',0,NULL,'5e46e47a56c07be8',NULL,1798603917664,'');
INSERT INTO "issues" VALUES(5,'LOC','abf57aa1-b090-411d-88dd-47e231caf7b5','Integrate LOC-1, LOC-2','completed',0,NULL,NULL,NULL,1798603940352,'These changes, merged into main as one, in this order:

- LOC-1 at 6797d87f9c: Add a glossary
- LOC-2 at 13f01786fa: Add an FAQ');
INSERT INTO "issues" VALUES(6,'LOC','4a2bd13f-cee7-49d4-a725-a9731d6f2dd6','Add a --verbose flag','completed',0,NULL,NULL,NULL,1798603945314,'');
INSERT INTO "issues" VALUES(7,'LOC','9e2d69f4-bf53-4bf2-a4b0-eac2e28ca396','Slow work','in_review',0,NULL,NULL,NULL,1798603961910,'Take your time.');
INSERT INTO "issues" VALUES(8,'LOC','56b3092c-a8cf-4084-9c3f-3d414cec366d','More slow work','in_review',0,NULL,NULL,NULL,1798603961958,'Take your time.');
INSERT INTO "issues" VALUES(9,'LOC','3ffec098-c4cb-446c-8b57-1dce541d3c14','Fails','started',0,NULL,NULL,NULL,1798604034110,'');
INSERT INTO "issues" VALUES(10,'LOC','2aa8e931-66cf-4904-9230-b783ae38f081','Asks','started',0,NULL,NULL,NULL,1798604035102,'Ask first.');
INSERT INTO "issues" VALUES(11,'LOC','5a4b8250-9bac-4d46-a686-71ebd2e80651','Blocked','started',0,NULL,NULL,NULL,1798604035147,'');
INSERT INTO "issues" VALUES(12,'LOC','a8bc0ae9-13d0-4026-a939-164b47f45322','Parent','started',0,NULL,NULL,NULL,1798604035204,'');
INSERT INTO "issues" VALUES(13,'LOC','6e010a7e-b8a8-4393-b0df-4c21ddc45b6f','Child','unstarted',2,12,NULL,NULL,1798604035232,'');
INSERT INTO "issues" VALUES(14,'LOC','f9a8a150-e9d0-4b56-8ebd-f5a409631371','Queued','started',0,NULL,NULL,NULL,1798604050805,'');
INSERT INTO "issues" VALUES(15,'LOC','a8b6f598-8dde-4da2-8789-d50860a27340','Filed once','unstarted',0,NULL,NULL,NULL,1798604050904,'');
CREATE TABLE labels (
    id     INTEGER PRIMARY KEY,
    issue  INTEGER NOT NULL REFERENCES issues,
    name   TEXT NOT NULL,
    folded TEXT NOT NULL,
    UNIQUE (issue, folded)
) STRICT;
INSERT INTO "labels" VALUES(1,13,'bug','bug');
CREATE TABLE milestones (
    id          INTEGER PRIMARY KEY,
    project     TEXT NOT NULL REFERENCES projects,
    name        TEXT NOT NULL,
    folded      TEXT NOT NULL,
    target_date TEXT,
    UNIQUE (project, folded)
) STRICT;
INSERT INTO "milestones" VALUES(1,'5e46e47a56c07be8','Beta','beta',NULL);
CREATE TABLE projects (
    id          TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(8)))),
    operation   TEXT NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    folded      TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL
) STRICT;
INSERT INTO "projects" VALUES('5e46e47a56c07be8','c2c8653d-43aa-44e2-958a-7f5aab37aa32','Starter pages','starter pages','');
CREATE TABLE updates (
    id        INTEGER PRIMARY KEY,
    project   TEXT NOT NULL REFERENCES projects,
    operation TEXT NOT NULL UNIQUE,
    body      TEXT NOT NULL,
    health    TEXT,
    at        INTEGER NOT NULL
) STRICT;
INSERT INTO "updates" VALUES(1,'5e46e47a56c07be8','1c5785b4-4639-401a-af86-6c221bbddebb','Done: 2 of 4 planned issues.

**Done**

- LOC-1 Add a glossary
- LOC-2 Add an FAQ

**In review**

- LOC-3 Add a tour
- LOC-4 Link the new pages','on_track',1798604036699);
CREATE UNIQUE INDEX issues_by_key ON issues (key);
CREATE INDEX issues_by_parent ON issues (parent);
CREATE INDEX comments_by_issue ON comments (issue);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('issues',15);
COMMIT;
