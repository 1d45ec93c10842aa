//! Reading where a repository's remotes point.

use std::path::Path;

use super::Git;
use super::repository::{if_found, with_git2};
use crate::Result;

/// A remote. Its addresses may hold a password, so it has no `Debug` and goes into no message.
#[derive(Clone, PartialEq, Eq)]
pub struct Remote {
    pub name: String,
    pub fetch: RemoteUrl,
    pub push: RemoteUrl,
}

#[derive(Clone, PartialEq, Eq)]
pub struct RemoteUrl {
    /// As it stands in the config.
    pub written: String,
    /// What git connects to, after `insteadOf` and `pushInsteadOf`.
    pub effective: String,
}

impl Git {
    /// The remote of that name, if the repository has one.
    pub async fn remote(&self, repo: &Path, name: &str) -> Result<Option<Remote>> {
        if name.starts_with('-') || name.contains('\0') || !git2::Remote::is_valid_name(name) {
            return Ok(None);
        }
        let (root, wanted) = (repo.to_owned(), name.to_owned());
        if let Some(remote) = with_git2(move || read(&root, &wanted)).await {
            return Ok(remote);
        }
        let Some(written) = self.remote_setting(repo, name, "url").await? else { return Ok(None) };
        let written_push = self.remote_setting(repo, name, "pushurl").await?;
        let get_url = || self.command(repo, "remote").arg("get-url");
        let push = RemoteUrl {
            written: written_push.unwrap_or_else(|| written.clone()),
            effective: get_url().args(["--push", name]).run().await?.text(),
        };
        let fetch = RemoteUrl { written, effective: get_url().arg(name).run().await?.text() };
        Ok(Some(Remote { name: name.to_owned(), fetch, push }))
    }

    async fn remote_setting(&self, repo: &Path, name: &str, key: &str) -> Result<Option<String>> {
        let values = self.command(repo, "config").arg("--get-all").arg(format!("remote.{name}.{key}"));
        Ok(values.ask().await?.and_then(|values| values.text().lines().next().map(str::to_owned)))
    }
}

fn read(root: &Path, name: &str) -> Result<Option<Remote>, git2::Error> {
    let repository = git2::Repository::open(root)?;
    let config = repository.config()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let setting = |key: &str| {
        let mut values = Vec::new();
        let entries = config.multivar(&format!("remote.{name}.{key}"), None)?;
        entries.for_each(|entry| values.extend(entry.has_value().then(|| text(entry.value_bytes()))))?;
        if values.len() > 1 {
            // git fetches from the first, where git2 would give the last.
            return Err(git2::Error::from_str("the remote has several addresses"));
        }
        Ok(values.pop())
    };
    let (Some(written), Some(remote)) = (setting("url")?, if_found(repository.find_remote(name))?) else {
        return Ok(None);
    };
    let push = RemoteUrl {
        written: setting("pushurl")?.unwrap_or_else(|| written.clone()),
        effective: text(remote.pushurl_bytes().unwrap_or(remote.url_bytes())),
    };
    let fetch = RemoteUrl { written, effective: text(remote.url_bytes()) };
    Ok(Some(Remote { name: name.to_owned(), fetch, push }))
}
