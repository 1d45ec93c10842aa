//! The git config of a replica and of a depot, worked out from the operator's.
//!
//! A replica has a copy of its lender's config file. git cannot take back a setting that a file includes, so with an
//! include `git remote set-url` would add an address, and a push would go to both.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::settings::{Settings, key_and_value};
use crate::Result;
use crate::git::{Git, paths_in};

/// Beside a depot's own config, which includes it.
pub(super) const STOCKED_CONFIG: &str = "coli-config";
/// A condition that always holds. `git config include.path FILE` in a worktree would replace a plain include.
pub(super) const INCLUDE: &str = "includeif.gitdir:/.path";

/// What every replica is made with.
const FIXED: [(&str, &str); 4] = [
    ("core.bare", "false"),
    ("core.logallrefupdates", "true"),
    // A repack drops the objects that home has too, and home may later drop those.
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
];
/// These describe the files that are checked out, so a replica keeps the values that it was made with.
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
    /// Whether it is the repository's or the worktree's, and not the user's or the system's.
    is_local: bool,
    /// Absent for one from the environment.
    file: Option<PathBuf>,
    key: String,
    value: Vec<u8>,
}

/// All that holds in one checkout, weakest first.
#[derive(Debug, Clone, Default)]
pub(super) struct Config(Vec<Setting>);

impl Git {
    pub(super) async fn config(&self, dir: &Path) -> Result<Config> {
        let flags = ["--list", "--show-scope", "--show-origin", "-z"];
        Ok(Config::parse(self.as_configured().command(dir, "config").args(flags).run().await?.bytes(), dir))
    }

    pub(in crate::git) async fn main_remote_url(&self, dir: &Path) -> Result<Option<String>> {
        let config = self.config(dir).await?;
        Ok(config.main_remote().and_then(|name| config.get(&format!("remote.{name}.url"))).map(str::to_owned))
    }

    /// The text of a config file that has git-crypt's filters, and no other.
    pub(in crate::git) async fn encrypting_filters(&self, dir: &Path) -> Result<Vec<u8>> {
        Ok(self.config(dir).await?.only(|key| key.starts_with("filter.git-crypt")).text())
    }
}

impl Setting {
    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.value))
    }

    fn depends_on_place(&self) -> bool {
        self.key.starts_with("includeif.gitdir") && self.key != INCLUDE
    }

    /// The value that means the same in a file that is elsewhere.
    fn portable_value(&self) -> Vec<u8> {
        let is_include = self.key.starts_with("include") && self.key.ends_with(".path");
        let is_expanded = self.value.starts_with(b"~") || self.value.starts_with(b"%(");
        match &self.file {
            Some(file) if is_include && !is_expanded => {
                file.with_file_name(self.path()).into_os_string().into_encoded_bytes()
            }
            _ => self.value.clone(),
        }
    }
}

impl Config {
    fn parse(listing: &[u8], dir: &Path) -> Self {
        let fields = Vec::from_iter(paths_in(listing).map(OsStr::as_bytes));
        let settings = fields.as_chunks().0.iter().map(|[scope, origin, setting]| {
            let (key, value) = key_and_value(setting);
            let file = origin.strip_prefix(b"file:").map(|file| dir.join(OsStr::from_bytes(file)));
            Setting { is_local: matches!(*scope, b"local" | b"worktree"), file, key, value }
        });
        Self(settings.collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        str::from_utf8(&self.winner(key)?.value).ok()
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
        self.0.iter().any(Setting::depends_on_place)
    }

    fn winner(&self, key: &str) -> Option<&Setting> {
        self.0.iter().rfind(|setting| setting.key == key)
    }

    fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Settings {
        self.0.iter().filter(|it| is_wanted(&it.key)).map(|it| (it.key.clone(), it.value.clone())).collect()
    }

    /// The files that are included because of where the repository is. git lists one right after its condition.
    fn files_for_place(&self) -> BTreeSet<&Path> {
        let included = self.0.array_windows().filter_map(|[condition, next]| {
            let (file, named) = (next.file.as_deref()?, condition.path());
            let is_included = condition.depends_on_place()
                && (next.is_local == condition.is_local && next.file != condition.file)
                && file.file_name() == named.file_name()
                && file
                    .to_string_lossy()
                    .ends_with(named.to_string_lossy().trim_start_matches(['~', '.', '/']));
            is_included.then_some(file)
        });
        included.collect()
    }

    /// What a replica gets: the repository's own file, and what makes it go by the conditions that hold for the lender.
    /// `own` is the config as it stands in the replica.
    pub fn for_replica(&self, own: &Self) -> Settings {
        let (wanted, found) = (self.files_for_place(), own.files_for_place());
        let mut missing = &wanted - &found;
        let repositorys = self.0.iter().find(|it| it.is_local).and_then(|it| it.file.as_deref());
        let mut settings = Settings::default();
        for setting in &self.0 {
            let (Some(file), key) = (setting.file.as_deref(), &setting.key) else { continue };
            if missing.remove(file) {
                settings.add(INCLUDE, file.as_os_str().as_bytes());
            } else if is_fixed(key) || setting.depends_on_place() {
                continue;
            } else if file.ends_with(STOCKED_CONFIG) {
                settings.set(key, &setting.value);
            } else if Some(file) == repositorys && setting.path() != STOCKED_CONFIG {
                settings.add(key, setting.portable_value());
            }
        }
        // A file that is included late, or only in the replica, would outrank what the lender goes by.
        let differing = &wanted ^ &found;
        let is_in_one = |setting: &&Setting| setting.file.as_deref().is_some_and(|it| differing.contains(it));
        let keys = self.0.iter().chain(&own.0).filter(is_in_one).map(|setting| setting.key.as_str());
        for key in BTreeSet::from_iter(keys.filter(|key| is_of_identity(key))) {
            match self.winner(key) {
                Some(winner) if winner.is_local || is_in_one(&winner) => {}
                Some(winner) => settings.add(key, &winner.value),
                None if SIGNING_SWITCHES.contains(&key) => settings.add(key, "false"),
                None => {}
            }
        }
        settings
    }

    /// What a replica is made with, and which never follows the lender's.
    pub fn for_new_replica(&self) -> Settings {
        let is_sha256 = self.get("extensions.objectformat") == Some("sha256");
        let mut settings = Settings::default();
        settings.add("core.repositoryformatversion", if is_sha256 { "1" } else { "0" });
        for key in SPARSE_KEYS {
            settings.add(key, self.is_on(key).to_string());
        }
        for (key, value) in FIXED {
            settings.add(key, value);
        }
        if is_sha256 {
            settings.add("extensions.objectformat", "sha256");
        }
        settings
    }

    /// What a host gets. Commits that are made there are signed at home.
    pub fn for_depot(&self) -> Settings {
        let mut settings = self.only(|key| {
            let is_driver =
                key.starts_with("filter.") || key.starts_with("merge.") && key.ends_with(".driver");
            is_driver || IDENTITY_KEYS.iter().chain(&SPARSE_KEYS).chain(&TRAVELLING_KEYS).any(|it| *it == key)
        });
        for key in SIGNING_SWITCHES {
            settings.add(key, "false");
        }
        // A host has no remote to download from.
        settings.add("lfs.skipdownloaderrors", "true");
        settings
    }
}

/// Whether the key says what kind of repository it is in, and so is never lent.
pub(super) fn is_fixed(key: &str) -> bool {
    matches!(key, "core.repositoryformatversion" | "core.worktree")
        || key.starts_with("extensions.")
        || SPARSE_KEYS.contains(&key)
        || FIXED.iter().any(|(fixed, _)| *fixed == key)
}

fn is_of_identity(key: &str) -> bool {
    ["user.", "author.", "committer.", "gpg."].iter().any(|section| key.starts_with(section))
        || SIGNING_SWITCHES.contains(&key)
}

#[cfg(test)]
mod tests {
    use super::super::settings::tests::settings;
    use super::*;

