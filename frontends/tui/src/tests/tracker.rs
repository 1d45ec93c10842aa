//! `:issues`, `:projects` and `:project`.

use coli_protocol::*;

use super::sample::{self, ago, key};
use super::{Rig, options};
use crate::CustomView;

pub fn issues(text: &str) -> Outcome {
    let issue = |number, title: &str, labels: &[&str]| {
        let labels = labels.iter().map(ToString::to_string).collect();
        Issue::builder().key(key(number)).title(title).description(text).labels(labels).build()
    };
    let mut parent = issue(50, "Export to Parquet", &["feature"]);
    parent.sub_issues = vec![IssueLink::new(key(53), "Write the schema", IssueState::Unstarted)];
    let mut crash = issue(51, "Crash on an empty file", &["bug", "import"]);
    crash.priority = 1.try_into().unwrap();
    crash.assignee = Some(Assignee::new("me", true));
    let tasks = [issue(4, "Stream the importer", &["import"]), issue(7, "設定画面を日本語にする 🎌", &[])];
    reply::Issues::new([parent, crash, issue(52, text, &[])].into_iter().chain(tasks).collect()).into()
}

pub fn project(text: &str) -> Project {
    let milestones = vec![Milestone::builder().name("Beta").target_date("2026-04-01").build()];
    let project = Project::builder().id(ProjectId::new("p1")).name("Faster imports").description(text);
    project.milestones(milestones).status("Started").health(ProjectHealth::AtRisk).build()
}

pub fn project_in_full(text: &str) -> Outcome {
    reply::Project::new(
        project(text),
        vec![Document::builder().title("Design").content("Read in chunks.").updated_at(ago(9)).build()],
        vec![ProjectUpdate::builder().body("The parser is late.").at(ago(5)).build()],
    )
    .into()
}

fn on_issues() -> Rig {
    let mut rig = Rig::new();
    rig.keys(":i\n").reply(Ok(issues("Explain the bug tracker")));
    rig
}

fn dispatched(command: Command) -> IssueKey {
    let Command::Dispatch { key, .. } = command else { panic!("{command:?}") };
    key
}

#[test]
fn marked_issues_are_dispatched_after_a_yes() {
    let mut rig = on_issues();
    rig.keys("  ").pin("issues");
    assert!(rig.keys("Dn").sent.is_empty());
    rig.keys("D").shows("Dispatch ENG-50, ENG-51?").keys("y");
    for number in [50, 51] {
        let task = sample::task(number, "New", Status::Queued).into();
        rig.apply(Change::Task { key: key(number), change: TaskChange::Created { task } });
        assert_eq!(dispatched(rig.reply(Ok(reply::Done::default().into()))), key(number));
    }
    rig.shows("Dispatched ENG-50, ENG-51.").keys("D").shows("Dispatch ENG-52?");
}

#[test]
fn one_refusal_does_not_hold_back_the_other_marked_issues() {
    let mut rig = on_issues();
    rig.keys("  Dy").reply(Err(coli_protocol::Error::wrong_state("ENG-50 is closed.")));
    assert_eq!(dispatched(rig.reply(Ok(reply::Done::default().into()))), key(51));
    rig.shows("Dispatched ENG-51. ENG-50 is closed.");
}

#[test]
fn a_label_filters_by_label_alone() {
    let mut rig = on_issues();
    assert_eq!(rig.keys("/bug\n").selected(), "ENG-52");
    assert_eq!(rig.keys("\x1b/#bug\nG").selected(), "ENG-51");
    assert_eq!(rig.keys("\x1b/#import stream\ng").selected(), "ENG-4");
}

#[test]
fn an_issue_is_read_and_its_sub_issues_are_picked() {
    let mut rig = on_issues();
    rig.keys("c").shows("Dispatch ENG-50").keys("\x1bu").pin("form_sub_issues");
    rig.keys("\n");
    assert_eq!(dispatched(rig.sent.remove(0).0), key(53));
    let mut rig = on_issues();
    rig.keys("\n").pin("issue");
    assert_eq!(rig.sent[0].0, command::GetIssue::new(key(50)).into());
}

#[test]
fn a_custom_view_brings_its_filter_and_is_restored() {
    let filter = IssueFilter::builder().mine(true).build();
    let view = CustomView {
        name: "mine".into(),
        aliases: Vec::new(),
        description: String::new(),
        filter: filter.clone(),
    };
    let mut rig = Rig::on(sample::state(), crate::Options { views: vec![view], ..options() });
    assert_eq!(rig.keys(":mine ENG-51\n").reply(Ok(issues(""))), command::ListIssues::new(filter).into());
    assert_eq!(rig.app.place(), "issues @mine ENG-51");
    let with_closed = IssueFilter::builder().mine(true).include_closed(true).build();
    assert_eq!(rig.keys("z").sent[0].0, command::ListIssues::new(with_closed).into());
    rig.keys(":issues @yours\n").shows("There is no custom view \"yours\"");
}

