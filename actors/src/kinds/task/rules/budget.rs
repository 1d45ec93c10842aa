//! Where unattended work stops and asks: at a budget, or at a stall.

use coli_protocol::{Choice, QuestionKind, SessionKind};

use super::Rules;
use super::questions::{CARRY_ON, TRY_AGAIN};
use crate::kinds::task::state::Rest;
use crate::scheduler::day;

const STOP: &str = "Stop";
/// How often a stalled agent is started again before the operator is asked.
const NUDGES: u32 = 1;

impl Rules<'_> {
    pub(super) fn is_over_budget(&self) -> bool {
        let used = self.state.spending.of_budget();
        let left = self.cx.settings.bounds(used.tokens, used.micro_usd);
        left.tokens == Some(0) || left.micro_usd == Some(0)
    }

    pub(super) fn ask_for_budget(&mut self) {
        let used = self.state.spending.of_budget();
        let budget = self.cx.settings.budget;
        let spent = match (budget.task_tokens.map(u64::from), budget.task_cost()) {
            (Some(limit), cost) if used.tokens >= limit || cost.is_none() => {
                format!("It has used {} tokens, and `budget.taskTokens` is {limit}.", used.tokens)
            }
            (_, limit) => format!(
                "It has cost {}, and `budget.taskUsd` is {}.",
                dollars(used.micro_usd),
                dollars(limit.unwrap_or_default())
            ),
        };
        self.ask_to_spend_more(&spent, "Allow as much again.");
    }

    pub(super) fn is_held_back_today(&self) -> bool {
        day::holds_back(self.state.spending.day_waived_until, self.cx.schedule)
    }

    pub(super) fn on_day_spent(&mut self) {
        let is_spending = self
            .state
            .live_run()
            .is_some_and(|run| run.agent.is_some() && run.kind != SessionKind::Coordinator)
            && self.state.question.is_none();
        if is_spending && self.is_held_back_today() {
            let budget = dollars(self.cx.settings.budget.day_cost().unwrap_or_default());
            let spent = format!("Today's work has cost all of `budget.dayUsd`, which is {budget}.");
            self.ask_to_spend_more(&spent, "Let this task go on today, within its own budget.");
        }
    }

    fn ask_to_spend_more(&mut self, spent: &str, grant: &str) {
        let options = vec![
            Choice::new(CARRY_ON, format!("{grant} Any other answer is refused.")),
            Choice::new(STOP, "Leave it stopped."),
        ];
        self.keep_work("at its budget");
        self.ask_one(
            QuestionKind::Budget,
            "Budget",
            format!("{spent} Its work is kept in a checkpoint. Go on?"),
            options,
        );
    }

    /// Returns whether the answer is one of the options. No other words may be taken as leave to spend.
    pub(super) fn take_budget_answer(&mut self, answer: &str) -> bool {
        match answer {
            CARRY_ON => {
                self.renew_budgets();
                self.queue();
            }
            STOP if self.state.maintenance().is_some() => self.rest(Rest::Offered),
            STOP => self.rest(Rest::Stopped),
            _ => return false,
        }
        true
    }

    /// Lets it past whichever budget stands in its way.
    pub(super) fn renew_budgets(&mut self) {
        if self.is_over_budget() {
            self.state.spending.budget_start = self.state.spending.total();
        }
        if self.is_held_back_today() {
            self.state.spending.day_waived_until = self.cx.schedule.day_spent_until;
        }
    }

    pub(super) fn on_stalled(&mut self, reason: String) {
        self.state.retries.stalls += 1;
        if self.state.retries.stalls <= NUDGES {
            self.warn(format!("{reason} It is stopped, and started again with a nudge."));
        } else {
            let options =
                vec![Choice::new(TRY_AGAIN, "Send the agent back. Any other answer goes to it too.")];
            self.ask_one(
                QuestionKind::Stall,
                "Stalled",
                format!("It has stalled again after a nudge. {reason}"),
                options,
            );
        }
        self.state.memory.nudge = Some(reason);
    }
}

fn dollars(micro_usd: u64) -> String {
    format!("${:.2}", micro_usd as f64 / 1e6)
}
