//! Tasks on an ssh host.

mod loans;

use std::path::{Path, PathBuf};

use coli_model_server::{Agent, Gate};
use rustix::process::Signal;

use super::sshd::Sshd;
use super::*;
use crate::real_agents::{landing, with_each_agent};
use crate::tmux::pane::Pane;
use crate::world::{Services, each, processes_at_home, signal, write};

/// The fields are dropped in this order, so the daemon can still stop its agents.
struct Rig {
    world: World,
    vm: Vm,
    model: ModelServer,
}

struct Vm {
    sshd: Sshd,
    home: PathBuf,
}

impl Vm {
    fn start(world: &World, model: &ModelServer) -> Self {
        let home = model.environment().into_iter().find(|(name, _)| name == "HOME").unwrap().1.into();
        Self { sshd: Sshd::start(world, model.environment()), home }
    }

    fn hosts(&self) -> Value {
        json!({"vm": {"ssh": "vm", "command": self.sshd.coli(), "root": "~/my 100% work", "concurrency": 1}})
    }

    fn runners_of_tasks(&self) -> Vec<u32> {
        let processes = processes_at_home(&self.home).into_iter();
        processes.filter(|it| it.is_a_tasks_runner()).map(|it| it.pid).collect()
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        processes_at_home(&self.home).iter().for_each(|process| signal(process.pid, Signal::KILL));
    }
}

impl Rig {
    fn new(model: ModelServer) -> Self {
        let world = World::new();
        let vm = Vm::start(&world, &model);
        world.configure("config.json", config(vm.hosts()));
        Self { world, vm, model }
    }

    fn worktree(&self) -> PathBuf {
        self.world.task("LOC-1")["worktree"].as_str().unwrap().into()
    }
}

fn run_takes_a_task_to_a_landed_change(agent: Agent) {
    let rig = Rig::new(landing::model());
    landing::run_and_land(&rig.world, &rig.model, agent, "vm");
}

with_each_agent!(run_takes_a_task_to_a_landed_change);

