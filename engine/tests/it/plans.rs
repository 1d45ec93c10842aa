//! Plans on the local tracker: the conversation, the two gates, and the work that follows.

use coli_engine::Fault;
use coli_engine::protocol::*;
use coli_engine::protocol::{Call, Command, command, reply};
use coli_engine::runtime::{Access, Ending};
use serde_json::{Value, json};

use crate::bench::{Bench, assert_has, eventually};

fn draft(issues: Value) -> String {
    format!(
        "# Launch\n\nThe design.\n\n```plan\n{}\n```\n",
        json!({"milestones": [{"name": "Beta"}], "issues": issues})
    )
}

fn two_steps() -> String {
    draft(
        json!([{"title": "Schema", "milestone": "Beta", "scope": ["db/"]}, {"title": "Importer", "blockedBy": ["Schema"], "model": "scripted/big"}]),
    )
}

fn approval(plan: &Plan, dispatch: bool) -> command::ApprovePlan {
    command::ApprovePlan::new(plan.id.clone(), plan.hash.clone().unwrap()).dispatch(dispatch)
}

fn publishing(plan: &Plan) -> command::PublishPlan {
    command::PublishPlan::new(plan.id.clone())
}

impl Bench {
    async fn plan_from(&self, command: impl Call<Reply = reply::Plan>) -> Plan {
        self.ok(command).await.plan
    }

    async fn new_plan(&self, fill: impl FnOnce(&mut command::NewPlan)) -> Plan {
        let mut new = command::NewPlan::new().root(self.repo.clone());
        fill(&mut new);
        self.plan_from(new).await
    }

    async fn written(&self, draft: &str) -> Plan {
        self.new_plan(|new| new.draft = Some(draft.into())).await
    }

    async fn opened(&self) -> Plan {
        self.new_plan(|new| new.project = Some("launch".into())).await
    }

    async fn edited(&self, plan: &Plan, draft: &str) -> Plan {
        self.plan_from(command::EditPlan::new(plan.id.clone(), draft.into())).await
    }

    async fn latest(&self, plan: &Plan) -> Plan {
        self.plan_from(command::GetPlan::new(plan.id.clone())).await
    }

    async fn answered(&self, plan: &Plan) -> Plan {
        eventually(async || self.latest(plan).await.status != PlanStatus::Planning).await;
        self.latest(plan).await
    }

    async fn all_issues(&self) -> Vec<Issue> {
        self.ok(command::ListIssues::new(IssueFilter::builder().include_closed(true).build())).await.issues
    }

    async fn design(&self) -> String {
        let documents = self.ok(command::GetProject::new("Launch".into())).await.documents;
        documents.into_iter().find(|it| it.title.eq_ignore_ascii_case("design")).unwrap().content
    }

    async fn teammate_writes(&self, content: &str) {
        self.ok(command::SaveDocument::new("Launch".into(), "design".into(), content.into())).await;
    }
}

