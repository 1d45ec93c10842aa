//! Giving a replica what its lender has, as the lender has it now.
//!
//! Only what has changed at the lender since the last time is written, so what a task has changed for itself stays.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::try_join;

use super::config::{Config, INCLUDE};
use super::hooks::Hooks;
use super::lines::{self, Lines};
use super::loan::{Loan, Signs};
use super::settings::{self, Digests, Settings};
use super::{CHECKLIST_FILE, Found, REVIEW_FILES, Replica, digest};
use crate::git::{Git, branch_ref};
use crate::host::{Action, Edit};
use crate::{ProviderError, Result};

/// In a replica's git directory: what it was last lent.
const LENT_FILE: &str = "coli-lent";
/// A replica checks nothing out itself, so its HEAD is on a branch that never exists.
pub(super) const UNBORN: &str = "coli-replica";
/// `git-crypt lock` at home takes the filter away, and a replica's files must not then be committed as they are.
const CRYPT_IS_REQUIRED: &str = "filter.git-crypt.required";

/// Each file by its path from some directory.
pub(super) type Files = BTreeMap<String, Action>;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(in crate::git) struct Lent {
    /// Each file's digest.
    pub(super) files: BTreeMap<String, String>,
    pub(super) settings: Digests,
    pub(super) lists: BTreeMap<String, Lines>,
    /// The gist of each hook as the lender has it.
    pub(super) hooks: BTreeSet<String>,
    pub refs: BTreeMap<String, String>,
    /// The files that the hooks need in the worktree, and that git does not track.
    pub hook_files: Vec<String>,
    pub(super) signs: Signs,
}

impl Git {
    pub(in crate::git) async fn lent_to(&self, git_dir: &Path) -> Result<Lent> {
        Ok(self.load(&git_dir.join(LENT_FILE)).await?.unwrap_or_default())
    }
}

/// The edits that turn the files below `dir` from those with the digests `before` into `files`, and their digests.
pub(super) fn changes(
    dir: &Path,
    before: &BTreeMap<String, String>,
    files: Files,
) -> (Vec<Edit>, BTreeMap<String, String>) {
    let gone = before.keys().filter(|name| !files.contains_key(*name) && !name.contains(".."));
    let mut edits =
        Vec::from_iter(gone.map(|name| Action::Remove.at(dir.join(name.trim_start_matches('/')))));
    let mut digests = BTreeMap::new();
    for (name, action) in files {
        let digest = digest_of(&action);
        if before.get(&name) != Some(&digest) {
            edits.push(action.at(dir.join(&name)));
        }
        digests.insert(name, digest);
    }
    (edits, digests)
}

/// The umask takes away from a file's mode, so all that counts of that is whether it is a program.
pub(super) fn digest_of(action: &Action) -> String {
    match action {
        Action::Put { content, mode } => digest(&[&(mode & 0o100).to_be_bytes(), content]),
        other => digest(&[format!("{other:?}").as_bytes()]),
    }
}

impl Replica {
    /// Makes the replica's repository if need be, and brings all that it borrows up to date.
    pub(super) async fn borrow(&self, found: &Found) -> Result<Loan> {
        let loan = self.survey_lender().await?;
        self.lend(&loan, found).await?;
        Ok(loan)
    }

    pub(super) async fn survey_lender(&self) -> Result<Loan> {
        if let Some(depot) = &self.depot {
            self.stock(depot).await?;
        }
        // What coli overrides for its own runs, such as the hooks, is no part of the lender's config.
        self.there.as_configured().survey_loan(self.lender()).await
    }

