//! Completing a pull request's details, one request at a time.

use std::collections::HashMap;

use serde_json::json;

use super::details::Details;
use super::memory::Memory;
use super::operations::{
    BaseTarget, Checks, Comments, MoreChecks, MoreComments, MoreRemarks, MoreReviews, MoreThreads, Remarks,
    Reviews, StatusState, Threads, append, more_checks, more_comments, more_remarks, more_reviews,
    more_threads, present,
};
use super::reading::{ask, part};
use super::starts::{Inquiry, Start};
use super::{ci, feedback, trust};
use crate::Result;
use crate::github::GithubApi;
use crate::http::failing;

/// The whole checks of base branches, by their rollups' ids. Many pull requests share one.
pub(super) type Bases = HashMap<String, Checks>;

/// Something that has yet to be read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Gap {
    /// Only the base's checks start with no cursor.
    Page { list: List, after: Option<String> },
    /// Whether jobs that list no steps ran.
    Starts(Inquiry),
    /// Whether the author of a plain comment has write access.
    Access { login: String },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum List {
    HeadChecks { rollup: String },
    BaseChecks { rollup: String },
    Threads,
    Remarks { thread: String },
    Reviews,
    Comments,
}

impl Details {
    /// On the way, it takes in what `bases` and `memory` know already.
    pub fn next_gap(&mut self, bases: &Bases, memory: &Memory) -> Option<Gap> {
        self.unread_page()
            .or_else(|| self.unknown_access(memory))
            .or_else(|| self.unknown_starts(memory))
            .or_else(|| self.unread_base(bases))
            // The base's jobs may be in doubt too.
            .or_else(|| self.unknown_starts(memory))
    }

    /// Makes one request.
    pub async fn fill(&mut self, api: &GithubApi, gap: Gap, bases: &mut Bases) -> Result<()> {
        let has_no_cursor = matches!(&gap, Gap::Page { after: Some(cursor), .. } if cursor.is_empty());
        if has_no_cursor || !self.asked.insert(gap.clone()) {
            return Err(failing(api.service(), "lost its place in a list"));
        }
        let (memory, repo) = (api.forge_memory(), &self.whole.repository.name_with_owner);
        match gap {
            Gap::Page { list, after } => self.read_page(api, list, after, bases).await?,
            Gap::Starts(inquiry) => {
                for (run, start) in inquiry.make(api, repo).await? {
                    if !matches!(start, Start::Ask(_)) {
                        memory.starts.insert(run.clone(), start);
                    }
                    self.starts.insert(run, start);
                }
            }
            Gap::Access { login } => {
                let can_push = trust::can_push(api, repo, &login).await?;
                memory.writers.insert((repo.clone(), login.clone()), can_push);
                self.trust.learn(login, can_push);
            }
        }
        Ok(())
    }

    fn unread_page(&self) -> Option<Gap> {
        let whole = &self.whole;
        let mut lists = Vec::new();
        if let Some(checks) = &whole.head_checks {
            lists.push((List::HeadChecks { rollup: checks.id.clone() }, &checks.contexts.page_info));
        }
        lists.push((List::Threads, &whole.review_threads.page_info));
        for thread in present(&whole.review_threads.nodes).filter(|thread| !thread.is_resolved) {
            lists.push((List::Remarks { thread: thread.id.clone() }, &thread.comments.page_info));
        }
        lists.extend(whole.reviews.as_ref().map(|reviews| (List::Reviews, &reviews.page_info)));
        lists.push((List::Comments, &whole.comments.page_info));
        lists.into_iter().find_map(|(list, page)| Some(Gap::Page { list, after: Some(page.next()?) }))
    }

    fn unknown_access(&mut self, memory: &Memory) -> Option<Gap> {
        for login in feedback::authors_in_doubt(&self.whole, &self.trust) {
            if self.trust.has_learnt(login) {
                continue;
            }
            match memory.writers.get(&(self.whole.repository.name_with_owner.clone(), login.to_owned())) {
                Some(can_push) => self.trust.learn(login.to_owned(), can_push),
                None => return Some(Gap::Access { login: login.to_owned() }),
            }
        }
        None
    }

