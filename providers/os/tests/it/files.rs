use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use coli_os::{FileLock, create_private_dir};

#[test]
fn a_private_directory_is_private_even_if_it_was_not() {
    let temp = tempfile::tempdir().unwrap();
    let dir = temp.path().join("state/my context");
    let mode = || fs::metadata(&dir).unwrap().permissions().mode() & 0o777;
    create_private_dir(&dir).unwrap();
    assert_eq!(mode(), 0o700);
    fs::set_permissions(&dir, Permissions::from_mode(0o755)).unwrap();
    create_private_dir(&dir).unwrap();
    assert_eq!(mode(), 0o700);
}

#[test]
fn a_lock_has_one_holder_and_keeps_its_file() {
    let temp = tempfile::tempdir().unwrap();
    let path = temp.path().join("lock");
    fs::write(&path, "kept").unwrap();
    let lock = FileLock::try_acquire(&path).unwrap().unwrap();
    assert!(FileLock::try_acquire(&path).unwrap().is_none());
    drop(lock);
    assert!(FileLock::try_acquire(&path).unwrap().is_some());
    assert_eq!(fs::read_to_string(&path).unwrap(), "kept");
    assert!(FileLock::try_acquire(&temp.path().join("no/such/dir")).is_err());
}
