//! Copying dependencies and build output from one checkout to another. All of it blocks.

use std::collections::HashSet;
use std::fs::{self, File};
use std::num::NonZero;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use coli_os::if_present;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Seed;

/// Tools keep what they made of the project's own code here.
const CACHES: [&str; 4] = [".cache", ".vite", ".vite-temp", ".tmp"];

/// From 1970 to the time that copied packages get. What a setup made of the project's code is then older than that code.
const PACKAGES_DATE: Duration = Duration::from_hours(30 * 365 * 24);

/// One entry of a directory, by its path from there.
#[derive(Serialize, Deserialize)]
enum Item {
    Dir(PathBuf),
    Link { name: PathBuf, target: PathBuf },
    File(ListedFile),
}

#[derive(Serialize, Deserialize)]
struct ListedFile {
    name: PathBuf,
    size: u64,
    modified: SystemTime,
}

#[derive(Deserialize)]
struct CargoLock {
    #[serde(default)]
    package: Vec<LockedPackage>,
}

#[derive(Deserialize)]
struct LockedPackage {
    name: String,
    source: Option<String>,
}

/// Checks go on to run beside the packages, and what they leave among them is of one commit alone.
pub(super) fn take_inventory(dir: &Path, file: &Path) -> io::Result<()> {
    fs::write(file, serde_json::to_vec(&list(dir, "", |name| !CACHES.contains(&name))?)?)
}

pub(super) fn copy(checkout: &Path, dir: &str, seed: &Seed, to: &Path) -> io::Result<()> {
    let tree = |date| Tree { checkout, dir: Path::new(dir), to, date };
    let from = checkout.join(dir);
    match seed {
        Seed::Packages { inventory } => tree(Some(SystemTime::UNIX_EPOCH + PACKAGES_DATE))
            .copy(serde_json::from_slice(&fs::read(inventory)?)?),
        Seed::CargoProfile { workspace } => {
            let units = foreign_units(&from, &checkout.join(workspace).join("Cargo.lock"))?;
            // Cargo writes a unit's fingerprint last. In this order, one that is being built is never taken for whole.
            for part in [".fingerprint", "build", "deps"] {
                tree(None).copy(list(&from, part, |name| units.contains(hash_in(name)))?)?;
            }
            Ok(())
        }
    }
}

/// Those entries of the subdirectory `part` that `is_wanted` picks, with all that they hold.
fn list(dir: &Path, part: &str, is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<Item>> {
    let walk = WalkDir::new(dir.join(part)).into_iter();
    let mut items = Vec::new();
    for entry in walk.filter_entry(|it| it.depth() != 1 || is_wanted(&it.file_name().to_string_lossy())) {
        let Some(entry) = if_present(entry.map_err(io::Error::from))? else { continue };
        let name = entry.path().strip_prefix(dir).map_err(io::Error::other)?.to_owned();
        if entry.file_type().is_dir() {
            items.push(Item::Dir(name));
        } else if entry.file_type().is_symlink() {
            items.push(Item::Link { name, target: fs::read_link(entry.path())? });
        } else if entry.file_type().is_file() {
            let metadata = entry.metadata()?;
            items.push(Item::File(ListedFile { name, size: metadata.len(), modified: metadata.modified()? }));
        }
    }
    Ok(items)
}

/// The hashes of what was built from registries and git. Cargo judges the project's own crates by the times of their
/// files, so a copy of those could pass for fresh.
fn foreign_units(profile: &Path, lock: &Path) -> io::Result<HashSet<String>> {
    let lock: CargoLock = toml::from_str(&fs::read_to_string(lock)?).map_err(io::Error::other)?;
    let is_foreign = |name: &str| {
        let mut namesakes = lock.package.iter().filter(|package| package.name == name).peekable();
        namesakes.peek().is_some() && namesakes.all(|package| package.source.is_some())
    };
    let mut units = HashSet::new();
    for entry in if_present(fs::read_dir(profile.join(".fingerprint")))?.into_iter().flatten() {
        if let Some((name, hash)) = entry?.file_name().to_string_lossy().rsplit_once('-')
            && is_foreign(name)
        {
            units.insert(hash.to_owned());
        }
    }
    Ok(units)
}

/// As in `libserde-1a2b.rlib`.
fn hash_in(name: &str) -> &str {
    let stem = name.split('.').next().unwrap_or_default();
    stem.rsplit('-').next().unwrap_or_default()
}

struct Tree<'a> {
    checkout: &'a Path,
    dir: &'a Path,
    to: &'a Path,
    /// For every file, in place of its own.
    date: Option<SystemTime>,
}

