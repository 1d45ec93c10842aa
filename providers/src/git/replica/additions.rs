//! What has been added in a replica's git directory since it was lent to: settings, excludes, attributes and hooks.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::config::is_replicas_own;
use super::deed::replica_of;
use super::digest;
use super::lending::{Files, Lent, digest_of};
use super::settings::{Digests, Settings};
use crate::Result;
use crate::git::Git;
use crate::host::{Action, Edit, Entry, EntryKind};

/// Ends what is lent of a file that a task may add to.
pub(super) const OWN_LINES: &[u8] =
    b"\n# The lines above follow the operator's. This worktree's own go below.\n";
/// In a replica's git directory.
const INSTALLED_FILE: &str = "coli-installed";
const LISTS: [&str; 2] = ["info/attributes", "info/exclude"];
/// Of the keys that git, Git LFS, `gh` and hook installers write by themselves.
const TOOLS_ENDINGS: [&str; 3] = [".gh-resolved", ".partialclonefilter", ".promisor"];
const TOOLS_STARTS: [&str; 5] = ["branch.", "core.hookspath", "filter.lfs.", "lfs.", "submodule."];

/// One setting, line or hook.
pub(in crate::git) struct Addition {
    /// From the git directory.
    pub file: String,
    /// What that file would be with nothing else in it.
    action: Action,
}

/// The digests of the additions that a setup has made, and so makes again.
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
    pub(in crate::git) async fn additions(&self, git_dir: &Path, admin: &Path) -> Result<Vec<Addition>> {
        let (lent, mut additions) = (self.lent_to(git_dir).await?, Vec::new());
        let mut add = |file: &str, action| additions.push(Addition { file: file.to_owned(), action });
        for (dir, name, lent) in
            [(git_dir, "config", &lent.settings), (admin, "config.worktree", &Digests::new())]
        {
            let settings = self.settings_in(&dir.join(name)).await?;
            for setting in settings.own(lent).into_iter().filter(|(key, _)| is_chosen(key)) {
                add(name, Action::put(Settings::from_iter([setting]).text()));
            }
            lines(&settings.comments).for_each(|line| add(name, line));
        }
        for name in LISTS {
            let file = self.read(&git_dir.join(name)).await?;
            lines(&own_lines(&file, lent.files.get(name))).for_each(|line| add(name, line));
        }
        for (name, entry) in self.list(&git_dir.join("hooks"), usize::MAX).await? {
            let name = format!("hooks/{}", name.display());
            if let Some(hook) = self.own_hook(&git_dir.join(&name), &entry, lent.files.get(&name)).await? {
                add(&name, hook);
            }
        }
        Ok(additions)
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
        let now = BTreeSet::from_iter(self.additions(&git_dir, &admin).await?.iter().map(Addition::digest));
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

    /// Changes the edits that bring a replica's files up to date, so that they undo no addition.
    pub(super) async fn sparing_additions(
        &self,
        git_dir: &Path,
        lent: &Lent,
        edits: Vec<Edit>,
    ) -> Result<Vec<Edit>> {
        let mut sparing = Vec::new();
        for Edit { path, mut action } in edits {
            let name = path.strip_prefix(git_dir).unwrap_or(&path).to_string_lossy().into_owned();
            if let Action::Put { content, .. } = &mut action
                && LISTS.contains(&&*name)
            {
                let file = self.read(&path).await?;
                // It is so after a renewal that was cut short.
                if file.starts_with(content) {
                    continue;
                }
                content.extend(own_lines(&file, lent.files.get(&name)));
            } else if name.starts_with("hooks/")
                && let Some(entry) = self.inspect(std::slice::from_ref(&path)).await?.pop().flatten()
                && self.own_hook(&path, &entry, lent.files.get(&name)).await?.is_some()
            {
                continue;
            }
            sparing.push(action.at(path));
        }
        Ok(sparing)
    }

    /// A copy of it, unless it is the one whose digest is `lent`, or an installer makes it again.
    async fn own_hook(&self, path: &Path, entry: &Entry, lent: Option<&String>) -> Result<Option<Action>> {
        let copy = match &entry.kind {
            EntryKind::Link(target) => Some(Action::LinkTo(target.clone())),
            EntryKind::File { .. } if path.extension().is_some_and(|it| it == "sample") => None,
            EntryKind::File { .. } if self.is_an_installers(path).await? => None,
            _ => self.copy_of(path).await?,
        };
        Ok(copy.filter(|copy| Some(&digest_of(copy)) != lent))
    }
}

fn is_chosen(key: &str) -> bool {
    let is_a_tools = TOOLS_STARTS.iter().any(|start| key.starts_with(start))
        || TOOLS_ENDINGS.iter().any(|ending| key.ends_with(ending));
    key.ends_with(".description") || !is_a_tools && !is_replicas_own(key)
}

/// `lent` is the digest of the file's start. If that has been edited, all of the file is the task's own.
fn own_lines(file: &[u8], lent: Option<&String>) -> Vec<u8> {
    let Some(mark) = file.windows(OWN_LINES.len()).rposition(|part| part == OWN_LINES) else {
        return file.to_vec();
    };
    let (start, rest) = file.split_at(mark + OWN_LINES.len());
    if lent == Some(&digest_of(&Action::put(start))) {
        rest.to_vec()
    } else {
        [&file[..=mark], rest].concat()
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = Action> {
    let lines = text.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    lines.map(|line| Action::put([line, b"\n"].concat()))
}
