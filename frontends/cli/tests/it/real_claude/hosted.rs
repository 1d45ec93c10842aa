//! From an issue in Linear to a merge on GitHub.

use std::fs;

use coli_doubles::github::{Job, OPERATOR, PullState, REVIEWER};
use coli_doubles::{Linear, Match, Seed};
use coli_model_server::{Gate, ModelServer, Reply, Request};
use serde_json::{Value, json};

use super::{is_triage, summary, verdict};
use crate::world::{Services, World, each, eventually};

/// The fields are dropped in this order, so the agents and the daemon stop first.
pub struct Hosted {
    pub world: World,
    pub model: ModelServer,
    pub services: Services,
}

impl Hosted {
    /// The check leaves its environment in the home directory.
    pub fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (model, services) = (ModelServer::start(script), Services::start());
        model.allow(&["Bash"]);
        let world = services.world(model.environment());
        let checks =
            json!([{"name": "test", "cmd": r#"env > "$HOME/check.env" && grep -q verbose flag.txt"#}]);
        services.configure(
            &world,
            json!({"agentPermissionMode": "acceptEdits", "checks": checks, "pollSeconds": 0.5}),
        );
        Self { world, model, services }
    }

    #[track_caller]
    pub fn task_when(&self, key: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || {
            let task = self.world.task(key);
            assert_ne!(task["status"], "error", "{task}");
            holds(&task).then_some(task)
        })
    }

    #[track_caller]
    pub fn issue_reaches(&self, key: &str, state: &str) {
        eventually(state, || (self.services.linear.issue(key).state == state).then_some(()));
    }
}

/// Each session makes one commit and ends. The gates hold the first work, and the fix for CI.
pub fn developer(work: &Gate, fix: &Gate) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    let (work, fix) = (work.clone(), fix.clone());
    let commit = |line: &str| {
        Reply::bash(&format!(
            r#"env > "$HOME/agent.env"; echo {line} >> flag.txt && git add -A && git commit -qm {line} && echo made-{line}"#
        ))
    };
    move |request| match &request.latest {
        _ if is_triage(request) => verdict("do", json!([])),
        new if new.contains("CI has failed") => commit("fixed").held_at(&fix),
        new if new.contains("Review of the pull request") => commit("reviewed"),
        new if new.contains("made-fixed") => {
            Reply::structured(json!({"summary": "Fixed it.", "replies": []}))
        }
        new if new.contains("made-reviewed") => {
            let replies = json!([{"item": 1, "text": "Spelt out now."}]);
            Reply::structured(json!({"summary": "Addressed it.", "replies": replies}))
        }
        new if new.contains("made-verbose") => summary(),
        _ => commit("verbose").held_at(&work),
    }
}

