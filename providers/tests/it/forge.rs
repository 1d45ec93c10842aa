use std::fs;

use coli_protocol::PullRequest;
use coli_protocol::PullRequestState::{self, Closed, Draft as Drafted, Merged, Ready};
use coli_providers::forge::{Draft, Forge, Hooks, LocalForge};
use coli_providers::git::{Git, Worktree};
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

    async fn land(&self) -> Result<PullRequest> {
        let head = self.forge.pull_request(&self.s.repo, 1).await?.head;
        self.forge.land(&self.s.repo, 1, &head, Hooks::Run).await
    }

    async fn assert_lands(&self) {
        assert_eq!(self.land().await.unwrap().state, Merged);
        assert_eq!(self.s.run(&["show", "main:b.txt"]), "new");
        assert_eq!(
            self.s.sh(&self.s.home, "mkdir -p scratch; find scratch -mindepth 1 ! -name .replicas"),
            ""
        );
    }

    async fn assert_stays(&self, words: &str) {
        let state = || {
            self.s.sh(
                &self.s.repo,
                "git rev-parse main; git worktree list; git status --porcelain; git count-objects",
            )
        };
        let before = state();
        assert_refused(self.land().await, words);
        assert_eq!(state(), before);
    }
}

pub async fn open(s: &Sandbox, git: Git) -> LocalForge {
    LocalForge::open(&s.home.join("forge.db"), git, s.home.join("scratch")).await.unwrap()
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
        assert!(matches!(forge.land(&s.repo, number, "", Hooks::Run).await, Err(ProviderError::NotFound(_))));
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
    let lost = c.forge.open_draft(&gone.repo, &draft(&gone, BRANCH)).await.unwrap();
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
    assert_eq!(c.s.tip(MAIN), c.s.tip(BRANCH));
    assert_eq!(c.s.run(&["status", "--porcelain"]), "?? notes.txt");

    assert_eq!(c.forge.open_draft(&c.s.repo, &draft(&c.s, BRANCH)).await.unwrap().state, Merged);
    c.commit("c.txt", "more\n").await;
    assert_eq!(c.forge.open_draft(&c.s.repo, &draft(&c.s, BRANCH)).await.unwrap().number, 2);
}

#[tokio::test]
async fn a_base_that_moved_gets_a_merge_commit_wherever_it_is_checked_out() {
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
        assert_eq!(log, format!("{base} {} Merge branch '{BRANCH}' into main\n\nAdd b", c.s.tip(BRANCH)));
        assert_eq!(read(&c.s.repo.join("a.txt")), "mine\n");
        assert_eq!(c.s.home.join("trunk/b.txt").exists(), linked);
    }
}

#[tokio::test]
async fn a_conflict_names_its_files() {
    let c = Change::ready().await;
    c.s.commit(&c.s.repo, "a.txt", "three\n");
    c.assert_stays("conflicts with main in a.txt.").await;
    assert_eq!(c.state().await, Ready);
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
