//! Taking turns at something that has a name.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

/// It remembers a name only while somebody has its turn or waits for it.
#[derive(Default)]
pub struct Turns(parking_lot::Mutex<HashMap<String, Weak<Mutex<()>>>>);

impl Turns {
    pub async fn take(&self, name: &str) -> OwnedMutexGuard<()> {
        self.lock_for(name).lock_owned().await
    }

    fn lock_for(&self, name: &str) -> Arc<Mutex<()>> {
        let mut locks = self.0.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(name).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(name.to_owned(), Arc::downgrade(&lock));
        lock
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_name_waits_for_a_turn() {
        let turns = Turns::default();
        let take = |number: u32| turns.lock_for(&number.to_string()).try_lock_owned().ok();
        let held = Vec::from_iter((0..100).map(|number| take(number).unwrap()));
        assert!(take(7).is_none());
        drop(held);
        assert!(take(7).is_some());
        assert_eq!(turns.0.try_lock().unwrap().len(), 1);
    }
}
