-- Copies LOC-1, which has landed, and LOC-2, which has a draft, until there are :count tasks.
BEGIN;

CREATE TEMP TABLE copies AS
    WITH RECURSIVE numbers (n) AS (SELECT 3 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count)
    SELECT n, iif(n % 5 = 2, 2, 1) AS original FROM numbers;

INSERT INTO entities
    SELECT 'task/LOC-' || n, revision, busy,
        json_set(
            replace(replace(record, 'LOC-' || original, 'LOC-' || n), 'loc-' || original, 'loc-' || n),
            '$[0].change.task.pr.number', n),
        json_set(
            replace(replace(notes, 'LOC-' || original, 'LOC-' || n), 'loc-' || original, 'loc-' || n),
            '$.offer.pr.number', n)
    FROM copies JOIN entities ON entity = 'task/LOC-' || original;

-- Below every real version, so that they are in the way of none.
INSERT INTO activity
    SELECT version - 1000 * n, 'LOC-' || n, line
    FROM copies JOIN activity ON task = 'LOC-' || original WHERE :has_logs;

INSERT INTO tracker.issues (number, prefix, operation, title, state, priority, created_at, description)
    SELECT n, prefix, n, replace(title, 'LOC-' || original, 'LOC-' || n), state, priority, created_at, description
    FROM copies JOIN tracker.issues ON number = original;

INSERT INTO forge.pull_requests
    SELECT repo, n, state, replace(title, 'LOC-' || original, 'LOC-' || n),
        replace(body, 'LOC-' || original, 'LOC-' || n), replace(branch, 'loc-' || original, 'loc-' || n),
        base, head, work, seen_base, held_at
    FROM copies JOIN forge.pull_requests ON number = original;

COMMIT;
