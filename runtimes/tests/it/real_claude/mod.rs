//! The adapter against the real Claude Code. Only the model's replies are scripted.

mod failures;
mod limits;
mod messages;
mod questions;
mod resuming;
mod work;

use crate::rig::{Rig, spent};