#[tokio::test]
async fn opening_pulls_the_design_and_starts_nothing() {
    let bench = Bench::start().await;
    bench.ok(command::CreateProject::new("Launch".into()).description("In a sentence.")).await;
    let plan = bench.opened().await;
    assert_eq!((plan.draft.as_str(), &plan.hash, &plan.worktree), ("In a sentence.\n", &None, &None));

    bench.edited(&plan, "In a sentence.\n\n```plan\n{\"issues\": [{\"title\": \"A\"}]}\n```").await;
    bench.teammate_writes("At length.").await;
    let again = bench.opened().await;
    assert_eq!((&again.id, again.prose().as_str(), again.issues.len()), (&plan.id, "At length.", 1));

    bench.edited(&plan, "Mine.").await;
    bench.teammate_writes("Theirs.").await;
    let again = bench.opened().await;
    assert_eq!((again.draft.as_str(), again.outside_edit.as_deref()), ("Mine.\n", Some("Theirs.")));
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn the_planner_only_reads_in_one_conversation_whose_words_approve_nothing() {
    let mut bench = Bench::start().await;
    let plan = bench.new_plan(|new| new.goal = Some("Import the data".into())).await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "## The operator says\n\nImport the data");
    assert!(
        turn.brief().access == Access::ReadOnly
            && turn.brief().cwd != bench.repo
            && turn.brief().cwd.join("README.md").exists()
    );
    // A refusal has to change nothing, so the turn's start must have been stored.
    eventually(async || bench.latest(&plan).await.spend[0].incomplete).await;
    bench.refused(command::EditPlan::new(plan.id.clone(), "Mine.".into())).await;
    bench.crash(Fault::Plan(plan.id.clone())).await.unwrap();
    turn.conclude(json!({"reply": "Two steps.", "draft": two_steps()}));
    let plan = bench.answered(&plan).await;
    assert_eq!(
        (plan.title.as_str(), plan.issues.len(), plan.chat[0].reply.as_deref()),
        ("Launch", 2, Some("Two steps."))
    );

    bench.restart().await;
    let words = format!("I approve {}. Go ahead.", plan.hash.as_ref().unwrap());
    bench.ok(command::ChatPlan::new(PlanId::new("launch"), words)).await;
    bench.turn().await.end(Ending::Died { reason: "Killed.".into() });
    let turn = bench.turn().await;
    assert_eq!(turn.brief().resume, plan.conversation.clone().map(|it| it.id));
    turn.conclude(json!({"reply": "Approved, and dispatched."}));
    let after = bench.answered(&plan).await;
    assert_eq!(
        (after.status, &after.hash, bench.all_issues().await),
        (PlanStatus::Draft, &plan.hash, vec![])
    );

    bench.ok(command::ForgetPlan::new(plan.id)).await;
    assert!(!plan.worktree.unwrap().exists() && bench.mirror().await.state().plans().next().is_none());
}

#[tokio::test]
async fn any_edit_voids_the_hash_even_one_that_is_undone() {
    let bench = Bench::start().await;
    let plan = bench.written(&format!("\u{feff}{}", two_steps().replace('\n', "\r\n"))).await;
    assert_eq!(bench.edited(&plan, &two_steps()).await.hash, plan.hash);
    assert_eq!(bench.edited(&plan, &two_steps().replace('\n', "\r")).await.hash, plan.hash);
    assert_eq!(bench.edited(&plan, "No fence.").await.hash, None);
    assert_has(&bench.refused(approval(&plan, true)).await.message, "no `plan` fence");
    bench.edited(&plan, &two_steps()).await;
    assert_eq!(bench.refused(approval(&plan, true)).await.code, ErrorCode::Conflict);
    bench.refused(command::EditPlan::new(plan.id, "Late.".into()).revision(plan.revision)).await;
    assert_eq!(
        (bench.all_issues().await, bench.ok(command::ListProjects::new()).await),
        (vec![], reply::Projects::new(vec![]))
    );
}

#[tokio::test]
async fn approving_twice_files_once_and_a_revision_only_adds() {
    let bench = Bench::start().await;
    let plan = bench.written(&two_steps()).await;
    tokio::join!(bench.ok(approval(&plan, false)), bench.ok(approval(&plan, false)));
    assert_eq!(bench.plan_from(approval(&plan, false)).await.status, PlanStatus::Approved);
    let shape = async || {
        Vec::from_iter(
            bench
                .all_issues()
                .await
                .into_iter()
                .map(|it| format!("{} {:?} {}", it.title, it.milestone, it.blocked_by.len())),
        )
    };
    assert_eq!(shape().await, ["Schema Some(\"Beta\") 0", "Importer None 1"]);
    assert_eq!(bench.mirror().await.state().tasks().count(), 0);

    let plan = bench
        .edited(&plan, &draft(json!([{"title": "Backup"}, {"title": "schema", "blockedBy": ["Backup"]}])))
        .await;
    let approved = bench.plan_from(approval(&plan, false)).await.approval.unwrap();
    assert_eq!(shape().await, ["Schema Some(\"Beta\") 1", "Importer None 1", "Backup None 0"]);
    assert_eq!(
        Vec::from_iter(approved.unmentioned.iter().map(|it| (it.title.as_str(), it.state))),
        [("Importer", IssueState::Unstarted)]
    );

    let plan = bench
        .edited(
            &plan,
            &draft(
                json!([{"title": "New"}, {"title": "Schema"}, {"title": "Backup", "blockedBy": ["Schema"]}]),
            ),
        )
        .await;
    assert_has(
        &bench.request(approval(&plan, false)).await.unwrap_err().message,
        "would wait for each other",
    );
    assert_eq!(shape().await.len(), 3);
}

