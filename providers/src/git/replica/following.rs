//! Keeping a task's branch at home and its branch in the replica in step.
//!
//! The one at home follows, unless the operator has it checked out or has moved it. What they commit to it is taken in.

use std::path::{Path, PathBuf};

use super::branch::BY_COLI;
use super::deed::{Phase, replica_beside, replica_of};
use super::{Found, TaskReplica, Worktree};
use crate::Result;
use crate::git::raw::DURABLE;
use crate::git::{branch_ref, reflog_verb};

/// Why the branch at home is not where the replica's is.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
pub enum Lag {
    /// It stays at `tip` while it is checked out in `place`. The replica's is at `ahead`.
    #[display(
        "Its branch is checked out in {}, so it stays where it is until you switch away. \
         `git merge {ahead:.10}` there brings you the task's latest.",
        place.display()
    )]
    CheckedOut { place: PathBuf, tip: String, ahead: String },
    /// The operator has moved it to `tip`, which the replica has not taken in. The replica's is at `ahead`, if it has
    /// moved too.
    #[display("Its branch has commits of yours that its worktree lacks.")]
    Operators { tip: String, ahead: Option<String> },
}

impl Lag {
    /// The replica's tip, if the branch at home has never been there.
    pub fn ahead(&self) -> Option<&str> {
        match self {
            Self::CheckedOut { ahead, .. } => Some(ahead),
            Self::Operators { ahead, .. } => ahead.as_deref(),
        }
    }
}

/// How far to go in taking the operator's commits in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Only if that makes no commit.
    Plain,
    Full,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intake {
    Nothing,
    Taken,
    /// The worktree is busy, or this tip does not merge by itself.
    Left {
        tip: String,
    },
}

/// How a task's replica stands to home, by a look that seldom runs git.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drift {
    None,
    /// The two branches differ.
    Apart,
    /// Its worktree is a linked one of the lender's, as 0.1.0 made them, or the repository has moved.
    Unsettled,
}

/// What to do about the branch at home.
#[derive(Debug, PartialEq, Eq)]
enum Course {
    Stay,
    Move,
    /// Move it only if the replica has taken this tip in.
    Ask(String),
}

/// `followed` are the tips at home that `ours` accounts for.
fn course(theirs: Option<&str>, ours: &str, followed: &[String]) -> Course {
    let is_followed = |tip: &str| followed.iter().any(|it| it == tip);
    match theirs {
        Some(theirs) if theirs == ours => Course::Stay,
        Some(theirs) if is_followed(theirs) => Course::Move,
        Some(theirs) => Course::Ask(theirs.to_owned()),
        // To delete the branch closes a local pull request, so only new work brings it back.
        None if is_followed(ours) => Course::Stay,
        None => Course::Move,
    }
}

impl TaskReplica {
    pub async fn drift(&self, Worktree { path, branch }: &Worktree) -> Result<Drift> {
        let Some(found) = self.find(Some(path)).await? else {
            let is_linked = self.there.link_of(path).await?.is_some_and(|admin| replica_of(&admin).is_none());
            return Ok(if is_linked { Drift::Unsettled } else { Drift::None });
        };
        match found.deed.phase {
            Phase::Whole if found.deed.repo == self.repo() => {}
            Phase::Whole | Phase::Converting { .. } => return Ok(Drift::Unsettled),
            Phase::Making | Phase::Removing { .. } => return Ok(Drift::None),
        }
        let ours = self.there.own_tip(&found.dir, branch).await?;
        let is_in_step =
            found.deed.followed == ours.as_slice() && ours == self.home.tip(self.repo(), branch).await?;
        Ok(if is_in_step { Drift::None } else { Drift::Apart })
    }

    /// For a replica on the daemon's machine: the files of which one changes whenever its [`Drift`] may have, or it
    /// may have to [keep up](Self::keep_up).
    pub async fn signs_of_drift(
        &self,
        Worktree { path, branch }: &Worktree,
        base: Option<&str>,
    ) -> Result<Vec<PathBuf>> {
        let Some(found) = self.find_whole(Some(path)).await? else {
            return Ok(vec![path.join(".git"), replica_beside(path).with_added_extension("json")]);
        };
        let (name, common_dir) = (branch_ref(branch), self.home.common_dir(self.repo()).await?);
        let mut at_home = vec![name.clone(), "packed-refs".to_owned(), "reftable/tables.list".to_owned()];
        at_home.extend(base.into_iter().flat_map(|base| [branch_ref(base), "config".to_owned()]));
        let own = [&name, "refs/heads", "refs/tags"].map(|name| found.git_dir().join(name));
        let at_home = at_home.iter().map(|name| common_dir.join(name));
        Ok(at_home.chain(own).chain([found.admin().join("logs/HEAD")]).collect())
    }

