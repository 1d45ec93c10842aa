//! From a repository's shell to the environment of one of its checkouts, in which nothing leads to other code.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Output;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::shell::repoint;
use super::{Environment, Shell};
use crate::host::{Host, HostCommand};
use crate::{ProviderError, Result};

/// An `.envrc` may build a Nix shell, and mise or rustup may fetch a toolchain.
const LIMIT: Duration = Duration::from_mins(15);

/// What the environment has to know of a project. Its directories are from the repository's root, which is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub package: String,
    pub python: Option<Python>,
    /// The root of its Cargo workspace.
    pub cargo: Option<String>,
    /// Its setup is the operator's or the project's own command, which may make a virtualenv.
    pub has_declared_setup: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Python {
    pub dir: String,
    /// uv or Poetry makes its virtualenv.
    pub is_managed: bool,
}

#[derive(Debug, Clone)]
pub struct Outfit {
    pub environment: Environment,
    /// The secrets that a reboot has lost, and that neither direnv nor mise supplies.
    pub lacking: Vec<String>,
    pub warnings: Vec<String>,
}

/// Fits a shell to one checkout.
pub struct Outfitter<'a> {
    pub shell: &'a Shell,
    /// The daemon's machine, and the operator's checkout there.
    pub here: &'a dyn Host,
    pub repo: &'a Path,
    /// The host that has the checkout, if it is on one. That has variables of its own.
    pub away: Option<&'a dyn Host>,
    pub dir: &'a Path,
    pub git_dir: &'a Path,
    pub layout: &'a Layout,
}

impl Outfitter<'_> {
    pub async fn outfit(&self) -> Result<Outfit> {
        let environment = match self.away {
            Some(_) => Environment::default(),
            None => Environment::of(self.shell.variables()),
        };
        let mut outfit = Outfit { environment, lacking: Vec::new(), warnings: Vec::new() };
        self.load_direnv(&mut outfit).await?;
        self.load_mise(&mut outfit).await?;
        let environment = &mut outfit.environment;
        let operators = environment.clone();
        if let Some(variables) = &mut environment.shell {
            outfit.lacking = self.shell.lacking();
            outfit.lacking.retain(|name| !variables.contains_key(name));
            repoint(variables, self.shell.checkouts(), self.dir);
            variables.insert("PWD".to_owned(), self.dir.to_string_lossy().into_owned());
            variables.remove("OLDPWD");
        }
        self.separate_build_dirs(environment).await?;
        self.provide_virtualenv(environment, &operators).await?;
        Ok(outfit)
    }

    pub(super) fn there(&self) -> &dyn Host {
        self.away.unwrap_or(self.here)
    }

    pub(super) async fn exists(&self, host: &dyn Host, path: &Path) -> Result<bool> {
        host.exists(path).await.map_err(|cause| ProviderError::file("look at", path, &cause))
    }

    /// `None` if the program is not installed, or the directory is not there.
    pub(super) async fn run(
        &self,
        host: &dyn Host,
        environment: &Environment,
        cwd: &Path,
        line: &[impl AsRef<OsStr> + Sync],
    ) -> Result<Option<Output>> {
        let mut line = line.iter().map(|word| word.as_ref().to_owned());
        let program = line.next().unwrap_or_default();
        let failure = |cause: io::Error| {
            ProviderError::system(format!("Cannot run {}: {cause}.", program.display()), &cause)
        };
        let command = HostCommand {
            program: program.clone(),
            args: line.collect(),
            cwd: cwd.to_owned(),
            inherits: environment.clone(),
            ..HostCommand::default()
        };
        match host.run(command, LIMIT).await {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            ran => ran.map(Some).map_err(failure),
        }
    }
}

/// The last line that a program wrote to stderr.
pub(super) fn complaint(output: &Output) -> String {
    let said = anstream::adapter::strip_str(&String::from_utf8_lossy(&output.stderr)).to_string();
    said.trim().lines().next_back().unwrap_or_default().to_owned()
}