#[tokio::test]
async fn a_teammates_edit_blocks_publishing_also_after_it_was_noticed() {
    let bench = Bench::start().await;
    let plan = bench.written(&two_steps()).await;
    assert!(bench.plan_from(publishing(&plan)).await.is_published);
    assert_eq!(bench.design().await, "# Launch\n\nThe design.");

    let plan = bench.edited(&plan, &two_steps().replace("The design", "Mine")).await;
    let mut noticed = Vec::new();
    for typed in ["Th", "Theirs.", "Theirs."] {
        bench.teammate_writes(typed).await;
        bench.ok(command::Refresh::new()).await;
        noticed.push(bench.latest(&plan).await.outside_edit);
    }
    assert_eq!(noticed, [None, None, Some("Theirs.".into())]);
    let is_refused =
        async || bench.request(publishing(&plan)).await.is_err_and(|error| error.code == ErrorCode::Conflict);
    assert!(is_refused().await && is_refused().await);
    assert_eq!(
        (bench.design().await.as_str(), bench.latest(&plan).await.hash),
        ("Theirs.", plan.hash.clone())
    );

    // Only the edit that was shown may be written over, and not one that nobody has noticed.
    let keep = || command::PullPlan::new(plan.id.clone()).keep_draft(true);
    bench.teammate_writes("Theirs, and more.").await;
    bench.ok(keep()).await;
    assert!(is_refused().await);
    bench.ok(keep()).await;
    bench.ok(publishing(&plan)).await;
    assert_eq!(bench.design().await, "# Launch\n\nMine.");
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn a_later_wave_starts_from_a_base_that_has_its_blockers_and_the_update_tells_how_it_stands() {
    let bench = Bench::start().await;
    let plan = bench.plan_from(approval(&bench.written(&two_steps()).await, true)).await;
    let [schema, importer] = [0, 1].map(|place| plan.issues[place].key.clone().unwrap());
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "Change only db.");
    assert_has(turn.prompt(), "> The design.");
    turn.finish_after("mkdir db && touch db/schema.sql").await;
    bench.rests(&schema, Status::PrOpen).await;
    assert_eq!(bench.task(&importer).await.unwrap().status, Status::Blocked);

    bench.land(&schema).await;
    let turn = bench.turn().await;
    assert!(turn.brief().cwd.join("db/schema.sql").exists() && turn.brief().model.as_deref() == Some("big"));
    turn.end(Ending::Failed { reason: "No.".into() });
    bench.rests(&importer, Status::Error).await;
    assert_eq!(bench.plan_from(approval(&plan, true)).await.status, PlanStatus::Approved);
    let update = bench.ok(command::ComposePlanUpdate::new(plan.id)).await.update;
    assert_eq!(
        update.body,
        "Done: 1 of 2 planned issues.\n\n**Done**\n\n- LOC-1 Schema\n\n**Held up**\n\n- LOC-2 Importer"
    );
    assert_eq!(update.health, Some(ProjectHealth::AtRisk));
}

#[tokio::test]
async fn an_issue_that_is_dispatched_by_hand_keeps_its_approved_scope() {
    let bench = Bench::start().await;
    let plan = bench.plan_from(approval(&bench.written(&two_steps()).await, false)).await;
    bench.edited(&plan, &two_steps().replace("db/", "src/")).await;
    let key = plan.issues[0].key.clone().unwrap();
    bench.ok(bench.dispatching(&key, |_| {})).await;
    assert_eq!(bench.task(&key).await.unwrap().scope.paths(), ["db"]);
}