    fn unknown_starts(&mut self, memory: &Memory) -> Option<Gap> {
        let head = &self.whole.head_checks.as_ref()?.contexts;
        let runs = ci::in_doubt(head, self.base_checks.as_ref(), &self.starts);
        for run in &runs {
            let start = self.starts.entry(run.id.clone()).or_default();
            // Another pull request may have settled it while this one waited.
            *start = memory.starts.get(&run.id).unwrap_or(*start);
        }
        Inquiry::next(&runs, &self.starts).map(Gap::Starts)
    }

    fn unread_base(&mut self, bases: &Bases) -> Option<Gap> {
        let BaseTarget::Commit(tip) = self.whole.base_ref.as_ref()?.target.as_ref()? else { return None };
        let rollup = &tip.status_check_rollup.as_ref().filter(|it| it.state != StatusState::SUCCESS)?.id;
        if self.base_checks.is_none() {
            self.base_checks = bases.get(rollup).cloned();
        }
        let after = match &self.base_checks {
            Some(checks) => Some(checks.page_info.next()?),
            None if self.jobs().iter().any(ci::Job::has_failed) => None,
            None => return None,
        };
        Some(Gap::Page { list: List::BaseChecks { rollup: rollup.clone() }, after })
    }

    async fn read_page(
        &mut self,
        api: &GithubApi,
        list: List,
        after: Option<String>,
        bases: &mut Bases,
    ) -> Result<()> {
        let id = self.whole.id.clone();
        match list {
            List::HeadChecks { rollup } => {
                let page = checks(api, &rollup, after).await?;
                if let Some(checks) = &mut self.whole.head_checks {
                    checks.contexts.page_info = page.page_info;
                    append(&mut checks.contexts.nodes, page.nodes);
                }
            }
            List::BaseChecks { rollup } => {
                let page = checks(api, &rollup, after).await?;
                let mut nodes = self.base_checks.take().and_then(|checks| checks.nodes);
                append(&mut nodes, page.nodes);
                let checks = self.base_checks.insert(Checks { nodes, ..page });
                if checks.page_info.next().is_none() {
                    bases.insert(rollup, checks.clone());
                }
            }
            List::Threads => {
                let reply = ask::<MoreThreads>(api, more_threads::Variables { id, after }).await?;
                let page: Threads = part(api, &reply, &[json!("node"), json!("reviewThreads")])?;
                self.whole.review_threads.page_info = page.page_info;
                append(&mut self.whole.review_threads.nodes, page.nodes);
            }
            List::Remarks { thread } => {
                let page = remarks(api, &thread, after).await?;
                let mut threads = self.whole.review_threads.nodes.iter_mut().flatten().flatten();
                if let Some(thread) =
                    threads.rfind(|it| it.id == thread && it.comments.page_info.has_next_page)
                {
                    thread.comments.page_info = page.page_info;
                    append(&mut thread.comments.nodes, page.nodes);
                }
            }
            List::Reviews => {
                let reply = ask::<MoreReviews>(api, more_reviews::Variables { id, after }).await?;
                let page: Reviews = part(api, &reply, &[json!("node"), json!("reviews")])?;
                if let Some(reviews) = &mut self.whole.reviews {
                    reviews.page_info = page.page_info;
                    append(&mut reviews.nodes, page.nodes);
                }
            }
            List::Comments => {
                let reply = ask::<MoreComments>(api, more_comments::Variables { id, after }).await?;
                let page: Comments = part(api, &reply, &[json!("node"), json!("comments")])?;
                self.whole.comments.page_info = page.page_info;
                append(&mut self.whole.comments.nodes, page.nodes);
            }
        }
        Ok(())
    }
}

pub(super) async fn remarks(api: &GithubApi, thread: &str, after: Option<String>) -> Result<Remarks> {
    let variables = more_remarks::Variables { id: thread.to_owned(), after };
    part(api, &ask::<MoreRemarks>(api, variables).await?, &[json!("node"), json!("comments")])
}

async fn checks(api: &GithubApi, rollup: &str, after: Option<String>) -> Result<Checks> {
    let variables = more_checks::Variables { id: rollup.to_owned(), after };
    part(api, &ask::<MoreChecks>(api, variables).await?, &[json!("node"), json!("contexts")])
}
