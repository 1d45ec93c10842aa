//! What may go without a copy: build output, dependencies and coli's own files. Only what git does not track is asked about.

use std::path::{Path, PathBuf};

use crate::git::CHECKLIST_FILE;
use crate::git::replica::REVIEW_FILES;

/// Names such as `out`, `tmp` and `data` are missing, since people keep results there too.
const OUTPUT_DIRS: [&str; 36] = [
    ".angular",
    ".build",
    ".dart_tool",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".venv",
    ".zig-cache",
    "DerivedData",
    "Pods",
    "__pycache__",
    "_build",
    "bower_components",
    "build",
    "coverage",
    "dist",
    "dist-newstyle",
    "elm-stuff",
    "htmlcov",
    "node_modules",
    "obj",
    "target",
    "vendor",
    "venv",
    "zig-out",
];
const OUTPUT_ENDINGS: [&str; 7] =
    [".DS_Store", ".class", ".coverage", ".eslintcache", ".o", ".pyc", ".tsbuildinfo"];
/// A directory that has one of these says itself that it is a cache or a virtualenv.
const MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// `path` starts at the outermost directory that git ignores, so a tracked `build` protects what is in it.
pub fn is_output(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending)) || path.parent().is_some_and(is_output_dir)
}

pub fn is_output_dir(path: &Path) -> bool {
    // A branch may have any name.
    let mut names = path.iter().take_while(|name| *name != ".git").filter_map(|name| name.to_str());
    names.any(|name| OUTPUT_DIRS.contains(&name) || name.ends_with(".egg-info"))
}

/// The directories among these files that are marked as disposable.
pub fn marked_dirs<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    let marks = files.filter(|file| MARKS.iter().any(|mark| file.ends_with(mark)));
    marks.filter_map(Path::parent).map(Path::to_owned).collect()
}

/// The record has their content.
pub fn is_colis(path: &Path) -> bool {
    path == CHECKLIST_FILE || path.to_string_lossy().starts_with(REVIEW_FILES)
}

/// The `.git` that this is in, if it is in one.
pub fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().filter(|dir| dir.ends_with(".git")).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_tool_makes_again_is_output() {
        for path in ["node_modules/a/b.js", "cache/x/__pycache__/a.txt", "a.pyc", "app.egg-info/PKG-INFO"] {
            assert!(is_output(path.as_ref()), "{path}");
        }
        for path in ["build", "out/run-1.csv", ".env", "targets/a", "site/.git/refs/heads/build/x", "a.org"] {
            assert!(!is_output(path.as_ref()), "{path}");
        }
    }
}
