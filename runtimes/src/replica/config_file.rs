//! Changing a config file of the operator's, which running CLIs change too.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use coli_os::if_present;

/// A lock that has not been touched for so long was left by a process that died.
const STALE_AFTER: Duration = Duration::from_secs(10);
/// Outlasts a stale lock, and is within the runner's grace for a stop.
const PATIENCE: Duration = Duration::from_secs(12);
const RETRY_INTERVAL: Duration = Duration::from_millis(25);

/// `revise` gives the file's new text, or `None` to leave it. A missing file stays missing.
///
/// The lock is Claude Code's: a directory beside the file. Codex takes none, so there it only keeps
/// coli's sessions apart.
pub fn update(path: &Path, revise: impl Fn(&str) -> io::Result<Option<String>>) -> io::Result<()> {
    let revised = || if_present(fs::read_to_string(path))?.map_or(Ok(None), |text| revise(&text));
    if revised()?.is_none() {
        return Ok(());
    }
    let lock = path.with_added_extension("lock");
    acquire(&lock)?;
    let written =
        revised().and_then(|text| text.map_or(Ok(()), |text| coli_os::replace_file(path, text.as_bytes())));
    written.and(fs::remove_dir(lock))
}

fn acquire(lock: &Path) -> io::Result<()> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        match fs::create_dir(lock) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result,
        }
        let touched = if_present(lock.metadata().and_then(|it| it.modified()))?;
        if touched.is_some_and(|at| at.elapsed().is_ok_and(|age| age > STALE_AFTER)) {
            if_present(fs::remove_dir(lock))?;
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
    Err(io::Error::new(ErrorKind::TimedOut, format!("another program holds {}", lock.display())))
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn writers_take_turns_after_a_stale_lock_and_the_file_keeps_its_link_and_its_mode() {
        let dir = tempfile::tempdir().unwrap();
        let [real, path, lock] = ["real", "config", "config.lock"].map(|name| dir.path().join(name));
        fs::write(&real, "").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&real, &path).unwrap();
        fs::create_dir(&lock).unwrap();
        File::open(&lock).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

        let append = || update(&path, |text| Ok(Some(format!("{text}x")))).unwrap();
        append();
        std::thread::scope(|scope| {
            for _ in 0..7 {
                scope.spawn(append);
            }
        });
        assert_eq!(fs::read_to_string(&real).unwrap(), "xxxxxxxx");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
    }
}
