//! Holding a reply back, so that a test can act in the middle of a turn.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Holds every reply that is [held at](crate::Reply::held_at) it. Clones are the same gate.
#[derive(Debug, Clone, Default)]
pub struct Gate {
    reached: Arc<(Mutex<bool>, Condvar)>,
    released: CancellationToken,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Blocks until a request has come to the gate. Panics if none does in two minutes.
    pub fn wait_until_reached(&self) {
        let (reached, changed) = &*self.reached;
        let reached = reached.lock().unwrap_or_else(PoisonError::into_inner);
        let (reached, _) = changed
            .wait_timeout_while(reached, PATIENCE, |reached| !*reached)
            .unwrap_or_else(PoisonError::into_inner);
        assert!(*reached, "no request came to the gate");
    }

    /// [`Gate::wait_until_reached`] for a tokio test.
    pub async fn reached(&self) {
        let gate = self.clone();
        tokio::task::spawn_blocking(move || gate.wait_until_reached()).await.expect("the gate is reached");
    }

    /// Lets the held replies go, and all later ones.
    pub fn release(&self) {
        self.released.cancel();
    }

    pub(crate) async fn pass(&self) {
        let (reached, changed) = &*self.reached;
        *reached.lock().unwrap_or_else(PoisonError::into_inner) = true;
        changed.notify_all();
        self.released.cancelled().await;
    }
}
