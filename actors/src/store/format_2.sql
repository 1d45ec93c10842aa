-- Format 2. Worktrees belong to replicas, and the notes of every entity have another shape.

-- Every directory in which a replica was made, so that gc finds those whose tasks are gone.
CREATE TABLE roots (path TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- What a check gave on a tree. `setup` stands for all else that it depends on.
CREATE TABLE results (
    tree    TEXT NOT NULL,
    setup   TEXT NOT NULL,
    command TEXT NOT NULL,
    at      INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (tree, setup, command)
) STRICT;
CREATE INDEX results_by_age ON results (at);

CREATE TABLE bases (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- The task that last took it on itself to ask about a repository's commands.
CREATE TABLE askers (repo TEXT PRIMARY KEY, task TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- A task's messages, in the order of sending. Its record is stored without them.
CREATE TABLE messages (
    number       INTEGER PRIMARY KEY,
    task         TEXT NOT NULL COLLATE NOCASE,
    id           TEXT NOT NULL,
    is_delivered INTEGER NOT NULL,
    message      TEXT NOT NULL,
    UNIQUE (task, id)
) STRICT;

-- Rows that are not JSON stay as they are, and are reported as unreadable.
CREATE TEMP TABLE old AS SELECT entity, record -> '$[0].change.task' AS task, notes FROM entities
WHERE json_valid(record) AND json_valid(notes) AND json_type(notes) = 'object';

INSERT OR IGNORE INTO messages (task, id, is_delivered, message)
SELECT task ->> 'key', value ->> 'id', value ->> 'state' = 'delivered', value
FROM old, json_each(task, '$.messages') WHERE type = 'object' ORDER BY entity, key;

-- A task's notes become its whole state, of which its record is what clients see. Checks that ran in the worktree
-- are stopped, and the commit is examined again in a checkout of its own.
UPDATE entities SET record = json_set(record,
    '$[0].change.task.messages', json('[]'),
    iif(supports = '[]', '$[0].change.task.messages', '$[0].change.task.supports'), json(supports)
), notes = json_object(
    'issue', json_object(
        'title', task -> 'title', 'url', task -> 'url', 'parent', task -> 'parent', 'project', task -> 'project',
        'blockers', task -> 'blockers', 'sub_issues', task -> 'sub_issues', 'is_closed', task -> 'issue_closed',
        'branch_name', was -> 'branch_name', 'background', was -> 'background', 'is_missing', was -> 'issue_missing'),
    'repo', json_object('name', task -> 'repo', 'path', task -> 'repo_path', 'pinned', task -> 'repo_pinned'),
    'recipe', json_object('checks', was -> 'checks'),
    'options', json_object(
        'model', task -> 'model', 'instructions', task -> 'instructions', 'scope', task -> 'scope',
        'auto_rebase', task -> 'auto_rebase', 'auto_dispatch_subs', task -> 'auto_dispatch_subs'),
    'port', task -> 'port',
    'memory', json_object(
        'triage', task -> 'triage', 'subtasks', task -> 'subtasks', 'route', task -> 'route',
        'answers', was -> 'answers', 'last_words', was -> 'last_words', 'nudge', was -> 'nudge',
        'allowed_kinds', was -> 'allowed_kinds', 'model_changed_after', was -> 'model_changed_after'),
    'spending', json_object(
        'ledger', task -> 'spend', 'day_waived_until', task -> 'day_budget_waived_until',
        'unreported', was -> 'unreported', 'budget_start', was -> 'budget_start'),
    'files', was -> 'files',
    'clashes', task -> 'clashes',
    'disowned', was -> 'disowned',
    'fresh_since', 0,
    'counters', was -> 'counters',
    'agenda', json_object(
        'orders', json((
            SELECT json_group_array(json_object('id', value -> 'id', 'held_up_by', value -> 'held_up_by',
                'state', json(CASE value ->> 'standing'
                    WHEN 'awaits_intent' THEN json_object('awaits_intent', value -> 'id')
                    WHEN 'awaits_compaction' THEN '"awaits_session"'
                    ELSE value -> 'standing' END)))
            FROM json_each(was, '$.orders'))),
        'outbox', was -> 'outbox',
        'leftovers', json((
            SELECT json_group_array(json(leftover)) FROM (
                SELECT replace(value, '{"place":{', '{"target":{') AS leftover
                FROM json_each(was, '$.leftovers') WHERE value -> 'check_output' IS NULL
                UNION ALL SELECT json_object('trial', task -> 'repo_path')
                WHERE coalesce(was -> '$.step.staging', was -> '$.step.trying') NOT NULL))),
        'setbacks', was -> 'setbacks'),
    'is_forgotten', was -> 'forgotten',
    'work', json_object(
        'errand', was -> 'errand', 'summary', was -> 'summary', 'is_merge_due', was -> 'is_merge_due',
        'integration', task -> 'integration'),
    'workspace', json_object(
        'base', task -> 'base', 'branch', task -> 'branch', 'supports', json(supports),
        'footing', json(iif(supports = '[]' OR was ->> 'start_point' IS NULL, NULL, json_object('supports', json(supports)))),
        'start_point', was -> 'start_point', 'fork_point', was -> 'fork_point', 'wants_rebase', was -> 'wants_rebase',
        'obstacle', was -> 'obstacle', 'remote_tip', was -> 'remote_tip', 'remote_name', was -> 'remote_name',
        'restored', was -> 'restored',
        'worktree', json(iif(task ->> 'worktree' IS NULL, NULL, json_object(
            'path', task -> 'worktree', 'setup_result', task -> 'setup',
            'conversation', task -> 'conversation', 'context', task -> 'context',
            'cut', was -> '$.readiness.cut', 'setup', was -> '$.readiness.setup', 'set_up_by', was -> '$.readiness.done',
            'triage_conversation', was -> 'triage_conversation', 'context_band', was -> 'context_band')))),
    'workplace', json(iif(task ->> 'workplace' IS NULL, NULL, json_object(
        'id', task -> 'workplace', 'is_in_use', was -> 'is_stationed', 'visitors', was -> 'visitors'))),
    'checked', json_object(
        'commit', task -> 'checked_commit', 'results', task -> 'checks', 'evidence', task -> 'evidence',
        'is_void', task -> 'checks_void'),
    'offer', json(iif(task ->> 'pr' IS NULL, NULL, json_object(
        'pr', task -> 'pr', 'is_pinned', task -> 'pr_pinned', 'replies', task -> 'replies',
        'maintenance', task -> 'maintenance', 'last_written', was -> 'last_written', 'taken_in', was -> 'taken_in',
        'is_superseded', was -> 'is_superseded',
        'promotion', json(iif(task ->> '$.pr.state' = 'ready',
            json_object('head', task -> '$.pr.head', 'fork_point', was -> 'fork_point'), NULL)),
        'upkeep', json_set(json_remove(was -> 'upkeep', '$.ci_tried'), '$.tried_jobs', json((
            SELECT json_group_array(DISTINCT value ->> 'name') FROM json_each(task, '$.pr.ci.failures')
            WHERE was ->> '$.upkeep.ci_tried')))))),
    'coordinator', json_set(was -> 'coordinator', '$.proposed_split', task -> 'proposed_split'),
    'attempt', json_object(
        'wait', json(iif(was ->> 'low_disk' IS NULL, NULL, json_object('cause', 'disk', 'words', was -> 'low_disk'))),
        'requeued', was -> 'requeued', 'handover', was -> 'handover', 'wake', was -> 'wake',
        'proof', json_remove(was -> 'proof', '$.hook', '$.trial_results')),
    'retries', was -> 'retries',
    'step', json(CASE
        WHEN was ->> 'step' = 'committing'
            OR coalesce(was -> '$.step.checking', was -> '$.step.staging', was -> '$.step.trying') NOT NULL
            THEN json_object('committing', json_object(
                'follows_agent', json(iif(task ->> 'status' = 'working', 'true', 'false'))))
        WHEN was ->> 'step' != 'idle' THEN was -> 'step'
        WHEN task ->> 'status' = 'error' THEN json_object('resting', json_object('failed', task -> 'error'))
        ELSE json_object('resting', CASE task ->> 'status'
            WHEN 'needs_input' THEN 'asking'
            WHEN 'pr_open' THEN 'offered'
            WHEN 'interrupted' THEN 'stopped'
            ELSE iif(task ->> 'status' IN ('triage', 'working', 'checks'), 'manual', task ->> 'status') END)
        END),
    'stage', was -> 'stage',
    'question', task -> 'question',
    'slot', task -> 'slot',
    'is_manual', json(iif(task ->> 'hold' = 'awaiting_start', 'true', 'false')),
    'run', json(iif(was ->> '$.run.kind' IN ('checks', 'trial'),
        json_set(was -> 'run', '$.stopping', json('true')), was -> 'run')),
    'terminal', was -> 'terminal'
)
FROM (
    -- A stacked task's support is at the commit where its work leaves that, or else at the blocker's head.
    SELECT entity AS name, task, notes AS was, iif(task ->> 'stacked_on' IS NULL, '[]', json_array(json_object(
        'key', task -> 'stacked_on',
        'head', coalesce(notes ->> 'fork_point', (
            SELECT other.task ->> '$.pr.head' FROM old AS other WHERE other.task ->> 'key' = old.task ->> 'stacked_on'
        ), '')))) AS supports
    FROM old
) WHERE entity = name AND task NOT NULL;

-- The other kinds get an agenda. A write that was waiting out an outage is tried again at once.
UPDATE entities SET notes = json_remove(
    json_set(was, '$.agenda', json_object(
        'orders', json((
            SELECT json_group_array(json_object('id', value, 'state', json(CASE
                WHEN value = was ->> '$.post.id' OR value IN (SELECT value FROM json_each(was, '$.intent.orders'))
                    THEN json_object('awaits_intent', coalesce(was ->> '$.post.id', was ->> '$.intent.id'))
                WHEN value IN (SELECT value FROM json_each(was, '$.refusal[0]'))
                    THEN json_object('failed', was -> '$.refusal[1]')
                WHEN value = was ->> '$.turn.order' AND was ->> '$.sessions.terminal' NOT NULL THEN '"awaits_session"'
                ELSE '"awaits_quiet"' END)))
            FROM json_each(coalesce(was -> 'orders', was -> 'last_order', 'null')) WHERE value NOT NULL)),
        'outbox', json((
            SELECT json_group_array(json_object('id', value -> 'id', 'action',
                json_remove(value, '$.id', '$.orders', '$.failures', '$.not_before', '$.held_up_by')))
            FROM json_each(was) WHERE key IN ('post', 'intent') AND type = 'object')),
        'leftovers', was -> '$.sessions.leftovers',
        'setbacks', json_object())),
    '$.orders', '$.last_order', '$.refusal', '$.post', '$.intent', '$.attempts', '$.sessions.leftovers', '$.turn.not_before'
)
FROM (SELECT entity AS name, notes AS was FROM old) WHERE entity = name AND was -> 'sessions' NOT NULL;

UPDATE entities SET notes = json_remove(
    json_set(notes, '$.result', notes -> 'answer', '$.unsettled', json((
        SELECT json_group_array(json_object('id', value -> 'id', 'action',
            json_remove(value, '$.id', '$.failures', '$.not_before')))
        FROM json_each(notes, '$.unsettled')))),
    '$.answer'
)
WHERE entity IN (SELECT entity FROM old WHERE entity LIKE 'review/%');

UPDATE entities SET notes = json_remove(json_set(notes, '$.working_dir', notes -> 'place'), '$.place')
WHERE entity IN (SELECT entity FROM old WHERE entity LIKE 'proposal/%');

DROP TABLE old;
