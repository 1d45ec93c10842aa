//! The daemon is killed at each outward call, and nothing happens twice.

use std::fs;
use std::path::PathBuf;

use coli_doubles::github::{PullState, REVIEWER, Repo};
use coli_doubles::{Hold, Linear, Match, Point, Server};
use coli_engine::config::Provider;
use coli_model_server::Gate;
use rustix::process::Signal;
use serde_json::json;

use super::hosted::{Hosted, developer};
use super::verdict;
use crate::world::{Services, World, each, eventually, signal, write, write_script};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    /// The call never has its effect.
    Before,
    /// It has its effect when its sender is already dead.
    During,
    /// It has had its effect, and its sender never hears of that.
    After,
}

/// Stops one call at a moment.
enum Trap {
    Request(Hold),
    /// A hook in this bare repository.
    Push(PathBuf),
}

impl Moment {
    fn request(self, server: &Server, which: Match) -> Trap {
        Trap::Request(
            server.hold(which, if self == Self::After { Point::AfterEffect } else { Point::BeforeEffect }),
        )
    }

    fn issue_update(self, linear: &Linear, field: &'static str) -> Trap {
        self.request(
            linear,
            Match::when(move |request| request.body["variables"]["input"].get(field).is_some()),
        )
    }

    fn push(self, remote: &Repo) -> Trap {
        let hook = if self == Self::After { "hooks/post-receive" } else { "hooks/pre-receive" };
        let wait = "[ -e reached ] && exit 0; : > reached; until [ -e go ]; do sleep 0.05; done";
        write_script(&remote.path().join(hook), &format!("{wait}; exit {}", u8::from(self == Self::Before)));
        remote.git(&["config", "core.logAllRefUpdates", "true"]);
        Trap::Push(remote.path())
    }

    /// Kills the daemon at each trap, in whatever order the calls come.
    fn kill_at(self, hosted: &Hosted, traps: impl IntoIterator<Item = Trap>) {
        let (world, mut traps) = (&hosted.world, Vec::from_iter(traps));
        while !traps.is_empty() {
            eventually("a call", || traps.iter().any(Trap::is_reached).then_some(()));
            // Until the call is settled there is no next daemon, whose first look would race with it.
            let [supervisor] = world.pids_of("supervisor").try_into().unwrap();
            signal(supervisor, Signal::STOP);
            kill_daemon(world);
            for trap in traps.extract_if(.., |trap| trap.is_reached()) {
                self.settle(trap, &hosted.services.remote);
            }
            signal(supervisor, Signal::CONT);
        }
    }

    fn settle(self, trap: Trap, remote: &Repo) {
        match trap {
            Trap::Request(hold) if self == Self::During => hold.release(),
            Trap::Request(hold) => drop(hold),
            Trap::Push(bare) => {
                write(&bare.join("go"), "");
                let branches = || remote.git(&["for-each-ref", "refs/heads"]).lines().count();
                eventually("the push to settle", || {
                    (branches() == 1 + usize::from(self != Self::Before)).then_some(())
                });
            }
        }
    }
}

impl Trap {
    fn is_reached(&self) -> bool {
        match self {
            Self::Request(hold) => hold.is_reached(),
            Self::Push(bare) => bare.join("reached").exists(),
        }
    }
}

fn kill_daemon(world: &World) {
    let pid: u32 = fs::read_to_string(world.state_dir().join("daemon.pid")).unwrap().parse().unwrap();
    signal(pid, Signal::KILL);
    eventually("the daemon to die", || (!world.pids_of("daemon").contains(&pid)).then_some(()));
}

