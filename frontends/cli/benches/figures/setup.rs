//! Getting dependencies ready, and whole tasks on projects that have them, against a shell script with no reuse.

use std::fs;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use coli_model_server::{ModelServer, Reply, Request};
use serde_json::json;

use crate::stock::{appending, shell, world_with};
use crate::world::{World, each, eventually, write_script};
use crate::{median, row, timed};

const TASKS: usize = 10;
const ROUNDS: usize = 3;
/// coli's default.
const CONCURRENCY: usize = 3;
const SCHEMA: &str = r#"{"type":"object","properties":{"title":{"type":"string"},"body":{"type":"string"}}}"#;
const TITLE: &str = "Add feature number ";

struct Project {
    manager: &'static str,
    sample: &'static str,
    install: &'static str,
    install_for_checks: &'static str,
    /// As coli infers them, with the tests first.
    checks: &'static [&'static str],
    /// A shell's pattern for a file that is there once the dependencies are.
    dependency: &'static str,
    /// A file, and what a task appends to it, with its number for `NUMBER`.
    source: (&'static str, &'static str),
    new_test: (&'static str, &'static str),
}

const NPM: Project = Project {
    manager: "npm",
    sample: "npm-service",
    install: "npm ci --no-audit --no-fund",
    install_for_checks: "npm ci --no-audit --no-fund",
    checks: &["npm test", "npm run lint"],
    dependency: "node_modules/express/*.js",
    source: ("src/app.js", "app.get('/feature', (request, response) => response.json(NUMBER));"),
    new_test: (
        "test/feature.test.js",
        "import request from 'supertest';
        import { test } from 'vitest';
        import { app } from '../src/app.js';
        test('it has the feature', () => request(app).get('/feature').expect(200, 'NUMBER'));",
    ),
};

const CARGO: Project = Project {
    manager: "cargo",
    sample: "cargo-library",
    install: "cargo test --no-run",
    // The check itself builds.
    install_for_checks: "cargo fetch --locked",
    checks: &["cargo test --workspace --no-fail-fast"],
    dependency: "target/debug/deps/libserde_json-*.rlib",
    source: ("src/lib.rs", "pub fn feature() -> u32 { NUMBER }"),
    new_test: (
        "tests/feature.rs",
        "#[test]\nfn it_has_the_feature() { assert_eq!(library::feature(), NUMBER); }",
    ),
};

pub fn report() {
    for project in [&NPM, &CARGO] {
        let model = ModelServer::start(|request| project.reply_to(request));
        let world = world_with(project.sample, &model);
        project.watch_agents(&world);
        world.ok(&["daemon", "start"]);
        let name = project.manager;

        // These come first, so that their time includes preparing the base.
        let ours = settled(|| project.tasks_by_coli(&world));
        let same_runs = settled(|| project.tasks_by_hand(&world, "all"));
        let one_run = settled(|| project.tasks_by_hand(&world, "once"));

        let mut starts = Vec::new();
        let mut installs = Vec::new();
        for number in TASKS + 1..=TASKS + ROUNDS {
            starts.push(project.start_by_coli(&world, number));
            installs.push(settled(|| project.by_hand(&world, "install", number)));
        }

        let start = format!("An agent starts with its dependencies, {name}");
        compare(&start, median(starts), median(installs), "a quarter of the floor", 0.25);
        compare(&format!("{TASKS} tasks, {name}"), ours, same_runs, "half the floor", 0.5);
        let ratio = ours.div_duration_f64(one_run);
        println!(
            "| The same, beside one install and one run each | {ours:.2?}, {ratio:.2}× | {one_run:.2?} | none | |"
        );
    }
}

fn compare(figure: &str, ours: Duration, floor: Duration, target: &str, limit: f64) {
    let ratio = ours.div_duration_f64(floor);
    row(figure, &format!("{ours:.2?}, {ratio:.2}×"), &format!("{floor:.2?}"), target, ratio <= limit);
}

