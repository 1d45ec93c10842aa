//! Stateful stand-ins for Linear and GitHub, on loopback.
//!
//! Each is a [`Server`] around some state. It answers a GraphQL request by [executing](graphql::execute)
//! it, so a client gets what it asked for and nothing more. A server has a thread of its own, and serves
//! plain tests and tokio tests alike. This is test support: it panics where a test should fail.
//!
//! ```
//! use coli_doubles::{Failure, Match, Point, Reply, Server};
//!
//! let server = Server::start(|_request| Reply::text(200, "ok"));
//! server.fail(Match::any(), 2, Reply::text(502, "Bad Gateway"));
//! server.fail(Match::field("issueCreate"), 1, Failure::LoseReply);
//! let hold = server.hold(Match::rest("POST", "/pulls"), Point::AfterEffect);
//! // Start the daemon, `hold.wait_until_reached()`, and kill the daemon.
//! drop(hold);
//! ```

pub mod github;
pub mod graphql;
mod hold;
pub mod linear;
mod message;
mod seed;
mod server;
mod table;

pub use hold::{Hold, Point};
pub use linear::Linear;
pub use message::{Match, Reply, Request};
pub use seed::{IssueView, Seed};
pub use server::{Failure, Server};