    /// For a replica on the daemon's machine: sees to it that no ref there names a commit which the operator can
    /// prune. With the `base` of an unfinished task, it also has that and their config as they are now. An agent may be
    /// at work.
    pub async fn keep_up(&self, worktree: &Path, base: Option<&str>) -> Result<()> {
        let (home, repo, _turn) = (&self.home, self.repo(), self.turn().await);
        let Some(found) = self.find_whole(Some(worktree)).await? else { return Ok(()) };
        let (lent, signs) = (self.there.lent_to(&found.git_dir()).await?, home.signs_of(repo).await?);
        let is_current = match base {
            Some(base) => {
                lent.signs == signs
                    && lent.refs.get(&branch_ref(base)) == home.tip(repo, base).await?.as_ref()
            }
            None => lent.signs.packed_refs == signs.packed_refs,
        };
        if !is_current {
            self.borrow(&found).await?;
        }
        self.hold_history(&found).await
    }

    /// Moves the branch at home to where the replica has it, or says why not. An agent may be at work.
    pub async fn follow(&self, worktree: &Worktree) -> Result<Option<Lag>> {
        let _turn = self.turn().await;
        self.follow_in_turn(worktree, None).await
    }

    /// `at_home` is a commit that home is known to have.
    pub(in crate::git) async fn follow_in_turn(
        &self,
        Worktree { path, branch }: &Worktree,
        at_home: Option<&str>,
    ) -> Result<Option<Lag>> {
        let (home, repo) = (&self.home, self.repo());
        let mut found = self.find_whole(Some(path)).await?;
        let dir = match &found {
            Some(found) => found.dir.clone(),
            None if self.owns(path).await? => path.clone(),
            None => return Ok(None),
        };
        let (ours, theirs) = tokio::try_join!(self.there.own_tip(&dir, branch), home.tip(repo, branch))?;
        let Some(ours) = ours else { return Ok(None) };
        let followed = found.as_ref().map(|found| found.deed.followed.clone()).unwrap_or_default();
        match course(theirs.as_deref(), &ours, &followed) {
            Course::Stay => return self.note_followed(found.as_mut(), vec![ours]).await.map(|()| None),
            Course::Ask(tip) if !self.has_taken_in(&dir, &tip, &ours, &followed).await? => {
                let is_there = followed.contains(&ours) || self.there.is_ancestor(&dir, &ours, &tip).await?;
                return Ok(Some(Lag::Operators { tip, ahead: (!is_there).then_some(ours) }));
            }
            Course::Ask(_) | Course::Move => {}
        }
        if let Some(tip) = &theirs
            && let Some(place) = home.holders_of(repo, branch).await?.into_iter().next()
        {
            self.note_followed(found.as_mut(), vec![tip.clone()]).await?;
            return Ok(Some(Lag::CheckedOut { place, tip: tip.clone(), ahead: ours }));
        }
        let fetching =
            async { if at_home == Some(&ours) { Ok(()) } else { self.bring_home(&dir, &ours).await } };
        let ((), moves) = tokio::try_join!(fetching, self.there.moves_of(&dir, branch))?;
        // The local forge tells more work from a reset by how the branch last moved.
        let verb = moves.first().map_or("branch", |last| reflog_verb(&last.reason));
        self.note_followed(found.as_mut(), theirs.iter().chain([&ours]).cloned().collect()).await?;
        if !self.move_at_home(branch, theirs.as_deref(), &ours, verb).await? {
            return Ok(home.tip(repo, branch).await?.map(|tip| Lag::Operators { tip, ahead: Some(ours) }));
        }
        self.note_followed(found.as_mut(), vec![ours]).await.map(|()| None)
    }

    /// For a task that starts again after the operator has deleted its branch.
    pub(super) async fn restore_branch_at_home(&self, worktree: &Worktree) -> Result<()> {
        let _turn = self.turn().await;
        if self.home.tip(self.repo(), &worktree.branch).await?.is_some() {
            return Ok(());
        }
        self.note_followed(self.find(Some(&worktree.path)).await?.as_mut(), Vec::new()).await
    }

