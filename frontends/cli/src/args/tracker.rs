//! The arguments of `coli issue`, `coli project` and `coli proposal`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use coli_protocol::{IssueKey, IssueState, Priority, ProjectHealth};

use super::{Consent, Key};

#[derive(Debug, Subcommand)]
pub enum IssueCommand {
    /// File an issue, and print its key
    Add(NewIssueArgs),
    /// Have an agent write an issue from a sentence, and file it on your word
    Draft {
        #[command(flatten)]
        draft: DraftArgs,
        /// File it in this team, not in the configured one
        #[arg(long, value_name = "KEY")]
        team: Option<String>,
    },
    /// List the open issues
    #[command(alias = "ls")]
    List {
        /// The closed ones too
        #[arg(short, long)]
        all: bool,
        /// This team's, not the configured one's
        #[arg(long, value_name = "KEY")]
        team: Option<String>,
        /// Only those that are assigned to you
        #[arg(long)]
        mine: bool,
        /// Only those with this label
        #[arg(long = "label", value_name = "LABEL")]
        labels: Vec<String>,
        /// Only those in one of these states
        #[arg(
            long = "state",
            value_name = "STATE",
            value_delimiter = ',',
            value_parser = PossibleValuesParser::new(IssueState::NAMES).try_map(|name| name.parse::<IssueState>()),
        )]
        states: Vec<IssueState>,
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
    /// File it in this team, not in the parent's or the configured one
    #[arg(long, value_name = "KEY")]
    pub team: Option<String>,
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
    /// Have an agent write a project from a sentence, and create it on your word
    Draft(DraftArgs),
    /// Post a status update on a project
    Update {
        /// The project's name
        project: String,
        /// The update; `-` reads stdin
        text: String,
        /// How it is doing; by default, as it was
        #[arg(
            long,
            value_parser = PossibleValuesParser::new(["on_track", "at_risk", "off_track"])
                .try_map(|name| name.parse::<ProjectHealth>()),
        )]
        health: Option<ProjectHealth>,
    },
    /// List the projects
    #[command(alias = "ls")]
    List,
    /// Show a project's milestones, documents and updates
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

#[derive(Debug, Args)]
pub struct DraftArgs {
    /// What it is about; `-` reads stdin
    pub text: String,
    /// The model that writes it, or RUNTIME/MODEL
    #[arg(long)]
    pub model: Option<String>,
    /// File it unread
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Debug, Subcommand)]
pub enum ProposalCommand {
    /// List the proposals
    #[command(alias = "ls")]
    List,
    /// Show what one would file
    Show {
        /// The proposal's id
        id: String,
    },
    /// File one, and print the issue's key or the project's name
    File {
        /// The proposal's id
        id: String,
        /// Take its text from this file, which is laid out as in the editor
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// File an issue in this team, not in the configured one
        #[arg(long, value_name = "KEY")]
        team: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Throw one away, and stop the agent if that is still writing it
    Discard {
        /// The proposal's id
        id: String,
    },
}
