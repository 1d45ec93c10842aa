//! How Linear and GitHub are reached.

use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

use super::error::Result;
use super::node::Node;

pub(super) const MASK: &str = "********";

/// A key. Nothing that formats it shows it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Takes the key as it is, with no check.
    pub fn new(key: impl Into<String>) -> Self {
        Self(key.into())
    }

    /// The value of `LINEAR_API_KEY`, unless that is empty.
    pub fn linear_key_in(environment: &[(OsString, OsString)]) -> Option<Self> {
        let (_, value) = environment.iter().rfind(|(name, _)| name == "LINEAR_API_KEY")?;
        Some(Self::new(value.to_string_lossy().trim())).filter(|key| !key.0.is_empty())
    }

    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// An address that a token may be sent to: HTTPS, or plain HTTP on loopback.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiUrl(Url);

/// Why text is not an [`ApiUrl`]. The text is not quoted, since it may hold a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidApiUrl {
    /// It is no URL with a host, or its scheme is neither `https` nor `http`.
    #[error("must be a whole address that starts with https://")]
    Malformed,
    /// It is plain HTTP to a host that is not loopback.
    #[error("would send the token unencrypted. Use https://; http:// is only for loopback")]
    InTheClear,
    /// It has a user, a password, a query or a fragment.
    #[error("must not hold a user, a password, a `?` or a `#`")]
    HasExtras,
}

impl ApiUrl {
    /// The whole address, normalised.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl FromStr for ApiUrl {
    type Err = InvalidApiUrl;

    fn from_str(text: &str) -> std::result::Result<Self, InvalidApiUrl> {
        let url = Url::parse(text).map_err(|_| InvalidApiUrl::Malformed)?;
        let is_loopback = match url.host().ok_or(InvalidApiUrl::Malformed)? {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
            return Err(InvalidApiUrl::HasExtras);
        }
        match url.scheme() {
            "https" => Ok(Self(url)),
            "http" if is_loopback => Ok(Self(url)),
            "http" => Err(InvalidApiUrl::InTheClear),
            _ => Err(InvalidApiUrl::Malformed),
        }
    }
}

pub(super) fn api_url(node: &Node) -> Result<ApiUrl> {
    node.filled()?.parse().map_err(|problem| node.error(format!("{problem}.")))
}

/// An empty key is no key, as in a file made from a template.
pub(super) fn api_key(node: &Node) -> Result<Option<Secret>> {
    match node.trimmed()? {
        key if key.is_empty() => Ok(None),
        key if key.starts_with('$') => Err(node
            .error("starts with $, and variables are not expanded. Remove it, and LINEAR_API_KEY is used.")),
        key if !key.chars().all(|c| c.is_ascii_graphic()) => {
            Err(node.error("must be the key alone, with no `Bearer`, space or line break."))
        }
        key => Ok(Some(Secret::new(key))),
    }
}
