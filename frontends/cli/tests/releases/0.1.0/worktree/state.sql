BEGIN TRANSACTION;
CREATE TABLE activity (
    version INTEGER PRIMARY KEY,
    task    TEXT NOT NULL COLLATE NOCASE,
    line    TEXT NOT NULL
) STRICT;
INSERT INTO "activity" VALUES(2,'LOC-1','{"at":1798896725501,"kind":"note","text":"Dispatched in app."}');
INSERT INTO "activity" VALUES(6,'LOC-1','{"at":1798896725568,"kind":"note","text":"Worktree {root}/app-worktrees/LOC-1 on loc-1-half-done."}');
INSERT INTO "activity" VALUES(7,'LOC-1','{"at":1798896725568,"kind":"note","text":"Starting work on claude."}');
INSERT INTO "activity" VALUES(15,'LOC-1','{"at":1798896725917,"kind":"tool","text":"Write done.txt"}');
INSERT INTO "activity" VALUES(20,'LOC-1','{"at":1798896725967,"kind":"tool","text":"Bash git add -A && git commit -qm work"}');
INSERT INTO "activity" VALUES(23,'LOC-1','{"at":1798896726034,"kind":"tool","text":"Bash echo staged >staged.txt && git add staged.txt && echo draft >draft.txt && echo mine >.env"}');
INSERT INTO "activity" VALUES(27,'LOC-1','{"at":1798896726090,"kind":"note","text":"Question: Which store?"}');
INSERT INTO "activity" VALUES(30,'LOC-1','{"at":1798896726127,"kind":"note","text":"Cancelled by the operator."}');
CREATE TABLE audit (number INTEGER PRIMARY KEY, entry TEXT NOT NULL, hash TEXT NOT NULL) STRICT;
INSERT INTO "audit" VALUES(1,'{"number":1,"at":1798896725472,"kind":"command","action":"create_issue","details":{"description":"","priority":"0","title":"Half done"},"previous":""}','3572835707b49617b5ee651ab193758c49eda5b0f9d0c630eff5bf498a95908c');
INSERT INTO "audit" VALUES(2,'{"number":2,"at":1798896725476,"kind":"effect","action":"create_issue","details":{"key":"LOC-1"},"previous":"3572835707b49617b5ee651ab193758c49eda5b0f9d0c630eff5bf498a95908c"}','2de7dc6a7a8c611a85dc9153bcf7638ebf47cc87c2bbf88fdcc29bfb4206dc26');
INSERT INTO "audit" VALUES(3,'{"number":3,"at":1798896725495,"kind":"command","action":"dispatch","details":{"key":"LOC-1","manual":"false","root":"{root}/app","triage":"false"},"previous":"2de7dc6a7a8c611a85dc9153bcf7638ebf47cc87c2bbf88fdcc29bfb4206dc26"}','aeecdf51b814053dee07dc5d73a16fcd5441287b6f529722fc55ad8ee4f22225');
INSERT INTO "audit" VALUES(4,'{"number":4,"at":1798896725505,"kind":"attempt","action":"move_issue","details":{"key":"LOC-1","state":"started"},"previous":"aeecdf51b814053dee07dc5d73a16fcd5441287b6f529722fc55ad8ee4f22225"}','522be7806650179bc85133f393f2a4ce136fe27f628975e04a6df98e66d2382f');
INSERT INTO "audit" VALUES(5,'{"number":5,"at":1798896725510,"kind":"effect","action":"move_issue","details":{"key":"LOC-1","state":"started"},"previous":"522be7806650179bc85133f393f2a4ce136fe27f628975e04a6df98e66d2382f"}','8d19cce6290cea764ccde620b903d77998c71dd466787bed4319d8f7b3edcf69');
INSERT INTO "audit" VALUES(6,'{"number":6,"at":1798896726126,"kind":"command","action":"cancel","details":{"key":"LOC-1"},"previous":"8d19cce6290cea764ccde620b903d77998c71dd466787bed4319d8f7b3edcf69"}','91950dea6f0f0515c90f9f2aadae3891041ed514bc140bda8208faa24849a602');
INSERT INTO "audit" VALUES(7,'{"number":7,"at":1798896728282,"kind":"command","action":"shutdown","details":{"keep_agents":"false"},"previous":"91950dea6f0f0515c90f9f2aadae3891041ed514bc140bda8208faa24849a602"}','fdc2f25754c28e3520d53dcf0a654cfacad4e0d7b71f1770a158293b7e757471');
CREATE TABLE commands (
    key       TEXT PRIMARY KEY,
    hash      BLOB NOT NULL,
    operation TEXT NOT NULL,
    at        INTEGER NOT NULL,
    command   TEXT, -- kept for as long as a restart has to finish it
    reply     TEXT
) STRICT;
INSERT INTO "commands" VALUES('client-c8847f65-6bf7-4b47-bb6b-1af5c007d0bc',X'17FCE3B9963E5F42DDE847FE40C0945101322ACF0D73A26FD16D1CDECD2930CF','e85b4cff-babe-4dbc-97a0-9a11a9f87f9a',1798896725,NULL,'{"Ok":{"key":"LOC-1"}}');
INSERT INTO "commands" VALUES('client-403370da-3e4a-406d-bbd3-a95e8ec95a70',X'6FCBACCF54B8A942432E19F277E912C3DB060DB5778284D62F91C818BAE1D9DA','5bb0d876-10d5-4f0f-a4bc-0f3f20ac1833',1798896725,NULL,'{"Ok":{}}');
INSERT INTO "commands" VALUES('client-a7bd41df-47e9-46e0-bc38-76b7b150b4cf',X'A412312212BE5DE1F525E8D50F817689A40D807DC147FC6D836FAAE0D5D5EE46','c4d56894-8747-423b-bf6d-b9d1f0a201ff',1798896726,NULL,'{"Ok":{}}');
CREATE TABLE deltas (version INTEGER PRIMARY KEY, change TEXT NOT NULL) STRICT;
INSERT INTO "deltas" VALUES(1,'{"entity":"task","key":"LOC-1","change":{"type":"created","task":{"key":"LOC-1","title":"Half done","url":null,"parent":null,"project":null,"issue_closed":false,"status":"queued","status_since":1798896725501,"error":null,"repo":"app","repo_path":"{root}/app","repo_pinned":false,"branch":null,"base":null,"worktree":null,"workplace":null,"port":null,"setup":null,"model":null,"instructions":null,"scope":[],"clashes":[],"integration":null,"auto_rebase":null,"auto_dispatch_subs":null,"blockers":[],"sub_issues":[],"proposed_split":[],"triage":null,"subtasks":[],"question":null,"messages":[],"spend":[],"checks":[],"checked_commit":null,"checks_void":false,"evidence":null,"pr":null,"pr_pinned":false,"stacked_on":null,"maintenance":null,"replies":[],"alerts":[],"hold":null,"delay":null,"slot":{"ticket":1,"since":1798896725501,"held":false,"new_work":true,"demand":{"kind":"work","stay_on":null},"runtime":null},"session":null,"conversation":null,"context":null,"route":null,"day_budget_waived_until":null,"activity":[],"created_at":1798896725501}}}');
INSERT INTO "deltas" VALUES(2,'{"entity":"task","key":"LOC-1","change":{"type":"activity","at":1798896725501,"kind":"note","text":"Dispatched in app."}}');
INSERT INTO "deltas" VALUES(3,'{"entity":"schedule","change":{"type":"granted","key":"LOC-1","ticket":1,"runtime":null}}');
INSERT INTO "deltas" VALUES(4,'{"entity":"task","key":"LOC-1","change":{"type":"slot","slot":{"ticket":1,"since":1798896725501,"held":true,"new_work":true,"demand":{"kind":"work","stay_on":null},"runtime":null}}}');
INSERT INTO "deltas" VALUES(5,'{"entity":"task","key":"LOC-1","change":{"type":"status","status":"working","status_since":1798896725509,"error":null}}');
INSERT INTO "deltas" VALUES(6,'{"entity":"task","key":"LOC-1","change":{"type":"activity","at":1798896725568,"kind":"note","text":"Worktree {root}/app-worktrees/LOC-1 on loc-1-half-done."}}');
INSERT INTO "deltas" VALUES(7,'{"entity":"task","key":"LOC-1","change":{"type":"activity","at":1798896725568,"kind":"note","text":"Starting work on claude."}}');
INSERT INTO "deltas" VALUES(8,'{"entity":"task","key":"LOC-1","change":{"type":"spend","entry":{"session":"LOC-1.1","kind":"work","runtime":"claude","model":null,"tokens":{"input":0,"output":0,"cache_read":0,"cache_write":0},"by_model":[],"incomplete":false,"started_at":1798896725568,"ended_at":null}}}');
INSERT INTO "deltas" VALUES(9,'{"entity":"task","key":"LOC-1","change":{"type":"workspace","branch":"loc-1-half-done","base":"main","worktree":"{root}/app-worktrees/LOC-1","stacked_on":null,"port":16820}}');
INSERT INTO "deltas" VALUES(10,'{"entity":"task","key":"LOC-1","change":{"type":"route","route":{"kind":"work","at":1798896725568,"difficulty":null,"candidates":[{"runtime":"claude","model":null,"excluded":null,"score":{"order":0,"chosen":0,"conversation":0,"quota":null}}]}}}');
INSERT INTO "deltas" VALUES(11,'{"entity":"task","key":"LOC-1","change":{"type":"session","session":"LOC-1.1"}}');
INSERT INTO "deltas" VALUES(12,'{"entity":"session","key":"LOC-1.1","change":{"type":"created","session":{"id":"LOC-1.1","owner":{"entity":"task","key":"LOC-1"},"kind":"work","runtime":"claude","model":null,"workplace":null,"outage":null,"started_at":1798896725575,"tokens":{"input":0,"output":0,"cache_read":0,"cache_write":0},"context":null,"activity":[]}}}');
INSERT INTO "deltas" VALUES(13,'{"entity":"task","key":"LOC-1","change":{"type":"conversation","conversation":{"runtime":"claude","id":"85424aea-5948-4de8-a64b-c883e5f44929"}}}');
INSERT INTO "deltas" VALUES(14,'{"entity":"session","key":"LOC-1.1","change":{"type":"tokens","tokens":{"input":100,"output":1,"cache_read":0,"cache_write":0}}}');
INSERT INTO "deltas" VALUES(15,'{"entity":"session","key":"LOC-1.1","change":{"type":"activity","at":1798896725917,"kind":"tool","text":"Write done.txt"}}');
INSERT INTO "deltas" VALUES(16,'{"entity":"session","key":"LOC-1.1","change":{"type":"cost","cost_micro_usd":600}}');
INSERT INTO "deltas" VALUES(17,'{"entity":"session","key":"LOC-1.1","change":{"type":"context","context":{"used":100,"size":400000}}}');
INSERT INTO "deltas" VALUES(18,'{"entity":"task","key":"LOC-1","change":{"type":"context","context":{"used":100,"size":400000}}}');
INSERT INTO "deltas" VALUES(19,'{"entity":"session","key":"LOC-1.1","change":{"type":"tokens","tokens":{"input":200,"output":2,"cache_read":0,"cache_write":0}}}');
INSERT INTO "deltas" VALUES(20,'{"entity":"session","key":"LOC-1.1","change":{"type":"activity","at":1798896725967,"kind":"tool","text":"Bash git add -A && git commit -qm work"}}');
INSERT INTO "deltas" VALUES(21,'{"entity":"session","key":"LOC-1.1","change":{"type":"cost","cost_micro_usd":1200}}');
INSERT INTO "deltas" VALUES(22,'{"entity":"session","key":"LOC-1.1","change":{"type":"tokens","tokens":{"input":300,"output":3,"cache_read":0,"cache_write":0}}}');
INSERT INTO "deltas" VALUES(23,'{"entity":"session","key":"LOC-1.1","change":{"type":"activity","at":1798896726034,"kind":"tool","text":"Bash echo staged >staged.txt && git add staged.txt && echo draft >draft.txt && echo mine >.env"}}');
INSERT INTO "deltas" VALUES(24,'{"entity":"session","key":"LOC-1.1","change":{"type":"cost","cost_micro_usd":1800}}');
INSERT INTO "deltas" VALUES(25,'{"entity":"session","key":"LOC-1.1","change":{"type":"tokens","tokens":{"input":400,"output":4,"cache_read":0,"cache_write":0}}}');
INSERT INTO "deltas" VALUES(26,'{"entity":"session","key":"LOC-1.1","change":{"type":"cost","cost_micro_usd":2400}}');
INSERT INTO "deltas" VALUES(27,'{"entity":"task","key":"LOC-1","change":{"type":"activity","at":1798896726090,"kind":"note","text":"Question: Which store?"}}');
INSERT INTO "deltas" VALUES(28,'{"entity":"task","key":"LOC-1","change":{"type":"question","question":{"id":"972f56b0-a164-4e70-8ba8-2539f7f56b66","kind":"agent","questions":[{"text":"Which store?","header":"Store","options":[{"label":"Postgres","description":"a server"},{"label":"SQLite","description":"a file"}],"multi_select":false}],"asked_at":1798896726090}}}');
INSERT INTO "deltas" VALUES(29,'{"entity":"task","key":"LOC-1","change":{"type":"status","status":"needs_input","status_since":1798896726090,"error":null}}');
INSERT INTO "deltas" VALUES(30,'{"entity":"task","key":"LOC-1","change":{"type":"activity","at":1798896726127,"kind":"note","text":"Cancelled by the operator."}}');
INSERT INTO "deltas" VALUES(31,'{"entity":"task","key":"LOC-1","change":{"type":"question","question":null}}');
INSERT INTO "deltas" VALUES(32,'{"entity":"task","key":"LOC-1","change":{"type":"status","status":"interrupted","status_since":1798896726127,"error":null}}');
INSERT INTO "deltas" VALUES(33,'{"entity":"session","key":"LOC-1.1","change":{"type":"tokens","tokens":{"input":400,"output":40,"cache_read":0,"cache_write":0}}}');
INSERT INTO "deltas" VALUES(34,'{"entity":"task","key":"LOC-1","change":{"type":"spend","entry":{"session":"LOC-1.1","kind":"work","runtime":"claude","model":"claude-opus-5-6","tokens":{"input":400,"output":40,"cache_read":0,"cache_write":0},"cost_micro_usd":2400,"by_model":[{"model":"claude-opus-5-6","tokens":{"input":400,"output":40,"cache_read":0,"cache_write":0},"cost_micro_usd":2400}],"incomplete":false,"started_at":1798896725568,"ended_at":null}}}');
INSERT INTO "deltas" VALUES(35,'{"entity":"task","key":"LOC-1","change":{"type":"spend","entry":{"session":"LOC-1.1","kind":"work","runtime":"claude","model":"claude-opus-5-6","tokens":{"input":400,"output":40,"cache_read":0,"cache_write":0},"cost_micro_usd":2400,"by_model":[{"model":"claude-opus-5-6","tokens":{"input":400,"output":40,"cache_read":0,"cache_write":0},"cost_micro_usd":2400}],"incomplete":false,"started_at":1798896725568,"ended_at":1798896726182}}}');
INSERT INTO "deltas" VALUES(36,'{"entity":"task","key":"LOC-1","change":{"type":"session","session":null}}');
INSERT INTO "deltas" VALUES(37,'{"entity":"session","key":"LOC-1.1","change":{"type":"removed"}}');
INSERT INTO "deltas" VALUES(38,'{"entity":"task","key":"LOC-1","change":{"type":"slot","slot":null}}');
INSERT INTO "deltas" VALUES(39,'{"entity":"schedule","change":{"type":"released","key":"LOC-1","ticket":1,"runtime":null}}');
INSERT INTO "deltas" VALUES(40,'{"entity":"schedule","change":{"type":"pause","pause":"daemon_stopped"}}');
CREATE TABLE entities (
    entity   TEXT PRIMARY KEY COLLATE NOCASE,
    revision INTEGER NOT NULL,
    busy     INTEGER NOT NULL,
    record   TEXT NOT NULL, -- the changes that make it from nothing
    notes    TEXT           -- private to its actor
) STRICT;
INSERT INTO "entities" VALUES('task/LOC-1',13,0,'[{"entity":"task","key":"LOC-1","change":{"type":"created","task":{"key":"LOC-1","title":"Half done","url":null,"parent":null,"project":null,"issue_closed":false,"status":"interrupted","status_since":1798896726127,"error":null,"repo":"app","repo_path":"{root}/app","repo_pinned":false,"branch":"loc-1-half-done","base":"main","worktree":"{root}/app-worktrees/LOC-1","workplace":null,"port":16820,"setup":null,"model":null,"instructions":null,"scope":[],"clashes":[],"integration":null,"auto_rebase":null,"auto_dispatch_subs":null,"blockers":[],"sub_issues":[],"proposed_split":[],"triage":null,"subtasks":[],"question":null,"messages":[],"spend":[{"session":"LOC-1.1","kind":"work","runtime":"claude","model":"claude-opus-5-6","tokens":{"input":400,"output":40,"cache_read":0,"cache_write":0},"cost_micro_usd":2400,"by_model":[{"model":"claude-opus-5-6","tokens":{"input":400,"output":40,"cache_read":0,"cache_write":0},"cost_micro_usd":2400}],"incomplete":false,"started_at":1798896725568,"ended_at":1798896726182}],"checks":[],"checked_commit":null,"checks_void":false,"evidence":null,"pr":null,"pr_pinned":false,"stacked_on":null,"maintenance":null,"replies":[],"alerts":[],"hold":null,"delay":null,"slot":null,"session":null,"conversation":{"runtime":"claude","id":"85424aea-5948-4de8-a64b-c883e5f44929"},"context":{"used":100,"size":400000},"route":{"kind":"work","at":1798896725568,"difficulty":null,"candidates":[{"runtime":"claude","model":null,"excluded":null,"score":{"order":0,"chosen":0,"conversation":0,"quota":null}}]},"day_budget_waived_until":null,"activity":[{"at":1798896725501,"kind":"note","text":"Dispatched in app."},{"at":1798896725568,"kind":"note","text":"Worktree {root}/app-worktrees/LOC-1 on loc-1-half-done."},{"at":1798896725568,"kind":"note","text":"Starting work on claude."},{"at":1798896726090,"kind":"note","text":"Question: Which store?"},{"at":1798896726127,"kind":"note","text":"Cancelled by the operator."}],"created_at":1798896725501}}}]','{"step":"idle","stage":"work","errand":{"type":"implement"},"background":{"description":"","labels":[],"comments":[],"parent":null,"siblings":[],"blockers":[],"design":null},"branch_name":null,"start_point":"refs/heads/main","fork_point":null,"wants_rebase":false,"is_merge_due":false,"obstacle":null,"remote_tip":null,"taken_in":null,"is_superseded":false,"remote_name":null,"last_written":null,"disowned":[],"files":[],"upkeep":{"rounds":0,"is_off":false,"ci_tried":false,"conflict_tried":false,"restack_tried":false,"tried_feedback":[],"rebase_turn":null,"seen_feedback":[],"has_begun":false,"failed_jobs":[],"feedback":[],"failure":null},"issue_missing":false,"checks":[],"readiness":{"cut":"43160440-2604-4c8f-9cf1-0d2c52911abb","setup":null,"done":null},"low_disk":null,"restored":null,"proof":{"base":"","tests":null,"patch":null,"trial_results":[]},"answers":[],"triage_conversation":null,"coordinator":{"is_wanted":false,"dir":null,"conversation":null,"failure":null},"summary":null,"last_words":"","wake":false,"run":null,"requeued":null,"model_changed_after":null,"handover":null,"nudge":null,"context_band":null,"allowed_kinds":[],"unreported":{"tokens":0,"micro_usd":0},"budget_start":{"tokens":0,"micro_usd":0},"terminal":null,"visitors":[],"is_stationed":false,"leftovers":[],"outbox":[],"setbacks":{},"retries":{"deaths":0,"checks":0,"obstructions":0,"verdicts":0,"stalls":0},"orders":[{"id":"5bb0d876-10d5-4f0f-a4bc-0f3f20ac1833","standing":"done","held_up_by":null},{"id":"c4d56894-8747-423b-bf6d-b9d1f0a201ff","standing":"done","held_up_by":null}],"forgotten":false,"counters":{"sessions":1,"tickets":1,"ids":1}}');
INSERT INTO "entities" VALUES('schedule',3,0,'[{"entity":"schedule","change":{"type":"pause","pause":"daemon_stopped"}}]',NULL);
CREATE TABLE removed_tasks (task TEXT PRIMARY KEY COLLATE NOCASE) STRICT, WITHOUT ROWID;
CREATE TABLE repositories (path TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
INSERT INTO "repositories" VALUES('{root}/app');
CREATE TABLE set_aside (entity TEXT NOT NULL, record ANY, notes ANY) STRICT;
CREATE TABLE store (
    id           TEXT NOT NULL,
    audit_length INTEGER NOT NULL, -- with audit_head, it shows an audit log that has lost its end
    audit_head   TEXT NOT NULL
) STRICT;
INSERT INTO "store" VALUES('5309b3953f78e705',7,'fdc2f25754c28e3520d53dcf0a654cfacad4e0d7b71f1770a158293b7e757471');
CREATE INDEX activity_by_task ON activity (task);
CREATE INDEX commands_by_age ON commands (at);
COMMIT;
PRAGMA user_version = 1;
