//! Which pull request that exists already is a task's own.

use coli_protocol::{Hold, Status, Task};
use coli_providers::forge::Candidate;

use super::Record;

/// Whether the task rests without a pull request, so that one may be opened for it by hand.
pub fn looks_for_pr(task: &Task) -> bool {
    let is_by_hand = task.hold == Some(Hold::AwaitingStart) && task.worktree.is_some();
    task.open_pr().is_none() && (is_by_hand || matches!(task.status, Status::Error | Status::Interrupted))
}

/// The one on the task's own branch, or else the oldest for its issue, the operator's own first.
pub fn pick<'a>(Record { task, state }: &Record, candidates: &'a [Candidate]) -> Option<&'a Candidate> {
    let is_on_branch = |pr: &Candidate| pr.is_mine && task.branch.as_ref() == Some(&pr.branch);
    (candidates.iter())
        .filter(|pr| !state.disowned.contains(&pr.number) && (is_on_branch(pr) || is_for_issue(pr, task)))
        .min_by_key(|pr| (!is_on_branch(pr), !pr.is_mine, pr.number))
}

/// A mere mention does not count: a title or a body often names the issues that come before and after.
fn is_for_issue(pr: &Candidate, task: &Task) -> bool {
    let key = task.key.as_str().to_lowercase();
    let branch = pr.branch.to_lowercase();
    let title = pr.title.to_lowercase();
    let body = pr.body.to_lowercase();
    // `app-1.2` is a version, and not the issue `app-1`.
    let goes_on = |rest: &str| {
        rest.starts_with(char::is_alphanumeric)
            || rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric))
    };
    let leads = |text: &str| text.strip_prefix(&key).is_some_and(|rest| !goes_on(rest));
    let follows = |text: &str, lead: &str| {
        text.split(lead).skip(1).any(|rest| leads(rest.trim_start_matches([':', ' '])))
    };
    branch.split('/').any(leads)
        || leads(&title)
        || ["[", "("].iter().any(|bracket| follows(&title, bracket))
        || ["closes", "fixes", "resolves"].iter().any(|word| follows(&body, word))
        || task.url.as_ref().is_some_and(|url| pr.closes.contains(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pull_request_is_for_an_issue_that_it_names_as_its_own() {
        let task = Task::builder().key("ENG-12".parse().unwrap()).title("").repo("").repo_path("").build();
        for (branch, title, body, expected) in [
            ("me/eng-12-add-a-flag", "", "", true),
            ("ENG-12", "", "", true),
            ("fix", "ENG-12: Add a flag", "", true),
            ("fix", "Add a flag [eng-12]", "", true),
            ("fix", "", "Long story.\n\nFixes: ENG-12.", true),
            ("release/eng-12.2", "eng-12.4.0", "", false),
            ("eng-123-other", "ENG-120", "Closes ENG-121", false),
            ("eng-13-follow-up-to-eng-12", "Follow up on ENG-12", "Merge after ENG-12.", false),
        ] {
            let branch = branch.into();
            let title = title.into();
            let body = body.into();
            let pr = Candidate { number: 1, branch, title, body, closes: Vec::new(), is_mine: true };
            assert_eq!(is_for_issue(&pr, &task), expected, "{pr:?}");
        }
    }
}
