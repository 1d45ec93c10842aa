//! Checkpoints: a worktree as it stands, in commits under hidden refs.
//!
//! As in a stash, a checkpoint's tree has the files and its first parent is the worktree's HEAD. Its
//! message names each further parent. It has its ref only at home.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use coli_protocol::{Checkpoint, IssueKey, Timestamp};

use super::raw::{DURABLE, Raw};
use super::status::Uncommitted;
use super::{CHECKLIST_FILE, Git, TaskInRepo, TaskReplica, Worktree, is_directory};
use crate::{ProviderError, Result};

/// A number is lost only to a checkpoint that was cancelled at the last instant.
const NUMBERING_ATTEMPTS: usize = 3;
const REFS: &str = "refs/coli/checkpoints";
/// After a checkpoint's number, in a second ref to it.
const KEPT: &str = ".kept";
/// In place of a number, in a ref that holds a branch's history while its task has no checkpoint.
const PIN: &str = "pin";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checkpointed {
    /// This checkpoint has the worktree as it is. It is a new one only if something had changed.
    As(u32),
    /// The directory is gone, or is no longer the task's worktree.
    Gone,
}

/// What a checkpoint holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Content {
    pub tree: String,
    pub head: String,
    /// A commit of the index, if that differed from `head`.
    pub staged: Option<String>,
    /// A commit of the changed files inside submodules and other repositories.
    pub nested: Option<String>,
    /// The branch's tip, if the worktree was not on it.
    pub tip: Option<String>,
}

pub(super) struct Stored {
    pub summary: Checkpoint,
    pub content: Content,
}

impl Content {
    pub fn branch_tip(&self) -> &str {
        self.tip.as_ref().unwrap_or(&self.head)
    }

    fn further_parents(&self) -> impl Iterator<Item = (&str, &String)> {
        let named = [("Staged", &self.staged), ("Nested", &self.nested), ("Tip", &self.tip)];
        named.into_iter().filter_map(|(name, commit)| Some((name, commit.as_ref()?)))
    }
}

impl TaskInRepo {
    /// A key may have dots where a ref may not.
    pub(super) fn checkpoint_refs(&self) -> String {
        let key = self.key.as_str().to_ascii_uppercase().replace('.', "%2E");
        format!("{REFS}/{}/{key}", self.store_id)
    }
}

impl TaskReplica {
    /// Takes one, and has the branch at home follow. It touches neither the index nor the replica's branch, so an
    /// agent may be at work. `reason` is one line.
    pub async fn checkpoint(&self, worktree: &Worktree, reason: &str) -> Result<Checkpointed> {
        self.checkpoint_with(worktree, reason, &[]).await
    }

    /// Takes in whatever is at the paths `doomed` too, ignored or not.
    pub(super) async fn checkpoint_with(
        &self,
        worktree: &Worktree,
        reason: &str,
        doomed: &[&OsStr],
    ) -> Result<Checkpointed> {
        let (git, dir) = (&self.there, &worktree.path);
        if !self.owns(dir).await? {
            return Ok(Checkpointed::Gone);
        }
        let (mut found, tip) = tokio::try_join!(git.uncommitted(dir), git.own_tip(dir, &worktree.branch))?;
        found.written.extend(git.untracked_at(dir, doomed, &found.written).await?);
        git.keep_submodule_commits(self.lender(), dir).await?;
        let files = found.written.len() + found.deleted.len() + found.nested.len();
        if git.exists(&dir.join(CHECKLIST_FILE)).await? {
            found.written.push(CHECKLIST_FILE.into());
        }
        let is_clean = files + found.written.len() + found.staged.len() == 0;
        let mut content = if is_clean {
            Content { tree: git.tree_of(dir, &found.head).await?, head: found.head, ..Content::default() }
        } else {
            let raw = git.raw(dir, &found.head).await?;
            let content = git.store_files(dir, &raw, found).await;
            raw.close(content).await?
        };
        content.tip = tip.filter(|tip| *tip != content.head);
        let _turn = self.turn().await;
        let is_at_home = is_clean
            && content.tip.is_none()
            && self.home.tip(self.repo(), &worktree.branch).await?.as_ref() == Some(&content.head);
        let source = (!is_at_home).then_some(dir.as_path());
        let number = self.record(source, &content, format!("{reason}\n\nFiles: {files}\n")).await?;
        self.follow_in_turn(worktree, Some(content.branch_tip())).await?;
        Ok(Checkpointed::As(number))
    }

