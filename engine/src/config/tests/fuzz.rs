//! Any file gives settings, or a message that names it.

use super::Sandbox;

const JSON: &str = r#"{"team": "APP", "concurrency": 4, "pollSeconds": 2, "minFreeDiskGb": 3, "tickMs": 50,
  "model": {"general": "opus", "triage": "sonnet"}, "fallbackModel": "a,b", "retentionDays": 9,
  "githubApiUrl": "https://git.example/api/v3", "autoDispatchLabels": {"ENG": ["agent"]},
  "repos": [{"path": "~/src/app", "copy": [".env"], "setup": {"cmd": "make", "timeoutMinutes": 5},
    "github": "acme/app", "checks": [{"name": "test", "cmd": "cargo test", "timeoutMinutes": 10}]}]}"#;

const TOML: &str = r#"team = "APP"
questionParkMinutes = 10
guidance = ["Keep it small."]
runtimes.claude = { command = "~/bin/claude", env = { A = "b" } }
[[repos]]
path = "../app"
checks = [{ name = "test", cmd = "cargo test", timeoutMinutes = 10 }]
"#;

#[test]
fn fuzz_config_files() {
    for (name, sample) in [("config.json", JSON), ("config.toml", TOML)] {
        let sandbox = Sandbox::with(&[(name, sample)]);
        sandbox.load(None).unwrap();
        coli_fuzz::bytes(&[sample], |bytes| {
            sandbox.write(name, bytes);
            match sandbox.load(None) {
                Ok(config) => assert!(config.repos.iter().all(|repo| repo.path.is_absolute())),
                Err(message) => assert!(message.contains(name), "{message}"),
            }
        });
    }
}
