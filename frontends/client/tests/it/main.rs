//! The client against a scripted peer.
#![allow(clippy::unwrap_used)]

mod handshake;
mod peer;
mod reconnection;
mod requests;
mod subscription;