#[test]
fn a_task_is_done_on_the_host_and_landed_at_home() {
    let rig = Rig::new(model([
        Reply::ask("Which letter?", &["-v", "-V"]),
        Reply::bash("cp .env seen.txt; echo DONE > .env"),
    ]));
    let world = &rig.world;
    world.commit(".gitignore", ".env\n");
    write(&world.repo.join(".env"), "MODE=dev\n");
    let mut settings = config(rig.vm.hosts());
    let (setup, teardown) = (r#"echo "$COLI_REPO" > "$HOME/set-up""#, r#"touch "$HOME/torn-down""#);
    settings["repos"] =
        json!([{"path": world.repo, "host": "vm", "copy": ".env", "setup": setup, "teardown": teardown}]);
    world.configure("config.json", settings);
    world.coli(&["doctor"]).prints("vm: coli ").prints("vm: claude 2.").prints("logged in");
    let before = rig.vm.sshd.connections();

    world.coli(&["run", "Add a --verbose flag", "--no-triage"]).exits(3).prints("Which letter?");
    world.ok(&["answer", "LOC-1", "2"]);
    let task = world.has_draft("LOC-1");

    assert_eq!((&task["workplace"]["host"], rig.vm.sshd.connections() - before), (&json!("vm"), 1));
    assert!(
        rig.worktree().starts_with(rig.vm.home.join("my 100% work"))
            && !world.root.join("app-worktrees").exists()
    );
    assert!(std::fs::read_to_string(rig.vm.home.join("set-up")).unwrap().contains("my 100% work"));
    world.coli(&["diff", "LOC-1"]).prints("+verbose").prints("+MODE=dev");
    world.coli(&["show", "LOC-1"]).prints("vm:/");
    world.coli(&["gc", "--older-than", "0", "--yes"]).exits(0);
    assert!(rig.worktree().exists(), "a draft's workplace stays");
    world.commit("moved", "");
    world.land("LOC-1");
    assert_eq!(world.git(&["show", "main:flag.txt"]), "verbose");
    world.coli(&["logs", "LOC-1"]).prints("Check test (merged onto the base)");
    assert!(!world.root.join("app-worktrees").exists(), "the merge is checked on the host too");
    world.ok(&["daemon", "stop"]);
    world.coli(&["gc", "--older-than", "0", "--yes"]).exits(0).prints("vm:LOC-1.");
    assert!(
        !Path::new(task["worktree"].as_str().unwrap()).exists() && rig.vm.home.join("torn-down").exists()
    );
}

#[test]
fn a_link_that_is_cut_in_a_turn_loses_and_repeats_nothing() {
    let gates = [Gate::new(), Gate::new()];
    let step = |number: u32| Reply::bash("true").saying(format!("Step {number}."));
    let rig = Rig::new(model([step(1), step(2).held_at(&gates[0]), step(3), step(4).held_at(&gates[1])]));
    let (world, sshd) = (&rig.world, &rig.vm.sshd);
    world.start_on("vm");
    gates[0].wait_until_reached();
    let runners = rig.vm.runners_of_tasks();

    sshd.cut();
    world.waits_because("LOC-1", "waits for its host");
    world.ok(&["send", "LOC-1", "Mind the tests."]);
    gates[0].release();
    gates[1].wait_until_reached();
    world.crash_daemon();
    sshd.mend();
    eventually("the message", || (world.task("LOC-1")["messages"][0]["state"] != "queued").then_some(()));
    assert_eq!(rig.vm.runners_of_tasks(), runners);
    gates[1].release();

    let task = world.has_draft("LOC-1");
    assert_eq!(
        (each(&task["spend"], "kind"), each(&task["messages"], "state")),
        (vec!["work"], vec!["delivered"])
    );
    let log = world.ok(&["logs", "LOC-1"]);
    let steps = Vec::from_iter(log.lines().filter_map(|line| Some(line.split_once("Step ")?.1)));
    assert_eq!(steps, ["1.", "2.", "3.", "4."], "{log}");
    assert_eq!(rig.model.requests().last().unwrap().messages.concat().matches("Mind the tests.").count(), 1);
}

#[test]
fn a_full_host_makes_a_task_wait_and_no_agent_starts_until_the_last_is_confirmed_gone() {
    let gate = Gate::new();
    let rig = Rig::new(model([Reply::bash("true").held_at(&gate)]));
    let world = &rig.world;
    world.start_on("vm");
    gate.wait_until_reached();
    world.start_on("vm");
    world.waits_because("LOC-2", "`hosts.vm.concurrency` is 1");
    world.coli(&["run", "Another", "--host", "wm"]).refuses(1, "There are: local, vm");

    rig.vm.sshd.cut();
    world.coli(&["cancel", "LOC-1"]).refuses(1, "coli keeps trying");
    assert_eq!((&world.task("LOC-2")["status"], rig.vm.runners_of_tasks().len()), (&json!("queued"), 1));
    rig.vm.sshd.mend();
    world.wait_for("LOC-2", "working");
    gate.release();
    world.has_draft("LOC-2");
    assert_eq!((&world.task("LOC-1")["status"], rig.vm.runners_of_tasks().len()), (&json!("interrupted"), 0));
}

#[test]
fn a_task_on_a_lost_host_goes_on_from_its_last_fetched_checkpoint() {
    let gate = Gate::new();
    let rig = Rig::new(scripted({
        let gate = gate.clone();
        move |request| match (request.mentions("Go further."), request.assistant_turns) {
            (false, 0) => Reply::bash("echo verbose > flag.txt"),
            (true, 2) => Reply::bash("echo lost > lost.txt"),
            (true, 3) => summary().held_at(&gate),
            (true, 0) => Reply::bash("cp flag.txt found.txt"),
            _ => summary(),
        }
    }));
    let world = &rig.world;
    let spare = World::new();
    let second = Sshd::start(&spare, rig.model.environment());
    world.start_on("vm");
    world.has_draft("LOC-1");
    world.ok(&["send", "LOC-1", "Go further."]);
    gate.wait_until_reached();
    rig.vm.sshd.cut();
    world.waits_because("LOC-1", "--lost");

    // Another machine takes the name.
    std::fs::copy(spare.root.join("bin/ssh"), world.root.join("bin/ssh.new")).unwrap();
    world.coli(&["move", "LOC-1", "--host", "local"]).refuses(1, "coli keeps trying");
    world.configure("config.json", config(json!({"spare": {"ssh": "vm", "command": second.coli()}})));
    world.ok(&["config", "reload"]);
    std::fs::rename(world.root.join("bin/ssh.new"), world.root.join("bin/ssh")).unwrap();
    world.ok(&["move", "LOC-1", "--host", "spare", "--lost"]);

    let task = world.has_draft("LOC-1");
    let files = world.git(&["ls-tree", "--name-only", task["branch"].as_str().unwrap()]);
    assert_eq!(
        (files.as_str(), &task["workplace"]["host"]),
        ("README.md\nflag.txt\nfound.txt", &json!("spare"))
    );
    world.ok(&["daemon", "stop"]);
}

#[test]
fn work_moves_to_a_host_and_back_with_what_is_not_committed() {
    let rig = Rig::new(model([]));
    let world = &rig.world;
    world.manual_task("Add a --verbose flag");
    let (at_home, is_ready) = (rig.worktree(), || world.task("LOC-1")["worktree"].is_string().then_some(()));
    write(&at_home.join("notes.txt"), "from home\n");

    world.ok(&["move", "LOC-1", "--host", "vm"]);
    eventually("its worktree there", is_ready);
    assert!(!at_home.exists());
    let mut shell = world.at_terminal(&["shell", "LOC-1"]);
    shell.expect("In vm:/").send("echo \"from $COLI_TASK\" >> notes.txt; exit\n");
    shell.finish().exits(0);
    eventually("the edit", || world.ok(&["diff", "LOC-1"]).contains("+from LOC-1").then_some(()));

    world.ok(&["move", "LOC-1", "--host", "local"]);
    eventually("its worktree here", is_ready);
    assert_eq!(std::fs::read_to_string(at_home.join("notes.txt")).unwrap(), "from home\nfrom LOC-1\n");
    world.coli(&["gc", "--yes"]).exits(0).prints("orphan").prints("Removed 1 ");
}

#[test]
fn attach_opens_the_conversation_on_the_host_and_a_commit_at_home_is_taken_in() {
    let rig = Rig::new(model([Reply::bash("true").saying("Looking around")]));
    let world = &rig.world;
    world.start_on("vm");
    let branch = world.has_draft("LOC-1")["branch"].as_str().unwrap().to_owned();
    rig.model.trust(&rig.worktree().join("../.replicas/LOC-1").canonicalize().unwrap());

    let board = Pane::open(world, &[]);
    board.press(&[":task LOC-1", "Enter"]).sees("on vm").press(&["s"]).sees("Looking around").sees("❯");
    assert_eq!(world.task("LOC-1")["hold"], "attached");
    drop(board);
    eventually("the terminal's end", || world.task("LOC-1")["hold"].is_null().then_some(()));

    world.git(&["switch", "--quiet", &branch]);
    world.commit("mine.txt", "mine\n");
    world.git(&["switch", "--quiet", "main"]);
    world.ok(&["send", "LOC-1", "Once more."]);
    world.has_draft("LOC-1");
    assert!(rig.worktree().join("mine.txt").exists());
}

#[test]
fn what_is_done_behind_colis_back_moves_too_and_what_the_operator_ignores_does_not() {
    let rig = Rig::new(model([Reply::bash("echo noise > debug.log")]));
    let world = &rig.world;
    write(&world.repo.join(".git/info/exclude"), "*.log\n");
    // The check runs at home too, where there is no `grep`.
    let mut settings = config(rig.vm.hosts());
    settings["checks"][0]["cmd"] = json!("test -s flag.txt");
    world.configure("config.json", settings);
    world.start_on("vm");
    let (branch, there) = (world.has_draft("LOC-1")["branch"].as_str().unwrap().to_owned(), rig.worktree());
    world.git(&["switch", "--quiet", &branch]);
    write(&there.join("by-hand.txt"), "mine\n");
    for args in [&["add", "by-hand.txt"][..], &["commit", "--message=By hand"]] {
        world.git(&[&["-C", there.to_str().unwrap()], args].concat());
    }
    world.coli(&["diff", "LOC-1"]).prints("+mine");

    world.ok(&["move", "LOC-1", "--host", "local"]);
    world.git(&["switch", "--quiet", "main"]);
    world.ok(&["resume", "LOC-1"]);

    world.has_draft("LOC-1");
    assert_eq!(world.git(&["ls-tree", "--name-only", &branch]), "README.md\nby-hand.txt\nflag.txt");
}

#[test]
fn a_branch_that_is_rewritten_at_home_stays_so_through_a_rebase() {
    let rig = Rig::new(model([Reply::bash("touch unwanted.txt")]));
    let world = &rig.world;
    world.start_on("vm");
    let branch = world.has_draft("LOC-1")["branch"].as_str().unwrap().to_owned();
    world.git(&["switch", "--quiet", &branch]);
    world.git(&["rm", "unwanted.txt"]);
    world.git(&["commit", "--amend", "--message=Mine"]);
    world.git(&["switch", "--quiet", "main"]);
    world.commit("other.txt", "other\n");

    world.ok(&["rebase", "LOC-1"]);

    eventually("the rebase", || {
        (world.git(&["log", "--format=%s", &branch]) == "Mine\nother.txt\nStart").then_some(())
    });
    assert!(!rig.worktree().join("unwanted.txt").exists());
}

#[test]
fn the_daemon_stops_though_a_host_is_out_of_reach() {
    let gate = Gate::new();
    let rig = Rig::new(model([Reply::bash("true").held_at(&gate)]));
    rig.world.start_on("vm");
    gate.wait_until_reached();
    rig.vm.sshd.cut();

    rig.world.coli(&["daemon", "stop"]).exits(0);

    rig.vm.sshd.mend();
    assert_eq!(rig.world.task("LOC-1")["status"], "interrupted");
    eventually("its agent to be stopped", || rig.vm.runners_of_tasks().is_empty().then_some(()));
}

#[test]
fn the_daemon_pushes_and_the_host_has_no_token() {
    let (model, services) =
        (model([Reply::bash(r#"env > "$HOME/agent.env"; git remote > "$HOME/remotes""#)]), Services::start());
    let world = services.world(Vec::new());
    let rig = Rig { vm: Vm::start(&world, &model), world, model };
    services.configure(&rig.world, config(rig.vm.hosts()));

    let key = rig.world.start_on("vm");

    let task = rig.world.has_draft(&key);
    let pushed = rig.world.git(&["ls-remote", "origin", task["branch"].as_str().unwrap()]);
    assert!(pushed.starts_with(task["checked_commit"].as_str().unwrap()), "{pushed}");
    let read = |file| std::fs::read_to_string(rig.vm.home.join(file)).unwrap();
    assert!(
        !read("agent.env").contains("GH_TOKEN")
            && !read("agent.env").contains("LINEAR")
            && read("remotes").is_empty()
    );
}

#[test]
fn an_unknown_host_key_and_a_missing_program_are_named() {
    let rig = Rig::new(model([]));
    rig.world.configure("config.json", config(json!({"vm": {"ssh": "vm", "command": "~/no/coli"}})));
    rig.world.coli(&["doctor"]).exits(1).prints("no/coli: not found");

    write(&rig.vm.sshd.dir.path().join("known_hosts"), "");
    rig.world.coli(&["doctor"]).exits(1).prints("Host key verification failed");
    rig.world.start_on("vm");
    rig.world.waits_because("LOC-1", "Host key verification failed");
    assert!(rig.world.task("LOC-1")["worktree"].is_null());
}
