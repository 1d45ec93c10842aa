//! The operator's hooks, in a replica. It gets copies, so that a hook which is installed there stays there.

use std::path::{Component, Path, PathBuf};

use super::Replica;
use super::config::Config;
use super::lending::Files;
use crate::git::{Git, is_directory};
use crate::host::{Action, Entry, EntryKind};
use crate::{ProviderError, Result};

/// Enough for `pre-commit.d/lint`, and for the libraries that hooks keep beside them.
const DEPTH: usize = 4;
/// In an admin directory, until the worktree's `post-checkout` hook has run.
pub(super) const UNGREETED_FILE: &str = "coli-ungreeted";

/// Where a checkout has its hooks.
pub(super) enum Hooks {
    /// In this directory of its repository.
    Usual(PathBuf),
    /// At this path in whichever worktree git runs in, as husky has them.
    InWorktree { dir: String, untracked: Vec<String> },
    /// In this directory, which may be shared.
    Elsewhere(PathBuf),
}

impl Hooks {
    pub fn untracked(&self) -> &[String] {
        match self {
            Self::InWorktree { untracked, .. } => untracked,
            Self::Usual(_) | Self::Elsewhere(_) => &[],
        }
    }
}

impl Git {
    /// `found` is where git looks for the hooks of the checkout `dir`.
    pub(super) async fn survey_hooks(
        &self,
        dir: &Path,
        common_dir: &Path,
        found: &Path,
        config: &Config,
    ) -> Result<Hooks> {
        let Some(configured) = config.get("core.hookspath") else {
            return Ok(Hooks::Usual(common_dir.join("hooks")));
        };
        let is_plain = |part: Component<'_>| match part {
            Component::Normal(name) => name != ".git" && !name.as_encoded_bytes().starts_with(b"~"),
            other => other == Component::CurDir,
        };
        if configured.is_empty() || !Path::new(configured).components().all(is_plain) {
            return Ok(Hooks::Elsewhere(found.to_owned()));
        }
        let listing = self.command(dir, "ls-files").env("GIT_LITERAL_PATHSPECS", "1");
        let listing = listing.args(["--others", "-z", "--", configured]).run().await?;
        let files = listing.records().filter(|path| !is_directory(path));
        let untracked = files.map(|path| path.to_string_lossy().into_owned()).collect();
        Ok(Hooks::InWorktree { dir: configured.to_owned(), untracked })
    }

    /// For a replica on the same machine. A hook that is not in the repository may find its own files from where it
    /// is, so that is run in place.
    pub(super) async fn hooks_to_lend(&self, hooks: &Hooks) -> Result<Files> {
        let mut files = Files::new();
        for (name, path, entry) in self.hook_files(hooks).await? {
            let is_foreign = matches!(hooks, Hooks::Elsewhere(_)) || matches!(entry.kind, EntryKind::Link(_));
            let target = self.inspect_targets(std::slice::from_ref(&path)).await?.pop().flatten();
            let action = match target {
                Some(target) if is_foreign && target.is_program() => Some(forwarding_to(&path)?),
                Some(target) if target.is_dir() => Some(Action::LinkTo(path)),
                _ => self.copy_of(&path).await?,
            };
            files.extend(action.map(|action| (name, action)));
        }
        Ok(files)
    }

    /// For a depot, from where nothing at home can be reached.
    pub(super) async fn hooks_to_send(&self, hooks: &Hooks) -> Result<Files> {
        let mut files = Files::new();
        for (name, path, _) in self.hook_files(hooks).await? {
            files.extend(self.copy_of(&path).await?.map(|copy| (name, copy)));
        }
        Ok(files)
    }

    /// Each with its path from a git directory, and its own.
    async fn hook_files(&self, hooks: &Hooks) -> Result<Vec<(String, PathBuf, Entry)>> {
        let (dir, depth) = match hooks {
            Hooks::Usual(dir) => (dir, DEPTH),
            Hooks::Elsewhere(dir) => (dir, 1),
            Hooks::InWorktree { .. } => return Ok(Vec::new()),
        };
        let mut entries = self.list(dir, depth).await?;
        entries.retain(|(name, entry)| !entry.is_dir() && name.extension().is_none_or(|it| it != "sample"));
        let files = entries.into_iter();
        Ok(files.map(|(name, entry)| (format!("hooks/{}", name.display()), dir.join(name), entry)).collect())
    }
}

fn forwarding_to(hook: &Path) -> Result<Action> {
    let path = hook.to_string_lossy();
    let quoted = shlex::try_quote(&path)
        .map_err(|cause| ProviderError::Refused(format!("Cannot name the hook {path}: {cause}.")))?;
    Ok(Action::Put { content: format!("#!/bin/sh\nexec {quoted} \"$@\"\n").into_bytes(), mode: 0o777 })
}

impl Replica {
    /// The arguments of the git that runs the `post-checkout` hook of a new worktree, if it has that hook. A worktree
    /// is made without it, since it may need what the setup installs.
    pub async fn checkout_hook(&self, dir: &Path) -> Result<Option<Vec<String>>> {
        let flags = ["HEAD", "--path-format=absolute", "--git-path", "hooks/post-checkout"];
        let facts = self.there.as_configured().command(dir, "rev-parse").args(flags).run().await?.text();
        let (head, hook) = facts.split_once('\n').unwrap_or_default();
        let found = self.there.inspect_targets(&[hook.into()]).await?.pop().flatten();
        let args = ["hook", "run", "post-checkout", "--", &"0".repeat(head.len()), head, "1"];
        Ok(found.is_some_and(|hook| hook.is_program()).then(|| args.map(String::from).into()))
    }

    /// Whether it has that hook, and that has yet to succeed there. One that is installed later never runs.
    pub async fn is_checkout_hook_due(&self, dir: &Path) -> Result<bool> {
        let mark = self.there.git_dir(dir).await?.join(UNGREETED_FILE);
        if !self.there.exists(&mark).await? {
            return Ok(false);
        }
        if self.checkout_hook(dir).await?.is_some() {
            return Ok(true);
        }
        self.there.remove_dir(&mark).await.map(|()| false)
    }

    pub async fn run_checkout_hook(&self, dir: &Path) -> Result<()> {
        if let Some(args) = self.checkout_hook(dir).await? {
            let ran =
                self.there.as_configured().command(dir, "hook").args(&args[1..]).slow().attempt().await?;
            if !ran.succeeded() {
                return Err(ProviderError::Refused(format!(
                    "The repository's `post-checkout` hook failed in {}: {}",
                    dir.display(),
                    ran.words()
                )));
            }
        }
        self.there.remove_dir(&self.there.git_dir(dir).await?.join(UNGREETED_FILE)).await
    }
}
