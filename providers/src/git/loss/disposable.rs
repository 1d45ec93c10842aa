//! What may go without a copy: build output, dependencies and coli's own files. Only what git does not track is asked about.

use std::path::{Path, PathBuf};

use crate::git::CHECKLIST_FILE;
use crate::git::replica::REVIEW_FILES;

/// These are words too, so they count only where a project ignores them by name. `out`, `tmp` and `data` are missing,
/// since people keep results there.
const PLAIN_OUTPUT_DIRS: [&str; 6] = ["build", "coverage", "dist", "obj", "target", "vendor"];
const OUTPUT_DIRS: [&str; 30] = [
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
    "dist-newstyle",
    "elm-stuff",
    "htmlcov",
    "node_modules",
    "venv",
    "zig-out",
];
const OUTPUT_ENDINGS: [&str; 7] =
    [".DS_Store", ".class", ".coverage", ".eslintcache", ".o", ".pyc", ".tsbuildinfo"];
/// A directory that has one of these says itself that it is a cache or a virtualenv.
const MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub fn is_output(path: &Path) -> bool {
    is_output_anywhere(path) || path.parent().is_some_and(is_output_dir)
}

/// Even inside a folder that somebody has made.
pub fn is_output_anywhere(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || path.parent().is_some_and(|dir| names_in(dir).any(is_a_tools))
}

pub fn is_output_dir(path: &Path) -> bool {
    names_in(path).any(|name| is_a_tools(name) || PLAIN_OUTPUT_DIRS.contains(&name))
}

fn is_a_tools(dir: &str) -> bool {
    OUTPUT_DIRS.contains(&dir) || dir.ends_with(".egg-info")
}

/// A branch may have any name, so those in a `.git` are left out.
fn names_in(path: &Path) -> impl Iterator<Item = &str> {
    path.iter().take_while(|name| *name != ".git").filter_map(|name| name.to_str())
}

/// The directories among these files that are marked as disposable.
pub fn marked_dirs<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    let marks = files.filter(|file| MARKS.iter().any(|mark| file.ends_with(mark)));
    marks.filter_map(Path::parent).map(Path::to_owned).collect()
}

/// husky writes its stubs again at each install.
pub fn is_huskys(path: &Path) -> bool {
    path.parent().is_some_and(|dir| dir.ends_with(".husky/_"))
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
