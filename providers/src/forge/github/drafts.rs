//! Opening a draft, or finding the pull request that is there already.

use coli_protocol::{PullRequest, PullRequestState};
use serde::Deserialize;
use serde_json::json;

use super::operations::open_pull_requests::IssueOrder;
use super::operations::pull_requests_of_branch::PullRequestState as Listed;
use super::operations::{
    EditPullRequest, OpenPullRequests, PullRequestsOfBranch, edit_pull_request, open_pull_requests, present,
    pull_requests_of_branch,
};
use super::refresh::is_failing;
use super::{GithubForge, at_head, node_id};
use crate::forge::{Candidate, Draft};
use crate::github::{Binding, Fork, GITHUB, posts};
use crate::http::{Method, all_pages, failing};
use crate::{ProviderError, Result};

#[derive(Deserialize)]
struct Created {
    number: u64,
    node_id: String,
    html_url: String,
    #[serde(default)]
    draft: bool,
}

impl GithubForge {
    pub(super) async fn open_or_adopt(&self, binding: &Binding, draft: &Draft) -> Result<PullRequest> {
        let draft =
            &Draft { title: posts::title(&draft.title), body: posts::body(&draft.body), ..draft.clone() };
        let fork_owner = match &binding.fork {
            None => None,
            Some(Fork::Named(fork)) => Some(fork.owner().to_owned()),
            Some(Fork::Operators) => Some(self.access(binding).await?.0),
        };
        let fork_owner = fork_owner.as_deref();
        if let Some(number) = self.find(binding, fork_owner, draft).await? {
            return self.bring_up_to_date(binding, number, draft).await;
        }
        let error = match self.create(binding, fork_owner, draft).await {
            Err(error) if says(&error, "already exists") => {
                failing(self.api.service(), "does not list a pull request that it says exists")
            }
            Err(error) if is_failing(&error) => error,
            outcome => return outcome.map_err(|error| with_advice(error, binding, draft)),
        };
        match self.find(binding, fork_owner, draft).await? {
            Some(number) => self.bring_up_to_date(binding, number, draft).await,
            None => Err(error),
        }
    }

    /// Also gives the cursor of the next page, if there is one.
    pub(super) async fn page_of_candidates(
        &self,
        binding: &Binding,
        order: Option<IssueOrder>,
        after: Option<String>,
    ) -> Result<open_pull_requests::OpenPullRequestsRepositoryPullRequests> {
        let (owner, name) = binding.repo.owner_and_name();
        let variables = open_pull_requests::Variables { owner, name, order, after };
        let reply = self.api.graphql_partial::<OpenPullRequests>(variables).await?;
        // A pull request may close an issue that the token cannot see.
        self.api.check(&reply, |error| {
            let mut steps = error.path.as_array().into_iter().flatten();
            !is_failing(&self.api.error(error)) && steps.any(|step| step == "closingIssuesReferences")
        })?;
        let data: open_pull_requests::ResponseData = reply.decode(self.api.service())?;
        Ok(data.repository.ok_or_else(|| self.api.incomplete())?.pull_requests)
    }

    /// The branch's open pull request, or else one that was merged at this head.
    async fn find(&self, binding: &Binding, fork_owner: Option<&str>, draft: &Draft) -> Result<Option<u64>> {
        let pages = all_pages!(GITHUB, |after| {
            let (owner, name) = binding.repo.owner_and_name();
            let variables =
                pull_requests_of_branch::Variables { owner, name, branch: draft.branch.clone(), after };
            let data = self.api.graphql::<PullRequestsOfBranch>(variables).await?;
            data.repository.ok_or_else(|| self.api.incomplete())?.pull_requests
        });
        let mut found = Vec::new();
        for pr in pages.iter().flat_map(present) {
            // Anybody's fork may have a branch of the same name.
            let from = pr.head_repository.as_ref().and_then(|it| it.name_with_owner.split('/').next());
            let is_ours = pr.is_cross_repository == fork_owner.is_some()
                && fork_owner.is_none_or(|owner| from.is_some_and(|from| from.eq_ignore_ascii_case(owner)));
            let is_open = pr.state == Listed::OPEN;
            if is_ours && (is_open || (pr.state == Listed::MERGED && pr.head_ref_oid == draft.head)) {
                found.push((is_open, pr.base_ref_name == draft.base, pr.number.unsigned_abs()));
            }
        }
        Ok(found.into_iter().max().map(|(.., number)| number))
    }

