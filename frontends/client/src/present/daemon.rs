//! News of the daemon itself.

pub const IS_BACK: &str = "The daemon is back.";
pub const RELOADED: &str = "The daemon has read the config again.";
pub const UNPAUSED: &str = "Agents may start again.";
