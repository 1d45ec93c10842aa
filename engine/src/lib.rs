//! Runs coding agents against tracker issues, as a library.

pub mod config;
