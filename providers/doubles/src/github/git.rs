//! The real bare repository behind each of the double's.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone)]
pub(super) struct Bare(pub PathBuf);

impl Bare {
    fn attempt(&self, args: &[&str], input: &str) -> Output {
        let mut git = Command::new("git");
        git.arg("-C").arg(&self.0).args(["-c", "user.name=GitHub", "-c", "user.email=github@example.com"]);
        git.args(args).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = git.spawn().expect("git starts");
        child.stdin.take().expect("a pipe").write_all(input.as_bytes()).expect("git reads its input");
        child.wait_with_output().expect("git ends")
    }

    pub fn ask(&self, args: &[&str]) -> Option<String> {
        let output = self.attempt(args, "");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    pub fn feed(&self, args: &[&str], input: &str) -> String {
        let output = self.attempt(args, input);
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn run(&self, args: &[&str]) -> String {
        self.feed(args, "")
    }

    /// `None` while a test has the repository out of reach.
    pub fn tips(&self) -> Option<HashMap<String, String>> {
        let listing =
            self.ask(&["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"])?;
        let tips = listing.lines().filter_map(|line| line.split_once(' '));
        Some(tips.map(|(name, tip)| (name.to_owned(), tip.to_owned())).collect())
    }

    pub fn set_branch(&self, branch: &str, commit: &str) {
        self.run(&["update-ref", &format!("refs/heads/{branch}"), commit]);
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.ask(&["merge-base", "--is-ancestor", commit, of]).is_some()
    }

    /// `None` if they conflict.
    pub fn merged_tree(&self, base: &str, head: &str) -> Option<String> {
        self.ask(&["merge-tree", "--write-tree", "--no-messages", base, head])
    }

    /// Gives the commit that the base moves to.
    pub fn merge(&self, base: &str, head: &str, method: MergeMethod, message: &str) -> Option<String> {
        let tree = self.merged_tree(base, head)?;
        match method {
            MergeMethod::Squash => Some(self.run(&["commit-tree", &tree, "-p", base, "-m", message])),
            MergeMethod::Merge => {
                Some(self.run(&["commit-tree", &tree, "-p", base, "-p", head, "-m", message]))
            }
            MergeMethod::Rebase => {
                let commits = self.run(&["log", "--reverse", "--format=%H %s", &format!("{base}..{head}")]);
                commits.lines().try_fold(base.to_owned(), |tip, line| {
                    let (commit, subject) = line.split_once(' ')?;
                    Some(self.run(&[
                        "commit-tree",
                        &self.merged_tree(base, commit)?,
                        "-p",
                        &tip,
                        "-m",
                        subject,
                    ]))
                })
            }
        }
    }

    /// Writes one file on top of `parent`, and moves `branch` there.
    pub fn commit(&self, branch: &str, parent: Option<&str>, file: &str, content: &str) -> String {
        let message = format!("Write {file}");
        let from = parent.map(|parent| format!("from {parent}\n")).unwrap_or_default();
        let stream = format!(
            "commit refs/heads/{branch}\ncommitter Reviewer <reviewer@example.com> now\ndata {}\n{message}\n\
             {from}M 100644 inline {file}\ndata {}\n{content}\n",
            message.len(),
            content.len()
        );
        self.feed(&["fast-import", "--quiet", "--date-format=now"], &stream);
        self.run(&["rev-parse", &format!("refs/heads/{branch}")])
    }
}