    pub(super) async fn lend(&self, loan: &Loan, found: &Found) -> Result<()> {
        let (git, git_dir) = (&self.there, found.git_dir());
        let mut refs = loan.refs.clone();
        if let Some(branch) = &found.deed.branch {
            refs.remove(&branch_ref(branch));
        }
        let is_new = !git.exists(&git_dir.join("HEAD")).await?;
        if is_new {
            git.edit(new_repository(&git_dir, loan, &refs)).await?;
        }
        let before = git.lent_to(&git_dir).await?;
        let (files, lists, settings, hooks) = try_join!(
            self.files_to_lend(loan, found),
            self.lists_to_lend(loan),
            self.settings_to_lend(loan, found, &before.settings),
            git.gists_of_hooks(loan)
        )?;
        let (mut edits, files) = changes(&git_dir, &before.files, files);
        let lent = Lent {
            files,
            settings: settings.digests(),
            lists: lists.iter().map(|(name, text)| ((*name).to_owned(), lines::digests(text))).collect(),
            hooks,
            refs,
            hook_files: loan.hooks.untracked().to_vec(),
            signs: loan.signs,
        };
        if is_new {
            let config = loan.config.for_new_replica().renewed(&Digests::new(), &settings);
            edits.push(config_file(&config).at(git_dir.join("config")));
            let lists = lists.into_iter().filter(|(_, text)| !text.is_empty());
            edits.extend(lists.map(|(name, text)| Action::put(text).at(git_dir.join(name))));
            git.edit(edits).await?;
        } else {
            git.edit(git.sparing_own_hooks(found, &before, edits).await?).await?;
            for (name, text) in
                lists.iter().filter(|(name, _)| before.lists.get(*name) != lent.lists.get(*name))
            {
                let was = &before.lists.get(*name).cloned().unwrap_or_default();
                let renewed = |file: Vec<u8>| async move { Ok(lines::renewed(&file, was, text)) };
                git.revise(&found.dir, (&git_dir.join(name), 0o666), renewed).await?;
            }
            let config = &git_dir.join("config");
            if lent.settings != before.settings {
                let (was, now) = (&before.settings, &settings);
                let renewed = |_| async move { Ok(git.settings_in(config).await?.renewed(was, now).text()) };
                git.revise(&found.dir, (config, settings::MODE), renewed).await?;
            }
            if lent.refs != before.refs {
                let own_remotes = git.settings_in(config).await?.own_remotes(&lent.settings);
                self.lend_refs(found, &before.refs, &lent.refs, &own_remotes).await?;
            }
        }
        if lent != before {
            git.save(&git_dir.join(LENT_FILE), &lent).await?;
        }
        Ok(())
    }

