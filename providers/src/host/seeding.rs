//! Copying dependencies and build output from one checkout to another. All of it blocks.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::num::NonZero;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::thread;

use serde::Deserialize;
use walkdir::WalkDir;

use super::Seed;
use super::files::if_present;

/// Tools keep what they made of the project's own code here.
const CACHES: [&str; 4] = [".cache", ".vite", ".vite-temp", ".tmp"];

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

pub(super) fn copy(checkout: &Path, dir: &str, seed: &Seed, to: &Path) -> io::Result<()> {
    let tree = Tree { checkout, dir: Path::new(dir), to, keeps_times: *seed != Seed::Packages };
    let Seed::CargoProfile { workspace } = seed else {
        return tree.copy("", |name| !CACHES.contains(&name));
    };
    let units = foreign_units(&checkout.join(dir), &checkout.join(workspace).join("Cargo.lock"))?;
    // Cargo writes a unit's fingerprint last. In this order, one that is being built is never taken for whole.
    for part in [".fingerprint", "build", "deps"] {
        tree.copy(part, |name| units.contains(hash_in(name)))?;
    }
    Ok(())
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
    keeps_times: bool,
}

impl Tree<'_> {
    /// Copies those entries of the subdirectory `part` that `is_wanted` picks, with all that they hold.
    fn copy(&self, part: &str, is_wanted: impl Fn(&str) -> bool) -> io::Result<()> {
        let from = self.checkout.join(self.dir);
        let walk = WalkDir::new(from.join(part)).into_iter();
        let mut files = Vec::new();
        for entry in walk.filter_entry(|it| it.depth() != 1 || is_wanted(&it.file_name().to_string_lossy())) {
            let Some(entry) = if_present(entry.map_err(io::Error::from))? else { continue };
            let name = entry.path().strip_prefix(&from).map_err(io::Error::other)?;
            if entry.file_type().is_dir() {
                fs::create_dir_all(self.to.join(name))?;
            } else if entry.file_type().is_symlink() {
                symlink(self.target_of(name, fs::read_link(entry.path())?), self.to.join(name))?;
            } else if entry.file_type().is_file() {
                files.push(name.to_owned());
            }
        }
        let share = files.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)).max(1);
        thread::scope(|scope| {
            let copy_all = |names: &[PathBuf]| names.iter().try_for_each(|name| self.copy_file(&from, name));
            let workers =
                Vec::from_iter(files.chunks(share).map(|names| scope.spawn(move || copy_all(names))));
            workers
                .into_iter()
                .try_for_each(|it| it.join().unwrap_or_else(|_| Err(io::Error::other("a copy panicked"))))
        })
    }

    fn copy_file(&self, from: &Path, name: &Path) -> io::Result<()> {
        let original = from.join(name);
        let copy = self.to.join(name);
        fs::copy(&original, &copy)?;
        if self.keeps_times {
            File::open(copy)?.set_modified(fs::metadata(original)?.modified()?)?;
        }
        Ok(())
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
        copy(&base, "web/node_modules", &Seed::Packages, &new.join("web/node_modules")).unwrap();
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
