//! A client on one machine, and its daemon on another.

use coli_model_server::Gate;

use super::sshd::Sshd;
use super::*;
use crate::tmux::pane::Pane;

struct Rig {
    laptop: World,
    sshd: Sshd,
    server: World,
    _model: ModelServer,
}

impl Rig {
    fn new(model: ModelServer) -> Self {
        let (laptop, server) = (World::new(), World::with_environment(model.environment()));
        let mut settings = config(json!({}));
        settings["repos"] = json!([{"path": server.repo}]);
        settings["editor"] = json!("echo editing");
        server.configure("config.json", settings);
        let sshd = Sshd::start(&laptop, model.environment());
        laptop.configure(
            "config.json",
            json!({"remote": {"ssh": "vm", "command": sshd.coli(), "forward": true}}),
        );
        Self { laptop, sshd, server, _model: model }
    }

    fn has_no_daemon_of_its_own(&self) {
        assert!(
            self.laptop.pids_of("daemon").is_empty() && !self.laptop.state_dir().join("state.db").exists()
        );
    }
}

#[test]
fn a_link_that_is_cut_in_a_turn_loses_and_repeats_nothing() {
    let gates = [Gate::new(), Gate::new()];
    let step = |number: u32| Reply::bash("true").saying(format!("Step {number}."));
    let rig = Rig::new(model([step(1).held_at(&gates[0]), step(2), step(3).held_at(&gates[1])]));
    let mut headless = rig.laptop.spawn(&["--headless"]);
    headless.expect("snapshot");
    let run = rig.laptop.spawn(&["run", "Add a --verbose flag", "--no-triage"]);
    gates[0].wait_until_reached();
    let board = Pane::open(&rig.laptop, &[]);
    board.sees("on vm").sees("LOC-1");

    rig.sshd.cut();
    gates[0].release();
    gates[1].wait_until_reached();
    rig.laptop.coli(&["ls"]).refuses(1, "Cannot reach the daemon on vm");
    rig.sshd.mend();
    gates[1].release();

    let progress = run.finish().exits(0).stderr;
    assert_eq!(
        Vec::from_iter(progress.lines().filter_map(|line| Some(line.split_once("Step ")?.1))),
        ["1.", "2.", "3."]
    );
    rig.server.has_draft("LOC-1");
    board.sees("#1 draft");
    headless.expect(r#""status":"pr_open""#);
    let lines = headless.finish().exits(0).json_lines();
    let versions = Vec::from_iter(lines.iter().filter_map(|line| line["version"].as_u64()));
    assert!(versions.len() > 10 && versions.windows(2).all(|pair| pair[1] == pair[0] + 1), "{versions:?}");
    rig.has_no_daemon_of_its_own();
}

#[test]
fn shells_editors_and_the_daemons_own_commands_run_over_there() {
    let rig = Rig::new(model([]));
    let laptop = &rig.laptop;
    let worktree = laptop.manual_task("Add a --verbose flag")["worktree"].as_str().unwrap().to_owned();
    assert!(worktree.starts_with(rig.server.root.to_str().unwrap()));

    let board = Pane::open(laptop, &[]);
    board.press(&[":task LOC-1", "Enter"]).sees("worktree  ").press(&["S"]).sees("`exit` comes back");
    board.press(&["echo $HOME > here; exit", "Enter"]).sees("worktree  ");
    assert_eq!(
        std::fs::read_to_string(format!("{worktree}/here")).unwrap().trim(),
        rig.server.home.to_str().unwrap()
    );
    laptop
        .coli(&["config", "edit"])
        .exits(0)
        .prints(&format!("editing {}", rig.server.config_dir().display()));
    assert_eq!(laptop.daemon_pid(), rig.server.daemon_pid());

    let mut waiting = laptop.spawn(&["--headless"]);
    waiting.expect("snapshot");
    laptop.ok(&["-c", "default", "daemon", "stop"]);
    eventually("the client to give up", || {
        (!laptop.processes().iter().any(|it| it.pid == waiting.pid())).then_some(())
    });
    waiting.finish().exits(1).notes("The daemon was stopped");
    assert!(rig.server.pids_of("daemon").is_empty());
    rig.has_no_daemon_of_its_own();
}
