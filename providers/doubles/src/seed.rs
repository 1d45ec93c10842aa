//! An issue as a test puts it into a double, and as it reads it back.

/// An issue to add. Other issues are named by their keys.
#[derive(Debug, Clone, Default)]
pub struct Seed {
    pub(crate) title: String,
    pub(crate) description: Option<String>,
    pub(crate) parent: Option<String>,
    pub(crate) blockers: Vec<String>,
    pub(crate) labels: Vec<String>,
    pub(crate) assignee: Option<String>,
}

impl Seed {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn description(self, text: impl Into<String>) -> Self {
        Self { description: Some(text.into()), ..self }
    }

    pub fn parent(self, key: impl ToString) -> Self {
        Self { parent: Some(key.to_string()), ..self }
    }

    pub fn blocked_by(mut self, key: impl ToString) -> Self {
        self.blockers.push(key.to_string());
        self
    }

    /// The label is made if there is none of that name.
    pub fn label(mut self, name: impl Into<String>) -> Self {
        self.labels.push(name.into());
        self
    }

    pub fn assignee(self, name: impl Into<String>) -> Self {
        Self { assignee: Some(name.into()), ..self }
    }
}

impl From<&str> for Seed {
    fn from(title: &str) -> Self {
        Self::titled(title)
    }
}

/// An issue as a double has it now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IssueView {
    pub key: String,
    pub title: String,
    pub description: String,
    /// The service's own name: `In Progress` on Linear; `OPEN`, `COMPLETED` or `NOT_PLANNED` on GitHub.
    pub state: String,
    pub assignees: Vec<String>,
    pub parent: Option<String>,
    pub blocked_by: Vec<String>,
    pub labels: Vec<String>,
    /// Their bodies, oldest first.
    pub comments: Vec<String>,
    /// Their addresses.
    pub attachments: Vec<String>,
}
