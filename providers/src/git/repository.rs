//! Reading the operator's repository: with git2, or with the CLI where git2 cannot (reftable, SHA-256).

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::history::no_such_commit;
use super::names::is_branch_name;
use super::replica::home_of;
use super::{Git, branch_ref};
use crate::{ProviderError, Result};

const ORIGIN_HEAD: &str = "refs/remotes/origin/HEAD";
const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

/// A repository on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    /// The canonical path of its main worktree. A bare repository has none, and another stands in.
    pub root: PathBuf,
    pub name: String,
    /// A branch that exists, if only on a remote.
    pub default_branch: String,
}

/// What discovery finds, by either means.
struct Survey {
    root: PathBuf,
    is_bare: bool,
    /// The targets of the symbolic refs.
    head: Option<String>,
    origin_head: Option<String>,
}

impl Git {
    /// The repository that `dir` is in.
    pub async fn discover(&self, dir: &Path) -> Result<Repository> {
        self.version().await?;
        let dir = canonical(dir).await?;
        let start = dir.clone();
        let survey = match with_git2(move || survey(&start)).await {
            Some(survey) => survey,
            None => self.survey(&dir).await?,
        };
        let root = canonical(&survey.root).await?;
        if let Some(home) = home_of(self, &root).await? {
            return Box::pin(self.discover(&home)).await;
        }
        if survey.is_bare {
            return self.discover_bare(&root, &survey).await;
        }
        let default_branch = self.default_branch(&root, &survey).await?;
        Ok(Repository { name: name_of(&root), root, default_branch })
    }

    /// The root of the checkout that `dir` is in, and the path of `dir` from there.
    pub async fn checkout_around(&self, dir: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
        for root in dir.ancestors() {
            if self.is_repository(root).await? {
                return Ok(Some((root.to_owned(), dir.strip_prefix(root).unwrap_or(dir).to_owned())));
            }
        }
        Ok(None)
    }

    /// The checkout that a configured path means. That is the path itself, unless it is a bare repository's.
    pub async fn checkout_meant_by(&self, path: PathBuf) -> PathBuf {
        let dir = path.clone();
        let is_bare = with_git2(move || Ok(git2::Repository::open(dir)?.is_bare())).await;
        if is_bare == Some(false) {
            return path;
        }
        // Whoever uses a path that is no repository is told so.
        let inside = self.command(&path, "rev-parse").arg("--is-bare-repository").run().await;
        match inside.is_ok_and(|answer| answer.text() == "true") {
            true => self.discover(&path).await.map_or(path, |found| found.root),
            false => path,
        }
    }

    /// The full name and the tip of a branch that work starts from: the local one, or else a remote's.
    pub async fn base(&self, repo: &Path, branch: &str) -> Result<Option<(String, String)>> {
        if let Some(tip) = self.tip(repo, branch).await? {
            return Ok(Some((branch_ref(branch), tip)));
        }
        if !is_branch_name(branch) {
            return Ok(None);
        }
        let listing = self.command(repo, "for-each-ref").arg("--format=%(refname) %(objectname)");
        let listing = listing.arg(format!("refs/remotes/*/{branch}")).run().await?.text();
        let found = listing.lines().filter_map(|line| line.split_once(' '));
        let found = found.filter(|(name, _)| name.splitn(4, '/').nth(3) == Some(branch));
        let best = found.min_by_key(|(name, _)| !name.starts_with("refs/remotes/origin/"));
        Ok(best.map(|(name, tip)| (name.to_owned(), tip.to_owned())))
    }

