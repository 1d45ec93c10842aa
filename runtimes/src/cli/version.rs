//! Refuses a version of an agent's CLI that is too old.

use std::ffi::OsStr;

use coli_os::Minimum;

use super::failure::needs;
use super::probe::{self, Inquiry};
use crate::{Ending, Link, ProbeError, Program, Setup};

const FLAG: &str = "--version";

/// Which versions of one CLI will do, and how it states its own.
pub struct Versions {
    pub minimum: Minimum,
    /// Finds the version in a line of what `--version` prints.
    pub in_banner: fn(&str) -> Option<&str>,
}

impl Versions {
    /// The ending of a session whose CLI has stated a version that is too old.
    pub fn refusal(&self, found: &str) -> Option<Ending> {
        Some(needs(Setup::Install, self.minimum.objection(found)?))
    }

    /// The [`refusal`](Self::refusal) where no handshake states the version. This starts a process.
    pub async fn ask(&self, command: &OsStr, program: &Program, link: &Link) -> Option<Ending> {
        let mut command = link.command(command);
        command.args(&program.args).arg(FLAG);
        let found = probe::ask(command, &[], |line| self.read(line)).await;
        self.refusal(&found.inspect_err(|error| tracing::debug!(%error, "the version is not known")).ok()?)
    }

    pub async fn probe(&self, inquiry: &Inquiry<'_>) -> Result<String, ProbeError> {
        let found = inquiry.ask(&[FLAG], &[], |line| self.read(line)).await?;
        match self.minimum.objection(&found) {
            Some(objection) => Err(ProbeError::Unusable(objection)),
            None => Ok(found),
        }
    }

    fn read(&self, line: &str) -> Option<String> {
        (self.in_banner)(line.trim()).map(str::to_owned)
    }
}