    /// `source` is the worktree to fetch it from, unless home has all of `content`.
    async fn record(&self, source: Option<&Path>, content: &Content, mut message: String) -> Result<u32> {
        let (home, task_in_repo) = (&self.home, &self.task_in_repo);
        message.extend(content.further_parents().map(|(name, commit)| format!("{name}: {commit}\n")));
        let mut attempts = 1;
        loop {
            let number = match home.stored_checkpoints(task_in_repo).await?.pop() {
                Some(last) if last.content == *content => return Ok(last.summary.number),
                last => last.map_or(1, |last| last.summary.number + 1),
            };
            let parents = [&content.head].into_iter().chain(content.further_parents().map(|(_, it)| it));
            let commit = match source {
                Some(dir) => self.there.commit_tree(dir, &content.tree),
                None => home.commit_tree(&task_in_repo.repo, &content.tree).settings(&DURABLE),
            };
            let commit = commit.stdin(message.as_str());
            let commit = commit.args(parents.flat_map(|parent| ["-p", parent])).run().await?.text();
            if let Some(dir) = source {
                self.bring_home(dir, &commit).await?;
            }
            let name = format!("{}/{number}", task_in_repo.checkpoint_refs());
            let create =
                home.command(&task_in_repo.repo, "update-ref").settings(&DURABLE).args([&name, &commit, ""]);
            match create.run().await {
                Err(_) if attempts < NUMBERING_ATTEMPTS => attempts += 1,
                created => return created.map(|_| number),
            }
        }
    }

    /// Commits that home keeps for as long as the replica lasts, even if the branch is rewritten. If there are none
    /// yet, `tip` becomes one.
    pub(super) async fn lasting_commits(&self, tip: &str) -> Result<Vec<String>> {
        let (home, refs) = (&self.home, self.task_in_repo.checkpoint_refs());
        let listing = home.command(self.repo(), "for-each-ref").args(["--format=%(objectname)", &refs]);
        let mut commits = Vec::from_iter(listing.run().await?.text().lines().map(str::to_owned));
        if commits.is_empty() {
            let pin = home.command(self.repo(), "update-ref").settings(&DURABLE);
            pin.args([&format!("{refs}/{PIN}"), tip]).run().await?;
            commits.push(tip.to_owned());
        }
        Ok(commits)
    }

    /// For a checkpoint that the operator is pointed to, since no later one has its work. It is never dropped.
    pub(super) async fn keep_for_good(&self, Stored { summary, content }: &Stored) -> Result<()> {
        if summary.uncommitted_files == 0 && content.tip.is_none() {
            return Ok(());
        }
        let name = format!("{}/{}{KEPT}", self.task_in_repo.checkpoint_refs(), summary.number);
        let update = self.home.command(self.repo(), "update-ref").settings(&DURABLE);
        update.args([&name, &summary.commit]).run().await.map(drop)
    }

    /// For a task that is over. They stay for as long as its replica does, which borrows what they hold, and for good
    /// if the last is the only copy of some work.
    pub async fn drop_spent_checkpoints(&self, known: &Path) -> Result<()> {
        if self.exists(known).await? {
            return Ok(());
        }
        let (home, repo, refs) = (&self.home, self.repo(), self.task_in_repo.checkpoint_refs());
        let pin = format!("{refs}/{PIN}");
        if home.commit_at_home(repo, &pin).await?.is_some() {
            home.command(repo, "update-ref").args(["-d", &pin]).run().await?;
        }
        let stored = home.stored_checkpoints(&self.task_in_repo).await?;
        let Some(Stored { summary, content }) = stored.last() else { return Ok(()) };
        if summary.uncommitted_files > 0
            || !home.is_on_some_branch(repo, &content.head).await?
            || !home.is_on_some_branch(repo, content.branch_tip()).await?
        {
            return Ok(());
        }
        let deletion = |it: &Stored| format!("delete {refs}/{}\n", it.summary.number);
        let deletions: String = stored.iter().map(deletion).collect();
        home.command(repo, "update-ref").arg("--stdin").stdin(deletions).run().await.map(drop)
    }
}