    /// Brings what the operator has done to the branch at home into the worktree. Nothing may run there.
    pub async fn take_in_from_home(&self, worktree: &Worktree, effort: Effort) -> Result<Intake> {
        let Some(Lag::Operators { tip, .. }) = self.follow(worktree).await? else {
            return Ok(Intake::Nothing);
        };
        let (git, dir) = (&self.there, &worktree.path);
        let Some(found) = self.find(Some(dir)).await?.filter(|found| found.whole_worktree().is_some()) else {
            return Ok(Intake::Left { tip });
        };
        if !git.is_settled(worktree).await? {
            return Ok(Intake::Left { tip });
        }
        let head = git.require_commit(dir, "HEAD").await?;
        // The tip that the operator went on from. It is the first, unless a move was cut short.
        let mut from = None;
        for commit in &found.deed.followed {
            let is_there = git.commit_at(dir, commit).await?.is_some();
            if is_there && (from.is_none() || git.is_ancestor(dir, commit, &tip).await?) {
                from = Some(commit.as_str());
            }
        }
        let is_taken = if from == Some(&head) || git.is_ancestor(dir, &head, &tip).await? {
            self.shift(dir, &tip, "reset", &["--keep", &tip, "--"]).await?
        } else if effort == Effort::Plain {
            false
        } else {
            // If the operator only dropped commits and later work needs those, they stay.
            self.join(worktree, &tip, from).await? || git.is_ancestor(dir, &tip, &head).await?
        };
        if !is_taken {
            return Ok(Intake::Left { tip });
        }
        let _turn = self.turn().await;
        let mut found = self.find(Some(dir)).await?.unwrap_or(found);
        found.deed.followed = vec![tip.clone()];
        found.deed.taken_in = Some(tip);
        self.save_deed(&found).await?;
        self.follow_in_turn(worktree, None).await.map(|_| Intake::Taken)
    }

    /// Both ends have moved on from `from`. Whichever has rewritten the branch has the last word on what came before.
    async fn join(
        &self,
        Worktree { path: dir, branch }: &Worktree,
        tip: &str,
        from: Option<&str>,
    ) -> Result<bool> {
        if let Some(from) = from {
            let git = &self.there;
            match (git.is_ancestor(dir, from, "HEAD").await?, git.is_ancestor(dir, from, tip).await?) {
                (true, false) => return self.shift(dir, tip, "rebase", &["--onto", tip, from]).await,
                (false, true) => {
                    return self.shift(dir, tip, "cherry-pick", &[&format!("{from}..{tip}")]).await;
                }
                _ => {}
            }
        }
        let message = format!("Merge branch '{branch}' as the operator has it");
        self.shift(dir, tip, "merge", &["--ff", "--no-edit", "--no-autostash", "-m", &message, tip]).await
    }

    /// Whether nothing that the operator meant by moving the branch to `tip` is undone if it moves on to `ours`.
    async fn has_taken_in(&self, dir: &Path, tip: &str, ours: &str, followed: &[String]) -> Result<bool> {
        let git = &self.there;
        self.send(&[tip]).await?;
        let Some(last) = followed.first() else {
            // A worktree of 0.1.0 has no record of what was followed, but its checkpoints have.
            let stored = self.home.stored_checkpoints(&self.task_in_repo).await?;
            return Ok(stored.iter().any(|it| it.content.branch_tip() == tip)
                || git.is_ancestor(dir, tip, ours).await?);
        };
        if !git.is_ancestor(dir, tip, ours).await? {
            return Ok(false);
        }
        let has_dropped_commits = git.commit_at(dir, last).await?.is_some()
            && git.is_ancestor(dir, tip, last).await?
            && git.is_ancestor(dir, last, ours).await?;
        Ok(!has_dropped_commits)
    }

    /// Gives `false` if the operator moved it first.
    async fn move_at_home(&self, branch: &str, from: Option<&str>, to: &str, verb: &str) -> Result<bool> {
        let (home, repo) = (&self.home, self.repo());
        let update = home.command(repo, "update-ref").settings(&DURABLE).arg("--create-reflog");
        let update = update.args(["-m", &format!("{verb}: followed {BY_COLI}"), &branch_ref(branch), to]);
        let updated = update.arg(from.unwrap_or_default()).attempt().await?;
        if updated.succeeded() {
            return Ok(true);
        }
        if home.tip(repo, branch).await?.as_deref() == from { Err(updated.refusal()) } else { Ok(false) }
    }

    async fn note_followed(&self, found: Option<&mut Found>, followed: Vec<String>) -> Result<()> {
        let Some(found) = found.filter(|found| found.deed.followed != followed) else { return Ok(()) };
        found.deed.followed = followed;
        self.save_deed(found).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_branch_at_home_moves_only_from_where_coli_left_it() {
        let followed = ["old".to_owned()];
        for (theirs, ours, expected) in [
            (Some("old"), "old", Course::Stay),
            (Some("new"), "new", Course::Stay),
            (Some("old"), "new", Course::Move),
            (Some("mine"), "old", Course::Ask("mine".into())),
            (Some("mine"), "new", Course::Ask("mine".into())),
            (None, "old", Course::Stay),
            (None, "new", Course::Move),
        ] {
            assert_eq!(course(theirs, ours, &followed), expected, "{theirs:?} {ours}");
        }
    }
}
