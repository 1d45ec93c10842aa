//! One shell's variables: what is stored of them, and how they are pointed at another checkout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Variables;
use super::sensitivity::{self, Sensitivity};
use crate::host::is_withheld;

/// A shorter secret could be guessed from its digest, and so has none.
const UNGUESSABLE_CHARS: usize = 20;

/// The shell that last dispatched in a repository. What is serialized has no secret.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shell {
    /// The paths by which it knows the operator's checkout.
    checkouts: Vec<PathBuf>,
    plain: Variables,
    /// Each with four bytes of a digest, which tell whether another shell has the same value.
    secrets: BTreeMap<String, Option<String>>,
    /// Counts the changes of those secrets that have no digest.
    generation: u32,
    /// The values of the secrets and of what is fleeting. A reboot loses them.
    #[serde(skip)]
    pub(super) held: Variables,
}

impl Shell {
    pub fn new(variables: &Variables, checkouts: Vec<PathBuf>) -> Self {
        let mut shell = Self { checkouts, ..Self::default() };
        let is_valid = |name: &str, value: &str| {
            !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0')
        };
        for (name, value) in variables {
            if is_withheld(name.as_ref()) || !is_valid(name, value) {
                continue;
            }
            let sensitivity = sensitivity::of(name, value);
            if sensitivity == Sensitivity::Secret {
                shell.secrets.insert(name.clone(), digest(name, value));
            }
            let kept = if sensitivity == Sensitivity::Plain { &mut shell.plain } else { &mut shell.held };
            kept.insert(name.clone(), value.clone());
        }
        shell
    }

    /// For `repo`, from a shell that stands in the repository `other`. It has only what belongs to no project.
    pub fn borrowed(variables: &Variables, other: &Path, repo: &Path) -> Self {
        let mut personal = Variables::new();
        for (name, value) in variables.iter().filter(|(name, _)| sensitivity::is_personal(name)) {
            let parts = Vec::from_iter(
                value.split(':').filter(|part| name == "HOME" || !Path::new(part).starts_with(other)),
            );
            if !parts.is_empty() {
                personal.insert(name.clone(), parts.join(":"));
            }
        }
        Self::new(&personal, vec![repo.to_owned()])
    }

    pub fn variables(&self) -> Variables {
        self.plain.clone().into_iter().chain(self.held.clone()).collect()
    }

    pub fn get(&self, name: &str) -> Option<&String> {
        self.plain.get(name).or_else(|| self.held.get(name))
    }

    pub fn checkouts(&self) -> &[PathBuf] {
        &self.checkouts
    }

    pub fn secret_names(&self) -> Vec<String> {
        self.secrets.keys().cloned().collect()
    }

    /// The secrets whose values have been lost.
    pub fn lacking(&self) -> Vec<String> {
        self.secrets.keys().filter(|name| !self.held.contains_key(*name)).cloned().collect()
    }