    async fn lists_to_lend(&self, loan: &Loan) -> Result<[(&'static str, Vec<u8>); 3]> {
        let read =
            async |name| Ok::<_, ProviderError>((name, self.there.read(&loan.common_dir.join(name)).await?));
        let (shallow, attributes, mut excludes) =
            try_join!(read("shallow"), read("info/attributes"), read("info/exclude"))?;
        let own_files = [CHECKLIST_FILE.to_owned(), format!("{REVIEW_FILES}*")];
        let patterns = own_files.into_iter().chain(loan.hooks.untracked().iter().map(|file| literal(file)));
        excludes.1.extend(patterns.flat_map(|pattern| format!("\n/{pattern}\n").into_bytes()));
        Ok([shallow, attributes, excludes])
    }

    async fn files_to_lend(&self, loan: &Loan, found: &Found) -> Result<Files> {
        let (git, common, git_dir) = (&self.there, &loan.common_dir, found.git_dir());
        let alternates = common.join("objects/info/alternates");
        let (alternates, keys, mut files) =
            try_join!(git.read(&alternates), git.keys_of(loan), git.hooks_to_lend(&loan.hooks))?;
        let mut sources = vec![common.join("objects")];
        // Git LFS looks for its objects beside each of these, and no further.
        let further = alternates.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"/"));
        sources.extend(further.map(|line| PathBuf::from(std::ffi::OsStr::from_bytes(line))));
        if let Some(storage) = loan.config.get("lfs.storage") {
            files.insert("coli-lfs/lfs".to_owned(), Action::LinkTo(common.join(storage)));
            files.insert("coli-lfs/objects".to_owned(), Action::make_dir());
            sources.push(git_dir.join("coli-lfs/objects"));
        }
        let sources = sources.iter().flat_map(|dir| [dir.as_os_str().as_bytes(), b"\n"].concat());
        files.insert("objects/info/alternates".to_owned(), Action::put(Vec::from_iter(sources)));
        for (path, key) in keys {
            // One filter looks in the worktree's own directory, and another in the common one.
            // They get copies, since `git-crypt unlock` would write through a link.
            let Some(key) = git.copy_of(&key).await? else { continue };
            files.insert(format!("{}/{path}", found.admin_from_git_dir()), key.clone());
            files.insert(path, key);
        }
        for (alias, target) in &loan.aliases {
            files.insert(alias.clone(), Action::put(format!("ref: {target}\n")));
        }
        Ok(files)
    }

    async fn settings_to_lend(&self, loan: &Loan, found: &Found, before: &Digests) -> Result<Settings> {
        let own = match loan.config.depends_on_place() {
            true => self.there.config(&found.dir).await?,
            false => Config::default(),
        };
        let mut settings = loan.config.for_replica(&own);
        if loan.config.is_on("extensions.worktreeconfig") {
            settings.add(INCLUDE, loan.git_dir.join("config.worktree").as_os_str().as_bytes());
        }
        // The runtimes find the agents' project settings by it.
        settings.set_path("coli.lender", &loan.dir);
        if let Hooks::Elsewhere(_) = loan.hooks {
            settings.set_path("core.hookspath", &found.git_dir().join("hooks"));
        }
        if loan.config.get("lfs.storage").is_some() {
            // If the replica shared it, `git lfs prune` there would delete the operator's files.
            settings.set_path("lfs.storage", &found.git_dir().join("lfs"));
        }
        if let Some(remote) = loan.config.get("extensions.partialclone") {
            settings.set(&format!("remote.{remote}.promisor"), "true");
        }
        if loan.config.get("filter.git-crypt.clean").is_some() || before.contains_key(CRYPT_IS_REQUIRED) {
            settings.set(CRYPT_IS_REQUIRED, "true");
        }
        Ok(settings)
    }

    /// A ref that was moved or made in the replica is the task's own, and so is the one that it has checked out. A
    /// remote's branches are nobody's own, unless the remote is.
    async fn lend_refs(
        &self,
        found: &Found,
        before: &BTreeMap<String, String>,
        now: &BTreeMap<String, String>,
        own_remotes: &BTreeSet<String>,
    ) -> Result<()> {
        let is_of_own_remote = |name: &str| {
            own_remotes.iter().any(|remote| name.starts_with(&format!("refs/remotes/{remote}/")))
        };
        let gone = before.keys().filter(|name| !now.contains_key(*name));
        let moved = now.keys().filter(|name| before.get(*name) != now.get(*name) && !is_of_own_remote(name));
        let names = Vec::from_iter(gone.chain(moved));
        let asked = String::from_iter(names.iter().map(|name| format!("{name}\n")));
        let own = self.there.command(&found.dir, "cat-file").arg("--batch-check=%(objectname)");
        let own = own.stdin(asked).run().await?.text();
        let head = self.there.read(&found.admin().join("HEAD")).await?;

        let (mut deletions, mut updates) = (String::new(), String::new());
        for (name, own) in names.into_iter().zip(own.lines()) {
            let is_as_lent = own.ends_with(" missing") || before.get(name).is_some_and(|lent| lent == own);
            let is_nobodys = name.starts_with("refs/remotes/") && !is_of_own_remote(name);
            if !is_as_lent && !is_nobodys || head == format!("ref: {name}\n").as_bytes() {
                continue;
            }
            match now.get(name) {
                Some(object) => updates.push_str(&format!("update {name} {object}\n")),
                None => deletions.push_str(&format!("delete {name}\n")),
            }
        }
        // A log would name commits that nothing at home keeps.
        let git = self.there.without_hooks().with_settings(&["core.logAllRefUpdates=false"]);
        for commands in [deletions, updates].into_iter().filter(|commands| !commands.is_empty()) {
            match git
                .command(&found.dir, "update-ref")
                .args(["--no-deref", "--stdin"])
                .stdin(commands)
                .run()
                .await
            {
                // A branch of the task's own may be in the way of one, and coli itself goes by none of them.
                Err(ProviderError::Refused(words)) => tracing::warn!(words, "a replica lacks some refs"),
                updated => drop(updated?),
            }
        }
        Ok(())
    }
}

fn config_file(settings: &Settings) -> Action {
    Action::Put { content: settings.text(), mode: settings::MODE }
}

/// What `git init` and a fetch would make, without their cost, their templates or their choice of a format.
fn new_repository(git_dir: &Path, loan: &Loan, refs: &BTreeMap<String, String>) -> Vec<Edit> {
    let packed = String::from_iter(refs.iter().map(|(name, object)| format!("{object} {name}\n")));
    let dirs =
        ["objects/pack", "refs/heads", "logs", "lfs"].map(|dir| Action::make_dir().at(git_dir.join(dir)));
    let files = [
        ("config", config_file(&loan.config.for_new_replica())),
        ("packed-refs", Action::put(format!("# pack-refs with: sorted \n{packed}"))),
        ("HEAD", Action::put(format!("ref: {}\n", branch_ref(UNBORN)))),
    ];
    dirs.into_iter().chain(files.map(|(name, file)| file.at(git_dir.join(name)))).collect()
}

/// The pattern of `.gitignore` that matches only this path.
fn literal(path: &str) -> String {
    let escaped = path.chars().map(|c| match c {
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{c}"),
        '\n' => "?".to_owned(),
        _ => c.to_string(),
    });
    escaped.collect()
}
