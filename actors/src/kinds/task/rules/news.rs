//! What a task does about news from the scheduler and the pollers.

use coli_protocol::{Blocker, BlockerKind, Clash, Issue, IssueKey, IssueState, Status, Timestamp};

use super::Rules;
use crate::kinds::task::looks_for_pr;
use crate::kinds::task::state::{Rest, Step};
use crate::world::mail::task::{IssueFacts, News};

impl Rules<'_> {
    pub(super) fn on_news(&mut self, news: News) {
        match news {
            News::Admitted { ticket, runtime } => self.on_admitted(ticket, runtime),
            News::CurfewNears(curfew) => self.on_curfew_near(curfew),
            News::DaySpent => self.on_day_spent(),
            News::Landed(key) => self.on_landed(&key),
            News::Issue { was, issue } if was == IssueFacts::known_to(self.before) => self.on_issue(&issue),
            News::PullRequest { was, now } if self.before.pr.as_ref() == Some(&was) => {
                self.take_pull_request(*now)
            }
            News::IssueMissing => self.state.issue.is_missing = true,
            News::PullRequestFound(pr)
                if looks_for_pr(self.before) && !self.state.disowned.contains(&pr.number) =>
            {
                self.recover_with(*pr)
            }
            News::Supports(supports) => self.on_supports(supports),
            News::Landing(bulletin) => self.on_bulletin(*bulletin),
            News::Clashes(clashes) => self.on_clashes(clashes),
            News::Integrated { by, head } => self.on_integrated(&by, &head),
            News::Replanned { repo, scope, model } => self.on_replanned(repo, scope, model),
            News::Unplanned => self.on_unplanned(),
            News::Notice(words) => self.warn(words),
            News::Drifted => self.on_drifted(),
            News::RepoMoved(moved) => self.on_repo_moved(moved),
            News::Expired => self.expire(),
            News::RebaseTurn(turn) => {
                if let Some(offer) = &mut self.state.offer {
                    offer.upkeep.rebase_turn = Some(turn);
                }
            }
            News::Issue { .. }
            | News::PullRequest { .. }
            | News::PullRequestFound(_)
            | News::SettingsChanged => {}
        }
    }

    fn on_admitted(&mut self, ticket: u64, runtime: Option<String>) {
        let Some(claim) = self.state.slot.as_mut().filter(|claim| claim.ticket == ticket && !claim.held)
        else {
            return;
        };
        claim.held = true;
        claim.runtime = runtime;
        self.state.go(Step::Preparing);
    }

    fn on_curfew_near(&mut self, curfew: Timestamp) {
        let minutes = curfew.since(self.cx.now).as_secs().div_ceil(60);
        let when = if minutes == 0 { "has begun".to_owned() } else { format!("is in {minutes} min") };
        let text = format!(
            "The operator's curfew {when}. You may finish, but no session starts after it. Commit what is done, keep \
             your checklist current, and take on nothing that the issue does not need."
        );
        self.notify(&format!("curfew-{}", curfew.0), text);
    }

    fn on_clashes(&mut self, mut clashes: Vec<Clash>) {
        if self.state.status().is_finished() {
            clashes.clear();
        }
        let known = std::mem::replace(&mut self.state.clashes, clashes.clone());
        clashes.iter().filter(|clash| !known.contains(clash)).for_each(|clash| self.warn(clash.to_string()));
    }

    fn on_landed(&mut self, key: &IssueKey) {
        for link in self.state.issue.sub_issues.iter_mut().filter(|link| link.key == *key) {
            link.state = IssueState::Completed;
        }
        if let Some(blocker) =
            self.state.issue.blockers.iter_mut().find(|blocker| blocker.key == *key && blocker.open)
        {
            blocker.open = false;
            self.note(format!("{key} has landed."));
        }
    }

    pub(super) fn on_issue(&mut self, issue: &Issue) {
        self.take_issue(issue);
        match (issue.state, self.state.status()) {
            (state, status) if state.is_open() || status.is_finished() => {}
            (IssueState::Completed, Status::Tracking) => self.finish(Rest::Done, "Its issue was completed."),
            _ => self.finish(Rest::Cancelled, "Its issue was closed."),
        }
    }

    pub(super) fn take_issue(&mut self, issue: &Issue) {
        let blockers = issue.blocked_by.iter().map(|link| {
            let known = self.state.issue.blockers.iter().find(|blocker| blocker.key == link.key);
            let open = link.state.is_open();
            let kind = match known {
                _ if open && self.has_begun_work() => BlockerKind::Merge,
                Some(known) => known.kind,
                None => BlockerKind::Start,
            };
            Blocker::builder().key(link.key.clone()).title(&link.title).kind(kind).open(open).build()
        });
        self.state.issue.blockers = blockers.collect();
        self.state.issue.is_missing = false;
        self.state.issue.title.clone_from(&issue.title);
        self.state.issue.url.clone_from(&issue.url);
        self.state.issue.project.clone_from(&issue.project);
        self.state.issue.parent = issue.parent.as_ref().map(|parent| parent.key.clone());
        self.state.issue.sub_issues.clone_from(&issue.sub_issues);
        self.state.issue.branch_name.clone_from(&issue.branch_name);
    }
}
