//! Looking for commits that point at what only this machine has: another repository's commit, or a path.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::{Git, Replica};
use crate::Result;

/// A link into one of these means the same on other machines.
const SYSTEM_DIRS: [&str; 9] = ["/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys", "/usr"];
/// A tag counts, since a submodule's tags come from its remote.
const PUBLISHED: &[&str] = &["--remotes", "--tags"];

/// Who gets the commits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// They stay in the operator's repository, so only the files of the last one matter.
    Operator,
    Forge,
}

/// A gitlink or a symbolic link that a commit writes.
#[derive(Debug, PartialEq, Eq)]
struct Pointer {
    is_gitlink: bool,
    id: String,
    path: PathBuf,
}

impl Replica {
    /// Says what in the commits that `published` lacks would be missing for others, in words for the agent.
    pub async fn local_reference(
        &self,
        dir: &Path,
        published: &[String],
        audience: Audience,
    ) -> Result<Option<String>> {
        let git = &self.there;
        let flags = ["--raw", "-c", "--root", "-z", "--no-abbrev", "--no-renames", "--no-show-signature"];
        let log = git.command(dir, "log").args(flags).args(["--format=", "--ignore-submodules=none", "HEAD"]);
        let log = log.arg("--not").args(published).arg("--").slow().run().await?;
        let mut problem = None;
        if log.records().any(|record| record == ".gitmodules") {
            problem = git.local_submodule(dir, published).await?;
        }
        for pointer in pointers(log.records()) {
            let at_head = [OsStr::new("HEAD:"), pointer.path.as_os_str()].join(OsStr::new(""));
            let at_head =
                git.command(dir, "rev-parse").args(["--verify", "--quiet"]).arg(at_head).ask().await?;
            let is_at_head = at_head.is_some_and(|id| id.text() == pointer.id);
            if problem.is_none() && (is_at_head || audience == Audience::Forge) {
                problem = match pointer.is_gitlink {
                    true => self.local_commit(dir, &pointer, audience).await?,
                    false => git.local_target(dir, &pointer).await?,
                };
            }
        }
        Ok(problem.map(|problem| match audience {
            Audience::Operator => problem,
            Audience::Forge => {
                format!("{problem} Rewrite the commits that are not pushed yet, so that none has that.")
            }
        }))
    }

    async fn local_commit(
        &self,
        dir: &Path,
        pointer: &Pointer,
        audience: Audience,
    ) -> Result<Option<String>> {
        let (git, Pointer { id, path, .. }) = (&self.there, pointer);
        let (own, theirs, name) = (dir.join(path), self.repo().join(path), path.display());
        if !git.submodule_urls(dir, "HEAD").await?.iter().any(|(declared, _)| declared == path) {
            return Ok(Some(format!(
                "A commit has {name} as a repository of its own, so nobody else would get its files. If they belong \
                 to the change, run `git rm --cached` on it, move its `.git` out of the worktree, and add the files. \
                 Otherwise take it out."
            )));
        }
        if self.home.is_repository(&theirs).await?
            && self.home.commit_at(&theirs, id).await?.is_some()
            && (audience == Audience::Operator || self.home.is_held_by(&theirs, id, PUBLISHED).await?)
        {
            return Ok(None);
        }
        if git.is_repository(&own).await? {
            // It may have been cloned from the operator's, whose own branches it then has as its remote's.
            let fetch =
                git.command(&own, "fetch").args(["--quiet", "--prune", "--no-recurse-submodules", "origin"]);
            let is_current = fetch.over_network().attempt().await?.succeeded();
            let is_known = git.commit_at(&own, id).await?.is_some();
            if is_known
                && (is_current || !git.is_repository(&self.lender().join(path)).await?)
                && git.is_held_by(&own, id, PUBLISHED).await?
            {
                return Ok(None);
            }
        }
        Ok(Some(format!(
            "A commit has the submodule {name} at {id:.10}, which its remote does not have, so nobody else could \
             check that out. Use a commit that is published, or ask the operator to push this one."
        )))
    }
}

