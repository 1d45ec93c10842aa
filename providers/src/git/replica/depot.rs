//! The depot that lends to the replicas on a host, and the commits that travel between a replica and home.
//!
//! The daemon's git starts every transfer, so a host reaches neither the forge nor the operator's machine.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use coli_os::Transport;

use super::Replica;
use super::config::STOCKED_CONFIG;
use super::hooks::Hooks;
use super::lending::{Files, UNBORN, changes};
use super::loan::Loan;
use crate::git::FILE_LIMIT;
use crate::git::checkout::name_files;
use crate::git::extras::INCLUDE_FILE;
use crate::git::raw::DURABLE;
use crate::host::Action;
use crate::{ProviderError, Result};

/// `copy` is for settings, and not for `node_modules`.
const MAX_COPIED_FILES: usize = 500;
/// What the agents read in the operator's checkout, and not in a worktree.
const AGENT_SETTINGS: [&str; 8] = [
    ".claude/agents",
    ".claude/commands",
    ".claude/output-styles",
    ".claude/settings.local.json",
    ".claude/skills",
    ".claude/workflows",
    ".codex/config.toml",
    ".codex/hooks.json",
];
/// A command line is only so long.
const REFS_AT_ONCE: usize = 500;

/// A repository on a host that stands for the operator's. It checks nothing out, and has their ignored files.
#[derive(Debug, Clone)]
pub struct Depot {
    pub dir: PathBuf,
    pub transport: Transport,
    /// Where the host's depots of this repository share its history, so that it travels once.
    pub shared: Option<PathBuf>,
}

impl Replica {
    /// Gives a host the history of `start_point` under that name, with its tags.
    pub async fn send_base(&self, start_point: &str) -> Result<()> {
        let Some(depot) = &self.depot else { return Ok(()) };
        let Some(commit) = self.home.commit_at(self.repo(), start_point).await? else { return Ok(()) };
        self.open_depot(depot).await?;
        if let Some(shared) = self.shared_dir(depot).await?
            && self.there.commit_at(shared, &commit).await?.is_none()
        {
            let _turn = self.home.turns.take(&shared.to_string_lossy()).await;
            self.push(depot, shared, &[format!("{commit}:refs/coli/shared")]).await?;
        }
        let format = "--format=%(objectname):%(refname)";
        let tags = self.home.command(self.repo(), "for-each-ref").args([format, "--merged", &commit]);
        let tags = tags.arg("refs/tags").run().await?.text();
        let name = if start_point.starts_with("refs/") { start_point.to_owned() } else { sent_ref(&commit) };
        let there = self.there.command(&depot.dir, "for-each-ref").arg(format).run().await?.text();
        let there = HashSet::<&str>::from_iter(there.lines());
        let mut refspecs =
            Vec::from_iter(tags.lines().map(str::to_owned).chain([format!("{commit}:{name}")]));
        refspecs.retain(|refspec| !there.contains(refspec.as_str()));
        for some in refspecs.chunks(REFS_AT_ONCE) {
            self.push(depot, &depot.dir, some).await?;
        }
        Ok(())
    }

    /// Sees to it that the replica has these commits from home. On the daemon's machine it has them all.
    pub(in crate::git) async fn send(&self, commits: &[&str]) -> Result<()> {
        let Some(depot) = &self.depot else { return Ok(()) };
        self.open_depot(depot).await?;
        let mut refspecs = Vec::new();
        for commit in commits {
            if self.there.commit_at(&depot.dir, &sent_ref(commit)).await?.is_none() {
                refspecs.push(format!("{commit}:{}", sent_ref(commit)));
            }
        }
        refspecs.sort();
        refspecs.dedup();
        if refspecs.is_empty() { Ok(()) } else { self.push(depot, &depot.dir, &refspecs).await }
    }

    /// Gives home a commit of the repository at `dir`, with its large files. The caller then names it in a ref.
    pub(in crate::git) async fn bring_home(&self, dir: &Path, commit: &str) -> Result<()> {
        // Version 2 serves a commit that no ref names, and reads no ref. `ext` does not ask for it by itself.
        let service = ["env", "GIT_PROTOCOL=version=2", "git", "upload-pack"];
        let (transport, source) = match &self.depot {
            Some(depot) => ("ext", address(depot, &service, dir)?.into()),
            None => ("file", dir.as_os_str().to_owned()),
        };
        let settings = ["protocol.version=2", "fetch.writeCommitGraph=false"];
        let flags = ["--no-write-fetch-head", "--no-tags", "--no-prune", "--no-recurse-submodules"];
        let fetch = self
            .home
            .command(self.repo(), "fetch")
            .allowing(transport)
            .settings(&settings)
            .settings(&DURABLE);
        let fetch =
            fetch.args(flags).args(["--quiet", "--no-auto-maintenance", "--"]).arg(source).arg(commit);
        match &self.depot {
            Some(_) => fetch.over_network().attempt().await?.on_link()?,
            None => drop(fetch.slow().run().await?),
        }
        self.bring_large_files_home(dir, commit).await
    }

