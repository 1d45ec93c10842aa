//! The agents' own interfaces in tmux. The operator's keys go through `coli attach`, inside a tmux of the test's.

use coli_model_server::Gate;
use rustix::process::Signal;

use super::*;
use crate::tmux::pane::Pane;
use crate::world::{each, signal, write_script};

const BOTH: [Agent; 2] = [Agent::Claude, Agent::Codex];

/// Both interfaces ask the model to name the conversation.
fn is_for_a_title(request: &Request) -> bool {
    request.mentions("Do not answer the request")
        || request.tools.is_empty() && !request.latest.contains("<summary>")
}

/// LOC-1 takes these steps in a window, and then does the work.
fn working(agent: Agent, first: impl IntoIterator<Item = Reply>) -> Rig {
    let first = Vec::from_iter(first);
    let model = format!("terminal/{}:{}", runtime_of(agent), model_of(agent));
    let rig = rig(json!({"model": model}), move |request| match first.get(request.assistant_turns) {
        _ if is_for_a_title(request) => Reply::text("The flag"),
        _ if request.latest.contains("<summary>") => {
            Reply::text("<summary>It is all committed-it, in brief.</summary>")
        }
        _ if request.mentions("committed-it") => Reply::text("The flag is in."),
        Some(step) => step.clone(),
        None => finish(request),
    });
    rig.model.trust(&rig.world.repo);
    rig
}

impl Rig {
    /// Codex has the operator review hooks that are new to it.
    fn start_in_window(&self, agent: Agent) {
        self.dispatch();
        if agent == Agent::Codex {
            self.calls_operator("shows a prompt");
            let window = self.enter();
            window.sees("Hooks need review").press(&["Down", "Enter"]).no_longer_sees("Hooks need review");
            leave(&window);
        }
    }

    fn enter(&self) -> Pane<'_> {
        let window = Pane::run(&self.world, &["attach", "LOC-1"]);
        window.sees("Ctrl-] leaves");
        window
    }

    #[track_caller]
    fn calls_operator(&self, words: &str) {
        let task = self.world.wait_for("LOC-1", "needs_input,error,pr_open");
        let text = task["question"]["questions"][0]["text"].as_str().unwrap_or_default();
        assert!(text.contains(words) && text.contains("coli attach LOC-1"), "{task}\n{}", self.pane());
    }

    fn pane(&self) -> String {
        self.world.coli(&["pane", "LOC-1"]).stdout
    }

    #[track_caller]
    fn message_is(&self, state: &str) {
        eventually(state, || (self.world.task("LOC-1")["messages"][0]["state"] == state).then_some(()));
    }

    /// How often the conversation holds this text, at its longest.
    fn times_heard(&self, text: &str) -> usize {
        let requests = self.model.requests().into_iter().filter(|request| !is_for_a_title(request));
        requests.map(|request| request.messages.concat().matches(text).count()).max().unwrap()
    }

    fn interface_pid(&self) -> u32 {
        let processes = self.world.processes().into_iter();
        let mut own = processes.filter(|it| it.variable("COLI_HOOK").is_some());
        own.find(|it| it.args[0].contains("claude")).unwrap().pid
    }

    #[track_caller]
    fn has_no_agent_left(&self) {
        let mut left = self.world.processes();
        left.retain(|it| !it.is_the_daemons());
        assert!(left.is_empty(), "{left:?}");
    }
}

fn leave(window: &Pane<'_>) {
    window.press(&["C-]"]).sees("ended with 0");
}

fn held(gate: &Gate) -> Reply {
    Reply::bash("true").held_at(gate)
}

#[test]
fn a_task_reaches_its_draft_with_its_figures() {
    for agent in BOTH {
        let rig = working(agent, [Reply::bash("true").having_read(20_000)]);
        rig.start_in_window(agent);
        let task = rig.draft();

        assert!(task["context"]["used"].as_u64() > Some(0), "{task}");
        assert_eq!(task["spend"][0]["incomplete"], false, "{task}");
        rig.world.coli(&["show", "LOC-1"]).prints("20.");
        rig.world.coli(&["logs", "LOC-1"]).prints("git commit").prints("The flag is in.");
        rig.world.coli(&["pane", "LOC-1"]).refuses(1, "has no agent in a window");
    }
}

