//! Staying away from a service for as long as it has asked.

use std::time::{Duration, SystemTime};

use coli_protocol::Outage;
use parking_lot::Mutex;

use crate::{ProviderError, Result};

/// The wait when the service names none. It doubles with each refusal in a row.
const FIRST_GUESS: Duration = Duration::from_secs(60);
/// A reset that is already past means that the clocks differ, and is no reason to ask at once.
const SHORTEST: Duration = Duration::from_secs(1);
/// Both services budget by the hour, so anything longer is a wrong clock or a wrong header.
const LONGEST: Duration = Duration::from_secs(3600);

/// Guards one rate limit.
#[derive(Debug)]
pub struct RateGate {
    service: String,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// By the wall clock, which goes on while a laptop sleeps.
    until: Option<SystemTime>,
    guesses: u32,
}

impl RateGate {
    pub fn new(service: impl Into<String>) -> Self {
        Self { service: service.into(), state: Mutex::default() }
    }

    /// Call it before each request.
    pub fn check(&self) -> Result<()> {
        match self.state.lock().until.and_then(|until| until.duration_since(SystemTime::now()).ok()) {
            Some(left) => Err(self.refusal(left)),
            None => Ok(()),
        }
    }

    /// The service refused a request, or has no budget left for the next. Gives the error to report.
    pub fn close(&self, wait: Option<Duration>) -> ProviderError {
        let mut state = self.state.lock();
        let wait = wait.unwrap_or_else(|| {
            let guess = FIRST_GUESS.saturating_mul(2_u32.saturating_pow(state.guesses));
            state.guesses = state.guesses.saturating_add(1);
            guess
        });
        let wait = wait.clamp(SHORTEST, LONGEST);
        state.until = state.until.max(Some(SystemTime::now() + wait));
        self.refusal(wait)
    }

    /// A request went through, so the next guess is short again.
    pub fn passed(&self) {
        self.state.lock().guesses = 0;
    }

    /// How long it is until a reset that a header gives as time since the epoch.
    pub fn time_until(reset: Duration) -> Duration {
        reset.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    fn refusal(&self, wait: Duration) -> ProviderError {
        ProviderError::Unavailable {
            message: format!("{} has rate limited this account. Wait for the limit to reset.", self.service),
            cause: Outage::RateLimited,
            retry_after: Some(wait),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(error: ProviderError) -> u64 {
        let ProviderError::Unavailable { retry_after: Some(wait), .. } = error else { panic!("{error:?}") };
        wait.as_secs()
    }

    #[test]
    fn a_guessed_wait_doubles_until_a_request_passes() {
        let gate = RateGate::new("Linear");
        let waits: Vec<u64> = (0..8).map(|_| seconds(gate.close(None))).collect();
        assert_eq!(waits, [60, 120, 240, 480, 960, 1920, 3600, 3600]);
        gate.passed();
        assert_eq!(seconds(gate.close(None)), 60);
    }

    #[test]
    fn an_absurd_wait_is_bounded_and_a_short_one_does_not_reopen_the_gate() {
        let gate = RateGate::new("Linear");
        assert_eq!(gate.check(), Ok(()));
        assert_eq!(seconds(gate.close(Some(Duration::MAX))), 3600);
        assert_eq!(seconds(gate.close(Some(Duration::ZERO))), 1);
        assert!(seconds(gate.check().unwrap_err()) > 60);
    }
}
