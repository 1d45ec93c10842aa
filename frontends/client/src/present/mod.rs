//! The facts that the command line and the TUI both show, each worded once.
//!
//! These functions are pure, and give [`Text`] where a tone matters. A frontend decides where that
//! goes, and adds its own commands or keys.

pub mod activity;
pub mod channel;
pub mod checkpoint;
pub mod costs;
pub mod daemon;
pub mod evidence;
pub mod housekeeping;
pub mod integration;
pub mod landing;
pub mod layout;
pub mod plan;
pub mod proposal;
pub mod pull_request;
pub mod review;
pub mod routing;
pub mod task;
mod text;
pub mod todo;
pub mod tracker;
pub mod units;

pub use self::text::{Line, Span, Text, Tone, harmless, is_harmless};
pub use self::units::Clock;
