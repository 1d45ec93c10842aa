//! A recipe: how a package is set up, checked and torn down.
//!
//! The operator's config outranks the repository's `.coli.toml`, and that outranks what its manifests imply. What the
//! operator has answered to a question about the commands outranks all three, until one of those changes them.

mod proposal;
mod reading;

use std::path::Path;
use std::time::Duration;

use coli_config::{RepoConfig, RepoFile, SetupConfig};
use coli_providers::environment::Layout;
use coli_providers::manifest::{Implied, ImpliedCheck, Reuse};
use coli_runtimes::runner::Check;
use serde::{Deserialize, Serialize};

pub use self::proposal::ProposedCommands;
pub use self::reading::{Recipes, RepoFileReader};
use crate::settings::Settings;
use crate::support::digest::Digest;
use crate::support::text::list;

pub const REPO_FILE: &str = ".coli.toml";
const TIMEOUT: Duration = Duration::from_mins(30);

const CONFIG: &str = "the config";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// The commit whose manifests were read.
    pub commit: String,
    pub setup: Option<Check>,
    /// That of `.coli.toml`.
    pub teardown: Option<Check>,
    pub checks: Vec<Check>,
    /// The names of the checks that an answer has taken away.
    pub left_out: Vec<String>,
    /// Empty where convention tells the tests.
    pub test_paths: Vec<String>,
    /// The repository's own words for its agents.
    pub guidance: Option<String>,
    pub layout: Layout,
    pub reuse: Reuse,
    /// Each says where those come from. It is absent if nothing gives any.
    pub setup_source: Option<String>,
    pub checks_source: Option<String>,
    /// Why `.coli.toml` cannot be read.
    pub problem: Option<String>,
    /// Of the commands as they are without an answer.
    pub unanswered: Digest,
}

/// The commands that the operator has chosen in an answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answered {
    /// They hold for as long as this is the recipe's `unanswered`.
    pub replaces: Digest,
    pub setup: Option<Check>,
    pub checks: Vec<Check>,
}

impl Recipe {
    /// `file` is a `.coli.toml`, with its directory, where its commands and paths start.
    fn of(package: &str, config: &RepoConfig, file: Option<(&str, RepoFile)>, implied: Implied) -> Self {
        let (dir, file) = file.unwrap_or_default();
        let file_name = joined(dir, REPO_FILE);
        let layers = [(CONFIG, "", &config.commands()), (file_name.as_str(), dir, &file)];
        let check = |it: &ImpliedCheck| command(&it.name, &it.command);
        let mut sources = Vec::from_iter(implied.checks.iter().map(|it| &it.source));
        sources.dedup();
        let mut recipe = Self {
            setup: implied.setup.as_ref().map(check),
            setup_source: implied.setup.as_ref().map(|it| format!("implied by {}", it.source)),
            checks: implied.checks.iter().map(check).collect(),
            checks_source: (!sources.is_empty()).then(|| format!("implied by {}", list(&sources))),
            teardown: file.teardown.as_ref().map(|it| declared("teardown", dir, &it.cmd, it.timeout)),
            guidance: file.guidance.clone(),
            layout: Layout {
                package: package.to_owned(),
                python: implied.python,
                cargo: implied.cargo,
                has_declared_setup: false,
            },
            reuse: implied.reuse,
            ..Self::default()
        };
        if let Some((_, dir, file)) = layers.iter().find(|(.., it)| !it.test_paths.is_empty()) {
            recipe.test_paths = file.test_paths.iter().map(|path| joined(dir, path)).collect();
        }
        if let Some((source, dir, file)) = layers.iter().find(|(.., it)| it.setup.is_some()) {
            let command = match &file.setup {
                Some(SetupConfig::Command(it)) => Some(declared("setup", dir, &it.cmd, it.timeout)),
                Some(SetupConfig::Off) | None => None,
            };
            recipe.declare_setup(command, source);
        }
        if let Some((source, dir, file)) = layers.iter().find(|(.., it)| it.checks.is_some()) {
            let checks = file.checks.iter().flatten().map(|it| declared(&it.name, dir, &it.cmd, it.timeout));
            recipe.declare_checks(checks.collect(), source);
        }
        recipe
    }

    /// Takes the answer unless it has lapsed. One that does also excuses a `.coli.toml` that cannot be read.
    fn heed(&mut self, answered: Option<Answered>) {
        self.unanswered = Digest::of(&format!("{:?}", (&self.setup, &self.checks, &self.problem)));
        if let Some(answered) = answered.filter(|it| it.replaces == self.unanswered) {
            *self = self.with(answered);
        }
    }

    #[must_use]
    pub(crate) fn with(&self, Answered { setup, checks, .. }: Answered) -> Self {
        const SOURCE: &str = "your answer";
        let mut recipe = Self { problem: None, ..self.clone() };
        if setup != self.setup {
            recipe.declare_setup(setup, SOURCE);
        }
        if checks != self.checks {
            if checks.iter().all(|check| self.checks.contains(check)) {
                let gone = self.checks.iter().filter(|check| !checks.contains(check));
                recipe.left_out = gone.map(|check| check.name.clone()).collect();
            }
            recipe.declare_checks(checks, SOURCE);
        }
        recipe
    }

    fn declare_setup(&mut self, setup: Option<Check>, source: &str) {
        self.layout.has_declared_setup = setup.is_some();
        if setup.is_none() {
            self.reuse.dependencies.clear();
        }
        self.reuse.setup_after_copy = setup.as_ref().map(|setup| setup.command.clone());
        self.setup = setup;
        self.setup_source = Some(format!("from {source}"));
    }

