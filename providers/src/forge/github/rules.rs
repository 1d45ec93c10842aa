//! What a pull request's base asks of it, by branch protection and rulesets together.

use std::collections::BTreeSet;

use super::operations::{RuleParameters, Whole, present};

/// Those of the rules that the token may read.
#[derive(Default)]
pub(super) struct Rules<'a> {
    /// The names of the required checks.
    pub checks: BTreeSet<&'a str>,
    pub requires_resolution: bool,
}

impl<'a> Rules<'a> {
    pub fn of(pr: &'a Whole) -> Self {
        let mut rules = Self::default();
        let Some(base) = &pr.base_ref else { return rules };
        if let Some(rule) = &base.ref_update_rule {
            rules.checks.extend(present(&rule.required_status_check_contexts).map(String::as_str));
            rules.requires_resolution |= rule.requires_conversation_resolution;
        }
        if let Some(rule) = &base.branch_protection_rule {
            if rule.requires_status_checks {
                rules.checks.extend(present(&rule.required_status_check_contexts).map(String::as_str));
            }
            rules.requires_resolution |= rule.requires_conversation_resolution;
        }
        for rule in base.rules.iter().flat_map(|rules| present(&rules.nodes)) {
            match &rule.parameters {
                Some(RuleParameters::RequiredStatusChecksParameters(it)) => {
                    rules.checks.extend(it.required_status_checks.iter().map(|check| check.context.as_str()));
                }
                Some(RuleParameters::PullRequestParameters(it)) => {
                    rules.requires_resolution |= it.required_review_thread_resolution;
                }
                Some(RuleParameters::Unknown) | None => {}
            }
        }
        rules
    }
}
