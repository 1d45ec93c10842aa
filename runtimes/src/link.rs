//! An adapter's end of its runner.

/// Takes a session's events and yields its inputs.
pub struct Link {}