#[test]
fn a_list_that_failed_is_not_shown_as_empty() {
    let mut rig = Rig::new();
    rig.keys(":issues\n").reply(Err(Error::unavailable("Linear is down.")));
    rig.keys("j").shows("Linear is down.");
}

#[test]
fn a_project_shows_its_issues_and_its_papers() {
    let (mut rig, text) = (Rig::new(), "Import a gigabyte in a minute");
    rig.keys(":projects\n").reply(Ok(reply::Projects::new(vec![project(text)]).into()));
    rig.pin("projects");
    assert_eq!(rig.keys("\n").reply(Ok(project_in_full(text))), command::GetProject::new("p1".into()).into());
    assert_eq!(
        rig.reply(Ok(issues(text))),
        command::ListIssues::new(IssueFilter::builder().project("p1").build()).into()
    );
    rig.pin("project");
    rig.keys("l")
        .shows("Beta (2026-04-01)")
        .keys("l")
        .shows("Read in chunks.")
        .keys("l")
        .shows("The parser is late.");
    assert!(rig.keys("Dy").sent.is_empty());
    assert_eq!(dispatched(rig.keys("hhhDy").sent.remove(0).0), key(50));
}

#[test]
fn the_list_is_asked_for_again_when_a_task_closes_its_issue() {
    let mut rig = on_issues();
    rig.change("ENG-4", |task| task.status = Status::Checks);
    assert!(rig.sent.is_empty());
    rig.change("ENG-4", |task| task.status = Status::Done);
    assert!(matches!(rig.sent[..], [(Command::ListIssues { .. }, _)]));
}

#[test]
fn the_help_describes_each_custom_view() {
    let view = CustomView {
        name: "bugs".into(),
        aliases: vec!["bg".into()],
        description: "My open bugs".into(),
        filter: IssueFilter::default(),
    };
    let mut rig = Rig::on(sample::state(), crate::Options { views: vec![view], ..options() });
    rig.keys("?/bugs\n").shows("Your views").shows(":bugs :bg").shows("My open bugs");
}

#[test]
fn a_custom_view_with_a_built_in_name_is_warned_of() {
    let (aliases, filter) = (vec!["b".into()], IssueFilter::default());
    let view = CustomView { name: "bugs".into(), aliases, description: String::new(), filter };
    Rig::on(sample::state(), crate::Options { views: vec![view], ..options() }).shows(":b opens :board");
}

#[test]
fn an_agent_writes_an_issue_up_and_the_operator_changes_and_files_it() {
    let mut rig = Rig::new();
    let (id, sentence) = (ProposalId::new("p"), "imports are slow");
    let proposal = Proposal::builder().id(id.clone()).kind(ProposalKind::Issue).sentence(sentence);
    let mut proposal = Box::new(proposal.state(ProposalState::Writing).created_at(ago(1)).build());
    let asked =
        rig.keys("nimports are slow\t\tperf\t3\n").reply(Ok(reply::Proposal::new(*proposal.clone()).into()));
    assert!(
        matches!(asked, Command::Propose { sentence: sent, placement, .. } if sent == sentence && placement.labels == ["perf"])
    );

    let written = NewIssue::builder().title("Speed up imports").team("ENG").build();
    proposal.state = ProposalState::Written { content: Proposed::Issue(written) };
    rig.apply(Change::Proposal { key: id.clone(), change: ProposalChange::Saved { proposal } });
    rig.pin("proposals");
    assert!(
        matches!(&rig.loop_actions[..], [crate::cx::LoopAction::Notify { title, .. }] if title == "The issue is written")
    );
    rig.keys("/exports").shows("Nothing matches the filter.").keys("\x1b\t").shows("─ board");
    let is_reached = (0..20).any(|_| rig.keys("\t").app.place() == "proposals p");
    assert!(is_reached);
    let edited = NewIssue::builder().title("Speed up imports!").team("ENG").build();
    assert_eq!(
        rig.keys("\n!\x13").sent.remove(0).0,
        command::FileProposal::new(id).content(Proposed::Issue(edited)).into()
    );
}

#[test]
fn a_split_is_reviewed_item_by_item() {
    let mut rig = Rig::new();
    let item = |title: &str, after| {
        SplitItem::builder().title(title).description("One table, and its tests.").blocked_by(after).build()
    };
    let split = vec![item("Store the strings", vec![]), item("Translate them", vec![1])];
    rig.change("ENG-7", |task| {
        task.question.as_mut().unwrap().kind = QuestionKind::Split;
        let triage = Triage::builder().verdict(Verdict::TooBig).reason("It is two changes.").split(split);
        task.triage = Some(triage.build());
    });
    rig.keys("A").pin("form_split");
    let shown = rig.state.task(&key(7)).map(|task| task.split_to_approve().to_vec());
    let approved = command::ApproveSplit::new(key(7)).drop(vec![2]).dispatch(true).shown(shown);
    assert_eq!(rig.keys("2\x13").sent.remove(0).0, approved.into());
}