fn one_pull_request_and_one_reply(moment: Moment) {
    let work = Gate::new();
    let hosted = Hosted::new(developer(&work, &work));
    let Hosted { world, services: Services { linear, github, remote, .. }, .. } = &hosted;
    linear.add("Add a --verbose flag");
    let traps = [moment.issue_update(linear, "assigneeId"), moment.issue_update(linear, "stateId")];
    let dispatch = world.spawn(&["dispatch", "ENG-1", "--no-triage"]);
    moment.kill_at(&hosted, traps);
    dispatch.finish().exits(0);
    hosted.issue_reaches("ENG-1", "In Progress");

    let traps = [
        moment.push(remote),
        moment.request(github, Match::rest("POST", "/pulls")),
        moment.request(linear, Match::field("attachmentCreate")),
        moment.issue_update(linear, "stateId"),
    ];
    work.release();
    moment.kill_at(&hosted, traps);
    let task = world.wait_for("ENG-1", "pr_open,error");
    let branch = task["branch"].as_str().unwrap();
    assert_eq!(remote.git(&["reflog", "--format=%H", branch]), task["pr"]["head"], "one push");
    hosted.issue_reaches("ENG-1", "In Review");
    // A new supervisor has forgotten the crashes so far, and with them its back-off.
    world.ok(&["daemon", "restart"]);

    let pull = remote.pull(1);
    pull.add_thread(REVIEWER, "flag.txt", 1, "Please spell this out.");
    hosted
        .task_when("ENG-1", "a reply", |task| task["replies"] != json!([]) && task["maintenance"].is_null());
    let calls = [
        (&["replies", "ENG-1", "--post"][..], "addPullRequestReviewThreadReply"),
        (&["ready", "ENG-1"], "markPullRequestReadyForReview"),
        (&["land", "ENG-1"], "mergePullRequest"),
    ];
    let closing = moment.issue_update(linear, "stateId");
    for (command, mutation) in calls {
        let trap = moment.request(github, Match::field(mutation));
        let running = world.spawn(command);
        moment.kill_at(&hosted, [trap]);
        running.finish().exits(0);
        assert_eq!(
            github.count(Match::field(mutation)),
            1 + usize::from(moment == Moment::Before),
            "{mutation}"
        );
    }
    moment.kill_at(&hosted, [closing]);
    hosted.issue_reaches("ENG-1", "Done");

    let task = hosted.task_when("ENG-1", "the end", |task| task["issue_closed"] == true);
    assert_eq!(
        (&task["status"], each(&task["spend"], "kind")),
        (&json!("done"), vec!["work", "maintenance"])
    );
    let [pull] = remote.pulls().try_into().unwrap();
    assert_eq!((pull.state, pull.threads[0].comments.len(), pull.comments.len()), (PullState::Merged, 2, 0));
    assert_eq!(remote.git(&["rev-list", "--count", "main"]), "2", "one squashed commit");
    let issue = linear.issue("ENG-1");
    assert_eq!((issue.assignees, issue.attachments.len()), (vec![Linear::ME.to_owned()], 1));
}

fn one_comment_and_one_of_each_sub_issue(moment: Moment, provider: Provider) {
    let item =
        |title: &str, after: &[u32]| json!({"title": title, "description": "A part.", "blocked_by": after});
    let items = json!([item("Schema", &[]), item("Importer", &[1])]);
    let hosted = Hosted::new(move |_| verdict("too_big", items.clone()));
    let Hosted { world, services, .. } = &hosted;
    let is_linear = provider == Provider::Linear;
    let (tracker, commenting, blocking): (&Server, _, _) = if is_linear {
        (&services.linear, "commentCreate", "issueRelationCreate")
    } else {
        world.ok(&["init", "--provider", "github"]);
        (&services.github, "addComment", "addBlockedBy")
    };
    let issues = || if is_linear { services.linear.issues() } else { services.remote.issues() };
    let key = &world.ok(&["issue", "add", "Import everything"]).trim().to_owned();
    world.coli(&["run", key]).exits(3).prints(&format!("coli escalate {key}"));
    assert_eq!(issues()[0].comments, [""; 0], "a verdict is posted only on request");

    let trap = moment.request(tracker, Match::field(commenting));
    let escalate = world.spawn(&["escalate", key]);
    moment.kill_at(&hosted, [trap]);
    escalate.finish().exits(0);

    let filing = |title| Match::when(move |request| request.body["variables"]["input"]["title"] == title);
    let traps = [filing("Schema"), filing("Importer"), Match::field(blocking)];
    let traps = traps.map(|which| moment.request(tracker, which));
    let split = world.spawn(&["split", key, "--approve"]);
    moment.kill_at(&hosted, traps);
    // A client gives up on a command that has lost several daemons, and the daemon does not.
    drop(split.finish());
    hosted.task_when(key, "both sub-issues", |task| task["sub_issues"].as_array().unwrap().len() == 2);
    eventually("the blocker", || (!issues()[2].blocked_by.is_empty()).then_some(()));

    let [parent, schema, importer] = issues().try_into().unwrap();
    let [comment] = parent.comments.try_into().unwrap();
    assert!(comment.contains("So it seems."), "{comment}");
    assert_eq!([schema.title, importer.title], ["Schema", "Importer"]);
    assert_eq!([schema.parent, importer.parent].map(Option::unwrap), [&*parent.key; 2]);
    assert_eq!(importer.blocked_by, [schema.key]);
    assert_eq!(world.task(key)["status"], "tracking");
}

#[test]
fn killed_before_each_call_for_a_pull_request() {
    one_pull_request_and_one_reply(Moment::Before);
}

#[test]
fn killed_during_each_call_for_a_pull_request() {
    one_pull_request_and_one_reply(Moment::During);
}

#[test]
fn killed_after_each_call_for_a_pull_request() {
    one_pull_request_and_one_reply(Moment::After);
}

#[test]
fn killed_before_each_call_for_a_split() {
    one_comment_and_one_of_each_sub_issue(Moment::Before, Provider::Linear);
    one_comment_and_one_of_each_sub_issue(Moment::Before, Provider::Github);
}

#[test]
fn killed_during_each_call_for_a_split() {
    one_comment_and_one_of_each_sub_issue(Moment::During, Provider::Linear);
    one_comment_and_one_of_each_sub_issue(Moment::During, Provider::Github);
}

#[test]
fn killed_after_each_call_for_a_split() {
    one_comment_and_one_of_each_sub_issue(Moment::After, Provider::Linear);
    one_comment_and_one_of_each_sub_issue(Moment::After, Provider::Github);
}
