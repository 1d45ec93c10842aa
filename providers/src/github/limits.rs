//! GitHub's rate limits: a budget each for REST and GraphQL, and a secondary limit over both.

use std::time::Duration;

use super::refusal::words;
use crate::Result;
use crate::http::{Envelope, RateGate, Reply, StatusCode};

const PRIMARY: &[&str] = &["rate limit exceeded", "rate limit already exceeded"];
const SECONDARY: &[&str] = &["secondary rate limit", "abuse detection", "submitted too quickly"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Budget {
    Rest,
    Graphql,
}

pub(super) struct Limits {
    rest: RateGate,
    graphql: RateGate,
    secondary: RateGate,
}

impl Limits {
    pub fn new(service: &str) -> Self {
        let [rest, graphql, secondary] = [service; 3].map(RateGate::new);
        Self { rest, graphql, secondary }
    }

    pub fn check(&self, budget: Budget) -> Result<()> {
        self.secondary.check()?;
        self.gate(budget).check()
    }

    /// Learns from a reply, and fails if a limit has turned its request away.
    pub fn observe(&self, budget: Budget, reply: &Reply) -> Result<()> {
        let is_spent = reply.number("x-ratelimit-remaining") == Some(0);
        let reset = reply.number("x-ratelimit-reset").filter(|_| is_spent);
        let reset = reset.map(|seconds| RateGate::time_until(Duration::from_secs(seconds)));
        let errors = if budget == Budget::Graphql { Envelope::of(reply).errors } else { Vec::new() };
        let mut said: String = errors.iter().map(|error| error.message.as_str()).collect();
        if reply.status.is_client_error() {
            said.push_str(&words(reply));
        }
        let said = said.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));

        let wait = reply.retry_after();
        let is_primary = says(PRIMARY)
            || errors
                .iter()
                .any(|error| matches!(error.kind.as_deref(), Some("RATE_LIMITED" | "RATE_LIMIT")));
        let is_turned_away = reply.status == StatusCode::TOO_MANY_REQUESTS
            || (reply.status == StatusCode::FORBIDDEN && (is_spent || wait.is_some()));
        if says(SECONDARY) || (is_turned_away && !is_spent && !is_primary) {
            return Err(self.secondary.close(wait.or(reset)));
        }
        if is_primary || is_turned_away {
            return Err(self.gate(budget).close(wait.or(reset)));
        }
        if reset.is_some() {
            // This request had the last of the budget. The next would be turned away.
            self.gate(budget).close(reset);
        } else if reply.status.is_success() {
            self.gate(budget).passed();
            self.secondary.passed();
        }
        Ok(())
    }

    fn gate(&self, budget: Budget) -> &RateGate {
        match budget {
            Budget::Rest => &self.rest,
            Budget::Graphql => &self.graphql,
        }
    }
}
