//! A token that cannot be printed by accident.

use std::sync::Arc;

/// A key or a token. It has no `Display`, and its `Debug` hides the value.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("Secret(..)")]
pub struct Secret(Arc<str>);

impl Secret {
    /// Drops the white space that a pasted key or a command's output has around it.
    pub fn new(value: impl AsRef<str>) -> Self {
        Self(value.as_ref().trim().into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// For text from a service, which may quote the request.
    pub fn redact(&self, text: &str) -> String {
        if self.0.is_empty() { text.to_owned() } else { text.replace(&*self.0, "[hidden]") }
    }
}
