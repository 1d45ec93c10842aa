//! Deciding a repository's forge from its settings and its remotes.

use std::path::{Path, PathBuf};

use super::{GithubHost, KnownHosts, RemoteAddress, RepoName};
use crate::git::{Git, Remote, RemoteUrl};
use crate::{ProviderError, Result};

/// A repository's `forge`, `remote`, `pushRemote` and `github`.
#[derive(Debug, Clone, Copy, Default)]
pub struct ForgeSettings<'a> {
    /// Whether `forge` says `github`.
    pub is_on_github: bool,
    pub remote: Option<&'a str>,
    pub push_remote: Option<&'a str>,
    pub github: Option<&'a str>,
}

/// Ties the operator's repository to one on GitHub.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Binding {
    pub path: PathBuf,
    /// Where pull requests are opened.
    pub repo: RepoName,
    pub remote: String,
    pub push_remote: String,
    /// Set if branches are pushed to another repository than `repo`.
    pub fork: Option<Fork>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fork {
    Named(RepoName),
    /// Its address names no owner, so it is taken to be the operator's.
    Operators,
}

/// Reads the remotes of the repository whose root is `path`. It uses no network and no token.
/// `None` is the local forge.
pub async fn choose_forge(
    git: &Git,
    path: &Path,
    settings: ForgeSettings<'_>,
    hosts: &KnownHosts,
) -> Result<Option<(GithubHost, Binding)>> {
    let place = path.display();
    let missing = |key: &str, name: &str| {
        ProviderError::Refused(format!(
            "{place} has no remote {name:?}. Add it with `git remote add`, or set `{key}` to one that exists."
        ))
    };
    let is_demanded = settings.is_on_github || settings.github.is_some();
    let name = settings.remote.unwrap_or("origin");
    let remote = match git.remote(path, name).await? {
        Some(remote) => remote,
        None if is_demanded || settings.remote.is_some() => return Err(missing("remote", name)),
        None => return Ok(None),
    };
    let address = locate(&remote.fetch, hosts);
    let host = match address.as_ref().and_then(|address| hosts.recognise(&address.host)) {
        Some(host) => host,
        None if is_demanded => hosts.presume(address.as_ref().map(|address| address.host.as_str())),
        None => return Ok(None),
    };
    let repo = match settings.github {
        Some(text) => text.parse().map_err(|cause| {
            ProviderError::Refused(format!("The `github` setting of {place} is wrong. {cause}"))
        })?,
        None => address.and_then(|address| address.repo).ok_or_else(|| {
            ProviderError::Refused(format!(
                "The remote {name:?} of {place} does not name a repository on GitHub. Set `github` to \
                 \"owner/name\", or `forge` to \"local\"."
            ))
        })?,
    };
    let pushed_to = match settings.push_remote {
        Some(name) => git.remote(path, name).await?.ok_or_else(|| missing("pushRemote", name))?,
        None => remote.clone(),
    };
    let push_host = locate(&pushed_to.push, hosts).and_then(|address| hosts.recognise(&address.host));
    if let Some(other) = push_host.filter(|other| *other != host) {
        return Err(ProviderError::Refused(format!(
            "{place} pushes to {}, but its pull requests are on {}. Set `pushRemote` to a fork there.",
            other.name(),
            host.name()
        )));
    }
    let fork = fork(&repo, &remote, &pushed_to, hosts);
    let binding =
        Binding { path: path.to_owned(), repo, remote: remote.name, push_remote: pushed_to.name, fork };
    Ok(Some((host, binding)))
}

/// `insteadOf` may turn a shorthand into GitHub's address, or GitHub's address into a mirror's.
fn locate(url: &RemoteUrl, hosts: &KnownHosts) -> Option<RemoteAddress> {
    let addresses = || [&url.effective, &url.written].into_iter().filter_map(|url| RemoteAddress::parse(url));
    addresses().find(|address| hosts.recognise(&address.host).is_some()).or_else(|| addresses().next())
}

fn fork(repo: &RepoName, remote: &Remote, pushed_to: &Remote, hosts: &KnownHosts) -> Option<Fork> {
    if pushed_to.push.effective == remote.fetch.effective {
        return None;
    }
    let name_in = |url| locate(url, hosts).and_then(|address| address.repo);
    match name_in(&pushed_to.push) {
        Some(name) if name == *repo || Some(&name) == name_in(&remote.fetch).as_ref() => None,
        Some(name) => Some(Fork::Named(name)),
        None => (pushed_to.name != remote.name).then_some(Fork::Operators),
    }
}
