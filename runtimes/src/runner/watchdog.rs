//! Tells when an agent has stalled: it is silent, or it only repeats itself.

use std::collections::HashSet;
use std::time::Duration;

use coli_protocol::ActivityKind;
use tokio::time::Instant;

use crate::link::digest;
use crate::{Event, Sign};

/// Lines of activity without progress before the time that they take counts. A few slow commands that
/// are run again after an edit are no loop.
const IDLE_LINES: u32 = 10;

pub struct Watchdog {
    limit: Option<Duration>,
    last_sign: Instant,
    last_progress: Instant,
    lines_since_progress: u32,
    steps: HashSet<u64>,
    is_command_running: bool,
}

impl Watchdog {
    pub fn new(limit: Option<Duration>, now: Instant) -> Self {
        Self {
            limit,
            last_sign: now,
            last_progress: now,
            lines_since_progress: 0,
            steps: HashSet::new(),
            is_command_running: false,
        }
    }

    pub fn on_event(&mut self, event: &Event, now: Instant) {
        self.last_sign = now;
        match event {
            Event::Activity { kind, text } => {
                self.lines_since_progress = self.lines_since_progress.saturating_add(1);
                if *kind == ActivityKind::Tool {
                    self.on_sign(Sign::Step(digest(text)), now);
                }
            }
            Event::Answered { .. } | Event::Withdrawn { .. } => self.progress(now),
            _ => {}
        }
    }

    pub fn on_sign(&mut self, sign: Sign, now: Instant) {
        self.last_sign = now;
        match sign {
            Sign::CommandRunning(is_running) => self.is_command_running = is_running,
            Sign::Step(step) if self.steps.insert(step) => self.progress(now),
            Sign::Step(_) | Sign::Alive => {}
        }
    }

    fn progress(&mut self, now: Instant) {
        self.last_progress = now;
        self.lines_since_progress = 0;
    }

    /// When the agent counts as stalled if nothing changes, unless it waits for an answer or a tool's result.
    pub fn deadline(&self) -> Option<Instant> {
        if self.is_command_running {
            return None;
        }
        let since = if self.is_looping() { self.last_progress } else { self.last_sign };
        since.checked_add(self.limit?)
    }

    pub fn reason(&self) -> String {
        let span = match self.limit.unwrap_or_default().as_secs() {
            seconds @ ..120 => format!("{seconds} s"),
            seconds => format!("{} minutes", seconds / 60),
        };
        match self.is_looping() {
            true => format!("For {span} the agent did nothing that it had not done before."),
            false => format!("For {span} the agent was silent, with no command running."),
        }
    }

    fn is_looping(&self) -> bool {
        self.lines_since_progress >= IDLE_LINES
    }
}

#[cfg(test)]
mod tests {
    use coli_protocol::QuestionId;

    use super::*;

    #[test]
    fn only_silence_or_repetition_has_a_deadline() {
        let start = Instant::now();
        let minute = |count: u64| start + Duration::from_mins(count);
        let tool = |text: &str| Event::activity(ActivityKind::Tool, text);
        let mut dog = Watchdog::new(Some(Duration::from_mins(15)), start);
        assert_eq!(dog.deadline(), Some(minute(15)));

        dog.on_event(&tool("Bash make"), minute(1));
        dog.on_sign(Sign::CommandRunning(true), minute(1));
        assert_eq!(dog.deadline(), None);
        dog.on_sign(Sign::CommandRunning(false), minute(40));
        assert_eq!(dog.deadline(), Some(minute(55)));
        assert!(dog.reason().contains("silent"));

        dog.on_event(&Event::Answered { id: QuestionId::new("q") }, minute(100));

        (1..=10).for_each(|count| dog.on_event(&tool("Bash make"), minute(100 + count)));
        assert_eq!(dog.deadline(), Some(minute(115)));
        assert!(dog.reason().contains("nothing that it had not done"));

        dog.on_sign(Sign::step("an edit"), minute(111));
        dog.on_sign(Sign::step("an edit"), minute(112));
        assert_eq!((dog.deadline(), dog.last_progress), (Some(minute(127)), minute(111)));
        assert_eq!(Watchdog::new(None, start).deadline(), None);
    }
}
