//! Small tools that know no actor in particular.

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
