//! A client of coli's protocol, over any byte stream.
//!
//! A [`Connection`] is one stream after its handshake. A [`Client`] outlives its connections: it
//! matches replies to requests, keeps a mirror of the engine's state, and after a lost daemon picks
//! up where it was.
//!
//! This crate is internal to coli and may change in any release.

mod client;
mod connection;
pub mod curfew;
mod error;
mod feed;
pub mod present;

pub use client::{Client, Event, Ticket};
pub use connection::{Connection, FrameReader};
pub use error::ClientError;
