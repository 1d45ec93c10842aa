//! Sub-issues and dependencies, either of which an older Enterprise Server may lack.

use std::sync::atomic::{AtomicBool, Ordering};

use coli_protocol::{Issue, IssueLink, IssueState};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::GithubTracker;
use super::batch::MAX_BATCH;
use super::fetch::{Fetched, is_missing, state};
use super::graphql::sub_issues::{
    self, Link, SubIssuesNodesOnIssue as Page, SubIssuesNodesOnIssueLinks as Links,
    SubIssuesNodesOnIssueLinksPageInfo as PageInfo,
};
use super::graphql::{Blockers, Relations, SubIssues, blockers, relations};
use crate::github::GITHUB;
use crate::http::{Envelope, GraphqlError, Pages};
use crate::{ProviderError, Result};

#[derive(Debug, Clone, Copy)]
pub(super) enum Relation {
    SubIssues,
    Blockers,
}

/// The relations that the server has turned out not to know.
#[derive(Debug, Default)]
pub(super) struct Lacking([AtomicBool; 2]);

impl Lacking {
    pub fn contains(&self, relation: Relation) -> bool {
        self.0[relation as usize].load(Ordering::Relaxed)
    }

    fn insert(&self, relation: Relation) {
        self.0[relation as usize].store(true, Ordering::Relaxed);
    }
}

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<Option<T>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FirstPages {
    id: String,
    parent: Option<Link>,
    sub_issues: Links,
    blocked_by: Links,
}

impl FirstPages {
    fn split(self) -> (Page, Page) {
        let family = Page { id: self.id.clone(), parent: self.parent, links: self.sub_issues };
        (family, Page { id: self.id, parent: None, links: self.blocked_by })
    }
}

impl GithubTracker {
    /// An issue that is deleted on the way is left out, and not shown as if nothing blocked it.
    pub(super) async fn with_relations(&self, fetched: Vec<Fetched>) -> Result<Vec<Issue>> {
        let mut issues = Vec::new();
        for batch in fetched.chunks(MAX_BATCH) {
            let ids: Vec<String> = batch.iter().map(|it| it.id.clone()).collect();
            let (families, blockers) = self.families_and_blockers(&ids).await?;
            for it in batch {
                let own = |pages: &[Page]| pages.iter().find(|page| page.id == it.id).cloned();
                let Some((family, blockers)) = own(&families).zip(own(&blockers)) else { continue };
                let mut issue = it.issue.clone();
                issue.parent = self.links(it, family.parent)?.pop();
                issue.sub_issues = self.all_links(Relation::SubIssues, it, family.links).await?;
                issue.blocked_by = self.all_links(Relation::Blockers, it, blockers.links).await?;
                issues.push(issue);
            }
        }
        Ok(issues)
    }

    /// The first pages. One unknown field fails a whole query, so an older server is asked for each relation apart.
    async fn families_and_blockers(&self, ids: &[String]) -> Result<(Vec<Page>, Vec<Page>)> {
        if !self.lacking.contains(Relation::SubIssues) && !self.lacking.contains(Relation::Blockers) {
            let reply = self.api.graphql_partial::<Relations>(relations::Variables { ids: ids.to_vec() });
            match self.nodes(reply.await?, ids.len()) {
                Err(ProviderError::Unsupported(reason)) => {
                    tracing::debug!(reason, "asking for each relation")
                }
                both => return Ok(both?.into_iter().map(FirstPages::split).unzip()),
            }
        }
        Ok((self.related(Relation::SubIssues, ids).await?, self.related(Relation::Blockers, ids).await?))
    }

    /// A relation that the server lacks gives each issue an empty page.
    async fn related(&self, relation: Relation, ids: &[String]) -> Result<Vec<Page>> {
        if !self.lacking.contains(relation) {
            match self.pages(relation, ids.to_vec(), None).await {
                Err(ProviderError::Unsupported(reason)) => {
                    tracing::warn!(?relation, reason, "switched off");
                    self.lacking.insert(relation);
                }
                related => return related,
            }
        }
        let page_info = PageInfo { has_next_page: false, end_cursor: None };
        let none = Links { page_info, nodes: Some(Vec::new()) };
        Ok(ids.iter().map(|id| Page { id: id.clone(), parent: None, links: none.clone() }).collect())
    }

    async fn all_links(&self, relation: Relation, from: &Fetched, first: Links) -> Result<Vec<IssueLink>> {
        let (mut links, mut next, mut pages) = (Vec::new(), Some(first), Pages::new(GITHUB));
        while let Some(page) = next.take() {
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            links.extend(self.whole(page.nodes)?.into_iter().flatten());
            if pages.more() {
                let rest = self.pages(relation, vec![from.id.clone()], pages.after()).await?.pop();
                next = Some(self.whole(rest)?.links);
            }
        }
        self.links(from, links)
    }

    async fn pages(&self, relation: Relation, ids: Vec<String>, after: Option<String>) -> Result<Vec<Page>> {
        let (api, asked) = (&self.api, ids.len());
        let envelope = match relation {
            Relation::SubIssues => {
                api.graphql_partial::<SubIssues>(sub_issues::Variables { ids, after }).await?
            }
            Relation::Blockers => api.graphql_partial::<Blockers>(blockers::Variables { ids, after }).await?,
        };
        self.nodes(envelope, asked)
    }

    /// Those of the `asked` issues that still exist.
    fn nodes<T: DeserializeOwned>(&self, envelope: Envelope, asked: usize) -> Result<Vec<T>> {
        self.api.check(&envelope, |error| is_missing(error) || is_hidden_link(error))?;
        let missing = envelope.errors.iter().filter(|error| is_missing(error)).count();
        let nodes: Vec<T> =
            envelope.decode::<Nodes<T>>(self.api.service())?.nodes.into_iter().flatten().collect();
        self.whole(Some(nodes).filter(|nodes| nodes.len() + missing >= asked))
    }

    fn links(&self, from: &Fetched, links: impl IntoIterator<Item = Link>) -> Result<Vec<IssueLink>> {
        let link = |link: Link| {
            let key = match &link.repository.name_with_owner {
                name if *name == from.current_name => from.repo.key(link.number)?,
                name => self.repos.named(name.parse()?).key(link.number)?,
            };
            Ok(IssueLink::new(key, &link.title, state!(sub_issues, link)))
        };
        let mut links = links.into_iter().map(link).collect::<Result<Vec<_>>>()?;
        links.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(links)
    }
}

/// A related issue that the token may not read, as in an organisation behind single sign-on.
fn is_hidden_link(error: &GraphqlError) -> bool {
    let on_a_link = error.path[2] == "parent" || error.path[4].is_number();
    on_a_link && error.kind.as_deref() == Some("FORBIDDEN")
}
