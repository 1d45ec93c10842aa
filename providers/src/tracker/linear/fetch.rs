//! Fetching issues whole: every page, and every page of what is nested in them.

use std::collections::{BTreeMap, HashSet};

use coli_protocol::{IssueFilter, IssueKey};

use super::graphql::Issues;
pub(super) use super::graphql::issues::IssuesIssuesNodes as Node;
use super::graphql::issues::{self as q, IssueFilter as Filter};
use super::states::CLOSED_TYPES;
use super::{LINEAR, LinearTracker};
use crate::http::{Pages, all_pages};
use crate::tracker::refusals;
use crate::{ProviderError, Result, http};

/// With `NESTED` of each connection, a page costs about 8,500 of the 10,000 that a query may.
const PAGE: usize = 100;
const NESTED: i64 = 10;
/// For the rest of one issue's connections.
const MAX_NESTED: i64 = 250;

impl LinearTracker {
    /// The issues among `keys`: by id where that is known, so that a move does not lose them.
    pub(super) async fn with_keys(&self, keys: &[IssueKey]) -> Result<Vec<Node>> {
        let known = self.keys.named(keys).await?;
        let mut nodes = self.with_ids(&known.keys().cloned().collect::<Vec<_>>()).await?;
        let found: HashSet<&IssueKey> = nodes.iter().filter_map(|node| known.get(&node.id)).collect();

        let mut by_team = BTreeMap::<String, Vec<f64>>::new();
        for key in keys.iter().filter(|key| !found.contains(key) && !key.number().starts_with('0')) {
            if let Ok(number) = key.number().parse::<i32>() {
                by_team.entry(key.prefix().to_uppercase()).or_default().push(number.into());
            }
        }
        for (team, numbers) in by_team {
            for batch in numbers.chunks(PAGE) {
                let number = Some(q::NumberComparator { in_: Some(batch.to_vec()) });
                let filter = Filter { team: Some(in_team(&team)), number, ..Filter::default() };
                nodes.extend(self.fetch(filter, true, batch.len()).await?);
            }
        }
        Ok(distinct(nodes))
    }

    pub(super) async fn with_key(&self, key: &IssueKey) -> Result<Node> {
        self.with_keys(std::slice::from_ref(key)).await?.pop().ok_or_else(|| refusals::no_issue(key))
    }

    /// One missing id in a batch of `issue(id:)` would null the whole reply. In a filter it is just absent.
    pub(super) async fn with_ids(&self, ids: &[String]) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for batch in ids.chunks(PAGE) {
            nodes.extend(self.fetch(among(batch), true, batch.len()).await?);
        }
        Ok(nodes)
    }

    pub(super) async fn matching(&self, wanted: &IssueFilter) -> Result<Vec<Node>> {
        let mut filter = Filter::default();
        // A project may span teams.
        let usual_team = if wanted.project.is_none() { self.team.as_ref() } else { None };
        if let Some(team) = wanted.team.as_ref().or(usual_team) {
            filter.team = Some(in_team(&self.find_team(team).await?.key));
        }
        if let Some(project) = &wanted.project {
            let id = Some(q::IDComparator { eq: Some(self.find_project(project).await?.id) });
            filter.project = Some(q::NullableProjectFilter { id });
        }
        if wanted.mine {
            let is_me = Some(q::BooleanComparator { eq: Some(true) });
            filter.assignee = Some(q::NullableUserFilter { is_me });
        }
        if !wanted.include_closed {
            let open =
                q::StringComparator { nin: Some(CLOSED_TYPES.map(String::from).into()), ..<_>::default() };
            filter.state = Some(q::WorkflowStateFilter { type_: Some(open), team: None });
        }
        if !wanted.labels.is_empty() {
            filter.and = Some(wanted.labels.iter().map(|label| labelled(label)).collect());
        }
        let mut nodes = distinct(self.fetch(filter, wanted.include_closed, PAGE).await?);
        nodes.retain(|node| node.trashed != Some(true));
        Ok(nodes)
    }

    async fn fetch(&self, filter: Filter, archived: bool, page_size: usize) -> Result<Vec<Node>> {
        let first = page_size as i64;
        let variables = q::Variables { filter, archived, first, nested: NESTED, ..<_>::default() };
        let mut nodes = Vec::new();
        let ask = |after| self.page(q::Variables { after, ..variables.clone() });
        for node in all_pages!(LINEAR, |after| ask(after).await?).concat() {
            nodes.extend(self.complete(node).await?);
        }
        Ok(nodes)
    }

    async fn page(&self, variables: q::Variables) -> Result<q::IssuesIssues> {
        match self.api.read::<Issues>(variables).await {
            Ok(data) => Ok(data.issues),
            // Something that an issue refers to vanished under the query. The issues themselves may be there.
            Err(ProviderError::NotFound(_)) => Err(http::failing(LINEAR, "sent an incomplete reply")),
            Err(error) => Err(error),
        }
    }

    /// Gives `None` if the issue is deleted on the way.
    async fn complete(&self, mut node: Node) -> Result<Option<Node>> {
        let [mut labels, mut children, mut relations] = [LINEAR; 3].map(Pages::new);
        macro_rules! turn {
            ($pages:ident, $connection:expr) => {
                $pages.turn($connection.page_info.has_next_page, $connection.page_info.end_cursor.take())?
            };
        }
        turn!(labels, node.labels);
        turn!(children, node.children);
        turn!(relations, node.inverse_relations);
        while labels.more() || children.more() || relations.more() {
            let variables = q::Variables {
                filter: among(std::slice::from_ref(&node.id)),
                archived: true,
                first: 1,
                after: None,
                nested: MAX_NESTED,
                labels_after: labels.after(),
                children_after: children.after(),
                relations_after: relations.after(),
            };
            let Some(mut rest) = self.page(variables).await?.nodes.pop() else { return Ok(None) };
            if labels.more() {
                turn!(labels, rest.labels);
                node.labels.nodes.extend(rest.labels.nodes);
            }
            if children.more() {
                turn!(children, rest.children);
                node.children.nodes.extend(rest.children.nodes);
            }
            if relations.more() {
                turn!(relations, rest.inverse_relations);
                node.inverse_relations.nodes.extend(rest.inverse_relations.nodes);
            }
        }
        Ok(Some(node))
    }
}

/// An issue can be on two pages, if the list changes during the walk.
fn distinct(mut nodes: Vec<Node>) -> Vec<Node> {
    let mut seen = HashSet::new();
    nodes.retain(|node| seen.insert(node.id.clone()));
    nodes
}

fn among(ids: &[String]) -> Filter {
    Filter { id: Some(q::IssueIDComparator { in_: Some(ids.to_vec()) }), ..Filter::default() }
}

fn in_team(key: &str) -> q::TeamFilter {
    q::TeamFilter { key: Some(named(key)) }
}

fn labelled(name: &str) -> Filter {
    let some = Some(q::IssueLabelFilter { name: Some(named(name)) });
    Filter { labels: Some(q::IssueLabelCollectionFilter { some }), ..Filter::default() }
}

fn named(name: &str) -> q::StringComparator {
    q::StringComparator { eq_ignore_case: Some(name.trim().into()), nin: None }
}
