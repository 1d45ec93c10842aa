//! Signing at home the commits that were made on a host, so that no key has to travel.

use std::collections::HashMap;

use super::{TaskReplica, Worktree};
use crate::git::branch_ref;
use crate::{ProviderError, Result};

/// Has `git log` print a commit's people and its message as they are stored, whatever their encoding.
const IN_UTF8: [&str; 5] = [
    "--max-count=1",
    "--no-show-signature",
    "--encoding=UTF-8",
    "--date=raw",
    "--format=format:author %an <%ae> %ad%ncommitter %cn <%ce> %cd%n%n%B",
];

/// A commit, as `git cat-file` prints it.
#[derive(Debug, Default, PartialEq, Eq)]
struct Commit<'a> {
    tree: &'a str,
    parents: Vec<&'a str>,
    /// The variables that give another commit the same author and committer, at the same times.
    people: Vec<(String, &'a str)>,
    is_signed: bool,
    message: &'a str,
}

impl TaskReplica {
    /// If the operator's git signs and the replica's cannot, replaces each commit that `published` lacks by a signed
    /// one with the same files. Gives the new tip.
    pub async fn sign(
        &self,
        Worktree { path: dir, branch }: &Worktree,
        published: &[String],
    ) -> Result<Option<String>> {
        let (home, repo) = (&self.home, self.repo());
        if self.depot.is_none() || !home.config(repo).await?.is_on("commit.gpgsign") {
            return Ok(None);
        }
        let head = self.there.require_commit(dir, "HEAD").await?;
        let operators = self.find(Some(dir)).await?.and_then(|found| found.deed.taken_in);
        self.bring_home(dir, &head).await?;
        let walk =
            home.command(repo, "rev-list").args(["--reverse", "--topo-order", "--ignore-missing", &head]);
        let own = walk.arg("--not").args(published).args(operators).arg("--").run().await?.text();

        let mut signed = HashMap::<&str, String>::new();
        for id in own.lines() {
            let stored = home.command(repo, "cat-file").args(["commit", id]).run().await?.text();
            let words = home.command(repo, "log").args(IN_UTF8).args([id, "--"]).run().await?;
            let words = String::from_utf8_lossy(words.bytes());
            let Commit { people, message, .. } = parse(&words);
            let commit = Commit { people, message, ..parse(&stored) };
            if commit.is_signed && commit.parents.iter().all(|parent| !signed.contains_key(parent)) {
                continue;
            }
            let signing = home.command(repo, "commit-tree").settings(&["i18n.commitEncoding=UTF-8"]);
            let mut signing = signing.args(["--gpg-sign", commit.tree]);
            for parent in commit.parents {
                signing = signing.args(["-p", signed.get(parent).map_or(parent, String::as_str)]);
            }
            for (name, value) in &commit.people {
                signing = signing.env(name, value);
            }
            let made = signing.stdin(commit.message).slow().attempt().await?;
            if !made.succeeded() {
                return Err(ProviderError::Refused(format!(
                    "Its commits cannot be signed: {}",
                    made.words()
                )));
            }
            signed.insert(id, made.text());
        }
        let Some(tip) = signed.get(head.as_str()) else { return Ok(None) };
        self.send(&[tip]).await?;
        let update = self.there.command(dir, "update-ref").args(["-m", "commit (signed)"]);
        update.args([&branch_ref(branch), tip, &head]).run().await.map(|_| Some(tip.clone()))
    }
}

fn parse(printed: &str) -> Commit<'_> {
    let (headers, message) = printed.split_once("\n\n").unwrap_or((printed, ""));
    let mut commit = Commit { message, ..Commit::default() };
    for (name, value) in headers.lines().filter_map(|line| line.split_once(' ')) {
        match name {
            "tree" => commit.tree = value,
            "parent" => commit.parents.push(value),
            "gpgsig" | "gpgsig-sha256" => commit.is_signed = true,
            "author" | "committer" => {
                let (person, date) = value.rsplit_once("> ").unwrap_or_default();
                let (full_name, email) = person.split_once(" <").unwrap_or_default();
                let parts = [("NAME", full_name), ("EMAIL", email), ("DATE", date)];
                commit
                    .people
                    .extend(parts.map(|(part, it)| (format!("GIT_{}_{part}", name.to_uppercase()), it)));
            }
            _ => {}
        }
    }
    commit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_in_the_message_is_no_signature() {
        let commit =
            parse("tree t\nparent a\nparent b\nauthor A B <a@b> 1700000000 +0100\n\nOne\n\ngpgsig x\n");
        let people = Vec::from_iter(commit.people.iter().map(|(name, value)| format!("{name}={value}")));
        assert_eq!(
            people,
            ["GIT_AUTHOR_NAME=A B", "GIT_AUTHOR_EMAIL=a@b", "GIT_AUTHOR_DATE=1700000000 +0100"]
        );
        assert_eq!((commit.parents, commit.is_signed), (vec!["a", "b"], false));
        assert_eq!(commit.message, "One\n\ngpgsig x\n");
    }
}
