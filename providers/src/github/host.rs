//! The three kinds of GitHub host, and where each has its API.

use std::ffi::OsString;

use super::address::host_name;
use crate::http::{Url, is_loopback};
use crate::{ProviderError, Result};

const DOT_COM: &str = "github.com";

/// One GitHub. Two that are equal can share a [`GithubApi`](super::GithubApi).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct GithubHost {
    name: String,
    /// With no slash at its end.
    rest: String,
}

impl GithubHost {
    fn named(name: &str) -> Self {
        let rest =
            if is_cloud(name) { format!("https://api.{name}") } else { format!("https://{name}/api/v3") };
        Self { name: name.to_owned(), rest }
    }

    /// The host whose REST API is at `base`.
    fn serving(base: &str) -> Option<Self> {
        let url = Url::parse(base.trim()).ok()?;
        let is_plain = matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && (url.password(), url.query(), url.fragment()) == (None, None, None);
        if !is_plain {
            return None;
        }
        let host = url.host_str()?;
        let rest = url.as_str().trim_end_matches('/');
        // Something on this machine that is laid out like github.com is a proxy for it.
        let name =
            if is_loopback(&url) && !rest.ends_with("/api/v3") { DOT_COM.into() } else { host_name(host)? };
        Some(Self { name, rest: rest.to_owned() })
    }

    /// Such as `github.com`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn rest_url(&self) -> &str {
        &self.rest
    }

    pub fn graphql_url(&self) -> String {
        match self.rest.strip_suffix("/api/v3") {
            Some(root) => format!("{root}/api/graphql"),
            None => format!("{}/graphql", self.rest),
        }
    }

    /// The variables that may hold its token, in order.
    pub fn token_variables(&self) -> [&'static str; 2] {
        if is_cloud(&self.name) {
            ["GH_TOKEN", "GITHUB_TOKEN"]
        } else {
            ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
        }
    }

    /// What messages call it.
    pub(crate) fn title(&self) -> String {
        if self.name == DOT_COM { "GitHub".to_owned() } else { format!("GitHub ({})", self.name) }
    }

    /// The origin to which git may give this host's token, if that is where `remote_url` leads.
    pub(crate) fn login_origin(&self, remote_url: &str) -> Option<String> {
        let url = Url::parse(remote_url).ok()?;
        if Url::parse(&self.rest).is_ok_and(|api| api.origin() == url.origin()) {
            return Some(url.origin().ascii_serialization());
        }
        let is_own =
            url.scheme() == "https" && url.port().is_none() && host_name(url.host_str()?)? == self.name;
        is_own.then(|| format!("https://{}", self.name))
    }
}

fn is_cloud(name: &str) -> bool {
    name == DOT_COM || name.ends_with(".ghe.com")
}

/// The hosts that the operator has named: by `githubApiUrl`, and by `GH_HOST`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KnownHosts {
    configured: Option<GithubHost>,
    from_environment: Option<GithubHost>,
}

impl KnownHosts {
    pub fn new(api_url: Option<&str>, environment: &[(OsString, OsString)]) -> Result<Self> {
        let configured = api_url.map(|base| {
            GithubHost::serving(base).ok_or_else(|| {
                ProviderError::Refused(
                    "`githubApiUrl` is not usable. Give the REST API's base, such as \
                     https://HOST/api/v3, with no user name or password."
                        .into(),
                )
            })
        });
        let from_environment = variable(environment, "GH_HOST").and_then(|value| {
            host_name(value.split_once("://").map_or(value, |(_, rest)| rest).trim_end_matches('/'))
        });
        Ok(Self {
            configured: configured.transpose()?,
            from_environment: from_environment.as_deref().map(GithubHost::named),
        })
    }

    /// The host to use when no remote names one.
    pub fn fallback(&self) -> GithubHost {
        let named = self.configured.as_ref().or(self.from_environment.as_ref());
        named.cloned().unwrap_or_else(|| GithubHost::named(DOT_COM))
    }

    /// The host of that name, if it is known to be a GitHub.
    pub(super) fn recognise(&self, name: &str) -> Option<GithubHost> {
        let named = self.configured.iter().chain(&self.from_environment).find(|host| host.name == name);
        named.cloned().or_else(|| is_cloud(name).then(|| GithubHost::named(name)))
    }

    /// The host for a repository that is said to be on GitHub, though its remote's host is not known.
    pub(super) fn presume(&self, name: Option<&str>) -> GithubHost {
        // `github-work` and `github.com-work` are the usual aliases in an ssh config.
        let is_real = |name: &&str| name.contains('.') && !name.starts_with("github.com-");
        match name.filter(is_real) {
            Some(name) if self.configured.is_none() => GithubHost::named(name),
            _ => self.fallback(),
        }
    }
}

/// A variable that is blank is not set.
pub(super) fn variable<'a>(environment: &'a [(OsString, OsString)], name: &str) -> Option<&'a str> {
    let (_, value) = environment.iter().rfind(|(key, _)| key == name)?;
    value.to_str().map(str::trim).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_addresses_and_its_variables() {
        for (name, rest, graphql, variable) in [
            ("github.com", "https://api.github.com", "https://api.github.com/graphql", "GH_TOKEN"),
            ("a.ghe.com", "https://api.a.ghe.com", "https://api.a.ghe.com/graphql", "GH_TOKEN"),
            ("g.example", "https://g.example/api/v3", "https://g.example/api/graphql", "GH_ENTERPRISE_TOKEN"),
        ] {
            let host = GithubHost::named(name);
            assert_eq!((host.rest_url(), &*host.graphql_url()), (rest, graphql));
            assert_eq!(host.token_variables()[0], variable);
            assert_eq!(GithubHost::serving(&format!("{rest}/")), Some(host));
        }
        for (base, name) in [
            ("http://127.0.0.1:9", "github.com"),
            ("http://localhost:9/api/v3", "localhost"),
            ("https://proxy.example", "proxy.example"),
        ] {
            assert_eq!(GithubHost::serving(base).unwrap().name(), name);
        }
        for base in ["", "g.example", "ftp://g.example", "https://me:pw@g.example", "https://g.example?a"] {
            assert!(KnownHosts::new(Some(base), &[]).is_err(), "{base}");
        }
    }

    #[test]
    fn git_is_given_the_token_only_for_the_hosts_own_https() {
        let host = GithubHost::named(DOT_COM);
        for url in ["https://github.com/o/r", "https://me@www.github.com/o/r.git"] {
            assert_eq!(host.login_origin(url).as_deref(), Some("https://github.com"));
        }
        for url in [
            "http://github.com/o/r",
            "https://github.com:8443/o/r",
            "https://github.com@example.com/o/r",
            "https://a.ghe.com/o/r",
            "ssh://git@github.com/o/r",
            "/srv/r.git",
        ] {
            assert_eq!(host.login_origin(url), None, "{url}");
        }
    }
}
