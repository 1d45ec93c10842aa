PRAGMA foreign_keys = OFF;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
INSERT INTO "pull_requests" VALUES(X'2F686F6D652F6D652F617070',4,'merged','Integrate LOC-1, LOC-2','These changes, merged into main as one, in this order:

- LOC-1 at 6797d87f9c: Add a glossary
- LOC-2 at 13f01786fa: Add an FAQ

---

Issue: LOC-5

## What coli saw

Commit d5e0edc2e02099a2eb0f23039d6005782cd49db3

- test: passed, exit code 0, 0.0 s: `test -s README.md && test $COLI_TASK != LOC-9`

A later commit voids all of this.
','loc-5-integrate-loc-1-loc-2','main','d5e0edc2e02099a2eb0f23039d6005782cd49db3','d5e0edc2e02099a2eb0f23039d6005782cd49db3','d7f61be017bb4c682dc673acd209985a59d19f31');
INSERT INTO "pull_requests" VALUES(X'2F686F6D652F6D652F617070',3,'merged','Add the page','It adds the page that the issue asks for.

---

Issue: LOC-2

## What coli saw

Commit 13f01786fa4871076c538dcedf95baee45fe26f6

- test: passed, exit code 0, 0.0 s: `test -s README.md && test $COLI_TASK != LOC-9`

A later commit voids all of this.
','loc-2-add-an-faq','main','13f01786fa4871076c538dcedf95baee45fe26f6','13f01786fa4871076c538dcedf95baee45fe26f6','d5e0edc2e02099a2eb0f23039d6005782cd49db3');
INSERT INTO "pull_requests" VALUES(X'2F686F6D652F6D652F617070',1,'merged','Add the page','It adds the page that the issue asks for.

---

Issue: LOC-1

## What coli saw

Commit 6797d87f9c3f4f8e6df05832866505a1f67252e2

- test: passed, exit code 0, 0.0 s: `test -s README.md && test $COLI_TASK != LOC-9`

A later commit voids all of this.
','loc-1-add-a-glossary','main','6797d87f9c3f4f8e6df05832866505a1f67252e2','6797d87f9c3f4f8e6df05832866505a1f67252e2','d5e0edc2e02099a2eb0f23039d6005782cd49db3');
INSERT INTO "pull_requests" VALUES(X'2F686F6D652F6D652F617070',2,'draft','Add the page','It adds the page that the issue asks for.

---

Issue: LOC-3

## What coli saw

Commit 2aec51325f9ba12ad7cb48b675b6fc73b8e4acc6

- test: passed, exit code 0, 0.0 s: `test -s README.md && test $COLI_TASK != LOC-9`

A later commit voids all of this.
','loc-3-add-a-tour','main','2aec51325f9ba12ad7cb48b675b6fc73b8e4acc6','2aec51325f9ba12ad7cb48b675b6fc73b8e4acc6','d5e0edc2e02099a2eb0f23039d6005782cd49db3');
INSERT INTO "pull_requests" VALUES(X'2F686F6D652F6D652F617070',5,'draft','Add the page','It adds the page that the issue asks for.

---

Issue: LOC-4

## What coli saw

Commit 8444bbe1a8e6125bf05cc904c9b002855fd2c070

- test: passed, exit code 0, 0.0 s: `test -s README.md && test $COLI_TASK != LOC-9`

**Flagged for the reviewer**

- Changed outside its scope: `LOC-4.txt`

A later commit voids all of this.
','loc-4-link-the-new-pages','main','8444bbe1a8e6125bf05cc904c9b002855fd2c070','8444bbe1a8e6125bf05cc904c9b002855fd2c070','d5e0edc2e02099a2eb0f23039d6005782cd49db3');
INSERT INTO "pull_requests" VALUES(X'2F686F6D652F6D652F617070',6,'draft','Add the page','It adds the page that the issue asks for.

---

Issue: LOC-7

## What coli saw

Commit d8d24bc8198e47bb4acbb0678f67317ae6982e0c

- test: passed, exit code 0, 0.0 s: `test -s README.md && test $COLI_TASK != LOC-9`

A later commit voids all of this.
','loc-7-slow-work','main','d8d24bc8198e47bb4acbb0678f67317ae6982e0c','d8d24bc8198e47bb4acbb0678f67317ae6982e0c','d5e0edc2e02099a2eb0f23039d6005782cd49db3');
INSERT INTO "pull_requests" VALUES(X'2F686F6D652F6D652F617070',7,'draft','Add the page','It adds the page that the issue asks for.

---

Issue: LOC-8

## What coli saw

Commit f7248bc45ef81942636ebd149d03306d5186bab0

- test: passed, exit code 0, 0.0 s: `test -s README.md && test $COLI_TASK != LOC-9`

A later commit voids all of this.
','loc-8-more-slow-work','main','f7248bc45ef81942636ebd149d03306d5186bab0','f7248bc45ef81942636ebd149d03306d5186bab0','d5e0edc2e02099a2eb0f23039d6005782cd49db3');
CREATE INDEX pull_requests_by_branch ON pull_requests (repo, branch, number);
COMMIT;
