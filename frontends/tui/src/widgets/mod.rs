//! The few pieces that views are made of. Each draws only what is visible.

mod list;
mod pager;
mod patch;
mod syntax;
mod tabs;
pub mod task;

pub use list::{Column, List};
pub use pager::Pager;
#[cfg(test)]
pub use patch::LINES_TOUCHED;
pub use patch::{Note, Patch};
use ratatui::layout::Position;
pub use tabs::Tabs;

use crate::keys::Motion;

pub trait Scrolls {
    fn on_motion(&mut self, motion: Motion);

    /// Drops whatever it has laid out from content that may have changed.
    fn invalidate(&mut self) {}

    /// Gives `None` if no item is there, and else whether it was selected already.
    fn on_click(&mut self, _at: Position) -> Option<bool> {
        None
    }
}
