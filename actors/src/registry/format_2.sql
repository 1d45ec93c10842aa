-- Format 2. Worktrees belong to replicas, and a task's notes may have what 0.1.0 cannot read.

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

-- A task's checks are part of its recipe, and a full disk is one of several things to wait for.
UPDATE entities SET notes = json_remove(
    json_set(
        notes,
        '$.recipe', json_object('checks', json(coalesce(notes -> 'checks', '[]'))),
        '$.wait', json(iif(notes ->> 'low_disk' IS NULL, 'null', json_object('cause', 'disk', 'words', notes ->> 'low_disk'))),
        '$.leftovers', json((
            SELECT json_group_array(json(value)) FROM json_each(notes, '$.leftovers') WHERE value -> 'check_output' IS NULL
        ))
    ),
    '$.checks', '$.low_disk', '$.proof.hook', '$.proof.trial_results'
) WHERE entity LIKE 'task/%' AND json_valid(notes);

-- Checks that ran in the worktree are stopped, and the commit is examined again in a checkout of its own.
UPDATE entities SET notes = json_set(notes, '$.run.stopping', json('true'))
WHERE entity LIKE 'task/%' AND json_valid(notes) AND notes ->> '$.run.kind' IN ('checks', 'trial');
UPDATE entities SET notes = json_insert(notes, '$.leftovers[#]', json_object('trial', (
    SELECT atom FROM json_tree(record) WHERE key = 'repo_path'
)))
WHERE entity LIKE 'task/%' AND json_valid(notes) AND json_valid(record)
    AND coalesce(notes -> '$.step.staging', notes -> '$.step.trying') NOT NULL;
UPDATE entities SET notes = json_set(notes, '$.step', 'committing')
WHERE entity LIKE 'task/%' AND json_valid(notes)
    AND coalesce(notes -> '$.step.checking', notes -> '$.step.staging', notes -> '$.step.trying') NOT NULL;
