//! What a test does to a pull request, as people would on GitHub's pages.

use super::state::{Post, PullRecord, PullState, Thread};
use super::{MergeMethod, Shared};

/// A pull request on the double.
#[derive(Clone)]
pub struct Pull {
    pub(super) shared: Shared,
    pub(super) index: usize,
}

impl Pull {
    /// How it stands now.
    pub fn record(&self) -> PullRecord {
        self.shared.synced().pulls[self.index].clone()
    }

    /// Its node id.
    pub fn id(&self) -> String {
        super::graph::pull_id(self.index)
    }

    pub fn number(&self) -> u64 {
        self.shared.lock().pulls[self.index].number
    }

    /// Changes its title, its body, its base or whatever else.
    pub fn edit(&self, edit: impl FnOnce(&mut PullRecord)) {
        edit(self.shared.synced().touch(self.index));
    }

    pub fn close(&self) {
        self.edit(|pull| pull.state = PullState::Closed);
    }

    pub fn reopen(&self) {
        self.edit(|pull| pull.state = PullState::Open);
    }

    /// Someone else merges it, draft or not.
    pub fn merge(&self, method: MergeMethod) {
        self.shared.synced().merge(self.index, method).expect("the pull request merges");
    }

    pub fn set_mergeability_unknown(&self, is_unknown: bool) {
        self.shared.lock().pulls[self.index].is_mergeability_unknown = is_unknown;
    }

    /// While it lags, it does not notice pushes.
    pub fn set_lagging(&self, is_lagging: bool) {
        self.shared.synced().pulls[self.index].is_lagging = is_lagging;
    }

    /// Starts a review thread, and gives its id.
    pub fn add_thread(&self, author: &str, path: &str, line: u64, body: &str) -> String {
        self.start_thread(author, path, line, body, false)
    }

    /// Starts a thread in a review that has not been submitted.
    pub fn add_pending_thread(&self, author: &str, path: &str, line: u64, body: &str) -> String {
        self.start_thread(author, path, line, body, true)
    }

    fn start_thread(&self, author: &str, path: &str, line: u64, body: &str, is_pending: bool) -> String {
        let mut state = self.shared.lock();
        let id = format!("PRRT_{}", state.tick());
        let comments = vec![Post { is_pending, ..state.post(author, body) }];
        let thread = Thread {
            id: id.clone(),
            path: path.into(),
            line,
            is_resolved: false,
            is_outdated: false,
            comments,
        };
        state.touch(self.index).threads.push(thread);
        id
    }

    pub fn reply(&self, thread: &str, author: &str, body: &str) {
        let mut state = self.shared.lock();
        let ((index, place), post) = (state.find_thread(thread).expect("a thread"), state.post(author, body));
        state.touch(index).threads[place].comments.push(post);
    }

    /// This leaves `updatedAt` alone.
    pub fn resolve(&self, thread: &str) {
        let mut state = self.shared.lock();
        let (index, place) = state.find_thread(thread).expect("a thread");
        state.pulls[index].threads[place].is_resolved = true;
    }

    /// A plain comment, under the description.
    pub fn comment(&self, author: &str, body: &str) {
        let mut state = self.shared.lock();
        let post = state.post(author, body);
        state.touch(self.index).comments.push(post);
    }

    /// Hides each comment and review that has this body, as outdated or off-topic.
    pub fn minimize(&self, body: &str) {
        self.edit(|pull| {
            let in_threads = pull.threads.iter_mut().flat_map(|thread| &mut thread.comments);
            let reviews = pull.reviews.iter_mut().map(|(_, post)| post);
            for post in in_threads.chain(reviews).chain(&mut pull.comments) {
                post.is_minimized |= post.body == body;
            }
        });
    }

    /// `reviewer` is a login, or `team:NAME` for a team of the operator's. `at` is in RFC 3339.
    pub fn request_review(&self, reviewer: &str, at: &str) {
        self.shared.synced().request_review(self.index, reviewer, at);
    }

    pub fn approve(&self, author: &str) {
        self.review(author, "APPROVED", "");
    }

    pub fn request_changes(&self, author: &str, body: &str) {
        self.review(author, "CHANGES_REQUESTED", body);
    }

    /// `verdict` is a review's state, such as `COMMENTED` or `DISMISSED`.
    pub fn review(&self, author: &str, verdict: &'static str, body: &str) {
        let mut state = self.shared.lock();
        let post = state.post(author, body);
        state.touch(self.index).reviews.push((verdict, post));
    }
}
