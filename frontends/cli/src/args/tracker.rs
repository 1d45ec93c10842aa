//! The arguments of `coli issue` and `coli project`.

use clap::{Args, Subcommand};
use coli_protocol::{IssueKey, Priority};

use super::Key;

#[derive(Debug, Subcommand)]
pub enum IssueCommand {
    /// File an issue, and print its key
    Add(NewIssueArgs),
    /// List the open issues
    #[command(alias = "ls")]
    List {
        /// The closed ones too
        #[arg(short, long)]
        all: bool,
        /// Only those with this label
        #[arg(long = "label", value_name = "LABEL")]
        labels: Vec<String>,
        /// Only those in this project
        #[arg(long)]
        project: Option<String>,
    },
    /// Show an issue and its comments
    Show(Key),
    /// Close an issue as completed
    Close {
        #[command(flatten)]
        issue: Key,
        /// As cancelled instead
        #[arg(long)]
        cancelled: bool,
    },
    /// Open a closed issue again
    Reopen(Key),
    /// Comment on an issue
    Comment {
        #[command(flatten)]
        issue: Key,
        /// The comment; `-` reads stdin
        text: String,
    },
}

#[derive(Debug, Args)]
pub struct NewIssueArgs {
    /// One line that says what to do
    pub title: String,
    /// The description; `-` reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub desc: Option<String>,
    /// Make it a sub-issue of this one
    #[arg(long, value_name = "KEY")]
    pub parent: Option<IssueKey>,
    /// An issue that has to land first
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    pub blocked_by: Vec<IssueKey>,
    /// From 1 (urgent) to 4 (low)
    #[arg(long, value_name = "N", value_parser = priority)]
    pub priority: Option<Priority>,
    /// A label; give it again for another
    #[arg(long = "label", value_name = "LABEL")]
    pub labels: Vec<String>,
    /// The project that it belongs to
    #[arg(long)]
    pub project: Option<String>,
    /// A milestone of that project
    #[arg(long, requires = "project")]
    pub milestone: Option<String>,
}

fn priority(text: &str) -> Result<Priority, String> {
    text.parse::<u8>().map_err(|_| "use 1 (urgent) to 4 (low), or 0 for none")?.try_into()
}

#[derive(Debug, Subcommand)]
pub enum ProjectCommand {
    /// Create a project
    Add {
        /// Its name
        name: String,
        /// The description; `-` reads stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        desc: Option<String>,
    },
    /// List the projects
    #[command(alias = "ls")]
    List,
    /// Show a project's milestones and documents
    Show {
        /// The project's name
        project: String,
    },
    /// Add a milestone to a project
    Milestone {
        /// The project's name
        project: String,
        /// The milestone's name
        name: String,
        /// The day that it aims at
        #[arg(long, value_name = "YYYY-MM-DD")]
        date: Option<String>,
    },
    /// Print one of a project's documents, or save it
    Doc {
        /// The project's name
        project: String,
        /// The document's title
        title: String,
        /// Its new content; `-` reads stdin
        content: Option<String>,
    },
}