/// Times work that starts with nothing left to write.
fn settled(work: impl FnOnce()) -> Duration {
    rustix::fs::sync();
    timed(work)
}

fn file_issue(world: &World, number: usize) -> String {
    world.ok(&["issue", "add", &format!("{TITLE}{number}.")]).trim().to_owned()
}

impl Project {
    /// Each task makes a change of its own, since coli would not check the same tree twice.
    fn reply_to(&self, request: &Request) -> Reply {
        if request.assistant_turns > 0 {
            return Reply::structured(json!({"title": "Add a feature", "body": "It has a test."}));
        }
        let (_, rest) = request.messages.iter().find_map(|message| message.split_once(TITLE)).unwrap();
        let (number, _) = rest.split_once('.').unwrap();
        Reply::bash(&appending(&[self.source, self.new_test]).replace("NUMBER", number))
    }

    /// Has each agent leave a file as it starts, which has the pattern of the dependency as it expands then.
    fn watch_agents(&self, world: &World) {
        let wrapper = world.root.join("claude");
        let started = world.root.join("started");
        fs::create_dir(&started).unwrap();
        let script = format!(
            "[ -z \"$COLI_TASK\" ] || echo {} >{started:?}/\"$COLI_TASK\"\nexec claude \"$@\"",
            self.dependency
        );
        write_script(&wrapper, &script);
        let config = json!({
            "agentPermissionMode": "acceptEdits", "concurrency": CONCURRENCY,
            "runtimes": {"claude": {"command": wrapper}},
        });
        world.configure("config.json", config);
    }

    fn tasks_by_coli(&self, world: &World) {
        let keys = Vec::from_iter((1..=TASKS).map(|number| file_issue(world, number)));
        for key in &keys {
            world.ok(&["dispatch", key, "--no-triage"]);
        }
        for key in &keys {
            self.wait_for_draft(world, key);
        }
    }

    /// From the dispatch to the start of the agent's process.
    fn start_by_coli(&self, world: &World, number: usize) -> Duration {
        let key = file_issue(world, number);
        let started = world.root.join("started").join(&key);
        let time = settled(|| {
            world.ok(&["dispatch", &key, "--no-triage"]);
            eventually("the agent to start", || started.exists().then_some(()));
        });
        self.wait_for_draft(world, &key);
        // A shell leaves a pattern that matches nothing as it is.
        let dependency = fs::read_to_string(started).unwrap();
        assert!(!dependency.contains('*'), "{key}'s agent started without {dependency}");
        time
    }

    /// A figure counts only if coli has made all the runs that the script makes.
    fn wait_for_draft(&self, world: &World, key: &str) {
        let task = world.wait_for(key, "pr_open,error,interrupted,needs_input");
        assert_eq!(task["status"], "pr_open", "{task:#}");
        assert_eq!(each(&task["checks"], "command"), self.checks);
        assert_eq!(task["evidence"]["trial"]["outcome"], "fails_without_change", "{task:#}");
        assert_eq!(task["evidence"]["breakage"]["outcome"], "noticed", "{task:#}");
    }

    fn tasks_by_hand(&self, world: &World, extent: &str) {
        let next = AtomicUsize::new(1);
        let work = || {
            while let number @ ..=TASKS = next.fetch_add(1, Ordering::Relaxed) {
                self.by_hand(world, extent, number);
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..CONCURRENCY {
                scope.spawn(work);
            }
        });
    }

    /// `extent` is `install`, `once` or `all`.
    fn by_hand(&self, world: &World, extent: &str, number: usize) {
        let variables = [
            ("INSTALL", self.install),
            ("INSTALL_FOR_CHECKS", self.install_for_checks),
            ("CHECKS", &self.checks.join("\n")),
            ("TEST", self.checks[0]),
            ("SOURCE", self.source.0),
            ("NEW_TEST", self.new_test.0),
            ("SCHEMA", SCHEMA),
        ];
        let mut script = shell(world, include_str!("setup.sh"));
        script.args([extent, &number.to_string()]).envs(variables).stdin(Stdio::null());
        let output = script.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
    }
}
