//! Stopping a request half way, so that a test can act there.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Where a request is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Point {
    /// It has arrived, and changed nothing yet.
    BeforeEffect,
    /// It has had its effect, and no reply yet.
    AfterEffect,
}

/// Holds one request. Dropping it closes that request's connection, with no further effect and no reply.
#[must_use = "dropping a hold ends it"]
pub struct Hold(pub(crate) Arc<Latch>);

#[derive(Default)]
pub(crate) struct Latch {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    reached: bool,
    released: Option<bool>,
    finished: bool,
}

impl Hold {
    pub fn is_reached(&self) -> bool {
        self.0.state().reached
    }

    /// Blocks until a request is held. Panics if none is in two minutes.
    pub fn wait_until_reached(&self) {
        self.0.wait("no request came to the hold", |state| state.reached);
    }

    /// [`Hold::wait_until_reached`] for a tokio test.
    pub async fn reached(&self) {
        let latch = self.0.clone();
        tokio::task::spawn_blocking(move || latch.wait("no request came", |state| state.reached))
            .await
            .expect("the hold is reached");
    }

    /// Lets the request go on, and returns once it has had its effect, even if its sender is dead.
    pub fn release(self) {
        self.0.change(|state| state.released = Some(true));
        self.0.wait("the released request did not finish", |state| state.finished || !state.reached);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.change(|state| state.released = state.released.or(Some(false)));
    }
}

impl Latch {
    pub(crate) fn is_over(&self) -> bool {
        self.state().released.is_some()
    }

    /// Blocks until the test decides, and says whether the request may go on.
    pub(crate) fn pass(&self) -> bool {
        self.change(|state| state.reached = true);
        let state = self.changed.wait_while(self.state(), |state| state.released.is_none());
        state.unwrap_or_else(PoisonError::into_inner).released == Some(true)
    }

    pub(crate) fn finish(&self) {
        self.change(|state| state.finished = true);
    }

    fn wait(&self, complaint: &str, until: impl Fn(&State) -> bool) {
        let waited = self.changed.wait_timeout_while(self.state(), PATIENCE, |state| !until(state));
        assert!(until(&waited.unwrap_or_else(PoisonError::into_inner).0), "{complaint}");
    }

    fn change(&self, edit: impl FnOnce(&mut State)) {
        edit(&mut self.state());
        self.changed.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
