use std::fs;

use coli_protocol::PullRequestState::{self, Closed, Draft as Drafted, Merged, Ready};
use coli_protocol::{MergeMethod, Mergeability, PullRequest};
use coli_providers::forge::{self, Batch, Draft, Forge, LocalForge};
use coli_providers::git::{Applied, Git, OwnWork, Worktree};
use coli_providers::{ProviderError, Result};

use crate::sandbox::{MAIN, Sandbox, assert_refused, read, write};

pub const BRANCH: &str = "loc-1-work";

/// Pull request 1, whose two commits change `a.txt` and add `b.txt`.
pub struct Change {
    pub s: Sandbox,
    pub forge: LocalForge,
    pub worktree: Worktree,
}

impl Change {
    pub async fn drafted(s: Sandbox) -> Self {
        let worktree = s.worktree("LOC-1").await;
        s.commit(&worktree.path, "a.txt", "two\n");
        s.commit_for("LOC-1", &worktree, "b.txt", "new\n").await;
        let forge = open(&s, s.git.clone()).await;
        forge.open_draft(&s.repo, &draft(&s, BRANCH)).await.unwrap();
        Self { s, forge, worktree }
    }

    pub async fn commit(&self, file: &str, content: &str) -> String {
        self.s.commit_for("LOC-1", &self.worktree, file, content).await
    }

    pub async fn ready() -> Self {
        let change = Self::drafted(Sandbox::new()).await;
        change.forge.mark_ready(&change.s.repo, 1).await.unwrap();
        change
    }

    pub async fn state(&self) -> PullRequestState {
        self.forge.pull_request(&self.s.repo, 1).await.unwrap().state
    }

    /// These pull requests, on `main` as it is now.
    pub async fn batch(&self, numbers: &[u64], method: Option<MergeMethod>) -> Batch {
        let Self { s, forge, .. } = self;
        let onto = s.tip(&forge.start_point(&s.repo, "main").await.unwrap());
        let mut tip = onto.clone();
        let mut changes = Vec::new();
        for &number in numbers {
            let PullRequest { head, .. } = forge.pull_request(&s.repo, number).await.unwrap();
            let applied = s.git.apply(&s.repo, &tip, OwnWork { head: &head, fork_point: None }).await;
            let Ok(Applied::Clean { commit, tree }) = applied else { panic!("{applied:?}") };
            tip = commit;
            let description = "Why.".into();
            changes.push(forge::Change {
                number,
                head,
                fork_point: None,
                tree,
                description,
                is_admin: false,
            });
        }
        Batch { base: "main".into(), onto, method, first: changes.remove(0), rest: changes }
    }

    pub async fn land(&self) -> Result<PullRequest> {
        self.land_batch(&self.batch(&[1], None).await).await
    }

    async fn land_batch(&self, batch: &Batch) -> Result<PullRequest> {
        match self.forge.land(&self.s.repo, batch).await?.remove(0) {
            forge::Merged::Landed { pr, .. } => Ok(*pr),
            forge::Merged::Refused { words, .. } => Err(ProviderError::Refused(words)),
            other => panic!("{other:?}"),
        }
    }

    /// Pull request 2, promoted, whose one commit adds `d.txt`.
    async fn add_second(&self) {
        let Self { s, forge, .. } = self;
        let worktree = s.worktree("LOC-2").await;
        s.sh(
            &worktree.path,
            "echo d >d.txt; git add d.txt; git commit -qm 'Add d' -m 'Its own words.' --author 'A <a@b>'",
        );
        s.task("LOC-2").follow(&worktree).await.unwrap();
        forge.open_draft(&s.repo, &draft(s, &worktree.branch)).await.unwrap();
        forge.mark_ready(&s.repo, 2).await.unwrap();
    }

    async fn assert_lands(&self) {
        assert_eq!(self.land().await.unwrap().state, Merged);
        assert_eq!(self.s.run(&["show", "main:b.txt"]), "new");
    }

    async fn assert_stays(&self, words: &str) {
        let state =
            || self.s.sh(&self.s.repo, "git rev-parse main; git worktree list; git status --porcelain");
        let before = state();
        assert_refused(self.land().await, words);
        assert_eq!(state(), before);
    }
}

