//! The throw-away directory: a home, a state directory and a small shell project.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use coli_engine::config::ConfigSource;
use coli_engine::{Engine, EngineBuilder};
use tempfile::TempDir;
use tokio::process::Command;

use crate::failure::{Context, Failure, Result};
use crate::paths::write_file;
use crate::programs;

const GIT_CONFIG: &str = "[user]\n\tname = coli demo\n\temail = demo@example.invalid\n";

/// The scripted agent keeps its slot while it waits for an answer, however long that takes.
const CONFIG: &str = r#"{
  "provider": "sqlite",
  "concurrency": 4,
  "experimental": true,
  "experiments": ["coordination"],
  "questionParkMinutes": 100000,
  "repos": [{ "path": "convert", "checks": [{ "name": "test", "cmd": "sh check.sh" }] }]
}
"#;

/// The project uses only what is built into `sh`.
const PROJECT: [(&str, &str); 4] = [
    ("README.md", "# convert\n\n`sh units/inches.sh 3` prints three feet in inches.\n"),
    ("units/inches.sh", "echo $(($1 * 12))\n"),
    ("tests/inches", "3 36\n"),
    (
        "check.sh",
        r#"# Each line of tests/UNIT is an input, and what units/UNIT.sh should print for it.
status=0
for cases in tests/*; do
    unit=${cases#tests/}
    while read -r input expected; do
        actual=$(sh "units/$unit.sh" "$input")
        if [ "$actual" != "$expected" ]; then
            echo "$unit $input: expected $expected, got $actual"
            status=1
        fi
    done <"$cases"
done
exit $status
"#,
    ),
];

/// Each variable that names a home, and the one that keeps its value during the demo.
const HOMES: [(&str, &str); 2] = [("HOME", "COLI_DEMO_HOME"), ("XDG_CONFIG_HOME", "COLI_DEMO_CONFIG_HOME")];

/// libgit2 reads the git config of this process's own home, whatever the engine is told. Changing a
/// running process's environment is unsafe, so this one starts over with no home, once.
pub fn leave_home() -> Result {
    const NOWHERE: &str = "/dev/null";
    if HOMES.iter().all(|(name, _)| std::env::var_os(name).is_some_and(|home| home == NOWHERE)) {
        return Ok(());
    }
    let mut again = std::process::Command::new(programs::own_path()?);
    for (name, kept) in HOMES {
        again.env(name, NOWHERE).envs(std::env::var_os(name).map(|home| (kept, home)));
    }
    again.args(std::env::args_os().skip(1));
    programs::switch_to(again)
}

/// The variables as they were before [`leave_home`], for the user's own shell and editor.
pub fn home_left() -> Vec<(&'static str, Option<OsString>)> {
    HOMES.map(|(name, kept)| (name, std::env::var_os(kept))).into()
}

/// Dropping it removes the directory.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub async fn create() -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("coli-demo-").tempdir();
        let sandbox = Self(dir.context("Cannot make a temporary directory")?);
        for (name, content) in PROJECT {
            write_file(&sandbox.repo().join(name), content)?;
        }
        write_file(&sandbox.root().join(".gitconfig"), GIT_CONFIG)?;
        write_file(&sandbox.root().join("config.json"), CONFIG)?;
        sandbox.git(&["init", "--quiet", "--initial-branch=main"]).await?;
        sandbox.git(&["add", "--all"]).await?;
        sandbox.git(&["commit", "--quiet", "--message=Convert feet to inches"]).await?;
        Ok(sandbox)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn repo(&self) -> PathBuf {
        self.0.path().join("convert")
    }

    pub fn config_source(&self) -> ConfigSource {
        let mut source = ConfigSource::new(self.root());
        source.home = Some(self.root().to_owned());
        source
    }

    /// An engine that knows only this directory, and has no agent yet.
    pub fn engine(&self) -> EngineBuilder {
        let engine = Engine::builder(self.root().join("state"));
        engine.config_source(self.config_source()).environment(self.environment())
    }

    /// All that git and the checks get to see. Only `PATH` comes from outside.
    fn environment(&self) -> Vec<(OsString, OsString)> {
        let sealed = [
            ("HOME", self.0.path().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ALLOW_PROTOCOL", "none".into()),
        ];
        let path = std::env::var_os("PATH").map(|path| ("PATH", path));
        sealed.into_iter().chain(path).map(|(name, value)| (name.into(), value)).collect()
    }

    pub async fn history(&self) -> Result<String> {
        self.git(&["log", "--oneline", "--no-merges", "--topo-order", "main"]).await
    }

    pub fn remove(self) -> Result {
        let doing = format!("Cannot remove {}", self.0.path().display());
        self.0.close().context(doing)
    }

    async fn git(&self, args: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        git.args(args).current_dir(self.repo()).env_clear().envs(self.environment()).stdin(Stdio::null());
        let output = git.output().await.context("Cannot run git");
        let output = output.map_err(|failure| failure.then("Install git, or put it on PATH."))?;
        if !output.status.success() {
            let words = String::from_utf8_lossy(&output.stderr);
            return Err(Failure::new(format!("`git {}` failed: {}", args.join(" "), words.trim())));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