    /// Gives the depot the operator's config, hooks, excludes and keys, as they are now.
    pub(super) async fn stock(&self, depot: &Depot) -> Result<()> {
        let (home, repo) = (&self.home, self.repo());
        let (loan, ()) = tokio::try_join!(home.survey_loan(repo), self.open_depot(depot))?;
        let mut config = loan.config.for_depot();
        if let Hooks::InWorktree { dir, .. } = &loan.hooks {
            config.set("core.hookspath", dir);
        }
        let mut own = home.hooks_to_send(&loan.hooks).await?;
        own.insert(STOCKED_CONFIG.to_owned(), Action::put(config.text()));
        own.insert("info/exclude".to_owned(), Action::put(self.excludes(&loan).await?));
        let files = [
            ("info/attributes".to_owned(), loan.common_dir.join("info/attributes")),
            ("info/sparse-checkout".to_owned(), loan.git_dir.join("info/sparse-checkout")),
        ];
        for (name, path) in files.into_iter().chain(home.keys_of(&loan).await?) {
            own.extend(home.copy_of(&path).await?.map(|copy| (name, copy)));
        }
        let mut files = Files::from_iter(own.into_iter().map(|(name, file)| (format!(".git/{name}"), file)));
        let mut names = Vec::from_iter(loan.hooks.untracked().iter().map(PathBuf::from));
        for setting in AGENT_SETTINGS.map(Path::new) {
            let inside = home.list(&repo.join(setting), usize::MAX).await?.into_iter();
            let small = inside.filter(|(_, entry)| entry.stamp.size <= FILE_LIMIT).take(MAX_COPIED_FILES);
            names.extend(small.map(|(name, _)| setting.join(name)).chain([setting.to_owned()]));
        }
        for name in names {
            files.extend(
                home.copy_of(&repo.join(&name)).await?.map(|copy| (name.to_string_lossy().into(), copy)),
            );
        }
        self.put_in_depot(depot, "coli-stock", files).await
    }

    /// Puts the ignored files that worktrees get where those on a host look for them. Gives a warning.
    pub(in crate::git) async fn send_files(&self, copy: &[String]) -> Result<Option<String>> {
        let Some(depot) = &self.depot else { return Ok(None) };
        let (home, repo) = (&self.home, self.repo());
        let mut names = Vec::from_iter(home.files_to_copy(repo, copy, &mut Vec::new()).await?);
        names.sort_by_key(|name| Path::new(name).components().count());
        names.insert(0, INCLUDE_FILE.into());
        let originals = Vec::from_iter(names.iter().map(|name| repo.join(name)));
        let entries = home.inspect_targets(&originals).await?;

        let (mut files, mut left) = (Files::new(), Vec::new());
        for (place, ((name, original), entry)) in names.iter().zip(&originals).zip(entries).enumerate() {
            let name = name.to_string_lossy().into_owned();
            if place > MAX_COPIED_FILES || entry.is_some_and(|entry| entry.stamp.size > FILE_LIMIT) {
                left.push(name);
            } else {
                files.extend(home.copy_of(original).await?.map(|copy| (name, copy)));
            }
        }
        self.put_in_depot(depot, "coli-stock-copies", files).await?;
        Ok((!left.is_empty()).then(|| {
            let (megabytes, left) = (FILE_LIMIT >> 20, name_files(&left));
            format!("A host gets {MAX_COPIED_FILES} files of up to {megabytes} MiB each, so it lacks {left}.")
        }))
    }

