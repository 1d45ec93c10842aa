//! Unix sockets that only this user can reach.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use interprocess::local_socket::tokio::Stream;
use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use sha2::{Digest, Sha256};
use tokio::net::unix::UCred;

/// A socket's address holds 104 bytes on macOS and 108 on Linux.
const MAX_PATH_BYTES: usize = 99;

/// Where the socket `name` of `dir` is: in `dir`, unless that is too long for a socket's address.
pub fn path_for(dir: &Path, name: &str) -> PathBuf {
    let path: PathBuf = dir.join(name).components().collect();
    if path.as_os_str().len() <= MAX_PATH_BYTES {
        return path;
    }
    let hash = hex::encode(&Sha256::digest(path.as_os_str().as_bytes())[..16]);
    fallback_dir().join(format!("{hash}.sock"))
}

/// Not `$TMPDIR`: both ends must agree, whatever their environments.
fn fallback_dir() -> PathBuf {
    PathBuf::from(format!("/tmp/coli-{}", own_uid()))
}

/// A listening socket. Dropping it removes its file.
#[derive(Debug)]
pub struct Listener(LocalSocketListener);

/// Listens at `path`, replacing what is there, so the caller must hold the lock that guards it.
pub fn listen(path: &Path) -> io::Result<Listener> {
    if let Some(dir) = path.parent().filter(|dir| *dir == fallback_dir()) {
        claim(dir)?;
    }
    let name = path.to_fs_name::<GenericFilePath>()?;
    let listener = ListenerOptions::new().name(name).try_overwrite(true).create_tokio()?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    Ok(Listener(listener))
}

impl Listener {
    /// The next connection from this user, and the peer's pid.
    pub async fn accept(&self) -> io::Result<(Stream, Option<u32>)> {
        loop {
            let stream = self.0.accept().await?;
            match peer(&stream) {
                Ok(peer) if peer.uid() == own_uid() => {
                    return Ok((stream, peer.pid().and_then(|pid| u32::try_from(pid).ok())));
                }
                Ok(peer) => tracing::warn!(uid = peer.uid(), "turned away another user's connection"),
                Err(error) => tracing::debug!(%error, "a peer left before it was identified"),
            }
        }
    }
}

/// Connects to `path`, or gives `None` if nobody listens there.
pub async fn connect(path: &Path) -> io::Result<Option<Stream>> {
    let stream = match Stream::connect(path.to_fs_name::<GenericFilePath>()?).await {
        Ok(stream) => stream,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    let uid = peer(&stream)?.uid();
    if uid != own_uid() {
        let message = format!("{} is another user's socket (uid {uid})", path.display());
        return Err(io::Error::new(ErrorKind::PermissionDenied, message));
    }
    Ok(Some(stream))
}

/// tokio's credentials have the pid on macOS too, which interprocess's lack.
fn peer(stream: &Stream) -> io::Result<UCred> {
    let Stream::UdSocket(socket) = stream;
    socket.inner().peer_cred()
}

/// Makes a private directory in a place where anyone could have put something else first.
fn claim(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let found = fs::symlink_metadata(dir)?;
    if found.is_dir() && found.uid() == own_uid() {
        return fs::set_permissions(dir, Permissions::from_mode(0o700));
    }
    let message = format!(
        "{} is not a directory of your own; remove it, or choose a state directory with a shorter path",
        dir.display()
    );
    Err(io::Error::new(ErrorKind::PermissionDenied, message))
}

fn own_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_not_taken_for_our_own_directory() {
        let temp = tempfile::tempdir().unwrap();
        let (real, link) = (temp.path().join("real"), temp.path().join("link"));
        claim(&real).unwrap();
        claim(&real).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        assert_eq!(claim(&link).unwrap_err().kind(), ErrorKind::PermissionDenied);
    }
}