    /// The worktree of the default branch stands in for a main one, or else the first.
    async fn discover_bare(&self, bare: &Path, survey: &Survey) -> Result<Repository> {
        let mut checkouts = self.in_repository(bare).checkouts(bare).await?;
        checkouts.retain(|checkout| !checkout.is_bare && !checkout.is_prunable);
        let Some(first) = checkouts.first() else {
            return Err(ProviderError::Refused(format!(
                "{} is a bare repository with no worktree. Clone it, or make one with `git worktree add`.",
                bare.display()
            )));
        };
        let own_head = self.in_repository(bare).current_branch(bare).await?;
        let default_branch = match self.first_branch(&first.path, &[own_head.as_deref()]).await? {
            Some(branch) if survey.origin_head.is_none() => branch,
            _ => self.default_branch(&first.path, survey).await?,
        };
        // By its name first, so that the choice outlasts a switch of branch there.
        let named = checkouts.iter().find(|checkout| checkout.path.ends_with(&default_branch));
        let on_it = checkouts.iter().find(|checkout| checkout.branch.as_ref() == Some(&default_branch));
        let root = canonical(&named.or(on_it).unwrap_or(first).path).await?;
        let name = match name_of(bare) {
            hidden if hidden.starts_with('.') => name_of(bare.parent().unwrap_or(bare)),
            name => name.trim_end_matches(".git").to_owned(),
        };
        Ok(Repository { root, name, default_branch })
    }

    /// The commits at the tips of those of these local branches that exist.
    pub async fn tips(&self, repo: &Path, branches: &[&str]) -> Result<HashMap<String, String>> {
        let root = repo.to_owned();
        let names =
            branches.iter().filter(|name| is_lookup_safe(name)).map(|&name| name.to_owned()).collect();
        if let Some(tips) = with_git2(move || tips(&root, names)).await {
            return Ok(tips);
        }
        let format = "--format=%(refname:lstrip=2) %(objectname)";
        let listing = self.command(repo, "for-each-ref").args([format, "refs/heads"]).run().await?.text();
        let tips = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(tips
            .filter(|(name, _)| branches.contains(name))
            .map(|(name, tip)| (name.into(), tip.into()))
            .collect())
    }

    pub async fn tip(&self, repo: &Path, branch: &str) -> Result<Option<String>> {
        Ok(self.tips(repo, &[branch]).await?.remove(branch))
    }

    /// Like `commit_at`, on the daemon's machine. A ref's full name or a commit's full id is
    /// quicker to read than to ask for.
    pub async fn commit_at_home(&self, repo: &Path, revision: &str) -> Result<Option<String>> {
        let (root, name) = (repo.to_owned(), revision.to_owned());
        let is_full_name = revision.strip_prefix("refs/").is_some_and(is_lookup_safe);
        let is_full_id = revision.len() == 40 && revision.bytes().all(|digit| digit.is_ascii_hexdigit());
        let read = move || Ok(git2::Repository::open(root)?.revparse_single(&name)?.peel_to_commit()?.id());
        if (is_full_name || is_full_id)
            && let Some(commit) = with_git2(read).await
        {
            return Ok(Some(commit.to_string()));
        }
        self.commit_at(repo, revision).await
    }

    pub(crate) async fn require_commit_at_home(&self, repo: &Path, revision: &str) -> Result<String> {
        self.commit_at_home(repo, revision).await?.ok_or_else(|| no_such_commit(repo, revision))
    }

    async fn survey(&self, dir: &Path) -> Result<Survey> {
        let inside = self.command_below(dir, "rev-parse").arg("--git-dir").attempt().await?;
        if !inside.succeeded() && inside.words().contains("not a git repository") {
            return Err(ProviderError::NotFound(format!(
                "{} is not in a git repository. Run coli in one, or make one with `git init`.",
                dir.display()
            )));
        }
        inside.checked()?;
        // The main worktree is listed first.
        let listing = self.command_below(dir, "worktree").args(["list", "--porcelain", "-z"]).run().await?;
        let main = super::checkout::parse_list(&listing).into_iter().next().unwrap_or_default();
        // A submodule is listed by its git directory, from where git can find the checkout.
        let top = self.command_below(&main.path, "rev-parse").arg("--show-toplevel").attempt().await?;
        let root = if top.succeeded() { top.path() } else { main.path };
        let origin_head =
            self.command_below(dir, "symbolic-ref").args(["--quiet", ORIGIN_HEAD]).ask().await?;
        Ok(Survey {
            root,
            is_bare: main.is_bare,
            head: main.branch.as_deref().map(branch_ref),
            origin_head: origin_head.map(|target| target.text()),
        })
    }

