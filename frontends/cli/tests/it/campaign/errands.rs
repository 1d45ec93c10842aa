//! What some operators do beside their task: a proposal, a review, a plan, or the todo list.

use std::thread::sleep;
use std::time::Instant;

use coli_doubles::github::{OPERATOR, STRANGER};
use coli_protocol::{Outcome, PlanStatus, ReviewStatus};
use serde_json::{Value, json};

use super::agent::{GOAL, MODELS, PROPOSAL, WINDOW};
use super::operator::{LOOK_EVERY, Operator, SPENT_BUDGETS};

impl Operator<'_> {
    pub fn run_errand(&mut self) -> Result<(), String> {
        match self.number % 8 {
            0 => self.propose(),
            1 | 4 => self.review(),
            2 | 6 => self.plan(),
            7 => self.require(json!({"type": "refresh_todo", "rank": true})).map(drop),
            _ => Ok(()),
        }
    }

    fn propose(&mut self) -> Result<(), String> {
        let (sentence, root) = (format!("{PROPOSAL}, {}", self.number), &self.hosted.world.repo);
        self.require(json!({"type": "propose", "kind": "issue", "sentence": sentence, "root": root}))?;
        self.account.proposal = Some(sentence);
        Ok(())
    }

    fn review(&mut self) -> Result<(), String> {
        let (remote, branch) = (&self.hosted.services.remote, format!("strangers-{}", self.number));
        remote.commit(&branch, &format!("{branch}.txt"), "Hello.\n");
        let pull = remote.open_pull(STRANGER, &branch, "main", "Greet", "");
        pull.request_review(OPERATOR, "2026-03-02T14:00:00Z");
        let key = format!("{}#{}", remote.name(), pull.number());
        let start = json!({"type": "start_review", "key": key, "model": self.reading_model()});
        self.require(start.clone())?;
        self.until(&json!({"type": "get_review", "key": key}), &start, |outcome| match outcome {
            Outcome::Review(it) if it.review.status == ReviewStatus::Reviewing => None,
            Outcome::Review(it) if it.review.status == ReviewStatus::Ready => Some(Ok(())),
            Outcome::Review(it) => Some(Err(format!("it is {}: {:?}", it.review.status, it.review.error))),
            outcome => Some(Err(format!("{outcome:?}"))),
        })?;
        self.require(json!({"type": "post_review", "key": key}))?;
        self.account.reviewed = Some(pull.number());
        Ok(())
    }

    fn plan(&mut self) -> Result<(), String> {
        let (goal, root) = (format!("{GOAL}{}", self.number), &self.hosted.world.repo);
        let text = format!("{goal}.");
        let new = json!({"type": "new_plan", "goal": text, "root": root, "model": self.reading_model()});
        let Outcome::Plan(made) = self.require(new)? else { return Err("no plan was made".into()) };
        let plan = made.plan;
        let again = json!({"type": "chat_plan", "plan": plan.id, "text": text});
        let hash =
            self.until(&json!({"type": "get_plan", "plan": plan.id}), &again, |outcome| match outcome {
                Outcome::Plan(it) if it.plan.status == PlanStatus::Planning => None,
                Outcome::Plan(it) if it.plan.hash.is_some() => it.plan.hash.map(Ok),
                outcome => Some(Err(format!("{outcome:?}"))),
            })?;
        self.require(json!({"type": "publish_plan", "plan": plan.id}))?;
        self.require(json!({"type": "approve_plan", "plan": plan.id, "hash": hash}))?;
        self.account.planned = Some(goal);
        Ok(())
    }

    /// A window cannot be made to read only.
    fn reading_model(&self) -> &'static str {
        Some(MODELS[self.number % MODELS.len()]).filter(|model| *model != WINDOW).unwrap_or(MODELS[0])
    }

    /// Looks until a turn is over, and orders it `again` if faults have spent its retries.
    fn until<T>(
        &mut self,
        query: &Value,
        again: &Value,
        look: impl Fn(Outcome) -> Option<Result<T, String>>,
    ) -> Result<T, String> {
        while Instant::now() < self.deadline {
            match look(self.send(query)?.map_err(|refusal| refusal.message)?) {
                Some(Err(failure)) if SPENT_BUDGETS.iter().any(|it| failure.contains(it)) => {
                    self.account.resumed += 1;
                    self.require(again.clone())?;
                }
                Some(result) => return result,
                None => sleep(LOOK_EVERY),
            }
        }
        Err(format!("{query} never settled"))
    }
}
