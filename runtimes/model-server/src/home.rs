//! The sealed world in which the real CLI runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::json;
use tempfile::TempDir;

/// Names the directory of the CLIs under test. `.ci/real-agents` sets it.
const AGENTS_VARIABLE: &str = "COLI_TEST_AGENTS";

/// Panics if there is none, so that no test passes by skipping.
fn agents_dir() -> PathBuf {
    let Some(dir) = env::var_os(AGENTS_VARIABLE) else {
        panic!("{AGENTS_VARIABLE} is not set; run these tests with .ci/real-agents");
    };
    dir.into()
}

pub(crate) struct Home(TempDir);

impl Home {
    pub fn create(base_url: &str) -> io::Result<Self> {
        let dir = tempfile::tempdir()?;
        for name in ["tmp", ".claude", ".codex", ".gemini"] {
            fs::create_dir(dir.path().join(name))?;
        }
        fs::write(
            dir.path().join(".codex/config.toml"),
            include_str!("home/codex.toml").replace("{url}", base_url),
        )?;
        fs::write(dir.path().join(".gemini/settings.json"), include_str!("home/gemini.json"))?;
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

    pub fn trust(&self, repo: &Path) -> io::Result<()> {
        let claudes = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {repo.to_string_lossy(): {"hasTrustDialogAccepted": true}},
        });
        fs::write(self.path().join(".claude.json"), claudes.to_string())?;
        let config = self.path().join(".codex/config.toml");
        let codexs = format!("\n[projects.{repo:?}]\ntrust_level = \"trusted\"\n");
        fs::write(&config, fs::read_to_string(&config)? + &codexs)
    }

    pub fn allow_geminis_commands(&self) -> io::Result<()> {
        let rule = "[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\nallowRedirection = true\npriority = 100\n";
        fs::create_dir_all(self.path().join(".gemini/policies"))?;
        fs::write(self.path().join(".gemini/policies/commands.toml"), rule)
    }

    pub fn environment(&self, base_url: &str) -> Vec<(OsString, OsString)> {
        let mut search_path = agents_dir().into_os_string();
        search_path.push(":");
        search_path.push(env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()));
        let variables: [(&str, OsString); 13] = [
            ("PATH", search_path),
            ("HOME", self.path().into()),
            ("TMPDIR", self.path().join("tmp").into()),
            ("SHELL", "/bin/bash".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("ANTHROPIC_API_KEY", "dummy".into()),
            ("ANTHROPIC_BASE_URL", base_url.into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ("SCRIPTED_API_KEY", "dummy".into()),
            ("GEMINI_API_KEY", "dummy".into()),
            ("GOOGLE_GEMINI_BASE_URL", base_url.into()),
            ("METADATA_SERVER_DETECTION", "none".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ];
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}
