//! Which git is installed, and which is needed.

use std::path::Path;

use coli_os::Minimum;

use super::Git;
use crate::{ProviderError, Result};

/// The first with `merge-tree --write-tree`, by which a squash is recognised.
pub(super) const MINIMUM: Minimum = Minimum { name: "git", version: "2.38" };

impl Git {
    /// The version of the host's git, which is refused if it is too old. An answer that will do is remembered.
    pub async fn version(&self) -> Result<&str> {
        let look = async || {
            let banner = self.command(Path::new("/"), "version").run().await?.text();
            let found = banner.strip_prefix("git version ").unwrap_or(&banner);
            match MINIMUM.objection(found) {
                Some(objection) => Err(ProviderError::Refused(objection)),
                None => Ok(found.to_owned()),
            }
        };
        Ok(self.version.get_or_try_init(look).await?)
    }
}
