//! What each of Codex's notifications does to a session.

use coli_protocol::{ActivityKind, ContextFill, MessageId, MessageState, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::{Session, Turn};
use crate::cli::Effect;
use crate::cli::rpc::text;
use crate::cli::wording::COMPACTED;
use crate::codex::failure::{self, MAX_RETRIES};
use crate::codex::ledger::Totals;
use crate::{Event, Sign};

impl Session {
    pub(super) fn on_notification(&mut self, method: &str, params: &Value) {
        // Any other is a subagent's.
        let is_own = params["threadId"] == *self.thread;
        match method {
            "turn/started" if is_own => self.on_turn_started(text(&params["turn"]["id"])),
            "turn/completed" if is_own => self.on_turn_completed(&params["turn"]),
            "item/started" => {
                if params["item"]["type"] == "fileChange" {
                    self.last_edit = params["item"].clone();
                }
                self.transcript.started(&params["item"], &mut self.course);
            }
            "item/completed" => self.on_item(&params["item"], is_own),
            "thread/tokenUsage/updated" => self.on_usage(params, is_own),
            "account/rateLimits/updated" => self.on_quota(&params["rateLimits"]),
            "serverRequest/resolved" if self.course.is_running() => {
                self.course.emit(self.asking.withdraw(|asked| asked.request.id == params["requestId"]));
            }
            "error" if params["willRetry"] == true => self.on_retry(&params["error"]),
            _ if method.starts_with("item/") => self.course.signal(Sign::Alive),
            _ => {}
        }
    }

    fn on_item(&mut self, item: &Value, is_own: bool) {
        self.transcript.completed(item, is_own, &mut self.course);
        match text(&item["type"]) {
            "userMessage" => {
                let is_echoed = |id: &MessageId| item["clientId"] == id.as_str();
                let read = self.letters.extract_if(.., |letter| letter.id.as_ref().is_some_and(is_echoed));
                let receipts = read.filter_map(|letter| letter.id);
                self.course
                    .emit(receipts.map(|message| Event::Receipt { message, state: MessageState::Delivered }));
            }
            "contextCompaction" if is_own => {
                self.is_compaction_due = false;
                self.course.log(ActivityKind::Note, COMPACTED);
            }
            _ => self.on_reply(),
        }
    }

    fn on_reply(&mut self) {
        self.retries = 0;
        if !std::mem::replace(&mut self.is_prompt_read, true) {
            self.course.add([Effect::PromptRead]);
        }
    }

    fn on_usage(&mut self, params: &Value, is_own: bool) {
        let (thread, usage) = (text(&params["threadId"]), &params["tokenUsage"]);
        let Ok(totals) = Totals::deserialize(&usage["total"]) else {
            return self.course.emit([Event::Unreported { tokens: 0, micro_usd: 0 }]);
        };
        let is_replay = match &self.turn {
            Turn::Running(turn) => is_own && params["turnId"] != **turn,
            Turn::None | Turn::Requested => !self.ledger.knows(thread),
        };
        if is_replay {
            self.ledger.start_from(thread, totals);
        }
        self.course.emit(self.ledger.count(thread, totals));
        let figures = usage["last"]["totalTokens"].as_u64().zip(usage["modelContextWindow"].as_u64());
        let fill = figures.filter(|_| is_own).and_then(|(used, size)| ContextFill::new(used, size));
        self.course.emit(fill.map(|fill| Event::Context { fill }));
    }

    fn on_quota(&mut self, limits: &Value) {
        let windows = ["primary", "secondary"].map(|name| read_window(&limits[name]));
        for (minutes, used_percent, resets_at) in windows.into_iter().flatten() {
            if used_percent >= 100 {
                self.resets_at = self.resets_at.max(Some(resets_at));
            }
            // Any other allowance is one model's, and says nothing of the runtime.
            if matches!(text(&limits["limitId"]), "" | "codex") {
                self.course.emit([Event::Quota { window: window_name(minutes), used_percent, resets_at }]);
            }
        }
    }

    fn on_retry(&mut self, error: &Value) {
        self.retries += 1;
        self.course.warn(text(&error["message"]));
        if self.retries >= MAX_RETRIES {
            self.abort(failure::of_turn(error, self.resets_at));
        }
    }
}

fn read_window(window: &Value) -> Option<(u64, u8, Timestamp)> {
    let used_percent = window["usedPercent"].as_f64()?.clamp(0.0, 100.0) as u8;
    let resets_at = Timestamp(window["resetsAt"].as_u64()?.saturating_mul(1000));
    Some((window["windowDurationMins"].as_u64()?, used_percent, resets_at))
}

fn window_name(minutes: u64) -> String {
    let (length, unit) = [(24 * 60, 'd'), (60, 'h')]
        .into_iter()
        .find(|(length, _)| minutes.is_multiple_of(*length))
        .unwrap_or((1, 'm'));
    format!("{}{unit}", minutes / length)
}
