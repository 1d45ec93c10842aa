//! Between keys and repositories.

use coli_protocol::IssueKey;

use crate::github::RepoName;
use crate::tracker::refusals;
use crate::{ProviderError, Result};

/// Leaves room in a key for any number.
const MAX_PREFIX: usize = 100;

/// A repository, as a team.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Repo {
    pub prefix: String,
    pub name: RepoName,
}

impl Repo {
    pub fn key(&self, number: i64) -> Result<IssueKey> {
        format!("{}-{number}", self.prefix).parse().map_err(|_invalid| {
            ProviderError::Refused(format!(
                "An issue key cannot start with {:?}. Name the repository {} with ASCII letters or digits \
                 in the config.",
                self.prefix, self.name
            ))
        })
    }
}

/// The configured repositories, of which there is at least one. Issues link to others too, and those
/// have the prefix `owner.name`: an owner's name has no dot.
#[derive(Debug)]
pub(super) struct Repos(Vec<Repo>);

impl Repos {
    pub fn new(configured: Vec<(String, RepoName)>) -> Result<Self> {
        let mut repos = Vec::<Repo>::new();
        for (prefix, name) in configured {
            let repo = Repo { prefix: prefix.trim().into(), name };
            repo.key(i32::MAX.into())?;
            let rival = repos.iter().find(|other| other.prefix.eq_ignore_ascii_case(&repo.prefix));
            if let Some(rival) = rival.filter(|rival| rival.name != repo.name) {
                return Err(ProviderError::Refused(format!(
                    "The issues of {} and of {} would both have keys like {}-1. Rename one in the config.",
                    rival.name, repo.name, repo.prefix
                )));
            }
            // Two checkouts of one repository must not give an issue two keys.
            if repos.iter().all(|other| other.name != repo.name) {
                repos.push(repo);
            }
        }
        if repos.is_empty() {
            return Err(ProviderError::Refused(
                "GitHub Issues needs a repository on GitHub. Add one to `repos` in the config.".into(),
            ));
        }
        Ok(Self(repos))
    }

    pub fn configured(&self) -> &[Repo] {
        &self.0
    }

    pub fn named(&self, name: RepoName) -> Repo {
        self.0.iter().find(|repo| repo.name == name).cloned().unwrap_or_else(|| {
            let prefix = format!("{}.{}", name.owner(), name.name()).chars().take(MAX_PREFIX).collect();
            Repo { prefix, name }
        })
    }

    fn with_prefix(&self, prefix: &str) -> Option<Repo> {
        let configured = self.0.iter().find(|repo| repo.prefix.eq_ignore_ascii_case(prefix)).cloned();
        configured.or_else(|| Some(self.named(prefix.replacen('.', "/", 1).parse().ok()?)))
    }

    /// The first is the default.
    pub fn team(&self, key: Option<&str>) -> Result<Repo> {
        let Some(key) = key else { return Ok(self.0[0].clone()) };
        let known = self.0.iter().map(|repo| &*repo.prefix);
        self.with_prefix(key.trim()).ok_or_else(|| refusals::no_team(key, known))
    }

    /// Where the issue would be. A number past GraphQL's `Int` would fail its whole batch.
    pub fn locate(&self, key: &IssueKey) -> Option<(Repo, i32)> {
        let number = Some(key.number()).filter(|digits| !digits.starts_with('0'))?.parse().ok()?;
        Some((self.with_prefix(key.prefix())?, number))
    }
}
