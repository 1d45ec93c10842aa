//! What has been added in a replica's git directory since it was lent to: settings, excludes, attributes and hooks.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::config::is_fixed;
use super::deed::replica_of;
use super::hooks::gist;
use super::lending::{Files, Lent, digest_of};
use super::lines::{self, PATTERN_LISTS};
use super::settings::{Digests, Settings};
use super::{Found, digest};
use crate::Result;
use crate::git::Git;
use crate::host::{Action, Edit, Entry, EntryKind};

/// In a replica's git directory.
const INSTALLED_FILE: &str = "coli-installed";

/// One setting, line or hook.
pub(in crate::git) struct Addition {
    /// From the git directory.
    file: String,
    /// What that file would be with nothing else in it.
    action: Action,
}

/// The digests of the additions that a setup or a `post-checkout` hook has made, and so makes again.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::git) struct Installed {
    by_setup: BTreeSet<String>,
    /// While one runs: those that were there before.
    earlier: Option<BTreeSet<String>>,
}

#[derive(Clone, Copy)]
pub(in crate::git) enum Moment {
    BeforeSetup,
    AfterSetup,
}

impl Installed {
    pub fn has(&self, addition: &Addition) -> bool {
        self.by_setup.contains(&addition.digest())
    }
}

impl Addition {
    fn line(file: &str, line: &[u8]) -> Self {
        Self {
            file: file.to_owned(),
            action: Action::put([line.strip_suffix(b"\n").unwrap_or(line), b"\n"].concat()),
        }
    }

    /// The files that hold these and nothing else.
    pub fn files(additions: &[Self]) -> Files {
        let mut files = Files::new();
        for Self { file, action } in additions {
            match (files.get_mut(file), action) {
                (Some(Action::Put { content, .. }), Action::Put { content: more, .. }) => {
                    content.extend(more)
                }
                _ => drop(files.insert(file.clone(), action.clone())),
            }
        }
        files
    }

    fn digest(&self) -> String {
        digest(&[self.file.as_bytes(), digest_of(&self.action).as_bytes()])
    }
}

impl Git {
    /// `admin` is the admin directory of its worktree.
    pub(in crate::git) async fn additions(
        &self,
        git_dir: &Path,
        admin: &Path,
        worktree: Option<&Path>,
    ) -> Result<Vec<Addition>> {
        let (lent, none) = (self.lent_to(git_dir).await?, Digests::new());
        let mut additions = self.own_settings(&git_dir.join("config"), "config", &lent.settings).await?;
        additions.extend(self.own_settings(&admin.join("config.worktree"), "config.worktree", &none).await?);
        for name in PATTERN_LISTS {
            let (file, lent) =
                (self.read(&git_dir.join(name)).await?, lent.lists.get(name).cloned().unwrap_or_default());
            additions.extend(lines::own(&file, &lent).map(|line| Addition::line(name, line)));
        }
        for (name, entry) in self.list(&git_dir.join("hooks"), usize::MAX).await? {
            let file = format!("hooks/{}", name.display());
            let hook =
                self.own_hook(&git_dir.join(&file), &entry, &lent, worktree.unwrap_or(git_dir)).await?;
            additions.extend(hook.map(|action| Addition { file, action }));
        }
        if let Some(dir) = worktree {
            additions.extend(self.additions_in_submodules(dir).await?);
        }
        Ok(additions)
    }

    /// The settings of the submodules in a worktree, less those that a clone comes with.
    async fn additions_in_submodules(&self, dir: &Path) -> Result<Vec<Addition>> {
        let mut additions = Vec::new();
        for inner in self.all_submodules(dir).await? {
            let settings = self.settings_in(&self.git_dir(&dir.join(&inner)).await?.join("config")).await?;
            let is_cloned = |key: &str| key.starts_with("core.") || key.starts_with("remote.origin.");
            let own = settings.own(&Digests::new()).into_iter().filter(|(key, _)| !is_cloned(key));
            additions.extend(chosen(own, &format!("modules/{}/config", inner.display())));
        }
        Ok(additions)
    }

    async fn own_settings(&self, file: &Path, name: &str, lent: &Digests) -> Result<Vec<Addition>> {
        let settings = self.settings_in(file).await?;
        let comments = settings.comments.iter().map(|comment| Addition::line(name, comment));
        Ok(chosen(settings.own(lent).into_iter(), name).chain(comments).collect())
    }

    pub(in crate::git) async fn installed(&self, git_dir: &Path) -> Result<Installed> {
        Ok(self.load(&git_dir.join(INSTALLED_FILE)).await?.unwrap_or_default())
    }

