//! Filing an issue, once.

use coli_protocol::{IssueKey, NewIssue, OperationId, Priority};

use super::graphql::create_issue::{self, CreateIssueInput};
use super::graphql::{Authored, Block, CreateIssue, FindLabel, Home, authored, block, find_label, home};
use super::repos::Repo;
use super::{GithubTracker, NAME, body};
use crate::github::{GITHUB, posts};
use crate::http::Pages;
use crate::tracker::deadlock::refuse_deadlock;
use crate::tracker::{Tracker, lacks, refusals, text};
use crate::{ProviderError, Result};

const MAX_TITLE: usize = 256;

impl GithubTracker {
    /// An issue and each of its dependencies are separate writes, so a repeat finishes what is left.
    pub(super) async fn file(&self, operation: &OperationId, issue: &NewIssue) -> Result<IssueKey> {
        let (title, body) = wording(operation, issue)?;
        let repo = match (&issue.team, &issue.parent) {
            (None, Some(parent)) => self.repos.locate(parent).ok_or_else(|| refusals::no_issue(parent))?.0,
            (team, _) => self.repos.team(team.as_deref())?,
        };
        let (id, key, linked) = match self.filed_by(operation, &repo).await? {
            Some((id, key)) => {
                let filed = self.issues(std::slice::from_ref(&key)).await?;
                (id, key, filed.into_iter().flat_map(|it| it.blocked_by).map(|link| link.key).collect())
            }
            None => {
                let input = CreateIssueInput { title, body: Some(body), ..self.input(&repo, issue).await? };
                let made = self.api.graphql::<CreateIssue>(create_issue::Variables { input }).await?;
                let made = self.whole(made.create_issue.and_then(|payload| payload.issue))?;
                (made.id, repo.key(made.number)?, Vec::new())
            }
        };
        for blocker in self.with_keys(&issue.blocked_by).await? {
            if !linked.contains(&blocker.issue.key) {
                self.api
                    .graphql::<Block>(block::Variables { blocked: id.clone(), blocker: blocker.id })
                    .await?;
            }
        }
        Ok(key)
    }

    /// Lists the account's own issues. A search would miss a new one, as its index lags.
    async fn filed_by(&self, operation: &OperationId, repo: &Repo) -> Result<Option<(String, IssueKey)>> {
        let (owner, name) = repo.name.owner_and_name();
        let variables = authored::Variables { owner, name, author: self.viewer().await?.login, after: None };
        let mut pages = Pages::new(GITHUB);
        while pages.more() {
            let variables = authored::Variables { after: pages.after(), ..variables.clone() };
            let page = self.whole(self.api.graphql::<Authored>(variables).await?.repository)?.issues;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            let mut issues = self.whole(page.nodes)?.into_iter().flatten();
            if let Some(issue) = issues.find(|issue| posts::has_mark(&issue.body, operation)) {
                return Ok(Some((issue.id, repo.key(issue.number)?)));
            }
        }
        Ok(None)
    }

    /// Finds everything that the issue names, so that a mistake files nothing.
    async fn input(&self, repo: &Repo, issue: &NewIssue) -> Result<CreateIssueInput> {
        let (owner, name) = repo.name.owner_and_name();
        let home = self.api.graphql::<Home>(home::Variables { owner, name }).await?;
        let home = self.whole(home.repository)?;
        if !home.has_issues_enabled {
            return Err(ProviderError::Refused(format!(
                "{} has its issues switched off. Switch them on in its settings.",
                repo.name
            )));
        }
        let mut label_ids = Vec::new();
        for label in &issue.labels {
            let id = self.label_id(repo, text::filled("A label", label)?.trim()).await?;
            if !label_ids.contains(&id) {
                label_ids.push(id);
            }
        }
        Ok(CreateIssueInput {
            repository_id: home.id,
            label_ids: Some(label_ids),
            parent_issue_id: self.check_relations(issue).await?,
            ..CreateIssueInput::default()
        })
    }

    /// Gives the parent's id.
    async fn check_relations(&self, issue: &NewIssue) -> Result<Option<String>> {
        let mut related = Vec::new();
        for key in issue.parent.iter().chain(&issue.blocked_by) {
            related.push(self.with_key(key).await?);
        }
        let parent =
            issue.parent.as_ref().and(related.first()).map(|it| (it.id.clone(), it.issue.key.clone()));
        // Reading them shows what the server lacks.
        self.with_relations(related).await?;
        if parent.is_some() && !self.capabilities().sub_issues {
            return Err(lacks(NAME, "sub-issues on this server"));
        }
        if !issue.blocked_by.is_empty() && !self.capabilities().blockers {
            return Err(lacks(NAME, "blockers on this server"));
        }
        let Some((id, key)) = parent else { return Ok(None) };
        refuse_deadlock(self, &key, &issue.blocked_by).await?;
        Ok(Some(id))
    }

    async fn label_id(&self, repo: &Repo, label: &str) -> Result<String> {
        let (owner, name) = repo.name.owner_and_name();
        let data = self.api.graphql::<FindLabel>(find_label::Variables { owner, name, label: label.into() });
        self.whole(data.await?.repository)?.label.map(|label| label.id).ok_or_else(|| {
            ProviderError::NotFound(format!(
                "{} has no label {label:?}. Create it on GitHub, or leave it out.",
                repo.name
            ))
        })
    }
}

/// The title and the marked body. What GitHub cannot keep is refused, and not dropped.
fn wording(operation: &OperationId, issue: &NewIssue) -> Result<(String, String)> {
    if issue.project.is_some() || issue.milestone.is_some() {
        return Err(lacks(NAME, "projects"));
    }
    if issue.priority != Priority::default() {
        return Err(lacks(NAME, "priorities"));
    }
    let title = text::filled("An issue's title", &issue.title)?.trim();
    let body = body::with_mark(&issue.description, operation);
    if title.chars().count() > MAX_TITLE || posts::body(&body) != body {
        return Err(ProviderError::Refused(format!(
            "GitHub takes a title of {MAX_TITLE} characters and a description of about 65,000. Shorten it."
        )));
    }
    Ok((title.into(), body))
}
