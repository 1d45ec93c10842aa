//! coli's terminal board. It reads only a mirror, and sends only protocol commands.
//!
//! `app` turns keys, replies and deltas into effects and a frame, with no I/O. `run`
//! is the loop around it. Each view is one file under `views`, and one line in the table there.
//!
//! This crate is internal to coli and may change in any release.

mod app;
mod bar;
mod cx;
mod desktop;
mod filter;
mod forms;
mod frame;
mod keys;
mod load;
mod notices;
mod run;
mod screen;
mod task_keys;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod toned;
mod totals;
mod view;
mod views;
mod widgets;

pub use desktop::{CustomView, Desktop, Exit, Options};
pub use run::run;