    async fn create(
        &self,
        binding: &Binding,
        fork_owner: Option<&str>,
        draft: &Draft,
    ) -> Result<PullRequest> {
        let Draft { branch, base, head, title, body, .. } = draft;
        let source = fork_owner.map_or_else(|| branch.clone(), |owner| format!("{owner}:{branch}"));
        let mut request = json!({"title": title, "body": body, "head": source, "base": base, "draft": true});
        if let Some(Fork::Named(fork)) = &binding.fork
            && fork.owner().eq_ignore_ascii_case(binding.repo.owner())
        {
            request["head_repo"] = fork.to_string().into();
        }
        let route = format!("/repos/{}/pulls", binding.repo);
        let created: Created = self.api.rest(Method::POST, &route, Some(request)).await?;
        if !created.draft {
            let (route, close) = (format!("{route}/{}", created.number), json!({"state": "closed"}));
            let closed = self.api.rest::<serde_json::Value>(Method::PATCH, &route, Some(close)).await;
            return Err(ProviderError::Refused(format!(
                "{} opened {} as ready for review, not as a draft. {} Enable drafts in {}, or open the pull \
                 request yourself.",
                self.api.service(),
                created.html_url,
                closed.map_or_else(
                    |error| format!("Closing it failed: {error}"),
                    |_| "It is closed again.".into()
                ),
                binding.repo
            )));
        }
        Ok(PullRequest::builder()
            .number(created.number)
            .state(PullRequestState::Draft)
            .title(title)
            .body(body)
            .branch(branch)
            .base(base)
            .head(head)
            .url(created.html_url)
            .forge(self.api.host().name())
            .id(created.node_id)
            .from_fork(fork_owner.is_some())
            .build())
    }

    async fn bring_up_to_date(&self, binding: &Binding, number: u64, draft: &Draft) -> Result<PullRequest> {
        let mut pr = self.read(binding, number).await?;
        if !pr.state.is_open() {
            return Ok(pr);
        }
        let (last_title, last_body) = draft.last_written.as_ref().map(|(title, body)| (title, body)).unzip();
        let replacement = |now: &str, last: Option<String>, new: &String| {
            (posts::reads_same(now, &last?) && !posts::reads_same(now, new)).then(|| new.clone())
        };
        let title = replacement(&pr.title, last_title.map(|text| posts::title(text)), &draft.title);
        let body = replacement(&pr.body, last_body.map(|text| posts::body(text)), &draft.body);
        let body = body.or_else(|| {
            let mended = posts::body(&draft.evidence_in(&pr.body)?);
            (!posts::reads_same(&pr.body, &mended)).then_some(mended)
        });
        let base = (pr.base != draft.base).then(|| draft.base.clone());
        if pr.opened_by.is_none() && (title.is_some() || body.is_some() || base.is_some()) {
            let input = edit_pull_request::UpdatePullRequestInput {
                pull_request_id: node_id(&pr),
                title: title.clone(),
                body: body.clone(),
                base_ref_name: base.clone(),
            };
            self.api.graphql::<EditPullRequest>(edit_pull_request::Variables { input }).await?;
            pr.title = title.unwrap_or(pr.title);
            pr.body = body.unwrap_or(pr.body);
            if let Some(base) = base {
                pr.base = base;
                pr.mergeability = Default::default();
            }
        }
        Ok(at_head(pr, &draft.head))
    }
}

/// GitHub does not promise its wording, so `phrase` is short and in lower case.
pub(super) fn says(error: &ProviderError, phrase: &str) -> bool {
    matches!(error, ProviderError::Refused(words) if words.to_lowercase().contains(phrase))
}

fn with_advice(error: ProviderError, binding: &Binding, draft: &Draft) -> ProviderError {
    let advice = if says(&error, "not supported") {
        "coli opens only drafts. Open the pull request yourself, and resume the task to adopt it.".to_owned()
    } else if says(&error, "no commits between") {
        format!("Commit the work to {} first.", draft.branch)
    } else if says(&error, "`head` is invalid") {
        format!("Check that `pushRemote` is {} or a fork of it.", binding.repo)
    } else if says(&error, "`base` is invalid") {
        format!("Check that {} has the branch {}.", binding.repo, draft.base)
    } else {
        return error;
    };
    ProviderError::Refused(format!("{error} {advice}"))
}

/// Leaves out what strangers have opened from their forks.
pub(super) fn candidates(
    nodes: &Option<Vec<Option<open_pull_requests::OpenPullRequestsRepositoryPullRequestsNodes>>>,
) -> impl Iterator<Item = Candidate> {
    let eligible = present(nodes).filter(|pr| pr.viewer_did_author || !pr.is_cross_repository);
    eligible.map(|pr| Candidate {
        number: pr.number.unsigned_abs(),
        branch: pr.head_ref_name.clone(),
        title: pr.title.clone(),
        body: pr.body.clone(),
        closes: (pr.closing_issues_references.iter().flat_map(|issues| present(&issues.nodes)))
            .map(|issue| issue.url.clone())
            .collect(),
        is_mine: pr.viewer_did_author,
    })
}