    /// Each is a file and a `key=value`.
    fn config(settings: &[(&str, &str)]) -> Config {
        let record = |(file, setting): &(&str, &str)| {
            let scope = if file.starts_with("/h/") { "global" } else { "local" };
            format!("{scope}\0file:{file}\0{}\0", setting.replacen('=', "\n", 1))
        };
        Config::parse(String::from_iter(settings.iter().map(record)).as_bytes(), Path::new("/app"))
    }

    const CONDITION: (&str, &str) = ("/h/.gitconfig", "includeif.gitdir:~/work/.path=~/work/.gitconfig");
    const PRIVATE: (&str, &str) = ("/h/.gitconfig", "user.email=private");
    const WORK: (&str, &str) = ("/h/work/.gitconfig", "user.email=work");
    const SIGNS: (&str, &str) = ("/h/work/.gitconfig", "commit.gpgsign=true");

    #[test]
    fn a_replica_goes_by_the_conditions_that_hold_for_its_lender() {
        let (inside, outside) = (config(&[PRIVATE, CONDITION, WORK, SIGNS]), config(&[PRIVATE, CONDITION]));
        let include = format!("{INCLUDE}=/h/work/.gitconfig");
        assert_eq!(inside.for_replica(&inside), settings(""));
        assert_eq!(inside.for_replica(&outside), settings(&include));
        assert_eq!(outside.for_replica(&inside), settings("commit.gpgsign=false user.email=private"));
        let overruled = config(&[CONDITION, WORK, PRIVATE]);
        assert_eq!(overruled.for_replica(&outside), settings(&format!("{include} user.email=private")));
    }

    #[test]
    fn a_replica_gets_the_repositorys_own_file_with_each_include_in_its_place() {
        let lenders = config(&[
            PRIVATE,
            (".git/config", "core.bare=true"),
            (".git/config", "user.email=plain"),
            (".git/config", "includeif.gitdir:/app/.path=../team"),
            (".git/../team", "user.email=team"),
            (".git/config", "include.path=../shared"),
            (".git/../shared", "alias.st=status"),
            (".git/config", "includeif.onbranch:fix.path=~/fix"),
        ]);
        let includes = "include.path=/app/.git/../shared includeif.onbranch:fix.path=~/fix";
        assert_eq!(
            lenders.for_replica(&config(&[PRIVATE])),
            settings(&format!("user.email=plain {INCLUDE}=/app/.git/../team {includes}"))
        );
    }

    #[test]
    fn a_replica_on_a_host_gets_what_its_depot_was_stocked_with() {
        let depots = config(&[
            (".git/config", "user.email=stale"),
            (".git/config", "include.path=coli-config"),
            (".git/coli-config", "user.email=work"),
        ]);
        assert_eq!(depots.for_replica(&Config::default()), settings("user.email=work"));
    }

    #[test]
    fn a_host_gets_no_credential_and_no_key() {
        let secrets = ["http.extraheader=hush", "remote.origin.url=https://hush@x", "user.signingkey=hush"];
        let sent = config(&[&secrets.map(|it| ("/c", it))[..], &[WORK, SIGNS]].concat()).for_depot();
        let expected = "user.email=work commit.gpgsign=false tag.gpgsign=false lfs.skipdownloaderrors=true";
        assert_eq!(sent, settings(expected));
    }
}
