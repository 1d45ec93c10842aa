//! Which package manager installs a package's dependencies, where, and whether they may be copied.

use serde_json::Value;

use super::MANIFEST;
use crate::manifest::Directory;
use crate::manifest::directory::{entries, is_selected, strings};
use crate::manifest::project::Install;

const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
const LOCKS: [(&str, Manager); 6] = [
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("yarn.lock", Manager::Yarn),
    ("bun.lock", Manager::Bun),
    ("bun.lockb", Manager::Bun),
    ("npm-shrinkwrap.json", Manager::Npm),
    ("package-lock.json", Manager::Npm),
];
const DEPENDENCIES: [&str; 4] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
/// The scripts that an install runs. They may write outside `node_modules`, or read the sources.
const LIFECYCLE: [&str; 7] =
    ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

/// The directory in which a package's install runs.
pub(super) struct Root<'a> {
    pub manager: Manager,
    dir: &'a Directory,
    manifest: Value,
    lock: Option<&'static str>,
}

impl<'a> Root<'a> {
    pub fn of(package: &'a Directory, above: &'a [Directory]) -> Self {
        let own = Self::at(package);
        if own.lock.is_some() {
            return own;
        }
        let roots = || above.iter().map(Self::at);
        if let Some(workspace) = roots().find(|root| root.has_member(package)) {
            return workspace;
        }
        if own.has_work() {
            return own;
        }
        // A package that declares nothing runs its scripts with what is installed above it.
        match roots().find(Self::has_work) {
            Some(outer) if outer.manager == own.manager => outer,
            _ => own,
        }
    }

    fn at(dir: &'a Directory) -> Self {
        let manifest = dir.json(MANIFEST);
        let declared =
            manifest["packageManager"].as_str().and_then(|name| name.split('@').next()?.parse().ok());
        let locks = Vec::from_iter(LOCKS.into_iter().filter(|(lock, _)| dir.has(lock)));
        let lock = locks.iter().find(|(_, manager)| Some(*manager) == declared).or(locks.first());
        let usual = if dir.has(PNPM_WORKSPACE) { Manager::Pnpm } else { Manager::Npm };
        let manager = lock.map(|(_, manager)| *manager).or(declared).unwrap_or(usual);
        Self { manager, dir, manifest, lock: lock.map(|(lock, _)| *lock) }
    }

    /// `package` is the manifest of the package that asks, which may be a member of this workspace.
    pub fn install(&self, package: &Value) -> Option<Install> {
        if !self.has_work() {
            return None;
        }
        let source = self.lock.or_else(|| self.dir.first_of(&[MANIFEST])).unwrap_or(PNPM_WORKSPACE);
        let mut install = Install::repeated(self.dir.command(source, self.line()));
        let has_local = versions(&self.manifest).chain(versions(package)).any(is_local);
        if self.dir.has("node_modules/") || !self.is_copy_fresh(has_local) {
            return Some(install);
        }
        install.copied = Some(self.dir.path_of("node_modules"));
        if self.manager == Manager::Npm {
            let has_script = LIFECYCLE.iter().any(|script| self.manifest["scripts"][script].is_string());
            let is_partial = has_script || has_local || self.is_workspace() || self.dir.has("binding.gyp");
            // `npm ci` would delete the copy.
            let line =
                if self.lock.is_some() { "npm install --no-save --no-audit --no-fund" } else { self.line() };
            install.after_copy = is_partial.then(|| self.dir.command(source, line));
        }
        Some(install)
    }

