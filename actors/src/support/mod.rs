//! Small tools that know nothing of the actors.

pub mod address;
pub mod alarm;
pub mod digest;
pub mod prompts;
pub mod supervision;
pub mod text;
#[cfg(feature = "faults")]
pub mod tripwire;
pub mod waves;
