//! A replica's copies of the operator's files. A link would let an agent write to the originals.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use coli_os::{create_private_dir, if_present};

/// Leaves `dir` a private directory with none of `names` in it. It follows no link.
pub fn clear(dir: &Path, names: &[&str]) -> io::Result<()> {
    if if_present(dir.symlink_metadata())?.is_some_and(|it| !it.is_dir()) {
        fs::remove_file(dir)?;
    }
    create_private_dir(dir)?;
    names.iter().try_for_each(|name| coli_os::remove(&dir.join(name)))
}

/// Copies a file or a directory, if it is there, with what its links lead to.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    copy_below(from, to, &[])
}

fn copy_below(from: &Path, to: &Path, above: &[PathBuf]) -> io::Result<()> {
    let Some(from) = if_present(from.canonicalize())? else { return Ok(()) };
    let found = from.metadata()?;
    // A link back to a directory that holds the original, or the copy, would never end.
    let is_circular = to.starts_with(&from) || above.iter().any(|dir| dir.starts_with(&from));
    if found.is_file() {
        fs::copy(from, to)?;
    } else if found.is_dir() && !is_circular {
        fs::create_dir(to)?;
        let above = [above, std::slice::from_ref(&from)].concat();
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            copy_below(&entry.path(), &to.join(entry.file_name()), &above)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_copy_has_no_links_and_clearing_follows_none() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        fs::create_dir_all(path("own/skills")).unwrap();
        fs::write(path("shared"), "text").unwrap();
        for (target, name) in [("../../shared", "linked"), ("..", "circular"), ("nowhere", "dangling")] {
            symlink(target, path("own/skills").join(name)).unwrap();
        }
        symlink("own", path("replica")).unwrap();

        clear(&path("replica"), &["skills"]).unwrap();
        copy(&path("own/skills"), &path("replica/skills")).unwrap();
        assert_eq!(fs::read_dir(path("own/skills")).unwrap().count(), 3);
        assert_eq!(fs::read_dir(path("replica/skills")).unwrap().count(), 1);
        assert!(path("replica/skills/linked").symlink_metadata().unwrap().is_file());
    }
}
