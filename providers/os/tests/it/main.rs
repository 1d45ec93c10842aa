#![allow(clippy::unwrap_used)]

mod files;
mod processes;
mod sockets;
