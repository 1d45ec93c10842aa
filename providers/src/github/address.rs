//! Reading a host and a repository's name from a remote's address.

use std::str::FromStr;

use crate::ProviderError;

const SCHEMES: &[&str] = &["https", "http", "ssh", "git", "git+ssh", "ssh+git", "git+https"];

/// `owner/name`. Letter case does not count, and both parts are safe in a URL's path.
#[derive(Debug, Clone, Eq, derive_more::Display)]
#[display("{owner}/{name}")]
pub struct RepoName {
    owner: String,
    name: String,
}

impl RepoName {
    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn owner_and_name(&self) -> (String, String) {
        (self.owner.clone(), self.name.clone())
    }
}

impl FromStr for RepoName {
    type Err = ProviderError;

    fn from_str(text: &str) -> Result<Self, ProviderError> {
        let is_part = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        };
        match text.strip_suffix(".git").unwrap_or(text).split_once('/') {
            Some((owner, name)) if is_part(owner) && is_part(name) => {
                Ok(Self { owner: owner.to_owned(), name: name.to_owned() })
            }
            // The text may be a pasted address with a password in it.
            _ => Err(ProviderError::Refused(
                "That is not the name of a repository on GitHub. Give it as \"owner/name\".".into(),
            )),
        }
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

/// A remote that is on another machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RemoteAddress {
    /// In lower case, with no user and no port.
    pub host: String,
    /// Absent if the path is not `owner/name`.
    pub repo: Option<RepoName>,
}

impl RemoteAddress {
    /// Reads a URL or the `user@host:path` form. A local path gives `None`.
    pub fn parse(url: &str) -> Option<Self> {
        let url = url.trim();
        let (authority, path) = match url.split_once("://") {
            Some((scheme, rest)) if SCHEMES.contains(&scheme.to_ascii_lowercase().as_str()) => {
                rest.split_once('/').unwrap_or((rest, ""))
            }
            Some(_) => return None,
            None => url.split_once(':').filter(|(authority, _)| !authority.contains('/'))?,
        };
        let host = host_name(authority.rsplit('@').next()?)?;
        Some(Self { host, repo: path.trim_matches('/').parse().ok() })
    }
}

/// The one spelling of a host, given with or without a port.
pub(super) fn host_name(authority: &str) -> Option<String> {
    let host = authority.split(':').next()?.trim_end_matches('.').to_ascii_lowercase();
    let is_valid = host.starts_with(|c: char| c.is_ascii_alphanumeric())
        && host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if !is_valid {
        return None;
    }
    // Such as `ssh.github.com`, `www.github.com` and `api.NAME.ghe.com`.
    Some(match host.strip_suffix(".ghe.com") {
        Some(rest) => format!("{}.ghe.com", rest.rsplit('.').next()?),
        None if host.ends_with(".github.com") => "github.com".to_owned(),
        None => host,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_is_read() {
        for (url, host) in [
            ("https://github.com/acme/my.app", "github.com"),
            ("https://github.com/acme/my.app.git", "github.com"),
            ("https://github.com/acme/my.app.git/\r\n", "github.com"),
            ("HTTPS://WWW.GitHub.com:443/Acme/My.App/", "github.com"),
            ("https://me:p@ss@github.com/acme/my.app", "github.com"),
            ("git+https://github.com/acme/my.app", "github.com"),
            ("git://github.com/acme/my.app.git", "github.com"),
            ("git@github.com:acme/my.app.git", "github.com"),
            ("org-123@github.com:/acme/my.app", "github.com"),
            ("github.com:acme/my.app", "github.com"),
            ("ssh://git@github.com/acme/my.app.git", "github.com"),
            ("ssh://git@ssh.github.com:443/acme/my.app.git", "github.com"),
            ("git+ssh://git@github.com/acme/my.app", "github.com"),
            ("corp@corp.ghe.com:acme/my.app.git", "corp.ghe.com"),
            ("http://git.example.com:8080/acme/my.app", "git.example.com"),
            ("https://github.com@example.com/acme/my.app", "example.com"),
            ("https://github.com.example.com/acme/my.app", "github.com.example.com"),
        ] {
            let expected = RemoteAddress { host: host.into(), repo: "acme/my.app".parse().ok() };
            assert_eq!(RemoteAddress::parse(url), Some(expected), "{url}");
        }
    }

    #[test]
    fn a_path_is_no_address_and_only_two_plain_parts_are_a_name() {
        for url in ["", "/srv/acme/app.git", "../app", "./a:b/c", "file:///acme/app", "-oProxy=x:a/b"] {
            assert_eq!(RemoteAddress::parse(url), None, "{url}");
        }
        for path in ["", "acme", "group/sub/app", "acme/..", "acme/a?b", "acme/a b"] {
            assert_eq!(RemoteAddress::parse(&format!("https://github.com/{path}")).unwrap().repo, None);
        }
    }

    #[test]
    fn fuzz_remote_addresses() {
        let samples = [
            "git@github.com:acme/app.git",
            "https://me:secret@git.example:8443/acme/app/",
            "ssh://git@[::1]:22/a/b",
        ];
        coli_fuzz::text(&samples, |url| {
            let Some(address) = RemoteAddress::parse(url) else { return };
            assert!(!address.host.contains(['@', '/']) && !address.host.starts_with('-'), "{address:?}");
        });
    }
}
