//! The sealed world in which the real CLI runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::json;
use tempfile::TempDir;

/// Names the Claude Code binary under test. `.ci/real-agents` sets it.
pub const CLAUDE_VARIABLE: &str = "COLI_TEST_CLAUDE";

/// The Claude Code binary under test. Panics if there is none, so that no test passes by skipping.
pub fn claude_path() -> PathBuf {
    let Some(path) = env::var_os(CLAUDE_VARIABLE) else {
        panic!("{CLAUDE_VARIABLE} is not set; run these tests with .ci/real-agents");
    };
    fs::canonicalize(&path).unwrap_or_else(|error| panic!("{CLAUDE_VARIABLE}={}: {error}", path.display()))
}

pub(crate) struct Home(TempDir);

impl Home {
    pub fn create() -> io::Result<Self> {
        let dir = tempfile::tempdir()?;
        for name in ["bin", "tmp", ".claude"] {
            fs::create_dir(dir.path().join(name))?;
        }
        std::os::unix::fs::symlink(claude_path(), dir.path().join("bin/claude"))?;
        fs::write(
            dir.path().join(".gitconfig"),
            "[user]\nname = coli tests\nemail = tests@example.invalid\n",
        )?;
        Ok(Self(dir))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn allow(&self, rules: &[&str]) -> io::Result<()> {
        let settings = json!({"permissions": {"allow": rules}});
        fs::write(self.path().join(".claude/settings.json"), settings.to_string())
    }

    pub fn environment(&self, base_url: &str) -> Vec<(OsString, OsString)> {
        let mut search_path = self.path().join("bin").into_os_string();
        search_path.push(":");
        search_path.push(env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()));
        let variables: [(&str, OsString); 8] = [
            ("PATH", search_path),
            ("HOME", self.path().into()),
            ("TMPDIR", self.path().join("tmp").into()),
            ("SHELL", "/bin/bash".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("ANTHROPIC_API_KEY", "dummy".into()),
            ("ANTHROPIC_BASE_URL", base_url.into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
        ];
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}
