//! Clearing the lock files that a git left when it was killed.
//!
//! Such a file does not name its owner, and git does not keep it open. So its owner counts as dead only if no
//! process could be that: none has the file open, and no git that is as old as the file runs in the repository.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use walkdir::WalkDir;

use crate::process::ProcessId;

/// Where git takes locks, beside the top of its directory. Other programs keep files of their own elsewhere.
const LOCKED_DIRS: [&str; 6] = ["info", "logs", "modules", "refs", "reftable", "worktrees"];
/// These stay for hours, and lock nothing.
const BYSTANDERS: [&str; 3] = ["cat-file", "credential-cache--daemon", "fsmonitor--daemon"];
/// A start time is known to the second, and counts from a boot time that is too.
const CLOCK_SLACK_SECONDS: i64 = 2;

/// Removes the locks of dead owners from a repository's common directory, and counts them. Blocks.
pub fn clear_dead_git_locks(common_dir: &Path) -> io::Result<usize> {
    let locks = locks_in(common_dir);
    if locks.is_empty() {
        return Ok(0);
    }
    let places = places_of(common_dir)?;
    let mut system = System::new().map_err(io::Error::other)?;
    let always = UpdateKind::Always;
    let details = ProcessRefreshKind::nothing().without_tasks().with_cwd(always).with_cmd(always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details.with_environ(always));
    let live = Vec::from_iter(system.processes().values().filter(|it| ProcessId::if_live(it).is_some()));

    let mut cleared = 0;
    for (lock, seen) in locks {
        let could_own = |process: &&Process| {
            let is_old_enough = process.start_time().cast_signed() <= seen.ctime() + CLOCK_SLACK_SECONDS;
            is_old_enough && (is_git_in(process, &places) || has_open(process, &seen))
        };
        // Its owner may have finished during the scan, and another git taken the lock.
        let is_same = |now: fs::Metadata| (now.ino(), now.ctime_nsec()) == (seen.ino(), seen.ctime_nsec());
        if !live.iter().any(could_own) && fs::symlink_metadata(&lock).is_ok_and(is_same) {
            tracing::info!(lock = %lock.display(), "clearing a lock whose owner is dead");
            fs::remove_file(&lock)?;
            cleared += 1;
        }
    }
    Ok(cleared)
}

fn locks_in(common_dir: &Path) -> Vec<(PathBuf, fs::Metadata)> {
    let entries = WalkDir::new(common_dir).into_iter().filter_entry(|entry| match entry.depth() {
        _ if !entry.file_type().is_dir() => true,
        0 => true,
        1 => LOCKED_DIRS.iter().any(|name| entry.file_name() == *name),
        _ => !entry.path().with_file_name("HEAD").exists() || entry.file_name() != "objects",
    });
    // What cannot be read has just gone, or is not this user's to clear.
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    let locks = files.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "lock"));
    locks.filter_map(|entry| Some((entry.path().to_owned(), entry.metadata().ok()?))).collect()
}

/// The directories in which a git of this repository may run.
fn places_of(common_dir: &Path) -> io::Result<Vec<PathBuf>> {
    let common_dir = common_dir.canonicalize()?;
    // A submodule's directory is inside that of its parent.
    let outermost = common_dir.ancestors().filter(|dir| dir.ends_with(".git")).last();
    let mut places = Vec::from_iter(outermost.unwrap_or(&common_dir).parent().map(Path::to_owned));
    for entry in crate::if_found(fs::read_dir(common_dir.join("worktrees")))?.into_iter().flatten() {
        let git_dir = entry?.path();
        let Ok(link) = fs::read_to_string(git_dir.join("gitdir")) else { continue };
        places.extend(git_dir.join(link.trim_end()).parent().and_then(|dir| dir.canonicalize().ok()));
    }
    Ok(places)
}

fn is_git_in(process: &Process, places: &[PathBuf]) -> bool {
    let name = process.name().to_string_lossy();
    if name != "git" && !name.starts_with("git-") {
        return false;
    }
    if process.cmd().iter().any(|word| BYSTANDERS.iter().any(|bystander| word == bystander)) {
        return false;
    }
    let is_within = |path: &Path| places.iter().any(|place| path.starts_with(place));
    let named_dirs = process.cmd().iter().chain(process.environ()).filter_map(|word| {
        let word = word.to_str()?;
        word.strip_prefix("--git-dir=").or(word.strip_prefix("GIT_DIR=")).map(Path::new)
    });
    // One that cannot be looked into is another user's, and may be anywhere.
    process.cwd().is_none_or(is_within) || named_dirs.into_iter().any(is_within)
}

/// Programs that have git as a library keep a lock open. Only Linux tells.
fn has_open(process: &Process, lock: &fs::Metadata) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", process.pid())).into_iter().flatten().flatten();
    let mut files = descriptors.filter_map(|descriptor| fs::metadata(descriptor.path()).ok());
    files.any(|file| (file.dev(), file.ino()) == (lock.dev(), lock.ino()))
}