    async fn first_branch(&self, root: &Path, candidates: &[Option<&str>]) -> Result<Option<String>> {
        let candidates: Vec<_> = candidates.iter().flatten().copied().collect();
        let tips = self.tips(root, &candidates).await?;
        Ok(candidates.into_iter().find(|name| tips.contains_key(*name)).map(str::to_owned))
    }

    async fn default_branch(&self, root: &Path, survey: &Survey) -> Result<String> {
        let origins =
            survey.origin_head.as_deref().and_then(|name| name.strip_prefix("refs/remotes/origin/"));
        if let Some(name) = origins
            && self.base(root, name).await?.is_some()
        {
            return Ok(name.to_owned());
        }
        if let Some(name) = self.first_branch(root, &USUAL_BRANCHES.map(Some)).await? {
            return Ok(name);
        }
        for name in USUAL_BRANCHES {
            if self.base(root, name).await?.is_some() {
                return Ok(name.to_owned());
            }
        }
        let configured = self.command(root, "config").args(["--get", "init.defaultBranch"]).ask().await?;
        let configured = configured.map(|name| name.text());
        let current = survey.head.as_deref().and_then(|name| name.strip_prefix("refs/heads/"));
        if let Some(name) = self.first_branch(root, &[configured.as_deref(), current]).await? {
            return Ok(name);
        }
        let root = root.display();
        Err(ProviderError::Refused(match current {
            Some(_) => format!(
                "{root} has no commit yet, so there is nothing to branch from. Make one: \
                 `git commit --allow-empty -m \"First commit\"` will do."
            ),
            None => format!(
                "{root} is on no branch, and has none called main or master. Switch to the branch that work \
                 should start from."
            ),
        }))
    }
}

fn name_of(dir: &Path) -> String {
    dir.file_name().map_or("repository".into(), |name| name.to_string_lossy().into_owned())
}

/// git2 would tidy a name such as `a//b` into another branch's.
fn is_lookup_safe(branch: &str) -> bool {
    !branch.contains('\0') && git2::Reference::is_valid_name(&branch_ref(branch))
}

fn survey(dir: &Path) -> Result<Survey, git2::Error> {
    let main = git2::Repository::open_ext(dir, git2::RepositoryOpenFlags::empty(), [] as [&Path; 0])?;
    let main = if main.is_worktree() { git2::Repository::open(main.commondir())? } else { main };
    let target = |name| {
        let reference = if_found(main.find_reference(name))?;
        let target = reference.as_ref().and_then(git2::Reference::symbolic_target_bytes);
        Ok::<_, git2::Error>(target.map(|target| String::from_utf8_lossy(target).into_owned()))
    };
    Ok(Survey {
        root: main.workdir().unwrap_or(main.path()).to_owned(),
        is_bare: main.is_bare(),
        head: target("HEAD")?,
        origin_head: target(ORIGIN_HEAD)?,
    })
}

fn tips(root: &Path, branches: Vec<String>) -> Result<HashMap<String, String>, git2::Error> {
    let repository = git2::Repository::open(root)?;
    let mut tips = HashMap::new();
    for branch in branches {
        if let Some(tip) = if_found(repository.refname_to_id(&branch_ref(&branch)))? {
            tips.insert(branch, tip.to_string());
        }
    }
    Ok(tips)
}

pub(super) fn if_found<T>(outcome: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match outcome {
        Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// `None` means that the CLI must be asked. It either knows better or words the failure better.
pub(super) async fn with_git2<T: Send + 'static>(
    read: impl FnOnce() -> Result<T, git2::Error> + Send + 'static,
) -> Option<T> {
    let outcome = tokio::task::spawn_blocking(read).await;
    let outcome = outcome.inspect_err(|error| tracing::warn!(%error, "a git2 read did not finish")).ok()?;
    outcome.inspect_err(|error| tracing::trace!(%error, "git2 cannot read this repository")).ok()
}

async fn canonical(dir: &Path) -> Result<PathBuf> {
    tokio::fs::canonicalize(dir).await.map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => {
            ProviderError::NotFound(format!("{} does not exist. Check the path.", dir.display()))
        }
        _ => ProviderError::file("open", dir, &cause),
    })
}
