//! Whose variables git gets, and with it the hooks and the filters that it runs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Git;
use crate::environment::{Environment, Shells};

#[derive(Clone)]
pub(super) enum Inherits {
    /// The shell of whichever repository it runs in.
    Shells(Arc<Shells>),
    /// The shell of this repository, wherever it runs.
    Repo(Arc<Shells>, PathBuf),
    Fixed(Arc<Environment>),
}

impl Git {
    #[must_use]
    pub fn with_shells(&self, shells: Arc<Shells>) -> Self {
        Self { inherits: Inherits::Shells(shells), ..self.clone() }
    }

    #[must_use]
    pub fn inheriting(&self, environment: Environment) -> Self {
        Self { inherits: Inherits::Fixed(Arc::new(environment)), ..self.clone() }
    }

    /// For the replicas of `repo`, which lie outside it.
    pub(super) fn for_repo(mut self, repo: &Path) -> Self {
        if let Inherits::Shells(shells) = self.inherits {
            self.inherits = Inherits::Repo(shells, repo.to_owned());
        }
        self
    }

    pub(super) fn environment_in(&self, dir: &Path) -> Environment {
        let shell = match &self.inherits {
            Inherits::Shells(shells) => shells.around(dir),
            Inherits::Repo(shells, repo) => Some(shells.of(repo)),
            Inherits::Fixed(environment) => return Environment::clone(environment),
        };
        shell.map(|shell| Environment::of(shell.variables())).unwrap_or_default()
    }

    /// A variable as git has it when it runs in `dir`.
    pub(super) fn variable(&self, dir: &Path, name: &str) -> Option<OsString> {
        let own = self.host.environment().into_iter().collect();
        self.environment_in(dir).over(&own).remove(OsStr::new(name))
    }
}
