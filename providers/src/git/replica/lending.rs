//! Giving a replica what its lender has, as the lender has it now.
//!
//! Only what has changed at the lender since the last time is written, so what a task has changed for itself stays.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::try_join;

use super::config::{Config, ConfigText, LENT_CONFIG};
use super::hooks::Hooks;
use super::{CHECKLIST_FILE, Found, REVIEW_FILES, Replica};
use crate::git::{Git, branch_ref};
use crate::host::{Action, Edit, EntryKind, Stamp};
use crate::{ProviderError, Result};

/// In a replica's git directory: what it was last lent.
const LENT_FILE: &str = "coli-lent";
/// A replica checks nothing out itself, so its HEAD is on a branch that never exists.
pub(super) const UNBORN: &str = "coli-replica";
/// Encrypting filters keep their keys here, in a git directory.
pub(super) const KEY_DIRS: [&str; 2] = ["git-crypt/keys", "crypt"];
/// Ends what is lent of a file that a task may add to.
const OWN_LINES: &[u8] = b"\n# The lines above follow the operator's. This worktree's own go below.\n";

/// Each file by its path from some directory.
pub(super) type Files = BTreeMap<String, Action>;

/// A checkout, as far as it can be lent.
pub(super) struct Loan {
    pub dir: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub is_sha256: bool,
    pub config: Config,
    pub hooks: Hooks,
    /// Each ref's object.
    pub refs: BTreeMap<String, String>,
    /// Each symbolic ref's target.
    aliases: BTreeMap<String, String>,
    packed: Option<Stamp>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(in crate::git) struct Lent {
    /// Each file's digest.
    files: BTreeMap<String, String>,
    pub refs: BTreeMap<String, String>,
    /// The files that the hooks need in the worktree, and that git does not track.
    pub hook_files: Vec<String>,
    /// Of the lender's `packed-refs`, which `git gc` writes before it prunes.
    pub packed: Option<Stamp>,
}

impl Git {
    pub(super) async fn survey_loan(&self, dir: &Path) -> Result<Loan> {
        let packed = self.packed_refs_of(dir).await?;
        // Past the limit on output it is the remotes' branches that are left out, since they are listed last.
        let refs = self.command(dir, "for-each-ref").arg("--format=%(objectname) %(refname) %(symref)");
        let remotes = self.command(dir, "for-each-ref").arg("--format=%(objectname) %(refname) %(symref)");
        let (config, refs, remotes, git_dir, common_dir) = try_join!(
            self.config(dir),
            refs.args(["refs/heads", "refs/notes", "refs/replace", "refs/tags"]).run_for_excerpt(),
            remotes.arg("refs/remotes").run_for_excerpt(),
            self.git_dir(dir),
            self.common_dir(dir)
        )?;
        let hooks = self.survey_hooks(dir, &common_dir, &config).await?;

        let (mut plain, mut aliases) = (BTreeMap::new(), BTreeMap::new());
        for line in refs.text().lines().chain(remotes.text().lines()) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [object, name, ""] => plain.insert(name.to_owned(), object.to_owned()),
                [_, name, target] => aliases.insert(name.to_owned(), target.to_owned()),
                _ => None,
            };
        }
        let (dir, is_sha256) = (dir.to_owned(), config.get("extensions.objectformat") == Some("sha256"));
        Ok(Loan { dir, git_dir, common_dir, is_sha256, config, hooks, refs: plain, aliases, packed })
    }

    pub(super) async fn packed_refs_of(&self, dir: &Path) -> Result<Option<Stamp>> {
        let file = self.common_dir(dir).await?.join("packed-refs");
        Ok(self.inspect(&[file]).await?.pop().flatten().map(|found| found.stamp))
    }

    pub(in crate::git) async fn lent_to(&self, git_dir: &Path) -> Result<Lent> {
        Ok(self.load(&git_dir.join(LENT_FILE)).await?.unwrap_or_default())
    }

    /// The keys that `loan` has, each by its path from a git directory.
    pub(super) async fn keys_of(&self, loan: &Loan) -> Result<Vec<(String, PathBuf)>> {
        let mut keys = BTreeMap::new();
        for dir in [&loan.common_dir, &loan.git_dir] {
            for name in KEY_DIRS {
                let files = self.list(&dir.join(name), 1).await?.into_iter().filter(|(_, it)| !it.is_dir());
                let paths = files.map(|(file, _)| Path::new(name).join(file));
                keys.extend(paths.map(|path| (path.to_string_lossy().into_owned(), dir.join(path))));
            }
        }
        Ok(keys.into_iter().collect())
    }

    /// A copy of a file, with its mode. There is none of what is not a file.
    pub(super) async fn copy_of(&self, path: &Path) -> Result<Option<Action>> {
        let found = self.inspect_targets(&[path.to_owned()]).await?.pop().flatten();
        let Some(EntryKind::File { mode }) = found.map(|found| found.kind) else { return Ok(None) };
        Ok(Some(Action::Put { content: self.read(path).await?, mode }))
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

fn digest_of(action: &Action) -> String {
    let digest = match action {
        Action::Put { content, mode } => Sha256::new().chain_update(mode.to_be_bytes()).chain_update(content),
        other => Sha256::new().chain_update(format!("{other:?}")),
    };
    digest.finalize().iter().take(16).map(|byte| format!("{byte:02x}")).collect()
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
        Git { settings: Vec::new(), ..self.there.clone() }.survey_loan(self.lender()).await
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
        let (mut edits, files) = changes(&git_dir, &before.files, self.files_to_lend(loan, found).await?);
        for Edit { path, action } in &mut edits {
            if let Action::Put { content, .. } = action
                && content.ends_with(OWN_LINES)
            {
                content.extend(own_lines(&git.read(path).await?));
            }
        }
        git.edit(edits).await?;
        if !is_new && refs != before.refs {
            self.lend_refs(found, &before.refs, &refs).await?;
        }
        let lent = Lent { files, refs, hook_files: loan.hooks.untracked().to_vec(), packed: loan.packed };
        if lent != before {
            git.save(&git_dir.join(LENT_FILE), &lent).await?;
        }
        Ok(())
    }

    async fn files_to_lend(&self, loan: &Loan, found: &Found) -> Result<Files> {
        let (git, common, git_dir) = (&self.there, &loan.common_dir, found.git_dir());
        let read = async |name| git.read(&common.join(name)).await;
        let (shallow, excludes, attributes, alternates, keys, mut files) = try_join!(
            read("shallow"),
            read("info/exclude"),
            read("info/attributes"),
            read("objects/info/alternates"),
            git.keys_of(loan),
            git.hooks_to_lend(&loan.hooks)
        )?;
        let own_files = [CHECKLIST_FILE.to_owned(), format!("{REVIEW_FILES}*")];
        let patterns = own_files.into_iter().chain(loan.hooks.untracked().iter().map(|file| literal(file)));
        let excludes = [excludes, String::from_iter(patterns.map(|it| format!("\n/{it}\n"))).into_bytes()];

        let mut sources = vec![common.join("objects")];
        // Git LFS looks for its objects beside each of these, and no further.
        let further = alternates.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"/"));
        sources.extend(further.map(|line| PathBuf::from(std::ffi::OsStr::from_bytes(line))));
        let mut config = self.config_to_lend(loan, found).await?;
        if let Some(storage) = loan.config.get("lfs.storage") {
            // If the replica shared it, `git lfs prune` there would delete the operator's files.
            config.set_path("lfs.storage", &git_dir.join("lfs"));
            files.insert("coli-lfs/lfs".to_owned(), Action::LinkTo(common.join(storage)));
            files.insert("coli-lfs/objects".to_owned(), Action::make_dir());
            sources.push(git_dir.join("coli-lfs/objects"));
        }
        let sources = sources.iter().flat_map(|dir| [dir.as_os_str().as_bytes(), b"\n"].concat());

        for (name, content) in [
            ("shallow", shallow),
            ("info/attributes", [&attributes, OWN_LINES].concat()),
            ("info/exclude", [&excludes.concat(), OWN_LINES].concat()),
            ("objects/info/alternates", sources.collect()),
            (LENT_CONFIG, config.0.into_bytes()),
        ] {
            files.extend((!content.is_empty()).then(|| (name.to_owned(), Action::put(content))));
        }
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

    async fn config_to_lend(&self, loan: &Loan, found: &Found) -> Result<ConfigText> {
        let mut text = ConfigText::default();
        if loan.config.depends_on_place() {
            text = loan.config.for_place(&self.there.config(&found.dir).await?);
        }
        text.set_path("include.path", &loan.common_dir.join("config"));
        if loan.config.is_on("extensions.worktreeconfig") {
            text.set_path("include.path", &loan.git_dir.join("config.worktree"));
        }
        // The runtimes find the agents' project settings by it.
        text.set_path("coli.lender", &loan.dir);
        if let Hooks::Elsewhere(_) = loan.hooks {
            text.set_path("core.hookspath", &found.git_dir().join("hooks"));
        }
        if let Some(remote) = loan.config.get("extensions.partialclone") {
            text.set(&format!("remote.{remote}.promisor"), "true");
        }
        Ok(text)
    }

    /// A ref that was moved or made in the replica is the task's own, and so is the one that it has checked out. A
    /// remote's branches are nobody's own.
    async fn lend_refs(
        &self,
        found: &Found,
        before: &BTreeMap<String, String>,
        now: &BTreeMap<String, String>,
    ) -> Result<()> {
        let gone = before.keys().filter(|name| !now.contains_key(*name));
        let moved = now.keys().filter(|name| before.get(*name) != now.get(*name));
        let names = Vec::from_iter(gone.chain(moved));
        let asked = String::from_iter(names.iter().map(|name| format!("{name}\n")));
        let own = self.there.command(&found.dir, "cat-file").arg("--batch-check=%(objectname)");
        let own = own.stdin(asked).run().await?.text();
        let head = self.there.read(&found.admin().join("HEAD")).await?;

        let (mut deletions, mut updates) = (String::new(), String::new());
        for (name, own) in names.into_iter().zip(own.lines()) {
            let is_as_lent = own.ends_with(" missing") || before.get(name).is_some_and(|lent| lent == own);
            if !is_as_lent && !name.starts_with("refs/remotes/")
                || head == format!("ref: {name}\n").as_bytes()
            {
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

/// One that has been written afresh is all the task's own.
fn own_lines(file: &[u8]) -> &[u8] {
    let mark = file.windows(OWN_LINES.len()).rposition(|part| part == OWN_LINES);
    mark.map_or(file, |at| &file[at + OWN_LINES.len()..])
}

/// What `git init` and a fetch would make, without their cost, their templates or their choice of a format.
fn new_repository(git_dir: &Path, loan: &Loan, refs: &BTreeMap<String, String>) -> Vec<Edit> {
    let mut config = loan.config.for_new_replica(loan.is_sha256);
    if loan.config.get("filter.git-crypt.clean").is_some() {
        // `git-crypt lock` at home takes the filter away, and the files here must not then be committed as they are.
        config.set("filter.git-crypt.required", "true");
    }
    let packed = String::from_iter(refs.iter().map(|(name, object)| format!("{object} {name}\n")));
    let dirs =
        ["objects/pack", "refs/heads", "logs", "lfs"].map(|dir| Action::make_dir().at(git_dir.join(dir)));
    let files = [
        ("config", config.0),
        ("packed-refs", format!("# pack-refs with: sorted \n{packed}")),
        ("HEAD", format!("ref: {}\n", branch_ref(UNBORN))),
    ];
    dirs.into_iter().chain(files.map(|(name, text)| Action::put(text).at(git_dir.join(name)))).collect()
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
