//! When to restart what has crashed, and when to stop trying.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// A crash that repeats this often within the window will not go away by restarting.
const RESTARTS: usize = 5;
const WINDOW: Duration = Duration::from_secs(60);
const RESTART_DELAY: Backoff = Backoff { first: Duration::from_millis(20), longest: Duration::from_secs(5) };

/// Delays that double.
#[derive(Debug, Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The delay after `failures` failures in a row, counted from 1.
    pub fn after(self, failures: u32) -> Duration {
        self.first.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(self.longest)
    }
}

/// One child's recent crashes.
#[derive(Debug, Default)]
pub struct RestartBudget {
    crashes: VecDeque<Instant>,
}

/// What a crash leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Restart {
    pub after: Duration,
    /// A supervisor that can do without the child gives up on it now.
    pub budget_spent: bool,
}

impl RestartBudget {
    pub fn record_crash(&mut self, now: Instant) -> Restart {
        self.crashes.retain(|crash| now.duration_since(*crash) < WINDOW);
        self.crashes.push_back(now);
        let crashes = self.crashes.len();
        Restart {
            after: RESTART_DELAY.after(u32::try_from(crashes).unwrap_or(u32::MAX)),
            budget_spent: crashes > RESTARTS,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_crashes_back_off_and_spend_the_budget() {
        let mut budget = RestartBudget::default();
        let now = Instant::now();
        let restarts: Vec<_> = (0..6).map(|_| budget.record_crash(now)).collect();
        let delays: Vec<_> = restarts.iter().map(|restart| restart.after.as_millis()).collect();
        assert_eq!(delays, [20, 40, 80, 160, 320, 640]);
        assert_eq!(restarts.iter().position(|restart| restart.budget_spent), Some(5));
    }

    #[test]
    fn rare_crashes_never_spend_it() {
        let mut budget = RestartBudget::default();
        let start = Instant::now();
        assert!((0..100).all(|crash| !budget.record_crash(start + WINDOW / 2 * crash).budget_spent));
    }

    #[test]
    fn a_delay_stops_growing() {
        assert_eq!(RESTART_DELAY.after(u32::MAX), RESTART_DELAY.longest);
    }
}
