//! What each of Codex's notifications does to a session.

use coli_protocol::{ActivityKind, ContextFill, MessageState, Timestamp};
use serde_json::Value;

use super::{Session, Turn};
use crate::cli::Effect;
use crate::cli::rpc::{self, Unreadable};
use crate::cli::wording::COMPACTED;
use crate::codex::failure::MAX_RETRIES;
use crate::codex::frames::{
    CallFailed, Item, ItemChanged, Quota, QuotaUpdated, Resolved, TurnChanged, UsageUpdated,
};
use crate::{Event, Sign};

impl Session {
    pub(super) fn on_notification(&mut self, method: &str, params: &Value) -> Result<(), Unreadable> {
        match method {
            "turn/started" | "turn/completed" => match rpc::read(method, params)? {
                // Any other thread is a subagent's.
                TurnChanged { thread_id, .. } if thread_id != self.thread => {}
                TurnChanged { turn, .. } if method == "turn/started" => self.on_turn_started(turn.id),
                TurnChanged { turn, .. } => self.on_turn_completed(turn),
            },
            "item/started" => {
                let ItemChanged { item, .. } = rpc::read(method, params)?;
                self.transcript.started(item, &mut self.lifecycle);
            }
            "item/completed" => self.on_item(rpc::read(method, params)?),
            "thread/tokenUsage/updated" => self.on_usage(rpc::read(method, params)?),
            "account/rateLimits/updated" => {
                self.on_quota(rpc::read::<QuotaUpdated>(method, params)?.rate_limits)
            }
            "serverRequest/resolved" if self.lifecycle.is_running() => {
                let Resolved { request_id } = rpc::read(method, params)?;
                self.lifecycle.emit(self.asking.withdraw(|asked| asked.request.id == request_id));
            }
            "error" => self.on_call_failed(rpc::read(method, params)?),
            _ if method.starts_with("item/") => self.lifecycle.signal(Sign::Alive),
            _ => {}
        }
        Ok(())
    }

    fn on_item(&mut self, ItemChanged { thread_id, item }: ItemChanged) {
        let is_own = thread_id == self.thread;
        match item {
            Item::UserMessage { client_id: None } => return,
            Item::UserMessage { client_id: Some(id) } => return self.on_echo(&id),
            Item::ContextCompaction if is_own => {
                self.is_compaction_due = false;
                return self.lifecycle.log(ActivityKind::Note, COMPACTED);
            }
            Item::CommandExecution { id, .. } => self.transcript.command_ended(&id, &mut self.lifecycle),
            Item::AgentMessage { text } if is_own => self.transcript.said(text.trim(), &mut self.lifecycle),
            _ => {}
        }
        self.on_reply();
    }

    fn on_echo(&mut self, echoed: &str) {
        let read =
            self.letters.extract_if(.., |letter| letter.id.as_ref().is_some_and(|id| id.as_str() == echoed));
        let receipts = read.filter_map(|letter| letter.id);
        self.lifecycle
            .emit(receipts.map(|message| Event::Receipt { message, state: MessageState::Delivered }));
    }

    fn on_reply(&mut self) {
        self.retries = 0;
        if !std::mem::replace(&mut self.is_prompt_read, true) {
            self.lifecycle.add([Effect::PromptRead]);
        }
    }

    fn on_usage(&mut self, UsageUpdated { thread_id, turn_id, token_usage: usage }: UsageUpdated) {
        let is_own = thread_id == self.thread;
        let is_replay = match &self.turn {
            Turn::Running(turn) => is_own && turn_id != *turn,
            Turn::None | Turn::Requested => !self.ledger.knows(&thread_id),
        };
        if is_replay {
            self.ledger.start_from(&thread_id, usage.total);
        }
        self.lifecycle.emit(self.ledger.count(&thread_id, usage.total));
        if is_own && let Some(size) = usage.model_context_window {
            self.lifecycle
                .emit(ContextFill::new(usage.last.total_tokens, size).map(|fill| Event::Context { fill }));
        }
    }

    fn on_quota(&mut self, Quota { limit_id, primary, secondary }: Quota) {
        for window in [primary, secondary].into_iter().flatten() {
            let Some((minutes, seconds)) = window.window_duration_mins.zip(window.resets_at) else {
                continue;
            };
            let used_percent = window.used_percent.clamp(0.0, 100.0) as u8;
            let resets_at = Timestamp(seconds.saturating_mul(1000));
            if used_percent == 100 {
                self.resets_at = self.resets_at.max(Some(resets_at));
            }
            // Any other allowance is one model's, and says nothing of the runtime.
            if matches!(limit_id.as_deref(), None | Some("codex")) {
                self.lifecycle.emit([Event::Quota { window: window_name(minutes), used_percent, resets_at }]);
            }
        }
    }

    fn on_call_failed(&mut self, CallFailed { error, will_retry }: CallFailed) {
        // The turn's end repeats the last error.
        if !will_retry {
            return;
        }
        self.retries += 1;
        self.lifecycle.warn(&error.message);
        if self.retries >= MAX_RETRIES {
            self.fail(&error);
        }
    }
}

fn window_name(minutes: u64) -> String {
    let (length, unit) = [(24 * 60, 'd'), (60, 'h')]
        .into_iter()
        .find(|(length, _)| minutes.is_multiple_of(*length))
        .unwrap_or((1, 'm'));
    format!("{}{unit}", minutes / length)
}