#[test]
fn an_issue_goes_through_red_ci_and_a_review_to_a_merge_and_its_dependant_starts() {
    let (work, fix) = (Gate::new(), Gate::new());
    let hosted = Hosted::new(developer(&work, &fix));
    let Hosted { world, model, services: Services { linear, github, remote, .. } } = &hosted;
    linear.add("Add a --verbose flag");
    linear.add(Seed::titled("Document the flag").blocked_by("ENG-1"));
    world.ok(&["dispatch", "ENG-2"]);
    world.wait_for("ENG-2", "blocked");

    let run = world.spawn(&["run", "eng-1"]);
    work.wait_until_reached();
    hosted.issue_reaches("ENG-1", "In Progress");
    eventually("the assignment", || (linear.issue("ENG-1").assignees == [Linear::ME]).then_some(()));
    work.release();
    let printed = run.finish().exits(0);
    let task = world.task("ENG-1");
    let (branch, url) = (task["branch"].as_str().unwrap(), task["pr"]["url"].as_str().unwrap());
    printed.prints(url);
    let pull = remote.pull(1);
    assert!(pull.record().is_draft);
    assert_eq!(
        (pull.record().branch, remote.tip(branch)),
        (branch.into(), task["checked_commit"].as_str().map(Into::into))
    );
    hosted.issue_reaches("ENG-1", "In Review");
    assert_eq!(linear.issue("ENG-1").attachments, [url]);

    remote.set_jobs(branch, [Job::failed("test", "expected 2 lines, found 1")]);
    fix.wait_until_reached();
    assert!(model.requests().last().unwrap().latest.contains("expected 2 lines, found 1"));
    world.coli(&["ls"]).exits(0).prints("pr_open (draft, fixing CI)").prints("failing");
    let mut logs = world.spawn(&["logs", "-f", "ENG-1"]);
    logs.expect("flag.txt");
    fix.release();
    logs.finish().exits(0).prints("made-fixed").notes(url);
    assert_eq!(remote.git(&["log", "--format=%s", &format!("main..{branch}")]), "fixed\nverbose");
    remote.set_jobs(branch, [Job::passed("test")]);
    hosted.task_when("ENG-1", "green", |task| task["pr"]["ci"]["state"] == "passing");

    let thread = pull.add_thread(REVIEWER, "flag.txt", 1, "Please spell this out.");
    hosted
        .task_when("ENG-1", "a reply", |task| task["replies"] != json!([]) && task["maintenance"].is_null());
    assert_eq!(remote.git(&["log", "-1", "--format=%s", branch]), "reviewed");
    world.coli(&["ls"]).exits(0).prints("1 reply to post");
    world.coli(&["replies", "ENG-1"]).exits(0).prints("Please spell this out.").prints("Spelt out now.");
    world.coli(&["replies", "ENG-1", "--drop", "1"]).exits(0).prints("(dropped)").notes("--drop 1 --post");
    world.coli(&["replies", "ENG-1", "--drop", "2", "--post"]).refuses(2, "no reply 2");
    assert_eq!(pull.record().threads[0].comments.len(), 1, "a reply waits for the operator");
    world.ok(&["replies", "ENG-1", "--post"]);
    let [_, reply] = pull.record().threads.remove(0).comments.try_into().unwrap();
    assert!(reply.author == OPERATOR && reply.body.starts_with("Spelt out now."), "{reply:?}");
    world.ok(&["refresh"]);
    pull.resolve(&thread);
    pull.approve(REVIEWER);
    remote.set_jobs(branch, [Job::passed("test")]);

    world.coli(&["land", "ENG-1"]).refuses(1, "ready");
    assert!(pull.record().is_draft);
    assert_eq!(world.json(&["ready", "ENG-1"])["pr"]["state"], "ready");
    assert!(!pull.record().is_draft);
    assert_eq!(world.task("ENG-2")["status"], "blocked");
    let task = world.json(&["land", "ENG-1"]);
    assert_eq!((&task["status"], pull.record().state), (&json!("done"), PullState::Merged));
    assert_eq!(each(&task["spend"], "kind"), ["triage", "work", "maintenance", "maintenance"]);
    hosted.issue_reaches("ENG-1", "Done");

    let next = world.wait_for("ENG-2", "pr_open,error");
    let built = remote.git(&["show", &format!("{}:flag.txt", next["branch"].as_str().unwrap())]);
    assert_eq!(built, "verbose\nfixed\nreviewed\nverbose", "it starts from the merged work");
    assert_eq!((remote.pulls().len(), github.count(Match::rest("POST", "/pulls"))), (2, 2));
    assert!(!world.repo.join("flag.txt").exists(), "the operator's checkout is left alone");

    world.ok(&["daemon", "stop"]);
    for file in ["agent.env", "check.env"] {
        assert!(fs::read_to_string(world.home.join(file)).unwrap().contains("HTTPS_PROXY="));
    }
    for dir in [&world.home, &world.root] {
        assert!(Services::assert_no_token_under(dir) > 2);
    }
    Services::assert_no_token_in("a prompt", format!("{:?}", model.requests()));
    assert!(github.storage().requests().iter().all(|request| request.authorization().is_none()));
}