pub async fn open(s: &Sandbox, git: Git) -> LocalForge {
    LocalForge::open(&s.home.join("forge.db"), git).await.unwrap()
}

pub fn draft(s: &Sandbox, branch: &str) -> Draft {
    Draft {
        branch: branch.into(),
        base: "main".into(),
        head: s.tip(branch),
        title: "Add b".into(),
        body: "Why.".into(),
        last_written: None,
        held_at: None,
    }
}

#[tokio::test]
async fn work_starts_from_a_local_branch_that_exists() {
    let Change { s, forge, .. } = Change::ready().await;
    assert_eq!(forge.start_point(&s.repo, "main").await.unwrap(), MAIN);
    for base in ["develop", "", "--all", "main~1", "/main", "a\0"] {
        let missing = forge.start_point(&s.repo, base).await;
        assert!(matches!(&missing, Err(ProviderError::NotFound(said)) if said.contains("`defaultBranch`")));
    }
}

#[tokio::test]
async fn drafts_are_numbered_per_repository_and_outlive_the_forge() {
    let Change { s, forge, .. } = Change::ready().await;
    let other = Sandbox::new();
    for (sandbox, number) in [(&s, 2), (&other, 1)] {
        let worktree = sandbox.worktree("LOC-2").await;
        assert_refused(
            forge.open_draft(&sandbox.repo, &draft(sandbox, &worktree.branch)).await,
            "nothing to merge",
        );
        sandbox.commit_for("LOC-2", &worktree, "c.txt", "more\n").await;
        assert_eq!(
            forge.open_draft(&sandbox.repo, &draft(sandbox, &worktree.branch)).await.unwrap().number,
            number
        );
    }
    let mut before = Vec::new();
    for (number, state) in [(2, Drafted), (1, Ready)] {
        let pr = forge.pull_request(&s.repo, number).await.unwrap();
        assert_eq!((pr.number, pr.state), (number, state));
        before.push(pr);
    }
    for number in [9, u64::MAX] {
        assert!(matches!(forge.mark_ready(&s.repo, number).await, Err(ProviderError::NotFound(_))));
    }
    drop(forge);
    let forge = open(&s, s.git.clone()).await;
    for pr in before {
        assert_eq!(forge.pull_request(&s.repo, pr.number).await.unwrap(), pr);
    }
}

#[tokio::test]
async fn a_refresh_gives_what_changed_and_one_repository_hides_no_other() {
    let (c, gone) = (Change::ready().await, Sandbox::new());
    gone.commit_for("LOC-1", &gone.worktree("LOC-1").await, "b.txt", "new\n").await;
    c.forge.open_draft(&gone.repo, &draft(&gone, BRANCH)).await.unwrap();
    let lost = c.forge.pull_request(&gone.repo, 1).await.unwrap();
    let pr = c.forge.pull_request(&c.s.repo, 1).await.unwrap();
    let mut stranger = pr.clone();
    stranger.number = u64::MAX;
    let known = [(gone.repo.clone(), lost), (c.s.repo.clone(), stranger), (c.s.repo.clone(), pr)];
    assert_eq!(c.forge.refresh(&known).await.unwrap(), []);

    fs::remove_dir_all(&gone.repo).unwrap();
    let head = c.commit("c.txt", "more\n").await;
    let mut news = c.forge.refresh(&known).await.unwrap();
    news.sort_by_key(|(place, _)| *place);
    assert!(matches!(&news[..], [(0, Err(_)), (2, Ok(now))] if now.head == head), "{news:?}");
}

#[tokio::test]
async fn a_promotion_lasts_until_the_head_moves() {
    let c = Change::ready().await;
    let reworded = Draft { body: "Checks passed.".into(), ..draft(&c.s, BRANCH) };
    let pr = c.forge.open_draft(&c.s.repo, &reworded).await.unwrap();
    assert_eq!((pr.number, pr.state, pr.body.as_str()), (1, Ready, "Checks passed."));

    c.commit("c.txt", "unapproved\n").await;
    c.assert_stays("coli ready").await;
    c.forge.mark_ready(&c.s.repo, 1).await.unwrap();
    let head = c.commit("d.txt", "unapproved\n").await;
    let pr = c.forge.open_draft(&c.s.repo, &draft(&c.s, BRANCH)).await.unwrap();
    assert_eq!((pr.number, pr.state, pr.head), (1, Drafted, head));
}

