//! What names a review.

use std::fmt;
use std::str::FromStr;

use bincode::Encode;
use serde::{Deserialize, Serialize};

use crate::IssueKey;
use crate::codec::decode_checked;

const MAX_KEY_BYTES: usize = 400;

/// A pull request, as `owner/repo#7`, or the task whose own change is reviewed.
///
/// A pull request's address is read too. Its repository is kept in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct ReviewKey(Subject);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Subject {
    Pull(String, u32),
    Task(IssueKey),
}

as_text!(ReviewKey);
decode_checked!(ReviewKey, String);

/// Text that does not have the shape of a [`ReviewKey`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} names no review; give owner/repo#7, a pull request's address, or a task's key")]
pub struct InvalidReviewKey(String);

impl ReviewKey {
    /// The repository, as `owner/name`, and the number.
    pub fn pull(&self) -> Option<(&str, u32)> {
        if let Subject::Pull(repo, number) = &self.0 { Some((repo, *number)) } else { None }
    }

    /// The task whose own change is reviewed. `None` for a pull request.
    pub fn task(&self) -> Option<&IssueKey> {
        if let Subject::Task(key) = &self.0 { Some(key) } else { None }
    }
}

impl From<IssueKey> for ReviewKey {
    fn from(key: IssueKey) -> Self {
        Self(Subject::Task(key))
    }
}

impl FromStr for ReviewKey {
    type Err = InvalidReviewKey;

    fn from_str(text: &str) -> Result<Self, InvalidReviewKey> {
        let subject = pull(text.trim()).or_else(|| text.parse().ok().map(Subject::Task));
        subject.map(Self).ok_or_else(|| InvalidReviewKey(text.chars().take(MAX_KEY_BYTES).collect()))
    }
}

fn pull(text: &str) -> Option<Subject> {
    let (owner, name, number) = match text.split(['/', '#', '?']).collect::<Vec<_>>()[..] {
        ["https:" | "http:", "", _, owner, name, "pull", number, ..]
        | [_, owner, name, "pull", number, ..] => (owner, name, number),
        [owner, name, number] if text == format!("{owner}/{name}#{number}") => (owner, name, number),
        _ => return None,
    };
    let is_name = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
    };
    let number = number.parse().ok().filter(|number| *number > 0)?;
    (text.len() <= MAX_KEY_BYTES && is_name(owner) && is_name(name))
        .then(|| Subject::Pull(format!("{owner}/{name}").to_ascii_lowercase(), number))
}

impl Encode for ReviewKey {
    fn encode<E: bincode::enc::Encoder>(&self, to: &mut E) -> Result<(), bincode::error::EncodeError> {
        self.to_string().encode(to)
    }
}

impl fmt::Display for ReviewKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Subject::Pull(repo, number) => f.pad(&format!("{repo}#{number}")),
            Subject::Task(key) => key.fmt(f),
        }
    }
}
