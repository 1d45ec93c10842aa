//! One pane, on a tmux server of the test's own.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;

use crate::world::{World, eventually, signal};

/// Runs coli once, and says how it ended and whether the terminal's modes are as they were.
const WRAPPER: &str = r#"stty=$1 pid=$2; shift 2
trap : INT
before=$("$stty" -g)
sh -c 'echo $$ >"$0"; exec "$@"' "$pid" "$@"
status=$?
[ "$("$stty" -g)" = "$before" ] && modes=restored || modes=changed
echo "ended with $status, modes $modes"
read -r line"#;

/// Sets the window's title, and so changes nothing on the screen.
const MARK: &str = "\x1b]2;mark\x07";

pub struct Pane<'a> {
    world: &'a World,
    dir: tempfile::TempDir,
}

impl<'a> Pane<'a> {
    pub fn open(world: &'a World, args: &[&str]) -> Self {
        let pane = Self::run(world, args);
        pane.sees("─ board");
        pane
    }

    pub fn run(world: &'a World, args: &[&str]) -> Self {
        let pane = Self { world, dir: tempfile::tempdir().unwrap() };
        let (stty, pid) = (which::which("stty").unwrap(), pane.file("pid"));
        let session = ["new-session", "-d", "-x", "120", "-y", "35", "sh", "-c", WRAPPER, "sh"];
        let coli = [stty.to_str().unwrap(), pid.to_str().unwrap(), env!("CARGO_BIN_EXE_coli")];
        pane.tmux(&[&session[..], &coli, args].concat());
        pane
    }

    fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn command(&self) -> Command {
        let (coli, mut tmux) = (self.world.command(&[]), Command::new(which::which("tmux").unwrap()));
        tmux.env_clear().envs(coli.get_envs().map(|(name, value)| (name, value.unwrap())));
        tmux.env("SHELL", "/bin/sh").current_dir(&self.world.repo);
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.file("socket"));
        tmux
    }

    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        let output = self.command().args(args).output().unwrap();
        assert!(output.status.success(), "tmux {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    pub fn variable(&self, format: &str) -> String {
        self.tmux(&["display-message", "-p", format]).trim().to_owned()
    }

    /// Presses keys, by tmux's names for them. Any other word is typed.
    pub fn press(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat());
        self
    }

    pub fn paste(&self, text: &str) -> &Self {
        self.tmux(&["set-buffer", text, ";", "paste-buffer", "-p"]);
        self
    }

    #[track_caller]
    pub fn sees(&self, words: &str) -> &Self {
        eventually(words, || self.screen().contains(words).then_some(()));
        self
    }

    #[track_caller]
    pub fn no_longer_sees(&self, words: &str) -> &Self {
        eventually(words, || (!self.screen().contains(words)).then_some(()));
        self
    }

    pub fn signal(&self, which: Signal) -> &Self {
        signal(fs::read_to_string(self.file("pid")).unwrap().trim().parse().unwrap(), which);
        self
    }

    #[track_caller]
    pub fn has_ended_cleanly(&self) {
        self.sees("ended with");
        assert!(self.screen().contains("ended with 0, modes restored"));
        assert_eq!(self.variable("#{alternate_on} #{cursor_flag} #{mouse_any_flag}"), "0 1 0");
    }

    /// How many bytes the pane's program writes during `act`.
    pub fn bytes_written(&self, act: impl FnOnce()) -> usize {
        let copy = tempfile::NamedTempFile::new_in(self.dir.path()).unwrap();
        let (cat, path) = (which::which("cat").unwrap(), copy.path().display());
        self.tmux(&["pipe-pane", &format!("'{}' >>'{path}'", cat.display())]);
        act();
        // Once this has come through, so has everything before it.
        let mut tty = fs::OpenOptions::new().write(true).open(self.variable("#{pane_tty}")).unwrap();
        tty.write_all(MARK.as_bytes()).unwrap();
        let count = eventually("the mark", || String::from_utf8_lossy(&fs::read(&copy).unwrap()).find(MARK));
        self.tmux(&["pipe-pane"]);
        count
    }
}

impl Drop for Pane<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let screen = self.command().args(["capture-pane", "-p"]).output().unwrap();
            println!("{}", String::from_utf8_lossy(&screen.stdout));
        }
        self.command().arg("kill-server").output().unwrap();
    }
}
