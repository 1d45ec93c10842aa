//! Finding one host's token.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use super::GithubHost;
use super::host::variable;
use crate::host::{Host, HostCommand};
use crate::http::{Secret, logged_out};
use crate::{ProviderError, Result};

/// `gh` may wait for a keyring that is locked.
const GH_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Tokens {
    host: GithubHost,
    machine: Arc<dyn Host>,
    from_variable: Option<(&'static str, Secret)>,
    from_gh: Mutex<Option<Secret>>,
}

impl Tokens {
    pub fn new(host: &GithubHost, environment: &[(OsString, OsString)], machine: Arc<dyn Host>) -> Self {
        let mut names = host.token_variables().into_iter();
        let from_variable = names.find_map(|name| Some((name, Secret::new(variable(environment, name)?))));
        Self { host: host.clone(), machine, from_variable, from_gh: Mutex::default() }
    }

    pub async fn get(&self) -> Result<Secret> {
        if let Some((_, token)) = &self.from_variable {
            return Ok(token.clone());
        }
        let mut kept = self.from_gh.lock().await;
        match &*kept {
            Some(token) => Ok(token.clone()),
            None => Ok(kept.insert(self.ask_gh().await?).clone()),
        }
    }

    /// The operator may log in again, so the next use asks anew.
    pub async fn forget(&self) {
        *self.from_gh.lock().await = None;
    }

    pub fn rejected(&self) -> ProviderError {
        let (title, host) = (self.host.title(), self.host.name());
        logged_out(match &self.from_variable {
            Some((name, _)) => format!(
                "{title} does not accept the token in {name}. Log in again: set a new one, and run \
                 `coli daemon restart`."
            ),
            None => {
                format!(
                    "{title} does not accept gh's token. Log in again: `gh auth login --hostname {host}`."
                )
            }
        })
    }

    async fn ask_gh(&self) -> Result<Secret> {
        let command = HostCommand {
            program: "gh".into(),
            args: ["auth", "token", "--hostname", self.host.name()].map(OsString::from).into(),
            env: vec![("GH_PROMPT_DISABLED".into(), "1".into())],
            ..HostCommand::default()
        };
        let why = match self.machine.run(command, GH_LIMIT).await {
            Ok(output) => match Secret::new(String::from_utf8_lossy(&output.stdout)) {
                token if output.status.success() && !token.expose().is_empty() => return Ok(token),
                _ => "gh is not logged in".to_owned(),
            },
            Err(cause) if cause.kind() == ErrorKind::NotFound => "gh is not installed".to_owned(),
            Err(cause) => cause.to_string(),
        };
        let ([name, _], host) = (self.host.token_variables(), self.host.name());
        Err(logged_out(format!(
            "There is no token for {}: {name} is not set, and {why}. Log in with \
             `gh auth login --hostname {host}`, or set {name} and run `coli daemon restart`.",
            self.host.title()
        )))
    }
}
