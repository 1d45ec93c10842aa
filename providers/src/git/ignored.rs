//! The ignored files that an agent has made, which a checkout of its commit lacks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{CHECKLIST_FILE, Git, is_directory};
use crate::Result;

/// What tools make by themselves, wherever they run.
const OUTPUT_DIRS: [&str; 12] = [
    "node_modules",
    "target",
    "vendor",
    "venv",
    ".venv",
    ".tox",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".gradle",
    "coverage",
];
const DEPTH: usize = 3;
const MAX_DIRS: usize = 100;

impl Git {
    /// Each by its path from the root. It looks only a little way into an ignored directory.
    pub async fn own_ignored_files(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let flags = ["--others", "--ignored", "--exclude-standard", "--directory", "-z"];
        let listing = self.command(dir, "ls-files").args(flags).run().await?;
        let is_output = |path: &Path| path.iter().any(|part| OUTPUT_DIRS.iter().any(|name| part == *name));
        let own = listing.records().filter(|path| !is_output(path.as_ref()) && *path != CHECKLIST_FILE);
        let (dirs, files): (Vec<_>, Vec<_>) = own.partition(|path| is_directory(path));
        let mut files = self.entries(dir, files.into_iter().map(PathBuf::from).collect()).await?;
        for name in dirs.into_iter().take(MAX_DIRS) {
            let inside = self.list(&dir.join(name), DEPTH).await?;
            files.extend(inside.into_iter().map(|(path, entry)| (Path::new(name).join(path), entry)));
        }
        let built = self.built(dir).await?;
        let mut seen = HashSet::<PathBuf>::from_iter(self.copied_files(dir).await?);
        files.retain(|(path, entry)| {
            !entry.is_dir() && !is_output(path) && !built.has(path, entry.stamp) && seen.insert(path.clone())
        });
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }
}
