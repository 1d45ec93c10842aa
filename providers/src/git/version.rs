//! Which git is installed, and which is needed.

use std::fmt;
use std::path::Path;

use super::Git;
use crate::{ProviderError, Result};

/// The first with `merge-tree --write-tree`, by which a squash is recognised.
pub const MINIMUM_VERSION: GitVersion = GitVersion { major: 2, minor: 38, patch: 0 };

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GitVersion {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl GitVersion {
    fn parse(banner: &str) -> Option<Self> {
        let mut numbers = banner.strip_prefix("git version ")?.split(['.', ' ', '-']).map(|n| n.parse().ok());
        Some(Self {
            major: numbers.next()??,
            minor: numbers.next()??,
            patch: numbers.next().flatten().unwrap_or(0),
        })
    }
}

impl fmt::Display for GitVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

impl Git {
    /// The version of the host's git, whether or not it reaches [`MINIMUM_VERSION`].
    pub async fn version(&self) -> Result<GitVersion> {
        let banner = self.command(Path::new("/"), "version").run().await?.text();
        GitVersion::parse(&banner).ok_or_else(|| {
            ProviderError::Refused(format!(
                "`git version` printed {banner:?}. Check which git is on the PATH."
            ))
        })
    }

    pub(super) async fn require_version(&self) -> Result<()> {
        let check = async || match self.version().await? {
            found if found < MINIMUM_VERSION => Err(ProviderError::Refused(format!(
                "git {found} is too old. Install git {MINIMUM_VERSION} or newer."
            ))),
            _ => Ok(()),
        };
        self.is_new_enough.get_or_try_init(check).await.copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_vendors_banner() {
        for (banner, expected) in [
            ("git version 2.47.3", Some("2.47.3")),
            ("git version 2.39.5 (Apple Git-154)", Some("2.39.5")),
            ("git version 2.50.0-rc1", Some("2.50.0")),
            ("git version 2.51.GIT", Some("2.51.0")),
            ("hub version 2.14.2", None),
            ("", None),
        ] {
            assert_eq!(GitVersion::parse(banner).map(|v| v.to_string()).as_deref(), expected, "{banner}");
        }
    }
}
