//! Settings that a config file may hold with good reason, and that this version cannot honour.
//!
//! They are refused like any unknown key, but not called a misspelling. Remove an entry when its
//! feature arrives.

/// A key's path, with `[]` for any item of a list and `*` for any name.
const UNSUPPORTED: &[&str] = &["repos[].host", "remote", "hosts"];

pub(super) fn is_unsupported(pattern: &str) -> bool {
    UNSUPPORTED.contains(&pattern)
}