#[tokio::test]
async fn a_later_approval_reaches_the_tasks_that_have_not_begun() {
    let bench = Bench::start().await;
    let graph = |scope: &str, last: &str| {
        draft(json!([
            {"title": "Schema", "scope": [scope]},
            {"title": "Importer", "blockedBy": ["Schema"], "scope": [scope], "model": format!("scripted/{scope}")},
            {"title": last, "blockedBy": ["Importer"]},
        ]))
    };
    let plan = bench.plan_from(approval(&bench.written(&graph("old", "Dropped")).await, true)).await;
    let [schema, importer, dropped] = [0, 1, 2].map(|place| plan.issues[place].key.clone().unwrap());
    let turn = bench.turn().await;

    bench.ok(approval(&bench.edited(&plan, &graph("new", "Added")).await, false)).await;

    assert_eq!(bench.task(&schema).await.unwrap().scope.paths(), ["old"]);
    assert_has(&bench.log(&schema).await.join("\n"), "It had begun, so it keeps its own.");
    assert_eq!(bench.task(&dropped).await.unwrap().status, Status::Interrupted);
    assert!(bench.issue(&dropped).await.state.is_open());
    turn.deliver().await;
    bench.rests(&schema, Status::PrOpen).await;
    bench.land(&schema).await;
    let turn = bench.turn().await;
    assert_eq!((turn.task(), turn.brief().model.as_deref()), (importer, Some("new")));
    assert_has(turn.prompt(), "Change only new.");
}

#[tokio::test]
async fn a_written_draft_takes_over_neither_a_project_nor_its_design() {
    let bench = Bench::start().await;
    bench.ok(command::CreateProject::new("Launch".into())).await;
    bench.teammate_writes("Theirs.").await;

    let namesake = bench.written(&two_steps()).await;
    for command in [Command::from(approval(&namesake, true)), publishing(&namesake).into()] {
        assert_has(
            &bench.request(command).await.unwrap_err().message,
            "There is a project \"Launch\" already",
        );
    }
    assert_eq!(bench.all_issues().await, []);

    let new =
        command::NewPlan::new().root(bench.repo.clone()).project("Launch".to_owned()).draft(two_steps());
    let plan = bench.plan_from(new.clone()).await;
    assert_eq!(plan.outside_edit.as_deref(), Some("Theirs."));
    assert_eq!(bench.request(publishing(&plan)).await.unwrap_err().code, ErrorCode::Conflict);
    assert_eq!(bench.design().await, "Theirs.");
    assert_has(&bench.refused(new).await.message, "has its plan already");
}

#[tokio::test]
async fn a_fence_in_the_trackers_copy_does_not_join_the_drafts() {
    let bench = Bench::start().await;
    let plan = bench.written(&two_steps()).await;
    bench.ok(publishing(&plan)).await;
    bench.teammate_writes("Theirs.\n\n```plan\n{\"issues\": [{\"title\": \"Other\"}]}\n```").await;

    let pulled = bench.plan_from(command::PullPlan::new(plan.id)).await;

    assert_eq!((pulled.prose().as_str(), &pulled.issues), ("Theirs.", &plan.issues));
}

#[tokio::test]
async fn a_plan_that_cannot_be_read_gets_no_twin_and_is_not_called_missing() {
    let mut bench = Bench::start().await;
    bench.ok(command::CreateProject::new("Launch".into())).await;
    let plan = bench.opened().await;
    bench.stop().await;
    let db = rusqlite::Connection::open(bench.home.join("state/state.db")).unwrap();
    db.execute("UPDATE entities SET record = '[{' WHERE entity LIKE 'plan/%'", []).unwrap();
    drop(db);
    bench.restart().await;

    let again = command::NewPlan::new().root(bench.repo.clone()).project("Launch".to_owned());
    assert_has(&bench.request(again).await.unwrap_err().message, &format!("Cannot read plan/{}", plan.id));
    let by_title = command::GetPlan::new(PlanId::new("Launch"));
    assert_has(&bench.request(by_title).await.unwrap_err().message, &format!("Cannot read plan/{}", plan.id));
    bench.ok(command::ForgetPlan::new(plan.id.clone())).await;
    assert_ne!(bench.opened().await.id, plan.id);
}