    fn line(&self) -> &'static str {
        let is_locked = self.lock.is_some();
        match self.manager {
            Manager::Npm if is_locked => "npm ci --no-audit --no-fund",
            Manager::Npm => "npm install --no-package-lock --no-audit --no-fund",
            Manager::Pnpm if is_locked => "pnpm install --frozen-lockfile",
            Manager::Pnpm => "pnpm install --no-lockfile",
            Manager::Yarn if self.is_berry() && is_locked => "yarn install --immutable",
            Manager::Yarn if self.is_berry() => "yarn install --no-immutable",
            Manager::Yarn if is_locked => "yarn install --frozen-lockfile",
            Manager::Yarn => "yarn install --no-lockfile",
            Manager::Bun if is_locked => "bun install --frozen-lockfile",
            Manager::Bun => "bun install --no-save",
        }
    }

    /// A manager that copies a local dependency, and does not link it, would leave the base's code in the copy.
    fn is_copy_fresh(&self, has_local: bool) -> bool {
        // Any member may have a local dependency, and the other members' manifests are not at hand.
        let may_have_local = has_local || self.is_workspace();
        match self.manager {
            Manager::Npm => {
                !may_have_local || setting(self.dir.text(".npmrc"), "install-links") != Some("true")
            }
            // Its tree is links into a store, and scripts that name the checkout's path.
            Manager::Pnpm => false,
            // Its lock has a hash of each local dependency, so a member's cannot go stale unnoticed.
            Manager::Yarn if self.is_berry() => {
                !has_local && setting(self.dir.text(".yarnrc.yml"), "nodeLinker") == Some("node-modules")
            }
            Manager::Yarn => !may_have_local,
            // Its install copies a member's local dependency again.
            Manager::Bun => !has_local,
        }
    }

    /// Yarn from version 2 on runs no script before an install, even of nothing.
    fn has_work(&self) -> bool {
        let has_dependencies = DEPENDENCIES.iter().any(|key| entries(&self.manifest[key]).next().is_some());
        has_dependencies || self.is_workspace() || self.is_berry()
    }

    fn is_berry(&self) -> bool {
        let version = self.manifest["packageManager"].as_str().and_then(|name| name.strip_prefix("yarn@"));
        self.manager == Manager::Yarn
            && version.map_or(self.dir.has(".yarnrc.yml"), |version| !version.starts_with("1."))
    }

    fn is_workspace(&self) -> bool {
        !self.members().is_empty()
    }

    fn has_member(&self, package: &Directory) -> bool {
        is_selected(self.members(), package.path_from(self.dir))
    }

    fn members(&self) -> Vec<&str> {
        if self.manager == Manager::Pnpm {
            return pnpm_members(self.dir.text(PNPM_WORKSPACE));
        }
        let workspaces = &self.manifest["workspaces"];
        strings(workspaces).chain(strings(&workspaces["packages"])).collect()
    }
}

/// Where each dependency is to come from, overrides included.
fn versions(manifest: &Value) -> impl Iterator<Item = &str> {
    let tables = DEPENDENCIES.into_iter().chain(["overrides", "resolutions"]);
    tables.flat_map(|key| entries(&manifest[key])).filter_map(|(_, version)| version.as_str())
}

fn is_local(version: &str) -> bool {
    ["file:", "link:", "portal:", "./", "../", "/", "~/"].iter().any(|prefix| version.starts_with(prefix))
}

/// The list under `packages`, in either of YAML's two styles.
fn pnpm_members(yaml: &str) -> Vec<&str> {
    let mut lines = yaml.lines().map(|line| line.split('#').next().unwrap_or_default());
    let Some(first) = lines.find_map(|line| line.strip_prefix("packages:")) else { return Vec::new() };
    let mut members = Vec::new();
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '-']));
    for line in std::iter::once(first).chain(rest) {
        match line.trim().strip_prefix("- ") {
            Some(item) => members.push(item),
            None => members.extend(line.split(['[', ',', ']'])),
        }
    }
    members.into_iter().map(unquoted).filter(|member| !member.is_empty()).collect()
}

/// The value of a top-level key in an `.npmrc` or a YAML file.
fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let value =
        text.lines().find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix([':', '=']))?;
    value.split('#').next().map(unquoted)
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\''])
}
