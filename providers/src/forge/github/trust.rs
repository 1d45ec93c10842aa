//! Whose words may wake an agent.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use super::operations::{Author, AuthorKind};
use crate::github::GithubApi;
use crate::http::Method;
use crate::{ProviderError, Result};

/// GitHub's pages put it after a bot's login, and its GraphQL API does not.
const BOT_SUFFIX: &str = "[bot]";

/// `trustedAuthors`, in lower case and with no `@`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct TrustedAuthors(BTreeSet<String>);

impl TrustedAuthors {
    pub fn new(logins: &[String]) -> Self {
        Self(logins.iter().map(|login| login.trim().trim_start_matches('@').to_lowercase()).collect())
    }

    fn lists(&self, author: &Author) -> bool {
        self.0.contains(&author.login.to_lowercase()) || self.0.contains(&name(author).to_lowercase())
    }
}

/// What is known of the authors on one pull request.
pub(super) struct Trust {
    listed: TrustedAuthors,
    /// Whether each person who was asked about may push.
    access: HashMap<String, bool>,
}

impl Trust {
    pub fn new(listed: TrustedAuthors) -> Self {
        Self { listed, access: HashMap::new() }
    }

    pub fn learn(&mut self, login: String, can_push: bool) {
        self.access.insert(login, can_push);
    }

    pub fn has_learnt(&self, login: &str) -> bool {
        self.access.contains_key(login)
    }

    /// `is_vouched_for` if the post itself shows that it is by the operator, or by somebody with write access.
    pub fn covers(&self, author: Option<&Author>, is_vouched_for: bool) -> bool {
        match author {
            Some(author) if self.listed.lists(author) => true,
            // Many a bot that only reports may also push.
            Some(author) if is_bot(author) => false,
            Some(author) => is_vouched_for || self.access.get(&author.login) == Some(&true),
            None => is_vouched_for,
        }
    }

    /// Whether it is write access that decides for this author.
    pub fn turns_on_access(&self, author: &Author) -> bool {
        matches!(author.on, AuthorKind::User) && !self.listed.lists(author)
    }
}

/// As GitHub's pages show it.
pub(super) fn name(author: &Author) -> String {
    let login = &author.login;
    if is_bot(author) && !login.ends_with(BOT_SUFFIX) {
        format!("{login}{BOT_SUFFIX}")
    } else {
        login.clone()
    }
}

fn is_bot(author: &Author) -> bool {
    matches!(author.on, AuthorKind::Bot)
}

#[derive(Deserialize)]
struct Access {
    /// The nearest of `admin`, `write`, `read` and `none`, whatever the role is called.
    permission: String,
}

/// `repo` is `owner/name`. GitHub tells only those who may push to it themselves.
pub(super) async fn can_push(api: &GithubApi, repo: &str, login: &str) -> Result<bool> {
    let route = format!("/repos/{repo}/collaborators/{login}/permission");
    match api.rest::<Access>(Method::GET, &route, None).await {
        Ok(access) => Ok(matches!(access.permission.as_str(), "admin" | "write")),
        Err(error @ ProviderError::Unavailable { .. }) => Err(error),
        Err(error) => {
            tracing::info!(repo, login, %error, "a comment does not count, as its author's access is not known");
            Ok(false)
        }
    }
}