    /// The depot in which the host keeps this repository's large files.
    pub(super) async fn lfs_depot<'a>(&self, depot: &'a Depot) -> Result<&'a Path> {
        Ok(self.shared_dir(depot).await?.unwrap_or(&depot.dir))
    }

    /// Sends only what differs from what `record` has.
    async fn put_in_depot(&self, depot: &Depot, record: &str, files: Files) -> Result<()> {
        let record = depot.dir.join(".git").join(record);
        let before: BTreeMap<String, String> = self.there.load(&record).await?.unwrap_or_default();
        let (edits, digests) = changes(&depot.dir, &before, files);
        if edits.is_empty() {
            return Ok(());
        }
        self.there.edit(edits).await?;
        self.there.save(&record, &digests).await
    }

    /// What the operator has git ignore would otherwise be committed there.
    async fn excludes(&self, loan: &Loan) -> Result<Vec<u8>> {
        let (home, repo) = (&self.home, self.repo());
        let configured =
            home.command(repo, "config").args(["--path", "--get", "core.excludesFile"]).ask().await?;
        let under = |name: &str, rest| Some(Path::new(&home.variable(repo, name)?).join(rest));
        let default =
            || under("XDG_CONFIG_HOME", "git/ignore").or_else(|| under("HOME", ".config/git/ignore"));
        let global = configured.map(|it| repo.join(it.path())).or_else(default);
        let mut patterns = Vec::new();
        for file in global.into_iter().chain([loan.common_dir.join("info/exclude")]) {
            patterns.extend(home.read(&file).await?.into_iter().chain(*b"\n"));
        }
        Ok(patterns)
    }

    /// The history of a shallow clone cannot be shared.
    async fn shared_dir<'a>(&self, depot: &'a Depot) -> Result<Option<&'a Path>> {
        let is_shallow = self.home.exists(&self.home.common_dir(self.repo()).await?.join("shallow")).await?;
        Ok(if is_shallow { None } else { depot.shared.as_deref() })
    }

    async fn open_depot(&self, depot: &Depot) -> Result<()> {
        let mark = depot.dir.join(".git/coli-depot");
        if self.there.exists(&mark).await? {
            return Ok(());
        }
        self.there.version().await?;
        self.init(&depot.dir).await?;
        let include = ["--replace-all", "include.path", STOCKED_CONFIG];
        self.there.command(&depot.dir, "config").args(include).run().await?;
        let mut edits = Vec::new();
        if let Some(shared) = self.shared_dir(depot).await? {
            let _turn = self.home.turns.take(&shared.to_string_lossy()).await;
            self.init(shared).await?;
            let objects = shared.join(".git/objects").into_os_string().into_encoded_bytes();
            edits.push(Action::put(objects).at(depot.dir.join(".git/objects/info/alternates")));
        }
        edits.push(Action::put("").at(mark));
        self.there.edit(edits).await
    }

    /// It changes nothing in a repository that is complete.
    async fn init(&self, dir: &Path) -> Result<()> {
        let format = self.home.command(self.repo(), "rev-parse").arg("--show-object-format").run().await?;
        let flags = [format!("--initial-branch={UNBORN}"), format!("--object-format={}", format.text())];
        self.there.command(Path::new("/"), "init").args(flags).args(["--quiet", "--"]).arg(dir).run().await?;
        // Replicas need its objects, whatever its own refs say.
        for setting in [["receive.shallowUpdate", "true"], ["gc.pruneExpire", "never"]] {
            self.there.command(dir, "config").args(setting).run().await?;
        }
        Ok(())
    }

    async fn push(&self, depot: &Depot, to: &Path, refspecs: &[String]) -> Result<()> {
        // The operator's hooks and settings are for pushes to the forge, at either end.
        let flags = [
            "--quiet",
            "--force",
            "--no-verify",
            "--no-signed",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ];
        let target = address(depot, &["git", "-c", "core.hooksPath=/dev/null", "receive-pack"], to)?;
        let push = self.home.command(self.repo(), "push").allowing("ext");
        push.args(flags).arg("--").arg(target).args(refspecs).over_network().attempt().await?.on_link()
    }
}

fn sent_ref(commit: &str) -> String {
    format!("refs/coli/sent/{commit}")
}

/// git's `ext` transport, which runs a command line with no shell.
fn address(depot: &Depot, service: &[&str], dir: &Path) -> Result<String> {
    let line = depot.transport.piped(&[service, &[&dir.to_string_lossy()]].concat());
    let line = line.map_err(|cause| ProviderError::file("reach", dir, &cause))?;
    let words = line.iter().map(|word| word.replace('%', "%%").replace(' ', "% "));
    Ok(format!("ext::{}", Vec::from_iter(words).join(" ")))
}
