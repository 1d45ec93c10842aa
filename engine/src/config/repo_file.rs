//! A repository's own `.coli.toml`.

use std::path::Path;

use coli_config::{Document, RepoFile, read_repo_file};

use super::error::Result;
use super::source::{NOT_TEXT, unreadable};
use super::{ConfigError, syntax};

pub fn read(file: &Path, text: &str) -> Result<RepoFile> {
    if text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        return Err(unreadable(file, NOT_TEXT));
    }
    read_repo_file(&Document::new(file.into(), None, syntax::parse(file, text)?)).map_err(ConfigError::at_key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{CheckConfig, SetupConfig};

    fn read(text: &str) -> std::result::Result<RepoFile, String> {
        super::read(".coli.toml".as_ref(), text).map_err(|error| error.to_string())
    }

    #[test]
    fn it_reads_the_same_as_windows_saves_it() {
        let text =
            "setup = false\nguidance = \"\"\"\nOne.\nTwo.\n\"\"\"\n[[checks]]\nname = 'test'\ncmd = 'make'\n";
        let repo = read(text).unwrap();
        assert_eq!(repo.setup, Some(SetupConfig::Off));
        assert_eq!(repo.checks, Some(vec![CheckConfig::new("test", "make")]));
        assert_eq!(repo.guidance.as_deref(), Some("One.\nTwo."));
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
