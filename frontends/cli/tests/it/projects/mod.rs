//! Small projects with real dependencies, their real tools, and the real Claude Code. `.ci/projects` runs these.

#[cfg(target_os = "linux")]
mod extents;
mod loaders;
mod managers;
mod seeding;
mod stock;
mod virtualenvs;

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use coli_model_server::{ModelServer, Reply};
use serde_json::Value;

use crate::real_claude::summary;
use crate::world::{Running, World};

/// The fields are dropped in this order, so the agents stop while their home is still there.
struct Project {
    world: World,
    model: ModelServer,
    /// What the agent of the current task runs, a turn each.
    commands: Arc<Mutex<Vec<String>>>,
    /// What the operator's shell has beyond the world's variables.
    exported: Vec<(&'static str, OsString)>,
}

/// A task that has come to rest.
struct Worked {
    task: Value,
    /// What each of the agent's commands printed, and then `status 0` or the like.
    outputs: Vec<String>,
}

impl Project {
    fn new(sample: &str) -> Self {
        let commands = Arc::new(Mutex::new(Vec::<String>::new()));
        let script = commands.clone();
        let model =
            ModelServer::start(move |request| match script.lock().unwrap().get(request.assistant_turns) {
                Some(command) => Reply::bash(&format!("({command}\n) 2>&1; echo \"status $?\"")),
                None => summary(),
            });
        Self { world: stock::world_with(sample, &model), model, commands, exported: Vec::new() }
    }

    #[track_caller]
    fn operator_runs(&self, script: &str) -> String {
        Running::piped(&mut stock::shell(&self.world, script)).finish().exits(0).stdout
    }

    /// Runs a task whose agent runs these commands and does nothing else, even if a check fails.
    #[track_caller]
    fn work(&self, commands: &[&str]) -> Worked {
        *self.commands.lock().unwrap() = commands.iter().map(ToString::to_string).collect();
        let earlier = self.model.requests().len();
        let args = ["run", "--no-triage", "--json", "Make a change"];
        let task = self.world.coli_with(&args, |run| run.envs(self.exported.clone())).json();
        let answers = self.model.requests().into_iter().skip(earlier + 1).take(commands.len());
        let outputs = Vec::from_iter(answers.map(|request| request.last_tool_result.unwrap().text));
        assert_eq!(outputs.len(), commands.len(), "{task:#}");
        Worked { task, outputs }
    }

    fn worktree_root(&self) -> PathBuf {
        self.world.root.join("app-worktrees")
    }

    #[track_caller]
    fn prepared_base(&self) -> PathBuf {
        let entries = fs::read_dir(self.worktree_root()).unwrap().map(Result::unwrap);
        let mut bases =
            Vec::from_iter(entries.filter(|it| it.file_name().to_string_lossy().starts_with("base-")));
        assert_eq!(bases.len(), 1, "{bases:?}");
        bases.remove(0).path()
    }
}

impl Worked {
    #[track_caller]
    fn assert_passed(&self) {
        let task = &self.task;
        assert_eq!(task["status"], "pr_open", "{task:#}");
        assert_eq!(task["pr"]["state"], "draft", "{task:#}");
        let checks = task["checks"].as_array().unwrap();
        assert!(!checks.is_empty() && checks.iter().all(|check| check["passed"] == true), "{task:#}");
    }

    #[track_caller]
    fn assert_failed(&self, test: &str) {
        let task = &self.task;
        assert_eq!(task["status"], "error", "{task:#}");
        assert!(task["pr"].is_null(), "{task:#}");
        assert_eq!(task["checks"][0]["passed"], false, "{task:#}");
        let failed = task["checks"][0]["failed_tests"].as_array();
        let is_named =
            failed.is_some_and(|names| names.len() == 1 && names[0].as_str().unwrap().ends_with(test));
        assert!(is_named, "{test} is not the one test that failed: {task:#}");
    }

    /// What one of the agent's commands printed. It has to have ended with this status.
    #[track_caller]
    fn output(&self, command: usize, status: u8) -> &str {
        let output = &self.outputs[command];
        assert!(output.lines().any(|line| line == format!("status {status}")), "{output}");
        output
    }

    fn worktree(&self) -> PathBuf {
        self.task["worktree"].as_str().unwrap().into()
    }
}
