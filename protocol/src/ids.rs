//! Identifiers. Each is its own type, so one cannot be passed for another.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use bincode::Encode;
use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::codec::decode_checked;

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[apply(scalar)]
        #[derive(Display)]
        pub struct $name(String);

        impl $name {
            /// Takes the text as it is, with no check.
            pub fn new(id: impl Into<String>) -> Self {
                Self(id.into())
            }

            /// The id's text, as it is in JSON.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

    };
}

text_id!(
    /// One run of an agent, or of a repository's checks.
    SessionId
);
text_id!(
    /// An agent's own name for a conversation, which later sessions resume.
    ConversationId
);
text_id!(
    /// A message to an agent.
    MessageId
);
text_id!(
    /// A set of questions.
    QuestionId
);
text_id!(
    /// A plan.
    PlanId
);
text_id!(
    /// A landing queue.
    QueueId
);
text_id!(
    /// A project in the tracker.
    ProjectId
);
text_id!(
    /// An issue or a project that an agent has drafted.
    ProposalId
);
text_id!(
    /// Minted before something is done, so that a repeat after a crash is recognised as one.
    OperationId
);

/// The place of a delta in the engine's one global order. Versions have no gaps.
#[apply(scalar)]
#[derive(Copy, Default, Display)]
pub struct Version(pub u64);

impl Version {
    /// The version of the delta that follows.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

const MAX_KEY_BYTES: usize = 120;

/// An issue's key, such as `LOC-1` or `app-7`, which also names its task.
///
/// Keys keep their spelling, compare without regard to letter case, and sort by number. The
/// alphabet is narrow enough for a key to be a file name or a command's argument.
///
/// ```
/// use coli_protocol::IssueKey;
///
/// let key: IssueKey = "loc-9".parse()?;
/// assert_eq!((key.prefix(), key.number()), ("loc", "9"));
/// assert_eq!(key, "LOC-9".parse()?);
/// assert!(key < "LOC-10".parse()?);
/// # Ok::<(), coli_protocol::InvalidKey>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize, Encode, Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct IssueKey(String);

as_text!(IssueKey);
decode_checked!(IssueKey, String);

/// Text that does not have the shape of an [`IssueKey`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an issue key; a key looks like LOC-1")]
pub struct InvalidKey(String);

impl IssueKey {
    /// The key in the letter case that it was given in.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part before the number: `LOC` in `LOC-1`.
    pub fn prefix(&self) -> &str {
        self.parts().0
    }

    /// The digits at the end: `1` in `LOC-1`.
    pub fn number(&self) -> &str {
        self.parts().1
    }

    fn parts(&self) -> (&str, &str) {
        self.0.rsplit_once('-').unwrap_or((&self.0, ""))
    }
}

impl FromStr for IssueKey {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        let key = Self(text.trim().to_owned());
        let (prefix, number) = key.parts();
        let well_formed = key.0.len() <= MAX_KEY_BYTES
            && prefix.starts_with(|c: char| c.is_ascii_alphanumeric())
            && prefix.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
            && !number.is_empty()
            && number.chars().all(|c| c.is_ascii_digit());
        if well_formed { Ok(key) } else { Err(InvalidKey(text.chars().take(MAX_KEY_BYTES).collect())) }
    }
}

impl PartialEq for IssueKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for IssueKey {}

impl Hash for IssueKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        folded(&self.0).for_each(|byte| state.write_u8(byte));
    }
}

impl Ord for IssueKey {
    fn cmp(&self, other: &Self) -> Ordering {
        let ((prefix, number), (other_prefix, other_number)) = (self.parts(), other.parts());
        folded(prefix)
            .cmp(folded(other_prefix))
            .then((number.len(), number).cmp(&(other_number.len(), other_number)))
    }
}

impl PartialOrd for IssueKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn folded(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| byte.to_ascii_uppercase())
}
