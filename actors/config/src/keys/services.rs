//! Which tracker is used, and how Linear and GitHub are reached.

use std::ffi::OsString;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use url::{Host, Url};

use crate::form::text::{Filled, Trimmed};
use crate::form::{As, Form, Result};

pub(super) const MASK: &str = "********";

/// Where issues live.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Deserialize,
    Serialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Provider {
    /// The local tracker.
    #[default]
    Sqlite,
    /// Linear, which needs an API key.
    Linear,
    /// The issues of the listed repositories that are on GitHub.
    Github,
}

impl Provider {
    /// As the config spells them.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;
}

/// A key. Nothing that formats it shows it.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("{MASK}")]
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

    /// The key itself, for the request that needs it.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        to.serialize_str(MASK)
    }
}

/// An empty key is no key, as in a file made from a template.
impl Form for Secret {
    type Written = As<Trimmed>;
    type Value = Option<Self>;

    fn read(As(key): As<Trimmed>) -> Result<Option<Self>> {
        if key.is_empty() {
            Ok(None)
        } else if key.starts_with('$') {
            Err("starts with $, and variables are not expanded. Remove it, and LINEAR_API_KEY is used."
                .into())
        } else if key.chars().all(|c| c.is_ascii_graphic()) {
            Ok(Some(Self(key)))
        } else {
            Err("must be the key alone, with no `Bearer`, space or line break.".into())
        }
    }

    fn limits() -> Value {
        json!({"pattern": r"^\s*([!-#%-~][!-~]*)?\s*$"})
    }
}

/// An address that a token may be sent to: HTTPS, or plain HTTP on loopback.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ApiUrl(String);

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
        &self.0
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
            "https" => Ok(Self(url.into())),
            "http" if is_loopback => Ok(Self(url.into())),
            "http" => Err(InvalidApiUrl::InTheClear),
            _ => Err(InvalidApiUrl::Malformed),
        }
    }
}

impl Form for ApiUrl {
    type Written = As<Filled>;
    type Value = Self;

    fn read(As(text): As<Filled>) -> Result<Self> {
        text.parse().map_err(|problem| format!("{problem}.").into())
    }

    fn limits() -> Value {
        let loopback = r"(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?";
        json!({"pattern": format!(r"^\s*(https://[^\s/@?#]+|http://{loopback})(/[^?#]*)?\s*$")})
    }
}