    fn declare_checks(&mut self, checks: Vec<Check>, source: &str) {
        // They may build something else than the implied ones.
        self.reuse.warm_up = None;
        self.checks = checks;
        self.checks_source = Some(format!("from {source}"));
    }

    /// Whether its setup or its teardown may make or remove something that is named after the task.
    pub(crate) fn has_declared_preparation(&self, settings: &Settings, repo: &Path) -> bool {
        self.layout.has_declared_setup || self.teardown_under(settings, repo).is_some()
    }

    /// The config's is read when it is needed, since the operator may have changed it.
    pub(crate) fn teardown_under(&self, settings: &Settings, repo: &Path) -> Option<Check> {
        let configured = settings.repo_options(repo).teardown.as_ref();
        configured.map(|it| declared("teardown", "", &it.cmd, it.timeout)).or_else(|| self.teardown.clone())
    }

    pub(crate) fn has_something_to_reuse(&self) -> bool {
        !self.reuse.dependencies.is_empty() || self.reuse.cargo.is_some()
    }

    /// The package's directory, unless that is the root.
    pub fn package(&self) -> Option<&str> {
        Some(self.layout.package.as_str()).filter(|package| !package.is_empty())
    }

    /// Such as "`npm ci`, implied by package-lock.json".
    pub fn describe_setup(&self) -> Option<String> {
        describe(self.setup.as_slice(), self.setup_source.as_ref()?)
    }

    pub fn describe_checks(&self) -> Option<String> {
        describe(&self.checks, self.checks_source.as_ref()?)
    }
}

/// A command that nobody has given a limit.
pub fn command(name: &str, command: &str) -> Check {
    declared(name, "", command, TIMEOUT)
}

fn declared(name: &str, dir: &str, command: &str, timeout: Duration) -> Check {
    let timeout_ms = u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX);
    Check { name: name.to_owned(), command: in_dir(dir, command), timeout_ms }
}

fn describe(commands: &[Check], source: &str) -> Option<String> {
    Some(match commands {
        [] => format!("none, {source}"),
        _ => format!("{}, {source}", list(commands.iter().map(|it| format!("`{}`", it.command)))),
    })
}

fn in_dir(dir: &str, command: &str) -> String {
    if dir.is_empty() {
        return command.to_owned();
    }
    // A path of git's has no NUL, which is all that cannot be quoted.
    let dir = shlex::try_quote(&format!("./{dir}")).unwrap_or_default().into_owned();
    let is_plain = !command.contains([';', '|', '&', '\n']);
    format!("cd {dir} {} {command}", if is_plain { "&&" } else { "|| exit;" })
}

fn joined(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &str) -> Check {
        Check { name: "it".into(), command: command.into(), timeout_ms: 1 }
    }

    fn with_setup(setup: SetupConfig) -> RepoConfig {
        let mut config = RepoConfig::default();
        config.setup = Some(setup);
        config
    }

    fn recipe(config: &RepoConfig, file: RepoFile) -> Recipe {
        let implied = |command: &str| ImpliedCheck {
            name: "it".into(),
            command: command.into(),
            source: "lock".into(),
        };
        let implied =
            Implied { setup: Some(implied("install")), checks: vec![implied("test")], ..Implied::default() };
        let mut recipe = Recipe::of("web", config, Some(("web", file)), implied);
        recipe.heed(None);
        recipe
    }

    fn described(recipe: &Recipe) -> [String; 2] {
        [recipe.describe_setup().unwrap(), recipe.describe_checks().unwrap()]
    }

    #[test]
    fn each_key_comes_from_the_first_layer_that_has_it() {
        assert_eq!(
            described(&recipe(&RepoConfig::default(), RepoFile::default())),
            ["`install`, implied by lock", "`test`, implied by lock"]
        );
        let file = RepoFile {
            setup: Some(SetupConfig::new("make")),
            checks: Some(vec![coli_config::CheckConfig::new("it", "a; b")]),
            test_paths: vec!["spec".into()],
            ..RepoFile::default()
        };
        let both = recipe(&with_setup(SetupConfig::Off), file);
        assert_eq!(
            described(&both),
            ["none, from the config", "`cd ./web || exit; a; b`, from web/.coli.toml"]
        );
        assert_eq!(both.test_paths, ["web/spec"]);
    }

    #[test]
    fn a_check_that_an_answer_takes_away_is_named_and_one_that_it_replaces_is_not() {
        let recipe = recipe(&RepoConfig::default(), RepoFile::default());
        let left_out =
            |checks| recipe.with(Answered { replaces: Digest::default(), setup: None, checks }).left_out;
        assert_eq!(left_out(Vec::new()), ["it"]);
        assert_eq!(left_out(vec![check("other")]), [""; 0]);
    }

    #[test]
    fn an_answer_lapses_when_the_commands_under_it_change() {
        let mut before = recipe(&RepoConfig::default(), RepoFile::default());
        let answered =
            Answered { replaces: before.unanswered.clone(), setup: None, checks: before.checks.clone() };
        before.heed(Some(answered.clone()));
        assert_eq!(described(&before), ["none, from your answer", "`test`, implied by lock"]);
        let config = with_setup(SetupConfig::new("mended"));
        let mut after = recipe(&config, RepoFile::default());
        after.heed(Some(answered));
        assert_eq!(described(&after)[0], "`mended`, from the config");
    }
}