impl Git {
    async fn local_target(&self, dir: &Path, Pointer { id, path, .. }: &Pointer) -> Result<Option<String>> {
        let target = self.command(dir, "cat-file").args(["blob", id]).run().await?.path();
        if !leaves_the_repository(path, &target) || SYSTEM_DIRS.iter().any(|dir| target.starts_with(dir)) {
            return Ok(None);
        }
        // One that leads nowhere here was not made for this machine.
        let is_here = self.exists(&dir.join(path).with_file_name("").join(&target)).await?;
        Ok(is_here.then(|| {
            format!(
                "A commit has the link {}, which leads to {} on this machine. Make it relative and inside the \
                 repository, or take it out.",
                path.display(),
                target.display()
            )
        }))
    }

    async fn local_submodule(&self, dir: &Path, published: &[String]) -> Result<Option<String>> {
        let mut added = self.submodule_urls(dir, "HEAD").await?;
        for commit in published {
            let known = self.submodule_urls(dir, commit).await?;
            added.retain(|submodule| !known.contains(submodule));
        }
        let is_local = |url: &str| ["/", "./", "~", "file:"].iter().any(|start| url.starts_with(start));
        Ok(added.into_iter().find(|(_, url)| is_local(url)).map(|(path, _)| {
            format!(
                "`.gitmodules` gives the submodule {} a path on this machine for its address. Give it one that others \
                 can clone, or commit its files in its place.",
                path.display()
            )
        }))
    }

    /// The path and the address of each submodule that a commit declares.
    async fn submodule_urls(&self, dir: &Path, commit: &str) -> Result<Vec<(PathBuf, String)>> {
        let flags = ["--blob", &format!("{commit}:.gitmodules"), "--list", "-z"];
        // It fails for a commit with no such file, and for one that git cannot read. Neither declares anything.
        let Some(listing) = self.command(dir, "config").args(flags).attempt().await?.if_succeeded() else {
            return Ok(Vec::new());
        };
        let listing = listing.text();
        let settings = Vec::from_iter(listing.split('\0').filter_map(|setting| setting.split_once('\n')));
        let declared = settings.iter().filter_map(|(key, path)| {
            let url = format!("{}.url", key.strip_suffix(".path")?);
            Some((PathBuf::from(path), settings.iter().rfind(|(key, _)| *key == url)?.1.to_owned()))
        });
        Ok(declared.collect())
    }
}

/// Reads `--raw` output. An entry has a colon, a mode and an id for each parent, then its own, and then its path.
fn pointers<'a>(mut records: impl Iterator<Item = &'a OsStr>) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    while let Some((entry, path)) = records.next().zip(records.next()) {
        let entry = String::from_utf8_lossy(entry.as_bytes().trim_ascii_start());
        let fields = Vec::from_iter(entry.trim_start_matches(':').split(' '));
        let own = fields.len().saturating_sub(1) / 2;
        let (mode, id) = (own.checked_sub(1).and_then(|it| fields.get(it)), fields.iter().nth_back(1));
        if let (Some(&mode @ ("160000" | "120000")), Some(id)) = (mode, id) {
            pointers.push(Pointer { is_gitlink: mode == "160000", id: (*id).to_owned(), path: path.into() });
        }
    }
    pointers
}

fn leaves_the_repository(link: &Path, target: &Path) -> bool {
    let mut depth = Some(link.components().count().saturating_sub(1));
    for part in target.components() {
        depth = match part {
            Component::Normal(_) => depth.map(|depth| depth + 1),
            Component::CurDir => depth,
            Component::ParentDir => depth.and_then(|depth| depth.checked_sub(1)),
            Component::RootDir | Component::Prefix(_) => None,
        };
    }
    depth.is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_may_lead_anywhere_inside() {
        for (link, target, expected) in [
            ("a/b", "../c", false),
            ("a", "b/../c", false),
            ("a", "../repo/c", true),
            ("a/b", "../../c", true),
            ("a", "/home/c", true),
        ] {
            assert_eq!(leaves_the_repository(link.as_ref(), target.as_ref()), expected, "{link} {target}");
        }
    }

    #[test]
    fn a_merge_and_a_deletion_are_read_by_their_own_modes() {
        let records = [
            ":000000 160000 0 a A",
            "new",
            ":160000 000000 b 0 D",
            "gone",
            "::100644 100644 120000 c d e MM",
            "link",
        ];
        let found = pointers(records.into_iter().map(OsStr::new));
        let found =
            Vec::from_iter(found.iter().map(|it| (it.is_gitlink, it.id.as_str(), it.path.to_str().unwrap())));
        assert_eq!(found, [(true, "a", "new"), (false, "e", "link")]);
    }
}
