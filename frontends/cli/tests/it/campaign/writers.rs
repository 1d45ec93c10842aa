//! Looks, all through a run, for the processes of two sessions in one task's worktree.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::world::processes_at_home;

const INTERVAL: Duration = Duration::from_millis(100);

/// The watch ends when this is dropped.
pub struct Writers(Arc<Mutex<BTreeSet<String>>>);

impl Writers {
    pub fn watch(home: &Path) -> Self {
        let (clashes, home) = (Arc::<Mutex<BTreeSet<String>>>::default(), home.to_owned());
        let shared = Arc::downgrade(&clashes);
        thread::spawn(move || {
            while let Some(clashes) = shared.upgrade() {
                // A scan takes time, so it may see one session end and the next begin. Two cannot.
                let first = pairs(&home);
                if !first.is_empty() {
                    clashes.lock().unwrap().extend(first.intersection(&pairs(&home)).cloned());
                }
                thread::sleep(INTERVAL);
            }
        });
        Self(clashes)
    }

    pub fn clashes(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().cloned().collect()
    }
}

fn pairs(home: &Path) -> BTreeSet<String> {
    let processes = processes_at_home(home);
    let marks = processes.iter().filter_map(|it| it.variable("COLI_TASK").zip(it.variable("COLI_RUNNER")));
    let marks = Vec::from_iter(BTreeSet::from_iter(marks));
    marks.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| format!("{pair:?}")).collect()
}
