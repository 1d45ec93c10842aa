//! Fetching and pushing one branch, and what a failure to do so means.

use std::path::Path;

use coli_protocol::Outage;

use super::command::{Finished, Invocation};
use super::names::is_branch_name;
use super::{Git, Remote, branch_ref};
use crate::forge::{Push, Pushed};
use crate::http::Secret;
use crate::{ProviderError, Result};

/// Gives up on a transfer that has stood still for a minute.
const STALL_SETTINGS: &[&str] = &["http.lowSpeedLimit=1", "http.lowSpeedTime=60"];

const PASSWORD_VARIABLE: &str = "COLI_GIT_PASSWORD";

/// git dies with this when the connection fails. A hook that says no makes it exit with 1.
const FATAL: i32 = 128;

/// The remote was reached, and said no.
const DENIED: &[&str] = &[
    "not found",
    "does not appear to be a git repository",
    "returned error: 403",
    "returned error: 404",
    "returned error: 413",
    "http 413",
    "denied to",
    "marked as read only",
    "archived",
    "saml sso",
];
const LOGIN_FAILED: &[&str] = &[
    "authentication failed",
    "could not read username",
    "could not read password",
    "returned error: 401",
    "permission denied (",
    "host key verification failed",
];
const UNREACHABLE: &[&str] = &[
    "unable to access",
    "unable to connect",
    "unable to look up",
    "could not read from remote repository",
    "hung up unexpectedly",
    "unexpected disconnect",
    "connection reset",
    "early eof",
    "rpc failed",
];
/// The server stumbled, or another git had the ref just then.
const PASSING: &[&str] =
    &["internal server error", "failed to update ref", ".lock': file exists", "but expected"];

impl Git {
    /// Its transfers give `origin` this password, and ask none of the operator's helpers.
    pub(crate) fn logged_in(&self, origin: String, password: Secret) -> Self {
        Self { login: Some((origin, password)), ..self.clone() }
    }

    /// Updates a remote-tracking branch and gives its full name, or `None` if the remote lacks the branch.
    pub async fn fetch_base(&self, repo: &Path, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let into = format!("refs/remotes/{}/{branch}", remote.name);
        Ok(self.fetch_into(repo, &remote.name, branch, &into).await?.then_some(into))
    }

    /// Fetches a branch from where `remote` is pushed to, and gives its tip. The remote-tracking
    /// branch stays, since the operator's own `--force-with-lease` relies on it.
    pub async fn fetch_pushed(&self, repo: &Path, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let source = push_place(remote);
        // Flat, so that what is left of a branch `fix` is not in the way of `fix/x`.
        let into = format!("refs/coli/fetched/{}", branch.replace('%', "%25").replace('/', "%2F"));
        if self.fetch_into(repo, source, branch, &into).await? {
            self.require_commit(repo, &into).await.map(Some)
        } else {
            Ok(None)
        }
    }

    /// Fetches a pull request's head, which its base's repository has even if its fork is gone. It goes into `replica`.
    pub async fn fetch_pull(
        &self,
        repo: &Path,
        replica: &Path,
        remote: &Remote,
        number: u32,
    ) -> Result<String> {
        // One name serves all: the review's worktree keeps the commit from then on.
        let (from, into) = (format!("refs/pull/{number}/head"), "refs/coli/reviewed");
        // It runs in `repo`, from where a remote's relative address leads.
        let git = self.without_hooks().in_repository(&replica.join(".git"));
        if !git.fetch_ref(repo, &remote.name, &from, into).await? {
            return Err(ProviderError::NotFound(format!("The remote {:?} has no {from}.", remote.name)));
        }
        self.require_commit(replica, into).await
    }

    /// A branch's tip where `remote` is pushed to. It changes nothing in the repository.
    pub async fn pushed_tip(&self, repo: &Path, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let target = branch_ref(branch);
        let command = self.transfer(repo, "ls-remote").args(["--", push_place(remote), &target]);
        let finished = command.attempt().await?;
        if !finished.succeeded() {
            return Err(failure(&finished));
        }
        let listing = finished.text();
        let mut tips = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(tips.find(|(_, name)| *name == target).map(|(tip, _)| tip.to_owned()))
    }

    pub async fn push(&self, repo: &Path, remote: &Remote, push: &Push) -> Result<Pushed> {
        if !is_branch_name(&push.branch) {
            return Err(ProviderError::Refused(format!("{:?} is not a branch's name.", push.branch)));
        }
        let target = branch_ref(&push.branch);
        let refspec = format!("{}:{target}", self.require_commit(repo, &push.head).await?);
        let send = async |expected_tip: Option<&str>| {
            let command = self.transfer(repo, "push");
            let command = command.args(["--porcelain", "--no-follow-tags", "--recurse-submodules=no"]);
            let command = command.args(expected_tip.map(|tip| format!("--force-with-lease={target}:{tip}")));
            outcome_of_push(&command.args(["--", &remote.name, &refspec]).attempt().await?)
        };
        match &push.expected_tip {
            Some(tip) if send(Some(tip)).await? == Pushed::Done => Ok(Pushed::Done),
            _ => send(None).await,
        }
    }

