//! A real sshd on loopback, behind a wire that a test can cut.

use std::ffi::OsString;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use tempfile::TempDir;

use crate::world::{World, eventually, write, write_script};

/// The connections that pass, or `None` while it is cut.
type Wire = Arc<Mutex<Option<Vec<TcpStream>>>>;

pub struct Sshd {
    pub dir: TempDir,
    process: Child,
    wire: Wire,
}

impl Sshd {
    /// Makes `vm` mean this server to `world`'s ssh. [`Self::coli`] there gets `environment` and nothing else.
    pub fn start(world: &World, environment: Vec<(OsString, OsString)>) -> Self {
        let debian =
            PathBuf::from(std::env::var_os("COLI_TEST_DEBIAN").expect("run these tests with .ci/ssh"));
        let dir = tempfile::tempdir().unwrap();
        let at = dir.path().display();
        for key in ["host", "client"] {
            let mut keygen = Command::new("ssh-keygen");
            assert!(
                keygen
                    .args(["-q", "-t", "ed25519", "-N", "", "-f", key])
                    .current_dir(&dir)
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let [front, back] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let (port, address) = (front.local_addr().unwrap().port(), back.local_addr().unwrap());
        let host_key = fs::read_to_string(dir.path().join("host.pub")).unwrap();
        write(&dir.path().join("known_hosts"), &format!("[127.0.0.1]:{port} {host_key}"));
        write(
            &dir.path().join("sshd_config"),
            &format!(
                "ListenAddress {address}\nHostKey {at}/host\nAuthorizedKeysFile {at}/client.pub\nStrictModes no\nPidFile none\n"
            ),
        );
        // A careless config, which coli has to overrule.
        write(
            &dir.path().join("ssh_config"),
            &format!(
                "Host vm\nHostName 127.0.0.1\nPort {port}\nIdentityFile {at}/client\nIdentityAgent none\nUserKnownHostsFile {at}/known_hosts\nStrictHostKeyChecking no\n"
            ),
        );
        let ssh = which::which("ssh").unwrap();
        write_script(
            &world.root.join("bin/ssh"),
            &format!(r#"exec {} -F {at}/ssh_config "$@""#, ssh.display()),
        );
        let variables =
            environment.iter().map(|(name, value)| format!("{}='{}'", name.display(), value.display()));
        let (variables, coli) = (Vec::from_iter(variables).join(" "), env!("CARGO_BIN_EXE_coli"));
        write_script(
            &dir.path().join("the coli"),
            &format!(r#"exec env -i TERM="$TERM" {variables} {coli} "$@""#),
        );

        drop(back);
        let libraries = fs::read_dir(debian.join("usr/lib")).unwrap().map(|entry| entry.unwrap().path());
        let mut sshd = Command::new(debian.join("usr/sbin/sshd"));
        sshd.args(["-D", "-f"]).arg(dir.path().join("sshd_config")).env_clear().stdin(Stdio::null());
        let process = sshd.env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap()).spawn().unwrap();
        eventually("sshd to listen", || TcpStream::connect(address).ok());

        let wire = Wire::new(Mutex::new(Some(Vec::new())));
        let passing = Arc::clone(&wire);
        thread::spawn(move || {
            for near in front.incoming().flatten() {
                if let (Some(open), Ok(far)) = (passing.lock().unwrap().as_mut(), TcpStream::connect(address))
                {
                    pass(&near, &far);
                    pass(&far, &near);
                    open.push(near);
                }
            }
        });
        Self { dir, process, wire }
    }

    pub fn coli(&self) -> PathBuf {
        self.dir.path().join("the coli")
    }

    /// How many connections were made since the start, or since it was mended.
    pub fn connections(&self) -> usize {
        self.wire.lock().unwrap().as_ref().map_or(0, Vec::len)
    }

    pub fn cut(&self) {
        let open = self.wire.lock().unwrap().take();
        open.iter().flatten().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    pub fn mend(&self) {
        self.wire.lock().unwrap().get_or_insert_default();
    }
}

fn pass(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || drop((io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both))));
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut();
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
