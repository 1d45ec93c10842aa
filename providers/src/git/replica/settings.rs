//! The settings of one git config file, and bringing those that were copied into it up to date.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::digest;
use crate::Result;
use crate::git::Git;

/// An address or a header may hold a token, so only its owner can read a replica's config.
pub(super) const MODE: u32 = 0o600;

/// In the file's order. A key may have several values.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Settings {
    values: Vec<(String, Vec<u8>)>,
    pub comments: Vec<Vec<u8>>,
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
        Ok(Settings {
            values: list.run().await?.records().map(|record| key_and_value(record.as_bytes())).collect(),
            comments: text.split(|byte| *byte == b'\n').filter_map(comment_in).map(<[u8]>::to_vec).collect(),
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

    /// Those that have been set, changed or removed since they were `lent`.
    fn changed_keys(&self, lent: &Digests) -> BTreeSet<String> {
        let digests = self.digests();
        digests.keys().chain(lent.keys()).filter(|key| digests.get(*key) != lent.get(*key)).cloned().collect()
    }

    /// Each value of the keys that differ from what was `lent`.
    pub fn own(&self, lent: &Digests) -> Vec<(String, Vec<u8>)> {
        let changed = self.changed_keys(lent);
        self.values.iter().filter(|(key, _)| changed.contains(key)).cloned().collect()
    }

    /// The remotes that have been removed here or lead elsewhere, and so are not the lender's namesakes any more.
    pub fn own_remotes(&self, lent: &Digests) -> BTreeSet<String> {
        let remote_of = |key: &String| Some(key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned());
        self.changed_keys(lent).iter().filter_map(remote_of).collect()
    }

    /// These, with what the lender has `now` in place of what was `lent`. A key that has been set, changed or removed
    /// here stays so, and so does all of a remote that has one.
    pub fn renewed(self, lent: &Digests, now: &Self) -> Self {
        let changed = self.changed_keys(lent);
        let own_units = BTreeSet::from_iter(changed.iter().map(|key| unit_of(key)));
        let mut own =
            VecDeque::from_iter(self.values.into_iter().filter(|(key, _)| own_units.contains(unit_of(key))));
        let mut values = Vec::new();
        for setting in &now.values {
            if !own_units.contains(unit_of(&setting.0)) {
                values.push(setting.clone());
                continue;
            }
            // It stays where the lender has that key, since an include outranks whatever is above it.
            let in_place: VecDeque<_>;
            (in_place, own) = own.into_iter().partition(|(key, _)| *key == setting.0);
            values.extend(in_place);
        }
        values.extend(own);
        Self { values, comments: self.comments }
    }

    pub fn text(&self) -> Vec<u8> {
        let (mut text, mut last_sections) = (Vec::new(), None);
        for (key, value) in &self.values {
            // git complains of a key that is in no section, and nothing can read it.
            let Some((sections, name)) = key.rsplit_once('.') else { continue };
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
        text.extend(self.comments.iter().flat_map(|comment| [comment, &b"\n"[..]].concat()));
        text
    }
}

impl FromIterator<(String, Vec<u8>)> for Settings {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(values: I) -> Self {
        Self { values: values.into_iter().collect(), comments: Vec::new() }
    }
}

/// What follows the lender's or stays as a whole.
fn unit_of(key: &str) -> &str {
    match key.rsplit_once('.') {
        Some((remote, _)) if remote.starts_with("remote.") => remote,
        _ => key,
    }
}

fn comment_in(line: &[u8]) -> Option<&[u8]> {
    let (mut bytes, mut is_quoted) = (line.iter().enumerate(), false);
    while let Some((place, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_quoted = !is_quoted,
            b'#' | b';' if !is_quoted => return Some(&line[place..]),
            _ => {}
        }
    }
    None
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
            settings("a.kept=2 a.changed=own a.list=1 a.list=own a.made=own a.new=1 a.new=2")
        );
    }

    #[test]
    fn a_remote_follows_as_a_whole_or_not_at_all() {
        let lent = settings("remote.forked.url=up remote.removed.url=up remote.kept.url=up").digests();
        let here = settings("remote.forked.url=fork remote.kept.url=up");
        let names = ["forked", "removed", "kept"];
        let now = settings(&names.map(|it| format!("remote.{it}.url=up remote.{it}.pushurl=up ")).concat());
        assert_eq!(Vec::from_iter(here.own_remotes(&lent)), names[..2]);
        assert_eq!(
            here.renewed(&lent, &now),
            settings("remote.forked.url=fork remote.kept.url=up remote.kept.pushurl=up")
        );
    }

    #[test]
    fn a_comment_starts_outside_quotes() {
        assert_eq!(comment_in(br#"a = "b\" # c" ; d"#), Some(&b"; d"[..]));
        assert_eq!(comment_in(br#"[a "b#c"]"#), None);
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
