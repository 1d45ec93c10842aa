//! What a review finds, and what is posted of that.

/// One entry of a review's `findings` fence.
#[apply(record)]
pub struct Finding {
    /// From the repository's root. Absent if it is about no one file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// In the new file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Absent on a verdict, and where its author gave none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<FindingSeverity>,
    /// What it says.
    pub comment: String,
    /// Whose words they are. A regrade leaves it the agent's.
    #[serde(default, skip_serializing_if = "FindingAuthor::is_agent")]
    #[builder(default)]
    pub by: FindingAuthor,
}

impl Finding {
    /// Whether it has the shape of a verdict: words alone. The first such finding leads the posted body.
    pub fn is_verdict(&self) -> bool {
        self.file.is_none() && self.line.is_none() && self.severity.is_none()
    }

    /// `src/a.rs:7`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

/// How much a [`Finding`] weighs.
#[apply(choice)]
#[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum FindingSeverity {
    /// It has to be put right before the change merges.
    Blocking,
    /// It is worth a thought, and need not hold the change back.
    Consider,
    /// A small matter of polish.
    Nit,
    /// Something that was done well. It asks for nothing.
    Praise,
    /// An explanation for the operator. It is never posted.
    Info,
    /// The operator's question or note. It is posted with no label, and is not counted.
    Comment,
}

impl FindingSeverity {
    /// Every severity, `Blocking` first.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

/// Whose words a [`Finding`] is.
#[apply(choice)]
#[derive(Default)]
pub enum FindingAuthor {
    /// The review's agent wrote it.
    #[default]
    Agent,
    /// The operator added or reworded it.
    #[serde(rename = "you")]
    Operator,
}

impl FindingAuthor {
    /// Whether the words are a model's.
    pub fn is_agent(&self) -> bool {
        *self == Self::Agent
    }
}

/// What a posted review says of the change as a whole.
#[apply(choice)]
#[derive(Default, strum::Display)]
pub enum ReviewVerdict {
    /// It neither approves the change nor holds it back.
    #[default]
    #[strum(to_string = "a comment")]
    Comment,
    /// The change may merge.
    #[strum(to_string = "an approval")]
    Approve,
    /// The change should not merge as it is.
    #[strum(to_string = "a request for changes")]
    RequestChanges,
}

/// All that a forge is sent of a review.
#[apply(record)]
pub struct ReviewPayload {
    /// What it says of the change as a whole.
    pub verdict: ReviewVerdict,
    /// The commit that was reviewed, to which the post is pinned.
    pub commit: String,
    /// The lead, the findings that are not inline, and the operator's note.
    pub body: String,
    /// The findings whose lines are in the diff.
    pub comments: Vec<InlineComment>,
}

/// A comment on a line of the new file.
#[apply(record)]
pub struct InlineComment {
    /// The file, from the repository's root.
    pub path: String,
    /// Counts from 1.
    pub line: u32,
    /// The text as it is posted, with any label and sign-off.
    pub body: String,
}

/// What posting a review would send.
#[apply(record)]
pub struct ReviewPreview {
    /// Exactly what the forge would get.
    pub payload: ReviewPayload,
    /// Names this payload and no other.
    pub hash: String,
    /// What the operator should know first.
    pub warnings: Vec<String>,
    /// The operator's own unsent review on the forge, which is in the way.
    pub unsent_review: Option<u64>,
}
