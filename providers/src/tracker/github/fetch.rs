//! Fetching issues, and putting them in coli's terms.

use coli_protocol::{Assignee, Issue, IssueFilter, IssueKey, IssueState};

use super::batch::{Batch, Found, MAX_BATCH};
use super::graphql::comments::CommentsRepositoryIssueCommentsNodes as Comment;
use super::graphql::list::{self, Core};
use super::graphql::{Comments, List, comments};
use super::repos::Repo;
use super::{GithubTracker, body};
use crate::github::GITHUB;
use crate::http::{GraphqlError, all_pages, timestamp};
use crate::tracker::{lacks, refusals, text};
use crate::{ProviderError, Result};

/// An issue, with what is needed to ask more about it.
pub(super) struct Fetched {
    pub id: String,
    pub number: i64,
    pub repo: Repo,
    /// GitHub's name for `repo`, which differs once it has been renamed.
    pub current_name: String,
    /// Without its relations.
    pub issue: Issue,
}

/// Each operation has its own copy of the enums.
macro_rules! state {
    ($operation:ident, $issue:expr) => {{
        use $operation::IssueStateReason::{DUPLICATE, NOT_PLANNED};
        match (&$issue.state, &$issue.state_reason) {
            ($operation::IssueState::CLOSED, Some(NOT_PLANNED | DUPLICATE)) => IssueState::Cancelled,
            ($operation::IssueState::CLOSED, _) => IssueState::Completed,
            _ => IssueState::Unstarted,
        }
    }};
}
pub(super) use state;

impl GithubTracker {
    pub(super) async fn with_keys(&self, keys: &[IssueKey]) -> Result<Vec<Fetched>> {
        let mut by_repo = Vec::<(Repo, Vec<i32>)>::new();
        for (repo, number) in keys.iter().filter_map(|key| self.repos.locate(key)) {
            match by_repo.iter_mut().find(|(other, _)| other.name == repo.name) {
                Some((_, numbers)) => numbers.push(number),
                None => by_repo.push((repo, vec![number])),
            }
        }
        let mut all = Vec::new();
        for (repo, mut numbers) in by_repo {
            numbers.sort_unstable();
            numbers.dedup();
            for batch in numbers.chunks(MAX_BATCH) {
                all.extend(self.numbered(&repo, batch).await?);
            }
        }
        all.sort_by(|a, b| a.issue.key.cmp(&b.issue.key));
        Ok(all)
    }

    pub(super) async fn with_key(&self, key: &IssueKey) -> Result<Fetched> {
        self.with_keys(std::slice::from_ref(key)).await?.pop().ok_or_else(|| refusals::no_issue(key))
    }

    /// A number that is free, deleted or a pull request's is a `NOT_FOUND` beside the others' data.
    async fn numbered(&self, repo: &Repo, numbers: &[i32]) -> Result<Vec<Fetched>> {
        let envelope = self.api.graphql_partial::<Batch>(Batch::new(&repo.name, numbers)).await?;
        self.api.check(&envelope, is_missing)?;
        let missing = envelope.errors.len();
        match envelope.decode::<Found>(self.api.service())?.repository {
            Some(issues) if issues.values().flatten().count() + missing < numbers.len() => {
                Err(self.api.incomplete())
            }
            Some(issues) => issues.into_values().flatten().map(|core| self.fetched(repo, core)).collect(),
            // A token that has lost its access gets this too, so the issues are not to be taken for deleted.
            None if self.repos.configured().contains(repo) => Err(ProviderError::unavailable(format!(
                "{} does not show the repository {}. Check the name, and that the token may see it.",
                self.api.service(),
                repo.name
            ))),
            None => Ok(Vec::new()),
        }
    }

    pub(super) async fn matching(&self, wanted: &IssueFilter) -> Result<Vec<Fetched>> {
        if wanted.project.is_some() {
            return Err(lacks(super::NAME, "projects"));
        }
        let repo = self.repos.team(wanted.team.as_deref())?;
        let filter = list::IssueFilters {
            assignee: if wanted.mine { Some(self.viewer().await?.login) } else { None },
            created_by: None,
            // GitHub takes several labels to mean any of them.
            labels: wanted.labels.first().map(|label| vec![label.trim().into()]),
            states: (!wanted.include_closed).then(|| vec![list::IssueState::OPEN]),
        };
        let (owner, name) = repo.name.owner_and_name();
        let variables = list::Variables { owner, name, filter, after: None };
        let ask = |after| self.api.graphql::<List>(list::Variables { after, ..variables.clone() });
        let mut all = Vec::new();
        for nodes in all_pages!(GITHUB, |after| self.whole(ask(after).await?.repository)?.issues) {
            for core in self.whole(nodes)?.into_iter().flatten() {
                all.push(self.fetched(&repo, core)?);
            }
        }
        all.sort_by_key(|it| it.number);
        all.dedup_by_key(|it| it.number);
        all.retain(|it| {
            let labels: Vec<String> = it.issue.labels.iter().map(|label| text::folded(label)).collect();
            wanted.labels.iter().all(|label| labels.contains(&text::folded(label)))
        });
        Ok(all)
    }

    pub(super) async fn fetch_comments(&self, issue: &Fetched) -> Result<Vec<Comment>> {
        let pages = all_pages!(GITHUB, |after| {
            let (owner, name) = issue.repo.name.owner_and_name();
            let variables = comments::Variables { owner, name, number: issue.number, after };
            let repository = self.api.graphql::<Comments>(variables).await?.repository;
            self.whole(repository.and_then(|repository| repository.issue))?.comments
        });
        Ok(self
            .whole(pages.into_iter().collect::<Option<Vec<_>>>())?
            .into_iter()
            .flatten()
            .flatten()
            .collect())
    }

    fn fetched(&self, repo: &Repo, core: Core) -> Result<Fetched> {
        let state = state!(list, core);
        let assignees = core.assignees.nodes.into_iter().flatten().flatten();
        let assignee = assignees.min_by_key(|user| !user.is_viewer);
        let labels = core.labels.and_then(|labels| labels.nodes).into_iter().flatten().flatten();
        let issue = Issue::builder()
            .key(repo.key(core.number)?)
            .title(core.title)
            .description(body::without_marks(core.body))
            .state(state)
            .state_name(if state.is_open() { "Open" } else { "Closed" })
            .team(&repo.prefix)
            .maybe_assignee(assignee.map(|user| Assignee::new(user.login, user.is_viewer)))
            .labels(labels.map(|label| label.name).collect())
            .url(core.url)
            .created_at(timestamp(self.api.service(), &core.created_at)?)
            .build();
        let current_name = core.repository.name_with_owner;
        Ok(Fetched { id: core.id, number: core.number, repo: repo.clone(), current_name, issue })
    }
}

pub(super) fn is_missing(error: &GraphqlError) -> bool {
    error.kind.as_deref() == Some("NOT_FOUND")
}
