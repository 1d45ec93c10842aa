//! The settings of one git config file, and bringing those that were copied into it up to date.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::digest;
use crate::Result;
use crate::git::Git;
use crate::host::Action;

/// In the file's order. A key may have several values.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Settings {
    values: Vec<(String, Vec<u8>)>,
    /// The lines that are only a comment.
    pub comments: Vec<u8>,
}

/// Each key's digest. It tells whether the key's values have changed, and holds no secret.
pub(super) type Digests = BTreeMap<String, String>;

impl Git {
    /// What the file says itself, without the files that it includes.
    pub(super) async fn settings_in(&self, file: &Path) -> Result<Settings> {
        let text = self.read(file).await?;
        if text.is_empty() {
            return Ok(Settings::default());
        }
        let list = self.command(Path::new("/"), "config").args(["--list", "-z", "--file"]).arg(file);
        let lines = text.split_inclusive(|byte| *byte == b'\n');
        let comments = lines.filter(|line| matches!(line.trim_ascii_start(), [b'#' | b';', ..]));
        Ok(Settings {
            values: list.run().await?.records().map(|record| key_and_value(record.as_bytes())).collect(),
            comments: comments.flatten().copied().collect(),
        })
    }
}

/// Takes apart one record of `git config --list -z`.
pub(super) fn key_and_value(record: &[u8]) -> (String, Vec<u8>) {
    let mut parts = record.splitn(2, |byte| *byte == b'\n');
    let key = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
    // A key with no value is a switch that is on.
    (key, parts.next().unwrap_or(b"true").to_vec())
}

impl Settings {
    pub fn add(&mut self, key: &str, value: impl AsRef<[u8]>) {
        self.values.push((key.to_owned(), value.as_ref().to_vec()));
    }

    /// Leaves the key with this value alone.
    pub fn set(&mut self, key: &str, value: impl AsRef<[u8]>) {
        self.values.retain(|(other, _)| other != key);
        self.add(key, value);
    }

    pub fn set_path(&mut self, key: &str, path: &Path) {
        self.set(key, path.as_os_str().as_bytes());
    }

    pub fn digests(&self) -> Digests {
        let mut values = BTreeMap::<&str, Vec<&[u8]>>::new();
        for (key, value) in &self.values {
            values.entry(key).or_default().push(value);
        }
        values.into_iter().map(|(key, values)| (key.to_owned(), digest(&values))).collect()
    }

    /// Each value of the keys that differ from what was `lent`.
    pub fn own(&self, lent: &Digests) -> Vec<(String, Vec<u8>)> {
        let digests = self.digests();
        self.values.iter().filter(|(key, _)| digests.get(key) != lent.get(key)).cloned().collect()
    }

    /// These, with what the lender has `now` in place of what was `lent`. A key that has been set, changed or removed
    /// here stays so.
    pub fn renewed(self, lent: &Digests, now: &Self) -> Self {
        let digests = self.digests();
        let following = now.values.iter().filter(|(key, _)| digests.get(key) == lent.get(key));
        Self { values: following.cloned().chain(self.own(lent)).collect(), comments: self.comments }
    }

    /// An address or a header may hold a token, so only the owner can read it.
    pub fn file(&self) -> Action {
        Action::Put { content: self.text(), mode: 0o600 }
    }

    pub fn text(&self) -> Vec<u8> {
        let (mut text, mut last_sections) = (Vec::new(), None);
        for (key, value) in &self.values {
            let (sections, name) = key.rsplit_once('.').unwrap_or_default();
            if last_sections.replace(sections) != Some(sections) {
                let header = match sections.split_once('.') {
                    Some((section, sub)) => [section.as_bytes(), &quoted(sub.as_bytes())].join(&b' '),
                    None => sections.into(),
                };
                text.extend([b"[", &header[..], b"]\n"].concat());
            }
            // Some tools read the file with a parser of their own, which knows no quotes.
            let is_plain = value.iter().all(|byte| byte.is_ascii_graphic() && !br#""\#;"#.contains(byte));
            let value = if is_plain { value.clone() } else { quoted(value) };
            text.extend([b"\t", name.as_bytes(), b" = ", &value, b"\n"].concat());
        }
        text.extend(&self.comments);
        text
    }
}

impl FromIterator<(String, Vec<u8>)> for Settings {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(values: I) -> Self {
        Self { values: values.into_iter().collect(), comments: Vec::new() }
    }
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let escaped = text.iter().flat_map(|&byte| match byte {
        b'\n' => br"\n".to_vec(),
        b'\\' | b'"' => vec![b'\\', byte],
        _ => vec![byte],
    });
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// From words that are each a `key=value`.
    pub fn settings(words: &str) -> Settings {
        words.split_whitespace().map(|word| key_and_value(word.replacen('=', "\n", 1).as_bytes())).collect()
    }

    #[test]
    fn only_a_key_that_is_as_it_was_lent_follows() {
        let lent = settings("a.kept=1 a.changed=1 a.removed=1 a.list=1 a.withdrawn=1").digests();
        let here = settings("a.kept=1 a.changed=own a.list=1 a.list=own a.withdrawn=1 a.made=own");
        let now = settings("a.kept=2 a.changed=2 a.removed=2 a.list=2 a.made=2 a.new=1 a.new=2");
        assert_eq!(
            here.renewed(&lent, &now),
            settings("a.kept=2 a.new=1 a.new=2 a.changed=own a.list=1 a.list=own a.made=own")
        );
    }

    #[test]
    fn fuzz_values_stay_values() {
        let file = tempfile::NamedTempFile::new().unwrap();
        coli_fuzz::text(&["\"a\" \\ # b\n[core]\n\tbare = true", "a;b"], |value| {
            let (value, mut settings) = (value.replace(['\0', '\r'], ""), Settings::default());
            settings.add("filter.a \"b\".clean", &value);
            std::fs::write(&file, settings.text()).unwrap();
            let read = git2::Config::open(file.path()).unwrap();
            assert_eq!(read.get_string("filter.a \"b\".clean").unwrap(), value);
        });
    }
}
