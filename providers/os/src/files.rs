//! Private directories and exclusive locks.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Makes a directory that only this user can enter, or closes up one that exists.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

/// Turns "there is no such file" into `None`.
pub fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// As [`if_found`], for a path on the way to which there may be a file in place of a directory.
pub fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(None),
        outcome => if_found(outcome),
    }
}

/// Gives a file new content in one step, or makes it. It keeps its mode, and a link, as into a repository of dotfiles,
/// stays one.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = if_found(path.canonicalize())?.unwrap_or_else(|| path.to_owned());
    let old = if_found(path.metadata())?;
    write_with_mode(&path, content, old.map(|old| old.permissions())).map(drop)
}

/// Writes a file that only this user can read, and its directory if need be. It is whole on the disk before it gets
/// its name.
pub fn write_durably(path: &Path, content: impl Read) -> io::Result<File> {
    write_with_mode(path, content, None)
}

fn write_with_mode(path: &Path, mut content: impl Read, mode: Option<fs::Permissions>) -> io::Result<File> {
    let dir = path.parent().unwrap_or(path);
    fs::create_dir_all(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    io::copy(&mut content, &mut file)?;
    if let Some(mode) = mode {
        file.as_file().set_permissions(mode)?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(path)?)
}

/// Removes whatever is at `path`, with all that it holds. It follows no link, and what is gone already is no error.
pub fn remove(path: &Path) -> io::Result<()> {
    let Some(found) = if_present(fs::symlink_metadata(path))? else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path);
    }
    match fs::remove_dir_all(path) {
        // Go's module cache, for one, makes its directories read-only.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            open_up(path)?;
            fs::remove_dir_all(path)
        }
        outcome => if_present(outcome).map(drop),
    }
}

fn open_up(dir: &Path) -> io::Result<()> {
    fs::set_permissions(dir, Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            open_up(&entry.path())?;
        }
    }
    Ok(())
}

/// An exclusive lock on a file, held until it is dropped or its process ends.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Takes the lock, making the file if need be, or gives `None` if it has a holder.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between its fork and its exec shares the descriptor.
        if let Err(error) = self.0.unlock() {
            tracing::warn!(%error, "cannot release a file lock");
        }
    }
}