impl Tree<'_> {
    fn copy(&self, items: Vec<Item>) -> io::Result<()> {
        let mut files = Vec::new();
        for item in items {
            match item {
                Item::Dir(name) => fs::create_dir_all(self.to.join(name))?,
                Item::Link { name, target } => symlink(self.target_of(&name, target), self.to.join(name))?,
                Item::File(file) => files.push(file),
            }
        }
        let share = files.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)).max(1);
        thread::scope(|scope| {
            let copy_all = |files: &[ListedFile]| files.iter().try_for_each(|file| self.copy_file(file));
            let workers =
                Vec::from_iter(files.chunks(share).map(|files| scope.spawn(move || copy_all(files))));
            workers
                .into_iter()
                .try_for_each(|it| it.join().unwrap_or_else(|_| Err(io::Error::other("a copy panicked"))))
        })
    }

    fn copy_file(&self, ListedFile { name, size, modified }: &ListedFile) -> io::Result<()> {
        let original = self.checkout.join(self.dir).join(name);
        let copy = self.to.join(name);
        fs::copy(&original, &copy)?;
        let now = fs::metadata(&original)?;
        if now.len() != *size || now.modified()? != *modified {
            return Err(io::Error::other(format!("{} has changed since it was listed", original.display())));
        }
        File::open(copy)?.set_modified(self.date.unwrap_or(*modified))
    }

    /// A link into the other checkout has to lead into the new one.
    fn target_of(&self, link: &Path, target: PathBuf) -> PathBuf {
        let Ok(inside) = target.strip_prefix(self.checkout) else { return target };
        let to_root = PathBuf::from_iter(self.dir.join(link).iter().skip(1).map(|_| ".."));
        to_root.join(inside)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make(root: &Path, files: &[(&str, &str)]) {
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
    }

    fn files_under(dir: &Path) -> Vec<String> {
        let entries = WalkDir::new(dir).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files.map(|file| file.path().strip_prefix(dir).unwrap().display().to_string()).collect()
    }

    fn packages(base: &Path, dir: &str) -> Seed {
        let inventory = base.join("inventory");
        take_inventory(&base.join(dir), &inventory).unwrap();
        Seed::Packages { inventory }
    }

    #[test]
    fn what_a_check_leaves_among_the_packages_never_comes() {
        let dir = tempfile::tempdir().unwrap();
        let [base, new, later] = ["base", "new", "later"].map(|name| dir.path().join(name));
        make(&base, &[("source", ""), ("vendor/a", "installed")]);
        let seed = packages(&base, "vendor");
        make(&base, &[("vendor/generated", "")]);
        copy(&base, "vendor", &seed, &new).unwrap();
        assert_eq!(files_under(&new), ["a"]);
        let time = |file: PathBuf| fs::metadata(file).unwrap().modified().unwrap();
        assert!(time(new.join("a")) < time(base.join("source")));

        make(&base, &[("vendor/a", "patched")]);
        assert!(copy(&base, "vendor", &seed, &later).unwrap_err().to_string().contains("has changed"));
    }

    #[test]
    fn packages_come_without_caches_and_with_links_into_the_new_checkout() {
        let dir = tempfile::tempdir().unwrap();
        let [base, new] = ["base", "new"].map(|name| dir.path().join(name));
        make(
            &base,
            &[("web/node_modules/a/.cache/x", ""), ("web/node_modules/.cache/y", ""), ("lib/v", "old")],
        );
        make(&new, &[("lib/v", "new")]);
        symlink(base.join("lib"), base.join("web/node_modules/lib")).unwrap();
        copy(&base, "web/node_modules", &packages(&base, "web/node_modules"), &new.join("web/node_modules"))
            .unwrap();
        assert_eq!(files_under(&new.join("web/node_modules")), ["a/.cache/x", "lib"]);
        assert_eq!(fs::read_to_string(new.join("web/node_modules/lib/v")).unwrap(), "new");
    }

    #[test]
    fn of_what_cargo_built_only_the_dependencies_come() {
        let dir = tempfile::tempdir().unwrap();
        let [base, new] = ["base", "new"].map(|name| dir.path().join(name));
        let lock = "[[package]]\nname = \"app\"\n[[package]]\nname = \"a-b\"\nsource = \"registry\"\n";
        let kept = [".fingerprint/a-b-11/lib", "build/a-b-11/out/x.rs", "deps/liba_b-11.rlib"];
        let own =
            [".fingerprint/app-22/lib", "deps/libapp-22.rlib", "deps/app-22", "incremental/app-3/x", "app"];
        make(&base, &[("Cargo.lock", lock)]);
        kept.iter().chain(&own).for_each(|name| make(&base.join("target/debug"), &[(name, "")]));
        copy(&base, "target/debug", &Seed::CargoProfile { workspace: String::new() }, &new).unwrap();
        assert_eq!(files_under(&new), kept);
        let time = |dir: &Path| fs::metadata(dir.join(kept[2])).unwrap().modified().unwrap();
        assert_eq!(time(&new), time(&base.join("target/debug")));
    }
}
