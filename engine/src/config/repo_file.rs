//! A repository's own `.coli.toml`. Whoever can commit there writes it, so it has no key that gives a permission.

use std::path::Path;

use super::error::Result;
use super::node::Layer;
use super::{ConfigError, RepoConfig, read, repos, syntax};

const KEYS: [&str; 5] = ["setup", "teardown", "checks", "testPaths", "guidance"];

/// Gives its commands as a repository's entry would have them, and its guidance.
pub fn read(file: &Path, text: &str) -> Result<(RepoConfig, Option<String>)> {
    if text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        return Err(ConfigError::Unreadable {
            path: file.into(),
            cause: "it is not UTF-8 text. Save it as UTF-8".to_owned(),
        });
    }
    let layer = Layer { file: file.into(), home: None, keys: syntax::parse(file, text)? };
    let fields = layer.fields_among(&KEYS)?;
    let mut repo = RepoConfig::new("");
    repos::commands(&fields, &mut repo)?;
    repo.checks = fields.read("checks", |node| node.list(repos::check))?;
    Ok((repo, fields.read("guidance", read::prose)?.filter(|text| !text.is_empty())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::CheckConfig;

    fn read(text: &str) -> std::result::Result<(RepoConfig, Option<String>), String> {
        super::read(".coli.toml".as_ref(), text).map_err(|error| error.to_string())
    }

    #[test]
    fn it_reads_the_same_as_windows_saves_it() {
        let text =
            "setup = false\nguidance = \"\"\"\nOne.\nTwo.\n\"\"\"\n[[checks]]\nname = 'test'\ncmd = 'make'\n";
        let (repo, guidance) = read(text).unwrap();
        assert!(repo.is_setup_off);
        assert_eq!(repo.checks, Some(vec![CheckConfig::new("test", "make")]));
        assert_eq!(guidance.as_deref(), Some("One.\nTwo."));
        assert_eq!(read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), read(text));
    }

    #[test]
    fn it_can_set_nothing_else() {
        for key in ["agentPermissionMode", "denyTools", "copy", "host", "test_paths"] {
            let refusal = read(&format!("{key} = 'a'")).unwrap_err();
            assert!(refusal.starts_with(&format!(".coli.toml: `{key}` cannot be set here.")), "{refusal}");
        }
        assert!(read("test_paths = 'a'").unwrap_err().contains("nearest is `testPaths`"));
        assert!(read("s\0e\0t\0").unwrap_err().contains("Save it as UTF-8"));
    }
}
