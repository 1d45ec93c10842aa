//! Write scopes: which task has to wait for which.

use coli_protocol::Task;

/// The tasks whose scopes are taken: those that have slots, and those that wait for nothing but a scope. Without
/// the latter, a stream of narrow tasks would starve a wide one.
pub struct Taken<'a>(Vec<&'a Task>);

impl<'a> Taken<'a> {
    pub fn by(holders: impl Iterator<Item = &'a Task>) -> Self {
        Self(holders.filter(|task| !task.scope.is_empty()).collect())
    }

    /// Takes the task's scope, or its place in the line for that. Gives the task in its way, and where they overlap.
    pub fn take(&mut self, task: &'a Task) -> Option<(&'a Task, &'a str)> {
        if task.scope.is_empty() {
            return None;
        }
        let mut others = self.0.iter().filter(|other| other.repo_path == task.repo_path);
        let obstacle = others.find_map(|other| Some((*other, other.scope.overlap(&task.scope)?)));
        self.0.push(task);
        obstacle
    }
}