#[tokio::test]
async fn landing_fast_forwards_the_operators_checkout_once() {
    let c = Change::ready().await;
    c.s.run(&["config", "branch.main.mergeOptions", "--squash"]);
    write(&c.s.repo.join("notes.txt"), "not in the way");
    c.assert_lands().await;
    c.assert_lands().await;
    assert_eq!(c.s.run(&["rev-list", "--count", MAIN]), "2");
    assert_eq!(c.s.run(&["status", "--porcelain"]), "?? notes.txt");

    assert_eq!(c.forge.open_draft(&c.s.repo, &draft(&c.s, BRANCH)).await.unwrap().state, Merged);
    c.commit("c.txt", "more\n").await;
    assert_eq!(c.forge.open_draft(&c.s.repo, &draft(&c.s, BRANCH)).await.unwrap().number, 2);
}

#[tokio::test]
async fn a_base_that_moved_gets_one_commit_wherever_it_is_checked_out() {
    for linked in [false, true] {
        let c = Change::ready().await;
        let base = c.s.commit(&c.s.repo, "c.txt", "the base moves on\n");
        c.s.run(&["config", "merge.ff", "only"]);
        c.s.run(&["config", "--global", "--remove-section", "user"]);
        c.s.run(&["switch", "-c", "elsewhere"]);
        write(&c.s.repo.join("a.txt"), "mine\n");
        if linked {
            c.s.run(&["worktree", "add", "../trunk", "main"]);
        }
        c.assert_lands().await;
        let log = c.s.run(&["log", "-1", "--format=%P %B", MAIN]);
        assert_eq!(log, format!("{base} Add b\n\nWhy."));
        assert_eq!(read(&c.s.repo.join("a.txt")), "mine\n");
        assert_eq!(c.s.home.join("trunk/b.txt").exists(), linked);
    }
}

#[tokio::test]
async fn a_conflict_with_the_base_is_known_for_as_long_as_it_lasts() {
    let c = Change::ready().await;
    let mergeability = async || c.forge.pull_request(&c.s.repo, 1).await.unwrap().mergeability;
    assert_eq!(mergeability().await, Mergeability::Mergeable);
    let base = c.s.commit(&c.s.repo, "a.txt", "three\n");
    assert_eq!(mergeability().await, Mergeability::Conflicting);
    let applied = c.s.git.apply(&c.s.repo, &base, OwnWork { head: &c.s.tip(BRANCH), fork_point: None }).await;
    assert_eq!(applied.unwrap(), Applied::Conflicts(vec!["a.txt".into()]));
    c.s.commit(&c.s.repo, "a.txt", "one\n");
    assert_eq!(mergeability().await, Mergeability::Mergeable);
    assert_eq!(c.state().await, Ready);
}

#[tokio::test]
async fn each_method_gives_its_history_and_a_lone_commit_keeps_its_message_and_author() {
    for (method, first_parents, commits) in
        [(MergeMethod::Squash, 2, "2"), (MergeMethod::Merge, 2, "5"), (MergeMethod::Rebase, 3, "3")]
    {
        let c = Change::ready().await;
        c.add_second().await;
        let base = c.s.commit(&c.s.repo, "c.txt", "the base moves on\n");
        let batch = c.batch(&[1, 2], Some(method)).await;
        assert_eq!(c.forge.land(&c.s.repo, &batch).await.unwrap().len(), 2);
        let range = format!("{base}..main");
        assert_eq!(c.s.run(&["rev-list", "--count", &range]), commits, "{method}");
        assert_eq!(c.s.run(&["rev-list", "--first-parent", &range]).lines().count(), first_parents);
        assert_eq!(c.s.run(&["rev-parse", "main^{tree}"]), batch.rest[0].tree);
        let last = c.s.run(&["log", "-1", "--format=%an: %B", MAIN]);
        assert_eq!(last == "A: Add d\n\nIts own words.", method != MergeMethod::Merge, "{last}");
        assert_eq!(c.s.run(&["reflog", "--format=%H", "-2", MAIN]), format!("{}\n{base}", c.s.tip(MAIN)));
    }
}

