//! Reading and writing local files in places where an agent may have left anything. All of it blocks.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use coli_os::{if_present, remove};
use rustix::fs::{Access, Mode, OFlags};
use walkdir::WalkDir;

use super::{Action, Edit, Entry, EntryKind, Links, Stamp, seeding};

pub(super) fn read(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    if !if_present(fs::metadata(path))?.is_some_and(|found| found.is_file()) {
        return Ok(None);
    }
    let Some(file) = if_present(open(path))? else { return Ok(None) };
    let mut content = Vec::new();
    file.take(limit.saturating_add(1)).read_to_end(&mut content)?;
    if content.len() as u64 > limit {
        let message = format!("{} is larger than {limit} bytes", path.display());
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(Some(content))
}

/// Writes a file in one step, so that a crash leaves the old content or the new.
pub(super) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = if_present(fs::canonicalize(path))?.unwrap_or_else(|| path.to_owned());
    let old = if_present(fs::metadata(&path))?;
    let dir = match path.parent() {
        Some(dir) if old.as_ref().is_none_or(|old| old.is_file()) => dir,
        _ => {
            return Err(io::Error::new(ErrorKind::InvalidInput, format!("{} is not a file", path.display())));
        }
    };
    fs::create_dir_all(dir)?;
    put(&path, content, old.map_or(Permissions::from_mode(0o666), |old| old.permissions()))
}

fn put(path: &Path, content: &[u8], permissions: Permissions) -> io::Result<()> {
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(path.with_file_name(""))?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

pub(super) fn read_part(path: &Path, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut content = Vec::new();
    file.take(limit).read_to_end(&mut content)?;
    Ok(content)
}

/// It may have become a FIFO, and opening one of those waits for a writer.
fn open(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

pub(super) fn inspect(path: &Path, links: Links) -> io::Result<Option<Entry>> {
    let found = match links {
        Links::Kept => fs::symlink_metadata(path),
        Links::Followed => fs::metadata(path),
    };
    let Some(found) = if_present(found)? else { return Ok(None) };
    let kind = if found.is_file() {
        EntryKind::File { mode: found.mode() & 0o777 }
    } else if found.is_dir() {
        EntryKind::Dir { is_writable: rustix::fs::access(path, Access::WRITE_OK).is_ok() }
    } else if found.is_symlink() {
        EntryKind::Link(fs::read_link(path)?)
    } else {
        EntryKind::Special
    };
    let changed_at = found.ctime().saturating_mul(1_000_000_000).saturating_add(found.ctime_nsec());
    Ok(Some(Entry { kind, stamp: Stamp { size: found.len(), changed_at } }))
}

pub(super) fn list(dir: &Path, depth: usize) -> io::Result<Vec<(PathBuf, Entry)>> {
    let mut entries = Vec::new();
    for found in WalkDir::new(dir).min_depth(1).max_depth(depth).sort_by_file_name() {
        let Some(found) = if_present(found.map_err(io::Error::from))? else { continue };
        let name = found.path().strip_prefix(dir).map_err(io::Error::other)?;
        entries.extend(inspect(found.path(), Links::Kept)?.map(|entry| (name.to_owned(), entry)));
    }
    Ok(entries)
}

pub(super) fn edit(Edit { path, action }: &Edit) -> io::Result<()> {
    act(path, action).map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", path.display())))
}

fn act(path: &Path, action: &Action) -> io::Result<()> {
    if let Some(dir) = path.parent()
        && *action != Action::Remove
    {
        fs::create_dir_all(dir)?;
    }
    match action {
        Action::Put { content, mode } => put(path, content, Permissions::from_mode(*mode)),
        Action::Swap { old, new, mode } => swap(path, old, new, *mode),
        Action::Append(content) => File::options().append(true).open(path)?.write_all(content),
        Action::LinkTo(target) => if_present(fs::remove_file(path)).and_then(|_| symlink(target, path)),
        Action::MakeDir { mode } => DirBuilder::new().recursive(true).mode(*mode).create(path),
        Action::Remove => remove(path),
        Action::MoveFrom(original) => fs::rename(original, path),
        Action::RescueFrom(original) if fs::hard_link(original, path).is_ok() => Ok(()),
        // The original may go next.
        Action::CopyFrom(original) | Action::RescueFrom(original) => copy_whole(original, path)?.sync_all(),
        Action::SeedFrom { checkout, dir, seed } => seeding::copy(checkout, dir, seed, path),
        Action::InventoryOf(dir) => seeding::take_inventory(dir, path),
    }
}

fn swap(path: &Path, old: &[u8], new: &[u8], mode: u32) -> io::Result<()> {
    let name = path.with_added_extension("lock");
    let mut file = File::options().write(true).create_new(true).mode(mode).open(&name)?;
    let lock = tempfile::TempPath::try_from_path(name)?;
    if if_present(fs::read(path))?.unwrap_or_default() != old {
        return Err(io::Error::new(ErrorKind::AlreadyExists, "another program has changed it"));
    }
    if new.is_empty() {
        return remove(path);
    }
    file.write_all(new)?;
    Ok(lock.persist(path)?)
}

/// The copy gets its name only once it is whole.
fn copy_whole(original: &Path, copy: &Path) -> io::Result<File> {
    let file = tempfile::NamedTempFile::new_in(copy.with_file_name(""))?;
    fs::copy(original, file.path())?;
    Ok(file.persist(copy)?)
}

/// A link to a plain file becomes a copy of that file, so that no edit reaches the original.
pub(super) fn copy(from: &Path, to: &Path, name: &Path) -> io::Result<()> {
    let (original, copy) = (from.join(name), to.join(name));
    let Some(found) = if_present(fs::metadata(&original))? else { return Ok(()) };
    let present = if_present(fs::symlink_metadata(&copy))?;
    if present.as_ref().is_some_and(|present| !present.is_file()) {
        return Ok(());
    }
    fs::create_dir_all(copy.parent().unwrap_or(to))?;
    if present.is_none() && original.is_symlink() {
        let (written, target) = (fs::read_link(&original)?, fs::canonicalize(&original)?);
        if written.is_relative() && target.starts_with(from) && (found.is_dir() || is_program(&found)) {
            return symlink(written, copy);
        }
        if found.is_dir() {
            return symlink(target, copy);
        }
    }
    if found.is_file() {
        copy_whole(&original, &copy)?;
    }
    Ok(())
}

/// A program finds its own files from where its link leads, as those in `node_modules/.bin` do.
fn is_program(file: &fs::Metadata) -> bool {
    file.mode() & 0o100 != 0
}

/// The bytes that a directory takes on its disk.
pub fn disk_usage(dir: &Path) -> io::Result<u64> {
    const BLOCK_BYTES: u64 = 512;
    let sizes = WalkDir::new(dir).into_iter().map(|entry| {
        let found = if_present(entry.and_then(|entry| entry.metadata()).map_err(io::Error::from))?;
        Ok(found.map_or(0, |found| found.blocks() * BLOCK_BYTES))
    });
    sizes.sum()
}

pub(super) fn free_space(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path.ancestors().find(|dir| dir.exists()).unwrap_or(path))?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