#[test]
fn a_long_message_is_delivered_once_and_whole() {
    let lines = (0..160)
        .map(|number| format!("!{number}: /exit \"naïve\" `$HOME` 日本語; it's #{{pane_pid}} C-c Enter \\"));
    let text = Vec::from_iter(lines).join("\n");
    assert!(text.len() > 10_000);
    for agent in BOTH {
        let gate = Gate::new();
        let rig = working(agent, [held(&gate)]);
        rig.start_in_window(agent);
        gate.wait_until_reached();
        // The window keeps the size of the last terminal that was in it.
        leave(&rig.enter());
        rig.world.ok(&["send", "LOC-1", &text]);
        if agent == Agent::Claude {
            rig.message_is("accepted");
        }
        gate.release();
        rig.message_is("delivered");

        rig.draft();
        assert_eq!(
            [rig.times_heard(&text), rig.times_heard("!7: /exit"), rig.times_heard("<pasted_content id")],
            [1, 1, 0]
        );
    }
}

#[test]
fn a_message_waits_behind_a_draft() {
    for agent in BOTH {
        let gate = Gate::new();
        let rig = working(agent, [held(&gate)]);
        rig.start_in_window(agent);
        gate.wait_until_reached();
        let window = rig.enter();
        leave(window.paste("half a thought").sees("half a thought"));
        rig.world.ok(&["send", "LOC-1", "Mind the tests."]);
        gate.release();
        rig.calls_operator("unsent text");
        assert_eq!(rig.world.task("LOC-1")["messages"][0]["state"], "queued");

        let window = rig.enter();
        window.paste(", finished").sees("half a thought, finished").press(&["Enter"]);
        rig.message_is("delivered");
        leave(&window);
        rig.draft();
        assert_eq!([rig.times_heard("half a thought, finished"), rig.times_heard("Mind the tests.")], [1, 1]);
        assert_eq!(rig.times_heard("finished[coli"), 0);
    }
}

#[test]
fn a_message_waits_behind_a_permission_dialog() {
    for agent in BOTH {
        let command = "git tag allowed";
        let escalated =
            json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "To tag."});
        let asking = if agent == Agent::Claude {
            Reply::bash(command)
        } else {
            Reply::tool("exec_command", escalated)
        };
        let rig = working(agent, [asking]);
        let settings = json!({"permissions": {"allow": ["Bash"], "ask": ["Bash(git tag:*)"]}});
        std::fs::write(rig.world.home.join(".claude/settings.json"), settings.to_string()).unwrap();
        rig.start_in_window(agent);
        eventually("the dialog", || rig.pane().contains("1. Yes").then_some(()));
        rig.calls_operator("shows a prompt");
        rig.world.coli(&["answer", "LOC-1", "1"]).refuses(1, "coli attach LOC-1");

        // Once a key has been pressed in it, a paste is lost and its Enter approves.
        leave(rig.enter().sees("1. Yes").press(&["Down", "Up"]));
        rig.world.ok(&["send", "LOC-1", "Mind the tests."]);
        rig.world.crash_daemon();
        let window = rig.enter();
        window.sees("1. Yes");
        assert_eq!(rig.world.task("LOC-1")["messages"][0]["state"], "queued");
        let tags = || rig.world.git(&["-C", "../app-worktrees/LOC-1", "tag"]);
        assert_eq!(tags(), "");

        window.press(&["Enter"]);
        rig.message_is("delivered");
        leave(&window);
        rig.draft();
        assert_eq!((tags().as_str(), rig.times_heard("Mind the tests.")), ("allowed", 1));
    }
}

/// A stopped interface takes the paste and shows nothing, which holds the message between intent and receipt.
fn half_sent(gate: &Gate) -> (Rig, u32) {
    let rig = working(Agent::Claude, [held(gate)]);
    // tmux would wake a child of its own that has stopped.
    let (wrapper, config) = (rig.world.root.join("wrapper"), rig.world.config_dir().join("config.json"));
    write_script(&wrapper, "claude \"$@\"; exit");
    let mut settings: Value = serde_json::from_slice(&std::fs::read(config).unwrap()).unwrap();
    settings["runtimes"] = json!({"claude": {"command": wrapper}});
    rig.world.configure("config.json", settings);
    rig.dispatch();
    gate.wait_until_reached();
    let pid = rig.interface_pid();

    signal(pid, Signal::STOP);
    rig.world.ok(&["send", "LOC-1", "Mind the tests."]);
    rig.message_is("unverified");
    (rig, pid)
}

