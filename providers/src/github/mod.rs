//! What the GitHub forge and the GitHub Issues tracker share: hosts, tokens and the API client.

mod address;
mod api;
mod binding;
mod host;
mod limits;
pub(crate) mod posts;
mod refusal;
mod token;

pub use self::address::{RemoteAddress, RepoName};
pub use self::api::{GithubApi, Pace};
pub use self::binding::{Binding, ForgeSettings, Fork, choose_forge};
pub use self::host::{GithubHost, KnownHosts};

/// The service's name where no host is at hand.
pub(crate) const GITHUB: &str = "GitHub";
