PRAGMA user_version = 1;
PRAGMA foreign_keys = OFF;
BEGIN;
CREATE TABLE pull_requests (
        repo BLOB NOT NULL,
        number INTEGER NOT NULL,
        state TEXT NOT NULL,
        title TEXT NOT NULL,
        body TEXT NOT NULL,
        branch TEXT NOT NULL,
        base TEXT NOT NULL,
        head TEXT NOT NULL,
        work TEXT NOT NULL,
        seen_base TEXT,
        PRIMARY KEY (repo, number)
    ) STRICT;
INSERT INTO pull_requests VALUES (X'2F686F6D652F6D652F617070', 1, 'merged', 'Add the file', 'It adds the file that the issue asks for, and nothing else.

---

Issue: LOC-1

## What coli saw

Commit e9707a0ff9e647676e7ee33a48c4e67a5df92755

- test: passed, exit code 0, 0.0 s: `echo checked; test $COLI_TASK != LOC-4`

A later commit voids all of this.
', 'loc-1-landed', 'main', 'e9707a0ff9e647676e7ee33a48c4e67a5df92755', 'e9707a0ff9e647676e7ee33a48c4e67a5df92755', '2f2e5658cbd4336ce1302e8ffffc99d185891270');
INSERT INTO pull_requests VALUES (X'2F686F6D652F6D652F617070', 2, 'draft', 'Add the file', 'It adds the file that the issue asks for, and nothing else.

---

Issue: LOC-2

## What coli saw

Commit 2a8d5a51ffa1be8b106c3f68d6ba60872c286eeb

- test: passed, exit code 0, 0.0 s: `echo checked; test $COLI_TASK != LOC-4`

A later commit voids all of this.
', 'loc-2-drafted', 'main', '2a8d5a51ffa1be8b106c3f68d6ba60872c286eeb', '2a8d5a51ffa1be8b106c3f68d6ba60872c286eeb', 'e9707a0ff9e647676e7ee33a48c4e67a5df92755');
CREATE INDEX pull_requests_by_branch ON pull_requests (repo, branch, number);
COMMIT;
