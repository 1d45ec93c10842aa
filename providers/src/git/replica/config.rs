//! The git config of a replica and of a depot, worked out from the operator's.
//!
//! A replica includes its lender's config file. So a change there holds at once, and no secret in it is copied.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::git::Git;

/// Beside a replica's or a depot's own config, which includes it.
pub(super) const LENT_CONFIG: &str = "coli-config";

const SPARSE_KEYS: [&str; 3] = ["core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse"];
const IDENTITY_KEYS: [&str; 6] =
    ["user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email"];
const SIGNING_SWITCHES: [&str; 2] = ["commit.gpgsign", "tag.gpgsign"];

/// With the identity, these decide what a commit holds. The rest names things that a host does not have.
const TRAVELLING_KEYS: [&str; 7] = [
    "commit.cleanup",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "core.whitespace",
    "i18n.commitencoding",
    "merge.renormalize",
];

#[derive(Debug, Clone, PartialEq, Eq)]
struct Setting {
    scope: String,
    /// Absent for one from the environment.
    file: Option<PathBuf>,
    key: String,
    value: String,
}

/// All that holds in one checkout, weakest first.
#[derive(Debug, Clone, Default)]
pub(super) struct Config(Vec<Setting>);

/// The text of a config file.
#[derive(Default)]
pub(super) struct ConfigText(pub String);

impl Git {
    pub(super) async fn config(&self, dir: &Path) -> Result<Config> {
        let flags = ["--list", "--show-scope", "--show-origin", "-z"];
        Ok(Config::parse(&self.as_configured().command(dir, "config").args(flags).run().await?.text(), dir))
    }

    pub(in crate::git) async fn main_remote_url(&self, dir: &Path) -> Result<Option<String>> {
        let config = self.config(dir).await?;
        Ok(config.main_remote().and_then(|name| config.get(&format!("remote.{name}.url"))).map(str::to_owned))
    }

    /// The text of a config file that has git-crypt's filters, and no other.
    pub(in crate::git) async fn encrypting_filters(&self, dir: &Path) -> Result<String> {
        let mut text = ConfigText::default();
        for Setting { key, value, .. } in self.config(dir).await?.0 {
            if key.starts_with("filter.git-crypt") {
                text.set(&key, &value);
            }
        }
        Ok(text.0)
    }
}

impl Config {
    fn parse(listing: &str, dir: &Path) -> Self {
        let fields = Vec::from_iter(listing.split('\0'));
        let settings = fields.as_chunks().0.iter().map(|[scope, origin, setting]| {
            // A key with no value is a switch that is on.
            let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
            let file = origin.strip_prefix("file:").map(|file| dir.join(file));
            Setting { scope: (*scope).to_owned(), file, key: key.to_owned(), value: value.to_owned() }
        });
        Self(settings.collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.winner(key).map(|setting| setting.value.as_str())
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| git2::Config::parse_bool(value).unwrap_or(false))
    }

    pub fn is_sparse(&self) -> bool {
        self.is_on(SPARSE_KEYS[0])
    }

    /// `origin`, or else the first.
    pub fn main_remote(&self) -> Option<&str> {
        let remotes = self.0.iter().filter_map(|it| it.key.strip_prefix("remote.")?.strip_suffix(".url"));
        remotes.min_by_key(|name| *name != "origin")
    }

    /// Whether any of it depends on where the repository is.
    pub fn depends_on_place(&self) -> bool {
        self.0.iter().any(|setting| setting.key.starts_with("includeif.gitdir"))
    }

    fn winner(&self, key: &str) -> Option<&Setting> {
        self.0.iter().rfind(|setting| setting.key == key)
    }

    /// The files that are included because of where the repository is. git lists one right after its condition.
    fn files_for_place(&self) -> BTreeSet<&Path> {
        let included = self.0.array_windows().filter_map(|[condition, next]| {
            let file = next.file.as_deref()?;
            let ending = condition.value.trim_start_matches(['~', '.', '/']);
            let name = Path::new(&condition.value).file_name();
            let is_included = condition.key.starts_with("includeif.gitdir")
                && (next.scope == condition.scope && next.file != condition.file)
                && (file.file_name() == name && file.to_string_lossy().ends_with(ending));
            is_included.then_some(file)
        });
        included.collect()
    }

    /// What makes a replica go by the conditions that hold for the lender. `own` is the config as it stands there.
    pub fn for_place(&self, own: &Self) -> ConfigText {
        let (wanted, found) = (self.files_for_place(), own.files_for_place());
        let mut text = ConfigText::default();
        for setting in &self.0 {
            let missing =
                setting.file.as_deref().filter(|file| wanted.contains(file) && !found.contains(file));
            if let Some(file) = missing.filter(|file| !text.0.contains(&include_line(file))) {
                text.0.push_str(&include_line(file));
            }
        }
        // A file that is included late, or only in the replica, would outrank what the lender goes by.
        let differing = Vec::from_iter(wanted.symmetric_difference(&found).copied());
        let is_in_one =
            |setting: &&Setting| setting.file.as_deref().is_some_and(|it| differing.contains(&it));
        let keys = self.0.iter().chain(&own.0).filter(is_in_one).map(|setting| setting.key.as_str());
        for key in BTreeSet::from_iter(keys.filter(|key| is_of_identity(key))) {
            match self.winner(key) {
                Some(winner) if is_in_one(&winner) => {}
                Some(winner) => text.set(key, &winner.value),
                None if SIGNING_SWITCHES.contains(&key) => text.set(key, "false"),
                None => {}
            }
        }
        text
    }