#[tokio::test]
async fn a_batch_lands_whole_or_not_at_all() {
    let c = Change::ready().await;
    c.add_second().await;
    let batch = c.batch(&[1, 2], None).await;
    c.forge.mark_draft(&c.s.repo, 2).await.unwrap();
    let outcome = c.forge.land(&c.s.repo, &batch).await.unwrap();
    assert!(
        matches!(&outcome[..], [forge::Merged::Refused { numbers, .. }] if *numbers == [2]),
        "{outcome:?}"
    );
    assert_eq!(c.s.tip(MAIN), batch.onto);

    c.forge.mark_ready(&c.s.repo, 2).await.unwrap();
    let moved = c.s.commit(&c.s.repo, "c.txt", "since the checks ran\n");
    assert_eq!(c.forge.land(&c.s.repo, &batch).await.unwrap(), [forge::Merged::BaseMoved]);
    assert_eq!(c.s.tip(MAIN), moved);
    assert_eq!(c.state().await, Ready);
}

#[tokio::test]
async fn commits_that_hold_a_merge_are_not_rebased() {
    let c = Change::drafted(Sandbox::new()).await;
    let base = c.s.commit(&c.s.repo, "c.txt", "the base moves on\n");
    c.s.task("LOC-1").renew(&c.worktree).await.unwrap();
    c.s.sh(&c.worktree.path, &format!("git merge -q --no-edit {base}"));
    c.commit("e.txt", "more\n").await;
    c.forge.mark_ready(&c.s.repo, 1).await.unwrap();
    assert_refused(c.land_batch(&c.batch(&[1], Some(MergeMethod::Rebase)).await).await, "`mergeMethod`");
    c.assert_lands().await;
}

#[tokio::test]
async fn a_discarded_pull_request_keeps_its_branch() {
    let c = Change::ready().await;
    let tip = c.s.tip(BRANCH);
    for _ in 0..2 {
        assert_eq!(c.forge.close(&c.s.repo, 1).await.unwrap().state, Closed);
    }
    c.assert_stays("discarded").await;
    assert_eq!(c.s.tip(BRANCH), tip);
}

#[tokio::test]
async fn uncommitted_work_is_never_disturbed() {
    let c = Change::ready().await;
    let repo = &c.s.repo;
    c.s.run(&["config", "merge.autoStash", "true"]);
    c.s.commit(repo, "c.txt", "unrelated\n");
    write(&repo.join("c.txt"), "mine\n");
    c.assert_stays("uncommitted changes to c.txt").await;
    c.s.run(&["add", "c.txt"]);
    c.assert_stays("uncommitted changes to c.txt").await;
    c.s.run(&["reset", "--hard"]);

    write(&repo.join("b.txt"), "mine\n");
    c.assert_stays("b.txt").await;
    write(&repo.join(".git/info/exclude"), "b.txt\n");
    c.assert_stays("b.txt").await;
    assert_eq!(read(&repo.join("b.txt")), "mine\n");
    fs::remove_file(repo.join("b.txt")).unwrap();

    c.s.attempt(repo, &["rebase", "--exec", "false", "HEAD~"]);
    c.assert_stays("`git rebase` on main").await;
    c.s.run(&["rebase", "--abort"]);
    c.s.run(&["merge", "--no-commit", "--strategy=ours", BRANCH]);
    c.assert_stays("`git merge` on main").await;
    c.s.run(&["merge", "--abort"]);
    c.assert_lands().await;
}

#[tokio::test]
async fn a_closed_pull_request_goes_no_further() {
    let c = Change::ready().await;
    c.s.run(&["branch", "-D", BRANCH]);
    assert_eq!(c.state().await, Closed);
    c.assert_stays("was closed").await;
    assert_refused(c.forge.mark_ready(&c.s.repo, 1).await, "was closed");
}

#[tokio::test]
async fn a_repository_that_git2_cannot_open_works_too() {
    let s = Sandbox::init(&["--object-format=sha256"]);
    s.commit(&s.repo, "a.txt", "one\n");
    let c = Change::drafted(s).await;
    assert_eq!(c.forge.mark_ready(&c.s.repo, 1).await.unwrap().state, Ready);
    c.assert_lands().await;
}
