//! A [`Host`](super::Host) at the far end of one byte stream, where `coli host` serves it.
//!
//! After a greeting the stream is multiplexed. Each call has a channel of its own, so that dropping it calls the
//! work off, and a channel to a runner goes on as that runner's stream.

mod far;
mod near;
mod wire;

pub use self::far::serve;
pub(super) use self::near::{Dial, Link};
