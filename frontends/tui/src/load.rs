//! Where a view's queries stand, so that an empty list is never mistaken for one that failed.

#[derive(Clone, Default)]
pub struct Load {
    /// How many have no answer yet.
    pub awaited: usize,
    /// One was not sent, as the daemon was away. The view asks again when it is back.
    pub is_unsent: bool,
    /// Why the last answer was a refusal, if it was.
    pub refusal: Option<String>,
}

impl Load {
    pub fn is_waiting(&self) -> bool {
        self.awaited > 0 || self.is_unsent
    }

    pub fn is_done(&self) -> bool {
        !self.is_waiting() && self.refusal.is_none()
    }
}