    /// Takes back each lost secret that `variables` has with the very value that it had.
    pub(super) fn recover_from(&mut self, variables: &Variables) {
        for (name, known) in &self.secrets {
            if let Some(value) = variables.get(name)
                && known.is_some()
                && digest(name, value) == *known
            {
                self.held.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
    }

    /// Makes it the next of its repository, after `old`.
    pub(super) fn succeed(&mut self, old: &Self) {
        let mut undigested = self.secrets.iter().filter(|(_, digest)| digest.is_none());
        let has_changed = undigested.any(|(name, _)| self.held.get(name) != old.held.get(name));
        self.generation = old.generation.wrapping_add(has_changed.into());
    }

    pub(super) fn follow_move(&mut self, to: &Path) {
        self.checkouts.push(to.to_owned());
    }

    /// The same for two shells that differ only in their terminals.
    pub fn fingerprint(&self) -> String {
        hex::encode(Sha256::digest(format!("{:?}", (&self.plain, &self.secrets, self.generation))))
    }
}

fn digest(name: &str, value: &str) -> Option<String> {
    let sum = Sha256::new().chain_update(name).chain_update(value).finalize();
    (value.len() >= UNGUESSABLE_CHARS).then(|| hex::encode(&sum[..4]))
}

/// Makes whatever names a path in one of `checkouts` name that path in `dir`.
pub(super) fn repoint(variables: &mut Variables, checkouts: &[PathBuf], dir: &Path) {
    // A repository of dotfiles holds all that the operator has.
    let home = variables.get("HOME").map(PathBuf::from).unwrap_or_default();
    let mut checkouts =
        Vec::from_iter(checkouts.iter().filter(|it| !home.starts_with(it)).filter_map(|it| it.to_str()));
    // One checkout may lie in another, and the task's own may lie in either.
    let dir = dir.to_string_lossy();
    checkouts.push(&dir);
    checkouts.sort_by_key(|checkout| std::cmp::Reverse(checkout.len()));
    for value in variables.values_mut() {
        *value = repointed(value, &checkouts, &dir);
    }
}

fn repointed(value: &str, checkouts: &[&str], dir: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "-_.+@~".contains(c);
    let mut done = String::new();
    let mut rest = value;
    while let Some(next) = rest.chars().next() {
        // A flag such as `-I` may stand right before a path.
        let word = done.rsplit(|c| !is_in_name(c) && c != '/').next().unwrap_or_default();
        let may_start = word.chars().all(|c| c == '/') || word.len() == 2 && word.starts_with('-');
        let mut tails = checkouts.iter().filter_map(|checkout| rest.strip_prefix(checkout));
        match tails.find(|tail| may_start && !tail.starts_with(is_in_name)) {
            Some(tail) => {
                done.push_str(dir);
                rest = tail;
            }
            None => {
                done.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    done
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(lines: &[&str]) -> Variables {
        let split = lines.iter().map(|line| line.split_once('=').unwrap());
        split.map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn only_paths_in_the_checkout_are_repointed() {
        for (before, after) in [
            ("/src/app", "/w/LOC-1"),
            ("/src/app/bin:/usr/bin:/link/app/.venv/bin", "/w/LOC-1/bin:/usr/bin:/w/LOC-1/.venv/bin"),
            ("sqlite:////src/app/dev.db", "sqlite:////w/LOC-1/dev.db"),
            ("-I/src/app/include --require=/src/app/x.js", "-I/w/LOC-1/include --require=/w/LOC-1/x.js"),
            (
                "/src/app-worktrees/a:/src/app.bak:/old/src/app",
                "/src/app-worktrees/a:/src/app.bak:/old/src/app",
            ),
        ] {
            let mut shell = variables(&[&format!("A={before}"), "HOME=/home/a"]);
            repoint(&mut shell, &["/src/app".into(), "/link/app".into()], Path::new("/w/LOC-1"));
            assert_eq!(shell["A"], after);
        }
    }

    #[test]
    fn neither_a_home_nor_a_worktree_inside_the_checkout_is_repointed() {
        let before = variables(&["HOME=/home/a", "PATH=/home/a/bin", "A=/src/app/w/LOC-1/x"]);
        let mut after = before.clone();
        repoint(&mut after, &["/home/a".into(), "/src/app".into()], Path::new("/src/app/w/LOC-1"));
        assert_eq!(after, before);
    }

    #[test]
    fn what_is_stored_has_no_secret_and_knows_which_it_lacks() {
        let long = "API_KEY=a-value-of-twenty-characters";
        let shell =
            Shell::new(&variables(&[long, "PGPASSWORD=hunter", "MODE=test", "GH_TOKEN=t", "TMUX=1"]), vec![]);
        assert_eq!(shell.variables(), variables(&[long, "PGPASSWORD=hunter", "MODE=test", "TMUX=1"]));
        let stored = serde_json::to_string(&shell).unwrap();
        assert!(!stored.contains("twenty") && !stored.contains("hunter"), "{stored}");

        let mut loaded: Shell = serde_json::from_str(&stored).unwrap();
        assert_eq!(loaded.fingerprint(), shell.fingerprint());
        loaded.recover_from(&variables(&["API_KEY=the-value-of-another-project", "PGPASSWORD=other"]));
        assert_eq!(loaded.lacking(), ["API_KEY", "PGPASSWORD"]);
        loaded.recover_from(&variables(&[long]));
        assert_eq!(loaded.lacking(), ["PGPASSWORD"]);
    }

    #[test]
    fn a_short_secret_that_changes_gives_another_fingerprint() {
        let old = Shell::new(&variables(&["PGPASSWORD=wrong"]), vec![]);
        let after = |line| {
            let mut new = Shell::new(&variables(&[line]), vec![]);
            new.succeed(&old);
            new.fingerprint()
        };
        assert_eq!(after("PGPASSWORD=wrong"), old.fingerprint());
        assert_ne!(after("PGPASSWORD=right"), old.fingerprint());
    }

    #[test]
    fn a_shell_in_another_project_gives_nothing_of_that_project() {
        let own = variables(&["PATH=/a/.venv/bin:/usr/bin", "DATABASE_URL=a", "JAVA_HOME=/a/jdk", "LANG=C"]);
        let borrowed = Shell::borrowed(&own, Path::new("/a"), Path::new("/b"));
        assert_eq!(borrowed.variables(), variables(&["PATH=/usr/bin", "LANG=C"]));
    }
}
