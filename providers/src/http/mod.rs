//! What the clients of Linear and GitHub share.
//!
//! Every passing failure is [`Unavailable`](crate::ProviderError::Unavailable), with a message that is
//! the same from one poll to the next: it holds no clock time, no token and no signed address.

mod client;
mod gate;
mod graphql;
mod pages;
mod secret;

pub use reqwest::{Method, StatusCode, Url};

pub(crate) use self::client::is_loopback;
pub use self::client::{Client, Reply, Request, TIMEOUT};
pub use self::gate::RateGate;
pub(crate) use self::graphql::operations;
pub use self::graphql::{Envelope, GraphqlError};
pub(crate) use self::pages::{Pages, all_pages};
pub use self::secret::Secret;
use crate::ProviderError;

/// For a token that is missing, wrong or expired. `message` says how to log in.
pub fn logged_out(message: impl Into<String>) -> ProviderError {
    ProviderError::Unavailable {
        message: message.into(),
        cause: coli_protocol::Outage::LoggedOut,
        retry_after: None,
    }
}

/// For a 5xx, or any other reply that makes no sense. `how` completes "Linear …".
pub fn failing(service: &str, how: impl std::fmt::Display) -> ProviderError {
    ProviderError::unavailable(format!("{service} {how}. Try again later, or check its status page."))
}

pub(crate) fn timestamp(service: &str, text: &str) -> crate::Result<coli_protocol::Timestamp> {
    let instant = text.parse::<jiff::Timestamp>().ok();
    let millis = instant.and_then(|instant| u64::try_from(instant.as_millisecond()).ok());
    millis.map(coli_protocol::Timestamp).ok_or_else(|| failing(service, "sent a time that cannot be read"))
}

/// The start of `text`, which fits whether a service counts characters or UTF-16 units.
pub(crate) fn cut_to(text: &str, limit: usize) -> &str {
    let mut used = 0;
    let beyond = text.char_indices().find(|(_, c)| {
        used += c.len_utf16();
        used > limit
    });
    beyond.map_or(text, |(index, _)| &text[..index])
}