impl Git {
    pub(super) async fn untracked_at(
        &self,
        dir: &Path,
        paths: &[&OsStr],
        known: &[OsString],
    ) -> Result<Vec<OsString>> {
        let (known, mut found) = (HashSet::<&OsStr>::from_iter(known.iter().map(AsRef::as_ref)), Vec::new());
        for &path in paths.iter().filter(|path| !known.contains(*path) && **path != CHECKLIST_FILE) {
            if self.exists(&dir.join(path)).await? {
                let listing = self.command(dir, "ls-files").env("GIT_LITERAL_PATHSPECS", "1");
                let listing = listing.args(["--others", "-z", "--"]).arg(path).run().await?;
                found.extend(listing.records().filter(|path| !is_directory(path)).map(OsString::from));
            }
        }
        Ok(found)
    }

    async fn store_files(&self, dir: &Path, raw: &Raw<'_>, found: Uncommitted) -> Result<Content> {
        // With a fixed date, the same files give the same commit.
        let commit = async |tree: String| {
            let commit = self.commit_tree(dir, &tree).args(["-m", "Part of a checkpoint"]);
            let commit = commit.env("GIT_AUTHOR_DATE", "@0 +0000").env("GIT_COMMITTER_DATE", "@0 +0000");
            Ok::<_, ProviderError>(commit.run().await?.text())
        };
        let removals: Vec<_> = found.deleted.iter().map(|path| raw.removal(path)).collect();
        let tree = raw.tree(Some(&found.head), &removals, &found.written).await?;
        let mut content = Content { tree, ..Content::default() };
        if !found.staged.is_empty() {
            content.staged = Some(commit(raw.tree(Some(&found.head), &found.staged, &[]).await?).await?);
        }
        if !found.nested.is_empty() {
            content.nested = Some(commit(raw.tree(None, &[], &found.nested).await?).await?);
        }
        Ok(Content { head: found.head, ..content })
    }

    pub(super) fn commit_tree<'a>(&'a self, dir: &'a Path, tree: &str) -> super::command::Invocation<'a> {
        let identity = ["user.name=coli", "user.email=coli@localhost"];
        self.command(dir, "commit-tree").settings(&identity).args(["--no-gpg-sign", tree])
    }

    /// Oldest first.
    pub async fn checkpoints(&self, task_in_repo: &TaskInRepo) -> Result<Vec<Checkpoint>> {
        Ok(self.stored_checkpoints(task_in_repo).await?.into_iter().map(|stored| stored.summary).collect())
    }

    /// The commit of each task's last checkpoint.
    pub async fn last_checkpoints(&self, repo: &Path, store_id: &str) -> Result<HashMap<IssueKey, String>> {
        let flags = ["--sort=version:refname", "--format=%(refname:lstrip=-2) %(objectname)"];
        let listing = self
            .command(repo, "for-each-ref")
            .args(flags)
            .arg(format!("{REFS}/{store_id}"))
            .run()
            .await?
            .text();
        let entry = |line: &str| {
            let (key, rest) = line.split_once('/')?;
            let (number, commit) = rest.split_once(' ')?;
            number.parse::<u32>().ok()?;
            Some((key.replace("%2E", ".").parse().ok()?, commit.to_owned()))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }

    pub(super) async fn stored_checkpoints(&self, task_in_repo: &TaskInRepo) -> Result<Vec<Stored>> {
        let format = "--format=%(refname:lstrip=-1) %(objectname) %(committerdate:unix) %(tree) %(parent)\n%(contents)%00";
        let listing =
            self.command(&task_in_repo.repo, "for-each-ref").args([format, &task_in_repo.checkpoint_refs()]);
        let listing = listing.run().await?;
        let mut stored: Vec<_> =
            listing.records().filter_map(|it| parse(it.to_str()?.trim_start())).collect();
        stored.sort_by_key(|stored| stored.summary.number);
        Ok(stored)
    }
}

/// `None` for a ref that somebody else put there.
fn parse(record: &str) -> Option<Stored> {
    let (fields, message) = record.split_once('\n')?;
    let [number, commit, seconds, tree, head, ..] = fields.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let (reason, trailers) = message.split_once("\n\n")?;
    let trailer = |name| trailers.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
    let summary = Checkpoint::builder()
        .number(number.parse().ok()?)
        .at(Timestamp(seconds.parse::<u64>().ok()?.saturating_mul(1000)))
        .reason(reason)
        .commit(commit)
        .head(head)
        .uncommitted_files(trailer("Files: ")?.parse().ok()?);
    let (staged, nested, tip) = (trailer("Staged: "), trailer("Nested: "), trailer("Tip: "));
    Some(Stored {
        summary: summary.build(),
        content: Content { tree: tree.into(), head: head.into(), staged, nested, tip },
    })
}
