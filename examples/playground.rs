//! A throw-away git repository for the examples to work in.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use tempfile::TempDir;

/// Removed when dropped.
pub struct Playground(TempDir);

impl Playground {
    /// A repository with one commit, whose `NOTES.md` has spaces at the ends of its lines.
    pub fn create() -> io::Result<Self> {
        let playground = Self(tempfile::tempdir()?);
        let identity = "[user]\nname = coli example\nemail = example@example.invalid\n";
        fs::write(playground.0.path().join(".gitconfig"), identity)?;
        fs::create_dir(playground.repo())?;
        fs::write(playground.repo().join("NOTES.md"), "# Notes  \n\nNothing yet. \n")?;
        playground.git(&["init", "--initial-branch=main"])?;
        playground.git(&["add", "."])?;
        playground.git(&["commit", "-m", "Start"])?;
        Ok(playground)
    }

    pub fn repo(&self) -> PathBuf {
        self.0.path().join("app")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.0.path().join("state")
    }

    /// Keeps your own git configuration out of the example.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        vec![
            ("PATH".into(), env::var_os("PATH").unwrap_or_default()),
            ("HOME".into(), self.0.path().into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ]
    }

    pub fn git(&self, args: &[&str]) -> io::Result<String> {
        let output = Command::new("git")
            .args(args)
            .current_dir(self.repo())
            .env_clear()
            .envs(self.environment())
            .output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