    /// A replica's own file, which is written once. What is set in the replica later goes after the include.
    pub fn for_new_replica(&self, is_sha256: bool) -> ConfigText {
        let mut text = ConfigText::default();
        text.set("include.path", LENT_CONFIG);
        text.set("core.repositoryformatversion", if is_sha256 { "1" } else { "0" });
        if is_sha256 {
            text.set("extensions.objectformat", "sha256");
        }
        text.set("core.bare", "false");
        text.set("core.logallrefupdates", "true");
        // A repack drops the objects that home has too, and home may later drop those.
        text.set("gc.auto", "0");
        text.set("maintenance.auto", "false");
        // These describe the files that are checked out, so they cannot follow the lender's.
        for key in SPARSE_KEYS {
            text.set(key, if self.is_on(key) { "true" } else { "false" });
        }
        text
    }

    /// What a host gets. Commits that are made there are signed at home.
    pub fn for_depot(&self) -> ConfigText {
        let mut text = ConfigText::default();
        for Setting { key, value, .. } in &self.0 {
            let is_driver =
                key.starts_with("filter.") || key.starts_with("merge.") && key.ends_with(".driver");
            let listed = IDENTITY_KEYS.iter().chain(&SPARSE_KEYS).chain(&TRAVELLING_KEYS);
            if is_driver || listed.into_iter().any(|it| it == key) {
                text.set(key, value);
            }
        }
        for key in SIGNING_SWITCHES {
            text.set(key, "false");
        }
        // A host has no remote to download from.
        text.set("lfs.skipdownloaderrors", "true");
        text
    }
}

fn is_of_identity(key: &str) -> bool {
    ["user.", "author.", "committer.", "gpg."].iter().any(|section| key.starts_with(section))
        || SIGNING_SWITCHES.contains(&key)
}

fn include_line(file: &Path) -> String {
    let mut text = ConfigText::default();
    text.set_path("include.path", file);
    text.0
}

impl ConfigText {
    pub fn set(&mut self, key: &str, value: &str) {
        let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let (sections, name) = key.rsplit_once('.').unwrap_or_default();
        let header = match sections.split_once('.') {
            Some((section, subsection)) => format!("{section} \"{}\"", quoted(subsection)),
            None => sections.to_owned(),
        };
        self.0.push_str(&format!("[{header}]\n\t{name} = \"{}\"\n", quoted(value)));
    }

    pub fn set_path(&mut self, key: &str, path: &Path) {
        self.set(key, &path.to_string_lossy());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a file and a `key=value`.
    fn config(settings: &[(&str, &str)]) -> Config {
        let record = |(file, setting): &(&str, &str)| {
            format!("global\0file:{file}\0{}\0", setting.replacen('=', "\n", 1))
        };
        Config::parse(&String::from_iter(settings.iter().map(record)), Path::new("/"))
    }

    const CONDITION: (&str, &str) = ("/h/.gitconfig", "includeif.gitdir:~/work/.path=~/work/.gitconfig");
    const PRIVATE: (&str, &str) = ("/h/.gitconfig", "user.email=private");
    const WORK: (&str, &str) = ("/h/work/.gitconfig", "user.email=work");
    const SIGNS: (&str, &str) = ("/h/work/.gitconfig", "commit.gpgsign=true");

    #[test]
    fn a_replica_goes_by_the_conditions_that_hold_for_its_lender() {
        let (inside, outside) = (config(&[PRIVATE, CONDITION, WORK, SIGNS]), config(&[PRIVATE, CONDITION]));
        let include = "[include]\n\tpath = \"/h/work/.gitconfig\"\n";
        let private = "[user]\n\temail = \"private\"\n";
        assert_eq!(inside.for_place(&inside).0, "");
        assert_eq!(inside.for_place(&outside).0, include);
        assert_eq!(outside.for_place(&inside).0, format!("[commit]\n\tgpgsign = \"false\"\n{private}"));
        let overruled = config(&[CONDITION, WORK, PRIVATE]);
        assert_eq!(overruled.for_place(&outside).0, format!("{include}{private}"));
    }

    #[test]
    fn a_host_gets_no_credential_and_no_key() {
        let secrets = ["http.extraheader=hush", "remote.origin.url=https://hush@x", "user.signingkey=hush"];
        let sent = config(&[&secrets.map(|it| ("/c", it))[..], &[WORK, SIGNS]].concat()).for_depot().0;
        assert!(
            sent.contains("work") && !sent.contains("hush") && !sent.contains("gpgsign = \"true"),
            "{sent}"
        );
    }

    #[test]
    fn fuzz_values_stay_values() {
        let file = tempfile::NamedTempFile::new().unwrap();
        coli_fuzz::text(&["\"a\" \\ # b\n[core]\n\tbare = true"], |value| {
            let (value, mut text) = (value.replace(['\0', '\r'], ""), ConfigText::default());
            text.set("filter.a \"b\".clean", &value);
            std::fs::write(&file, text.0).unwrap();
            let read = git2::Config::open(file.path()).unwrap();
            assert_eq!(read.get_string("filter.a \"b\".clean").unwrap(), value);
        });
    }
}
