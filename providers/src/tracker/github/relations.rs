//! Sub-issues and dependencies, either of which an older Enterprise Server may lack.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use coli_protocol::{Issue, IssueLink, IssueState};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::GithubTracker;
use super::batch::MAX_BATCH;
use super::fetch::{Fetched, is_missing, state};
use super::graphql::sub_issues::{
    self, Link, SubIssuesNodesOnIssue as Page, SubIssuesNodesOnIssueLinks as Links,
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

#[derive(Default)]
struct Related {
    parent: Option<Link>,
    links: Vec<Link>,
}

/// By an issue's id.
type ById = HashMap<String, Related>;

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

impl GithubTracker {
    /// An issue that is deleted on the way is left out, and not shown as if nothing blocked it.
    pub(super) async fn with_relations(&self, fetched: Vec<Fetched>) -> Result<Vec<Issue>> {
        let ids: Vec<String> = fetched.iter().map(|it| it.id.clone()).collect();
        let (mut families, mut blockers) = self.families_and_blockers(&ids).await?;
        let mut issues = Vec::new();
        for mut it in fetched {
            if let Some((family, blockers)) = families.remove(&it.id).zip(blockers.remove(&it.id)) {
                it.issue.parent = self.links(&it, family.parent)?.pop();
                it.issue.sub_issues = self.links(&it, family.links)?;
                it.issue.blocked_by = self.links(&it, blockers.links)?;
                issues.push(it.issue);
            }
        }
        Ok(issues)
    }

    /// One unknown field fails a whole query, so an older server is asked for each relation apart.
    async fn families_and_blockers(&self, ids: &[String]) -> Result<(ById, ById)> {
        if !self.lacking.contains(Relation::SubIssues) && !self.lacking.contains(Relation::Blockers) {
            match self.walk_both(ids).await {
                Err(ProviderError::Unsupported(reason)) => {
                    tracing::debug!(reason, "asking for each relation")
                }
                both => return both,
            }
        }
        Ok((self.related(Relation::SubIssues, ids).await?, self.related(Relation::Blockers, ids).await?))
    }

    async fn related(&self, relation: Relation, ids: &[String]) -> Result<ById> {
        if !self.lacking.contains(relation) {
            match self.walk(relation, ids).await {
                Err(ProviderError::Unsupported(reason)) => {
                    tracing::warn!(?relation, reason, "switched off");
                    self.lacking.insert(relation);
                }
                related => return related,
            }
        }
        Ok(ids.iter().map(|id| (id.clone(), Related::default())).collect())
    }

    async fn walk_both(&self, ids: &[String]) -> Result<(ById, ById)> {
        let (mut families, mut blockers) = (ById::new(), ById::new());
        for batch in ids.chunks(MAX_BATCH) {
            let reply = self.api.graphql_partial::<Relations>(relations::Variables { ids: batch.to_vec() });
            for first in self.nodes::<FirstPages>(reply.await?, batch.len())? {
                let links = self.all_links(Relation::SubIssues, &first.id, first.sub_issues).await?;
                families.insert(first.id.clone(), Related { parent: first.parent, links });
                let links = self.all_links(Relation::Blockers, &first.id, first.blocked_by).await?;
                blockers.insert(first.id, Related { parent: None, links });
            }
        }
        Ok((families, blockers))
    }

    async fn walk(&self, relation: Relation, ids: &[String]) -> Result<ById> {
        let mut all = ById::new();
        for batch in ids.chunks(MAX_BATCH) {
            for first in self.pages(relation, batch.to_vec(), None).await? {
                let links = self.all_links(relation, &first.id, first.links).await?;
                all.insert(first.id, Related { parent: first.parent, links });
            }
        }
        Ok(all)
    }

    async fn all_links(&self, relation: Relation, id: &str, first: Links) -> Result<Vec<Link>> {
        let (mut links, mut next, mut pages) = (Vec::new(), Some(first), Pages::new(GITHUB));
        while let Some(page) = next.take() {
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            links.extend(self.whole(page.nodes)?.into_iter().flatten());
            if pages.more() {
                let rest = self.pages(relation, vec![id.to_owned()], pages.after()).await?.pop();
                next = Some(self.whole(rest)?.links);
            }
        }
        Ok(links)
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
