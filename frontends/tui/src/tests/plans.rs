//! `:plan`, `:integrate`, and a conflict on a card.

use coli_protocol::*;

use super::Rig;

fn plan() -> Plan {
    let issue = |title: &str, wave, blockers: &[&str], path: &str| {
        let issue = PlannedIssue::builder()
            .title(title)
            .repo("app")
            .wave(wave)
            .scope(vec![path.to_owned()].try_into().unwrap());
        issue.blocked_by(blockers.iter().map(|it| (*it).to_owned()).collect()).build()
    };
    let issues = vec![
        issue("Schema", 1, &[], "db"),
        issue("Importer", 2, &["Schema"], "src/import"),
        issue("Exporter", 2, &["Schema"], "src/export"),
        issue("Guide", 3, &["Importer", "Exporter"], "docs"),
    ];
    let plan = Plan::builder()
        .id(PlanId::new("plan-1"))
        .title("Launch")
        .repo("app")
        .repo_path("/src/app")
        .draft("The design.");
    plan.revision(3).hash("0123456789abcdef").issues(issues).build()
}

fn save(rig: &mut Rig, plan: Plan, notice: Option<&str>) {
    rig.apply(Change::Plan {
        key: plan.id.clone(),
        change: PlanChange::Saved { plan: plan.into(), notice: notice.map(String::from) },
    });
}

#[test]
fn the_graph_is_drawn_in_waves_and_an_approval_names_the_hash_that_was_shown() {
    let (mut rig, mut newer) = (Rig::new(), plan());
    save(&mut rig, plan(), None);
    rig.keys(":plans\n").shows("draft, valid").keys("\n").pin("plan");
    rig.keys("D").shows("Approve revision 3");
    newer.hash = None;
    newer.issues = vec![];
    newer.problems = vec!["There is a cycle.".into()];
    save(&mut rig, newer, None);
    let sent = rig.keys("y").reply(Err(Error::wrong_state("Stale.")));
    assert_eq!(sent, command::ApprovePlan::new(plan().id, "0123456789abcdef".into()).dispatch(true).into());
    rig.shows("There is a cycle.").keys("A").shows("no hash to approve");
    assert!(rig.sent.is_empty());
}

#[test]
fn a_projects_plan_is_opened_by_its_name_and_an_outside_edit_is_told_in_any_view() {
    let (mut rig, mut edited) = (Rig::new(), plan());
    rig.keys(":plan Launch\n");
    save(&mut rig, plan(), None);
    let sent = rig.reply(Ok(reply::Plan::new(plan()).into()));
    assert_eq!(
        sent,
        command::NewPlan::new().project("Launch".to_owned()).root(Some("/src/app".into())).into()
    );
    edited.outside_edit = Some("Their words.".into());
    rig.shows("Wave 3").keys(":board\n");
    save(&mut rig, edited, Some("Somebody has changed it."));
    rig.shows("Launch: Somebody has changed it.").keys(":plan launch\nl").shows("Their words.");
}

#[test]
fn a_plan_that_was_opened_while_the_daemon_was_away_is_asked_for_once_it_is_back() {
    let mut rig = Rig::new();
    rig.step(|app, cx| app.on_connection(false, cx));
    assert!(rig.keys(":plan Launch\n").shows("Waiting for the daemon.").sent.is_empty());
    rig.step(|app, cx| app.on_connection(true, cx));
    assert_eq!(rig.keys("?q").sent.len(), 1);

    let mut opened = plan();
    opened.project = Some(ProjectId::new("p1"));
    save(&mut rig, opened.clone(), None);
    rig.reply(Ok(reply::Plan::new(opened).into()));
    assert!(rig.keys("?q").shows("Wave 3").sent.is_empty());
}

#[test]
fn a_conflict_shows_on_the_card_and_in_the_preview_that_is_applied_by_its_hash() {
    let mut rig = Rig::new();
    let quiet = rig
        .state
        .tasks()
        .filter(|task| matches!(task.status, Status::Working | Status::PrOpen) && task.delay.is_none());
    let keys = Vec::from_iter(quiet.take(2).map(|task| task.key.clone()));
    rig.change(keys[0].as_str(), |task| {
        task.clashes = vec![Clash::new(keys[1].clone(), vec!["a.rs".into()])]
    });
    rig.shows(&format!("≠ {} a.rs", keys[1])).keys(&format!(":integrate {} {}\n", keys[0], keys[1]));

    let source = |key: &IssueKey| {
        IntegrationSource::builder()
            .key(key.clone())
            .title("A change")
            .branch("b")
            .head("h")
            .commits(vec!["0123456789 Change it".into()])
    };
    let sources = vec![source(&keys[0]).build(), source(&keys[1]).conflicts(vec!["a.rs".into()]).build()];
    let preview =
        Integration::builder().hash("abc").repo("app").base("main").base_commit("fedcba").sources(sources);
    rig.reply(Ok(reply::Integration::new(preview.build()).into()));
    rig.pin("integration");
    assert_eq!(
        rig.keys("Ay").reply(Ok(reply::Key::new(super::sample::key(9)).into())),
        command::Integrate::new(keys, "abc".into()).resolve(true).into()
    );
}
