//! The few pieces that views are made of. Each draws only what is visible.

mod list;
mod pager;
pub mod task;

pub use list::{Column, List};
pub use pager::Pager;
