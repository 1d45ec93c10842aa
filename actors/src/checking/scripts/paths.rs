//! Paths from the repository's root, which itself is the empty path.

/// Stands in a word for the checkout's absolute path.
const ROOT: &str = "/\u{1}";
/// Stands in a word for what only a run could tell.
pub const UNKNOWN: &str = "\u{2}";

const MAX_PATH_BYTES: usize = 512;

/// Where `word` leads from `dir`, if that is one known place in the repository.
pub fn join(dir: &str, word: &str) -> Option<String> {
    let path = match word.strip_prefix(ROOT) {
        Some(from_root) => from_root.to_owned(),
        None if word.is_empty() || word.starts_with(['/', '~', '-']) => return None,
        None => format!("{dir}/{word}"),
    };
    if path.len() > MAX_PATH_BYTES || path.contains(|c: char| c.is_control() || "*?".contains(c)) {
        return None;
    }
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => names.truncate(names.len().checked_sub(1)?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// Like [`join`], for a word that must name a file.
pub fn file(dir: &str, word: &str) -> Option<String> {
    join(dir, word).filter(|path| !path.is_empty())
}

/// A word that leads to `path` from any directory.
pub fn absolute(path: &str) -> String {
    format!("{ROOT}/{path}")
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `dir` and each directory above it.
pub fn upwards(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

pub fn is_within(path: &str, dir: &str) -> bool {
    upwards(path).any(|above| above == dir)
}
