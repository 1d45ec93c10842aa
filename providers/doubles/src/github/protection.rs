//! The rules of `main`, by branch protection and by a ruleset. No other branch has any.

use serde_json::{Value, json};

use super::Repo;
use super::graph::decision;
use super::jobs::{is_satisfied, rollup_state};
use super::state::{Comparison, PullRecord, PullState, RepoState};

const PROTECTED: &str = "main";

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Rules {
    pub requires_reviews: bool,
    pub has_merge_queue: bool,
    checks: Vec<String>,
    ruleset_checks: Vec<String>,
    is_strict: bool,
    requires_resolution: bool,
}

impl Repo {
    /// A merge into `main` then needs an approval, and `reviewDecision` is no longer null.
    pub fn require_reviews(&self) {
        self.edit_rules(|rules| rules.requires_reviews = true);
    }

    /// By the branch protection of `main`.
    pub fn require_checks(&self, names: &[&str]) {
        self.edit_rules(|rules| rules.checks = names.iter().map(|&name| name.to_owned()).collect());
    }

    pub fn require_checks_by_ruleset(&self, names: &[&str]) {
        self.edit_rules(|rules| rules.ruleset_checks = names.iter().map(|&name| name.to_owned()).collect());
    }

    /// What GitHub calls strict: a branch must hold the tip of `main`.
    pub fn require_up_to_date(&self) {
        self.edit_rules(|rules| rules.is_strict = true);
    }

    pub fn require_resolved_threads(&self) {
        self.edit_rules(|rules| rules.requires_resolution = true);
    }

    /// An entry waits until the test [merges](super::Pull::merge_from_queue) or drops it.
    pub fn require_merge_queue(&self) {
        self.edit_rules(|rules| rules.has_merge_queue = true);
    }

    /// An admin's token merges past all of these rules. At first, the operator is none.
    pub fn set_admin(&self, is_admin: bool) {
        self.shared.lock().repo(&self.name).is_admin = is_admin;
    }

    fn edit_rules(&self, edit: impl FnOnce(&mut Rules)) {
        edit(&mut self.shared.lock().repo(&self.name).rules);
    }
}

impl RepoState {
    pub(super) fn rules_of(&self, branch: &str) -> Rules {
        if branch == PROTECTED { self.rules.clone() } else { Rules::default() }
    }
}

impl Rules {
    /// Those of a `Ref`. An admin sees the protection in one field, and anybody else in another.
    pub fn fields(&self, is_admin: bool) -> Value {
        let protection = (*self != Self::default()).then(|| {
            json!({
                "requiresStatusChecks": !self.checks.is_empty(), "requiredStatusCheckContexts": self.checks,
                "requiresConversationResolution": self.requires_resolution,
            })
        });
        let (for_admins, for_others) = if is_admin { (protection, None) } else { (None, protection) };
        let mut rules = Vec::new();
        if !self.ruleset_checks.is_empty() {
            let checks = Vec::from_iter(self.ruleset_checks.iter().map(|name| json!({"context": name})));
            let parameters =
                json!({"__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": checks});
            rules.push(json!({"parameters": parameters}));
        }
        if self.has_merge_queue {
            rules.push(json!({"parameters": {"__typename": "MergeQueueParameters"}}));
        }
        json!({"branchProtectionRule": for_admins, "refUpdateRule": for_others, "rules": rules})
    }
}

/// It reads the same to an admin. With a merge queue GitHub is reported to give either `CLEAN` or `BLOCKED` to one
/// that lacks nothing, and this gives the less helpful.
pub(super) fn merge_state(repo: &mut RepoState, pull: &PullRecord) -> &'static str {
    if pull.is_mergeability_unknown || pull.state != PullState::Open {
        "UNKNOWN"
    } else if repo.compare(&pull.base, &pull.head) == Some(Comparison::Conflicting) {
        "DIRTY"
    } else if is_behind(repo, pull) {
        "BEHIND"
    } else if pull.is_draft || require_met(repo, pull).is_err() || repo.rules_of(&pull.base).has_merge_queue {
        "BLOCKED"
    } else if repo.jobs.get(&pull.head).is_some_and(|jobs| rollup_state(jobs) != "SUCCESS") {
        "UNSTABLE"
    } else {
        "CLEAN"
    }
}

/// The error is GitHub's message.
pub(super) fn require_met(repo: &RepoState, pull: &PullRecord) -> Result<(), String> {
    let rules = repo.rules_of(&pull.base);
    let jobs = repo.jobs.get(&pull.head).map_or(&[][..], Vec::as_slice);
    if rules.requires_reviews && decision(repo, pull) != "APPROVED" {
        return Err("At least 1 approving review is required by reviewers with write access.".into());
    }
    if let Some(name) =
        rules.checks.iter().chain(&rules.ruleset_checks).find(|name| !is_satisfied(jobs, name))
    {
        return Err(format!("Required status check \"{name}\" is expected."));
    }
    if rules.requires_resolution && pull.threads.iter().any(|thread| !thread.is_resolved) {
        return Err("All comments must be resolved.".into());
    }
    // A merge queue brings the branch up to date itself.
    if !rules.has_merge_queue && is_behind(repo, pull) {
        return Err("Head branch is out of date.".into());
    }
    Ok(())
}

fn is_behind(repo: &RepoState, pull: &PullRecord) -> bool {
    repo.rules_of(&pull.base).is_strict
        && repo.tips.get(&pull.base).is_some_and(|tip| !repo.git.is_ancestor(tip, &pull.head))
}
