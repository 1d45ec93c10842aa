//! Where a view's queries stand, so that an empty list is never mistaken for one that failed.

#[derive(Clone, Default)]
pub struct Load {
    /// How many have no answer yet.
    pub awaited: usize,
    /// Why the last answer was a refusal, if it was.
    pub refusal: Option<String>,
}

impl Load {
    pub fn is_done(&self) -> bool {
        self.awaited == 0 && self.refusal.is_none()
    }
}
