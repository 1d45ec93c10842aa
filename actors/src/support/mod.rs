//! Small tools that know nothing of the actors.

pub mod actor;
pub mod address;
pub mod alarm;
pub mod digest;
#[cfg(feature = "faults")]
pub mod faults;
pub mod prompts;
pub mod supervision;
pub mod text;
pub mod waves;
