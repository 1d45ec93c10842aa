#![allow(clippy::unwrap_used)]

mod codecs;
mod frames;
mod fuzz;
mod json_lines;
mod keys;
mod mirror;
mod questions;
mod records;
mod scopes;
mod task_changes;
mod variants;