#[test]
fn a_daemon_that_is_killed_between_intent_and_receipt_types_nothing_twice() {
    let gate = Gate::new();
    let (rig, pid) = half_sent(&gate);
    rig.world.crash_daemon();
    signal(pid, Signal::CONT);
    rig.message_is("accepted");
    rig.world.crash_daemon();
    gate.release();
    rig.message_is("delivered");

    assert_eq!(each(&rig.draft()["spend"], "kind"), ["work"]);
    assert_eq!(rig.times_heard("Mind the tests."), 1);
}

#[test]
fn a_message_that_dies_with_its_runner_stays_unverified() {
    let gate = Gate::new();
    let (rig, _) = half_sent(&gate);
    rig.world.runners_of_tasks().into_iter().for_each(|pid| signal(pid, Signal::KILL));
    eventually("another session", || rig.world.task("LOC-1")["spend"].get(1).cloned());
    gate.release();

    assert_eq!(rig.draft()["messages"][0]["state"], "unverified");
    assert_eq!(rig.times_heard("Mind the tests."), 0);
    rig.world.coli(&["show", "LOC-1"]).prints("unverified");
    rig.has_no_agent_left();
}

#[test]
fn cancel_leaves_no_window_and_no_process() {
    for agent in BOTH {
        let rig = working(agent, [Reply::bash("setsid sleep 600 & sleep 600")]);
        rig.start_in_window(agent);
        eventually("the command", || {
            rig.world.processes().into_iter().find(|it| it.args == ["sleep", "600"])
        });
        let window = rig.enter();
        rig.world.ok(&["cancel", "LOC-1"]);
        window.sees("Carry on in the background?");
        drop(window);

        eventually("the terminal to go", || {
            rig.world.processes().iter().all(|it| !it.args.contains(&"attach".into())).then_some(())
        });
        rig.has_no_agent_left();
    }
}

#[test]
fn a_prompt_before_the_work_is_left_to_the_operator() {
    let rig = working(Agent::Claude, []);
    rig.model.trust(&rig.world.root.join("elsewhere"));
    rig.dispatch();
    rig.calls_operator("shows a prompt");
    assert!(rig.pane().contains("trust") && rig.model.requests().is_empty());

    rig.world.ok(&["daemon", "stop"]);
    rig.model.trust(&rig.world.repo);
    rig.world.coli(&["show", "LOC-1"]).prints("Its window closed");
    rig.world.ok(&["answer", "LOC-1", "1"]);
    rig.world.ok(&["unpause"]);
    rig.draft();
}

#[test]
fn a_compacted_conversation_goes_on_from_its_summary() {
    let rig = working(Agent::Claude, []);
    rig.dispatch();
    rig.draft();
    rig.world.coli(&["compact", "LOC-1"]).exits(0).prints("is compacted");
    rig.world.ok(&["send", "LOC-1", "Look again."]);
    rig.message_is("delivered");

    assert_eq!(each(&rig.draft()["spend"], "kind"), ["work", "compact", "work"]);
    assert!(rig.model.requests().iter().any(|it| it.mentions("in brief") && it.mentions("Look again.")));
}

#[test]
fn the_task_view_shows_the_pane_and_s_enters_it_for_a_collar_of_the_users_own() {
    let gate = Gate::new();
    let rig = working(
        Agent::Claude,
        [Reply::bash("true").saying("Looking around").held_at(&gate), held(&Gate::new())],
    );
    let collar = include_str!("../../../../../runtimes/src/terminal/collars/claude.toml");
    rig.world.configure("collars/mine.toml", format!("\u{feff}{}", collar.replace('\n', "\r\n")));
    rig.world.ok(&["issue", "add", "Add a --verbose flag"]);
    rig.world.ok(&["dispatch", "LOC-1", "--no-triage", "--model", "terminal/mine:sonnet"]);
    gate.wait_until_reached();

    let board = Pane::open(&rig.world, &[]);
    board.press(&[":task LOC-1", "Enter"]).sees("[window]").sees("esc to interrupt");
    gate.release();
    board.sees("Looking around").press(&["s"]).sees("Ctrl-] leaves").press(&["C-]"]).sees("[window]");
    let task = rig.world.task("LOC-1");
    assert_eq!(
        (&task["status"], each(&task["spend"], "runtime")),
        (&json!("working"), vec!["terminal/mine"])
    );
}
