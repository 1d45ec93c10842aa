//! From Linear's issues to coli's, under the keys that coli knows them by.

use std::collections::HashMap;

use coli_protocol::{Assignee, Issue, IssueKey, IssueLink, IssueState, Priority};

use super::fetch::Node;
use super::graphql::issues::{Link, State};
use super::{LINEAR, LinearTracker, states};
use crate::http::timestamp;
use crate::{ProviderError, Result};

/// Keys by id.
type Names = HashMap<String, IssueKey>;

impl LinearTracker {
    /// For issues that the engine may hold on to: they, and those that they link to, keep these keys.
    pub(super) async fn pinned(&self, nodes: Vec<Node>) -> Result<Vec<Issue>> {
        let (names, new) = self.name(&nodes).await?;
        self.keys.remember(new).await?;
        nodes.into_iter().map(|node| issue(node, &names)).collect()
    }

    pub(super) async fn listed(&self, nodes: Vec<Node>) -> Result<Vec<Issue>> {
        let (names, _) = self.name(&nodes).await?;
        nodes.into_iter().map(|node| issue(node, &names)).collect()
    }

    /// A key for every issue that is mentioned, and which of those are not on record.
    async fn name(&self, nodes: &[Node]) -> Result<(Names, Vec<(String, IssueKey)>)> {
        let mut mentioned = Vec::new();
        for node in nodes {
            mentioned.push((&node.id, &node.identifier));
            let links = node.parent.iter().chain(&node.children.nodes).chain(blockers(node));
            mentioned.extend(links.map(|link| (&link.id, &link.identifier)));
        }
        let mut names = self.keys.of(mentioned.iter().map(|(id, _)| id.as_str()).collect()).await?;
        let mut new = Vec::new();
        for (id, identifier) in mentioned {
            if !names.contains_key(id) {
                let key: IssueKey = identifier.parse().map_err(|cause| {
                    ProviderError::Refused(format!("Linear has an issue that coli cannot name: {cause}."))
                })?;
                names.insert(id.clone(), key.clone());
                new.push((id.clone(), key));
            }
        }
        Ok((names, new))
    }
}

fn blockers(node: &Node) -> impl Iterator<Item = &Link> {
    let relations = node.inverse_relations.nodes.iter();
    relations.filter(|relation| relation.type_ == "blocks").map(|relation| &relation.issue)
}

fn state(state: &State, trashed: Option<bool>) -> IssueState {
    if trashed == Some(true) { IssueState::Cancelled } else { states::meaning(&state.type_, &state.name) }
}

fn links<'a>(links: impl IntoIterator<Item = &'a Link>, names: &Names) -> Vec<IssueLink> {
    let link = |it: &Link| IssueLink::new(names[&it.id].clone(), &it.title, state(&it.state, it.trashed));
    let mut links: Vec<IssueLink> = links.into_iter().map(link).collect();
    links.sort_by(|a, b| a.key.cmp(&b.key));
    links.dedup_by(|a, b| a.key == b.key);
    links
}

fn issue(node: Node, names: &Names) -> Result<Issue> {
    Ok(Issue::builder()
        .key(names[&node.id].clone())
        .state(state(&node.state, node.trashed))
        .blocked_by(links(blockers(&node), names))
        .sub_issues(links(&node.children.nodes, names))
        .maybe_parent(links(&node.parent, names).pop())
        .state_name(if node.trashed == Some(true) { "Deleted".into() } else { node.state.name })
        .title(node.title)
        .description(node.description.unwrap_or_default())
        .team(node.team.key)
        .maybe_assignee(node.assignee.map(|user| Assignee::new(user.name, user.is_me)))
        .priority(Priority::try_from(node.priority as u8).unwrap_or_default())
        .labels(node.labels.nodes.into_iter().map(|label| label.name).collect())
        .maybe_project(node.project.map(|project| project.name))
        .maybe_milestone(node.project_milestone.map(|milestone| milestone.name))
        .maybe_due_date(node.due_date)
        .branch_name(node.branch_name)
        .url(node.url)
        .created_at(timestamp(LINEAR, &node.created_at)?)
        .build())
}