    /// Notes the additions in the replica of a worktree, just before its setup runs or just after.
    pub(in crate::git) async fn note_additions(&self, dir: &Path, moment: Moment) -> Result<()> {
        let (git_dir, admin) = tokio::try_join!(self.common_dir(dir), self.git_dir(dir))?;
        // A worktree of 0.1.0 has the operator's git directory.
        if replica_of(&admin).is_none() {
            return Ok(());
        }
        let now = BTreeSet::from_iter(
            self.additions(&git_dir, &admin, Some(dir)).await?.iter().map(Addition::digest),
        );
        let mut installed = self.installed(&git_dir).await?;
        match moment {
            Moment::BeforeSetup => installed.earlier = Some(now),
            Moment::AfterSetup => {
                let Some(earlier) = installed.earlier.take() else { return Ok(()) };
                installed.by_setup.extend(&now - &earlier);
            }
        }
        self.save(&git_dir.join(INSTALLED_FILE), &installed).await
    }

    /// Those of the edits to a replica's git directory that touch no hook of its own.
    pub(super) async fn sparing_own_hooks(
        &self,
        found: &Found,
        lent: &Lent,
        edits: Vec<Edit>,
    ) -> Result<Vec<Edit>> {
        let (hooks, worktree) =
            (found.git_dir().join("hooks"), found.worktree.as_ref().unwrap_or(&found.dir));
        let mut sparing = Vec::new();
        for edit in edits {
            if edit.path.starts_with(&hooks)
                && let Some(entry) = self.inspect(std::slice::from_ref(&edit.path)).await?.pop().flatten()
                && self.own_hook(&edit.path, &entry, lent, worktree).await?.is_some()
            {
                continue;
            }
            sparing.push(edit);
        }
        Ok(sparing)
    }

    /// A copy of it, unless the lender has the same or lent it. An installer renames what it finds, so any name will do.
    async fn own_hook(
        &self,
        path: &Path,
        entry: &Entry,
        lent: &Lent,
        worktree: &Path,
    ) -> Result<Option<Action>> {
        let copy = match &entry.kind {
            EntryKind::Link(target) => Some(Action::LinkTo(target.clone())),
            _ if path.extension().is_some_and(|it| it == "sample") => None,
            _ => self.copy_of(path).await?,
        };
        let Some(copy) = copy else { return Ok(None) };
        let is_known = matches!(&copy, Action::Put { content, .. }
            if lent.hooks.contains(&gist(content, worktree)) || is_only_lfs(content));
        let digest = digest_of(&copy);
        Ok((!is_known && !lent.files.values().any(|lent| *lent == digest)).then_some(copy))
    }
}

/// Those of these settings that somebody chose.
fn chosen(settings: impl Iterator<Item = (String, Vec<u8>)>, file: &str) -> impl Iterator<Item = Addition> {
    let chosen = settings.filter(|(key, value)| !is_fixed(key) && !is_a_tools(key, value));
    chosen.map(|setting| Addition::line(file, &Settings::from_iter([setting]).text()))
}

/// Whether git, Git LFS, `gh`, an editor or husky writes it by itself.
fn is_a_tools(key: &str, value: &[u8]) -> bool {
    match key.split('.').collect::<Vec<_>>()[..] {
        ["branch", _, .., "merge" | "remote" | "vscode-merge-base"]
        | ["filter", "lfs", _]
        | ["lfs", "repositoryformatversion"]
        | ["lfs", _, .., "access" | "locksverify"]
        | ["remote", _, .., "gh-resolved" | "partialclonefilter" | "promisor"]
        | ["submodule", .., "active" | "update" | "url"] => true,
        ["core", "hookspath"] => value.ends_with(b".husky/_") || value.ends_with(b".husky"),
        _ => false,
    }
}

/// Git LFS installs its hooks whenever it runs, and each has these three lines.
fn is_only_lfs(hook: &[u8]) -> bool {
    let hook = String::from_utf8_lossy(hook);
    matches!(hook.lines().collect::<Vec<_>>()[..], ["#!/bin/sh", check, run]
        if check.starts_with("command -v git-lfs") && run.starts_with("git lfs ") && run.ends_with(r#" "$@""#))
}

#[test]
fn only_what_a_tool_writes_unasked_is_a_tools() {
    for key in
        ["branch.a.b.merge", "lfs.https://x.org/info/lfs.access", "submodule.active", "submodule.lib.url"]
    {
        assert!(is_a_tools(key, b""), "{key}");
    }
    for key in ["branch.sort", "branch.a.description", "core.hookspath", "lfs.url", "submodule.recurse"] {
        assert!(!is_a_tools(key, b"hooks"), "{key}");
    }
}
