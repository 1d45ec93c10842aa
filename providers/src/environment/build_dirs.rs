//! Keeping each checkout's build output to itself. With one directory for all, a tool can run another checkout's code.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Environment, Outfitter};
use crate::{ProviderError, Result};

/// Without one of these, its tool writes into the project.
const OUTPUT_VARIABLES: [&str; 10] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "UV_PROJECT_ENVIRONMENT",
    "TOX_WORK_DIR",
    "MYPY_CACHE_DIR",
    "COMPOSER_VENDOR_DIR",
    "MIX_BUILD_PATH",
    "MIX_BUILD_ROOT",
    "MIX_DEPS_PATH",
];

#[derive(Deserialize)]
struct CargoDirs {
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

impl Outfitter<'_> {
    pub(super) async fn separate_build_dirs(&self, environment: &mut Environment) -> Result<()> {
        for name in OUTPUT_VARIABLES {
            if !environment.get(name).is_some_and(|dir| self.holds(&self.dir.join(dir))) {
                environment.change(name, None);
            }
        }
        match &self.layout.cargo {
            Some(workspace) => self.separate_cargo(&self.dir.join(workspace), environment).await,
            None => Ok(()),
        }
    }

    /// Cargo's config files can name those directories too, so Cargo is asked.
    async fn separate_cargo(&self, workspace: &Path, environment: &mut Environment) -> Result<()> {
        let line = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"];
        let Some(output) = self.run(self.there(), environment, workspace, &line).await? else {
            return Ok(());
        };
        let is_own = serde_json::from_slice::<CargoDirs>(&output.stdout).is_ok_and(|dirs| {
            self.holds(&dirs.target_directory) && dirs.build_directory.is_none_or(|dir| self.holds(&dir))
        });
        if is_own {
            return Ok(());
        }
        let target = workspace.join("target");
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            environment.change(name, Some(target.to_string_lossy().into_owned()));
        }
        // A project whose output has always been elsewhere may not ignore it.
        let ignore = target.join(".gitignore");
        self.there()
            .write(&ignore, b"*\n")
            .await
            .map_err(|cause| ProviderError::file("write", &ignore, &cause))
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        path.starts_with(self.dir) && path.iter().all(|part| part != "..")
    }
}