    /// Whether `source` has the branch.
    async fn fetch_into(&self, repo: &Path, source: &str, branch: &str, into: &str) -> Result<bool> {
        Ok(is_branch_name(branch) && self.fetch_ref(repo, source, &branch_ref(branch), into).await?)
    }

    async fn fetch_ref(&self, repo: &Path, source: &str, from: &str, into: &str) -> Result<bool> {
        // Each flag keeps git's config, or its default, away from something of the operator's.
        let flags = [
            "--no-write-fetch-head",
            "--refmap=",
            "--no-tags",
            "--no-prune",
            "--no-recurse-submodules",
            "--no-auto-maintenance",
        ];
        let refspec = format!("+{from}:{into}");
        let command = self.transfer(repo, "fetch").args(flags).args(["--", source, &refspec]);
        let finished = command.attempt().await?;
        match finished.words() {
            _ if finished.succeeded() => Ok(true),
            words if words.contains("couldn't find remote ref") => Ok(false),
            words if mentions(&words, PASSING) => Err(outage(&finished, Outage::Failing)),
            _ => Err(failure(&finished)),
        }
    }

    fn transfer<'a>(&'a self, repo: &'a Path, verb: &'static str) -> Invocation<'a> {
        let command = self.command(repo, verb).settings(STALL_SETTINGS).over_network();
        let Some((origin, password)) = &self.login else { return command };
        let helper = format!(
            "credential.{origin}.helper=!f() {{ test \"$1\" = get || return 0; \
             printf 'username=x-access-token\\npassword=%s\\n' \"${PASSWORD_VARIABLE}\"; }}; f"
        );
        // The operator's helpers are switched off, or git would have them store the password.
        command.settings(&["credential.helper=", &helper]).env(PASSWORD_VARIABLE, password.expose())
    }
}

/// What to read from, in order to see what was pushed.
fn push_place(remote: &Remote) -> &str {
    if remote.push.effective == remote.fetch.effective { &remote.name } else { &remote.push.effective }
}

fn outcome_of_push(finished: &Finished) -> Result<Pushed> {
    if finished.succeeded() {
        return Ok(Pushed::Done);
    }
    let report = finished.text();
    match report.lines().find_map(|line| line.strip_prefix("!\t")?.split('\t').nth(1)) {
        Some(verdict) if verdict.starts_with("[rejected]") => Ok(Pushed::BranchMoved),
        Some(verdict) if verdict.starts_with("[remote failure]") || mentions(verdict, PASSING) => {
            Err(outage(finished, Outage::Failing))
        }
        Some(_) => Err(finished.refusal()),
        // A pre-push hook may print anything, such as a test's "connection reset".
        None => {
            let was_cut_off = finished.words().lines().any(|line| line.starts_with("error: RPC failed"));
            let is_in_transport = finished.code() == Some(FATAL) || was_cut_off;
            Err(if is_in_transport { failure(finished) } else { finished.refusal() })
        }
    }
}

fn failure(finished: &Finished) -> ProviderError {
    let words = finished.words();
    if mentions(&words, LOGIN_FAILED) {
        outage(finished, Outage::LoggedOut)
    } else if mentions(&words, UNREACHABLE) && !mentions(&words, DENIED) {
        outage(finished, Outage::Failing)
    } else {
        finished.refusal()
    }
}

impl Finished {
    /// The outcome of a transfer to or from a host, which has no say in what it is given.
    pub(super) fn on_link(&self) -> Result<()> {
        let was_cut_off = || self.code() == Some(FATAL) || mentions(&self.words(), UNREACHABLE);
        match self.succeeded() {
            true => Ok(()),
            false if was_cut_off() => Err(outage(self, Outage::Failing)),
            false => Err(self.refusal()),
        }
    }
}

fn outage(finished: &Finished, cause: Outage) -> ProviderError {
    let advice = match cause {
        Outage::LoggedOut => "\nLog in again, so that git reaches the remote without asking anything.",
        _ => "",
    };
    let message = format!("{}{advice}", finished.refusal());
    ProviderError::Unavailable { message, cause, retry_after: None }
}

fn mentions(words: &str, phrases: &[&str]) -> bool {
    let words = words.to_lowercase();
    phrases.iter().any(|phrase| words.contains(phrase))
}
