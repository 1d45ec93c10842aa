-- Format 2. Worktrees belong to replicas, and a task's notes may have what 0.1.0 cannot read.

-- Every directory in which a replica was made, so that gc finds those whose tasks are gone.
CREATE TABLE roots (path TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
