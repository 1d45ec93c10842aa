//! The arguments of `coli review`.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use coli_protocol::{FindingSeverity, IssueKey, ReviewKey};

use super::Consent;

#[derive(Debug, Subcommand)]
pub enum ReviewCommand {
    /// List the pull requests that wait for your review, and the reviews under way
    List,
    /// Have an agent review a pull request or a task's change, or do its next round
    Start {
        #[command(flatten)]
        of: Reviewed,
        /// The model for all of this review's sessions; empty for the configured one
        #[arg(short, long)]
        model: Option<String>,
        /// Instructions for all of this review's sessions; `-` reads stdin
        #[arg(short, long, value_name = "TEXT")]
        instructions: Option<String>,
        /// Return at once
        #[arg(long)]
        no_wait: bool,
    },
    /// Show a review: its prose, its numbered findings and its conversation
    Show(Reviewed),
    /// Print the change that was reviewed
    Diff(Reviewed),
    /// Say something to the agent that wrote the review
    Chat {
        #[command(flatten)]
        of: Reviewed,
        /// `-` reads stdin
        text: String,
    },
    /// Carry on its conversation in this terminal
    Attach(Reviewed),
    /// Ask about some lines; the answer becomes a finding there
    Ask {
        #[command(flatten)]
        of: Reviewed,
        /// Such as src/a.rs:10-14
        #[arg(value_name = "FILE:LINES")]
        lines: Place,
        /// Without one, the lines are explained
        question: Option<String>,
        /// For this question alone
        #[arg(short, long)]
        model: Option<String>,
    },
    /// Add a finding of your own
    Add {
        #[command(flatten)]
        of: Reviewed,
        /// `-` reads stdin
        comment: String,
        #[command(flatten)]
        fields: FindingFlags,
    },
    /// Reword, regrade or move a finding
    Edit {
        #[command(flatten)]
        of: Reviewed,
        /// Its number in `show`
        #[arg(value_name = "N")]
        number: usize,
        /// New words, which make it yours; `-` reads stdin
        #[arg(long, value_name = "TEXT", required_unless_present_any = ["at", "severity"])]
        comment: Option<String>,
        #[command(flatten)]
        fields: FindingFlags,
    },
    /// Remove findings
    Drop {
        #[command(flatten)]
        of: Reviewed,
        /// Their numbers in `show`
        #[arg(required = true, value_name = "N")]
        numbers: Vec<usize>,
    },
    /// Show what would go to the pull request, and post it
    Post(PostArgs),
    /// Send findings on a task's change to its agent
    Send {
        /// The task's key
        key: IssueKey,
        /// Their numbers in `show`; by default, all that ask for something
        #[arg(value_name = "N")]
        numbers: Vec<usize>,
    },
    /// Stop a review's agent, or its attempts to post
    Cancel(Reviewed),
    /// Remove a review, with its document and its worktree
    Forget {
        #[command(flatten)]
        of: Reviewed,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Debug, Args)]
pub struct Reviewed {
    /// owner/repo#7, a pull request's address, or a task's key
    #[arg(value_name = "PR")]
    pub key: ReviewKey,
}

#[derive(Debug, Args)]
pub struct FindingFlags {
    /// Its file, and a line of the new version
    #[arg(long, value_name = "FILE[:LINE]")]
    pub at: Option<Place>,
    /// `info` is never posted, and `comment` is posted with no label
    #[arg(short, long, value_parser = severities())]
    pub severity: Option<FindingSeverity>,
}

fn severities() -> impl TypedValueParser<Value = FindingSeverity> {
    PossibleValuesParser::new(FindingSeverity::ALL.iter().map(<&str>::from))
        .try_map(|name| name.parse::<FindingSeverity>())
}

#[derive(Debug, Args)]
pub struct PostArgs {
    #[command(flatten)]
    pub of: Reviewed,
    /// Approve the commit that was reviewed
    #[arg(long, conflicts_with = "request_changes")]
    pub approve: bool,
    /// Request changes to it
    #[arg(long)]
    pub request_changes: bool,
    /// Your own words, for the end of the body; `-` reads stdin
    #[arg(short, long, value_name = "TEXT")]
    pub note: Option<String>,
    /// Only show what would be posted
    #[arg(long)]
    pub dry_run: bool,
    /// Delete the review that you have begun on the forge and not sent
    #[arg(long)]
    pub discard_unsent: bool,
    #[command(flatten)]
    pub consent: Consent,
}

/// A file, and maybe its first and last line.
#[derive(Debug, Clone)]
pub struct Place {
    pub file: String,
    pub lines: Option<(u32, u32)>,
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Some((file, lines)) = text.rsplit_once(':') else {
            return Ok(Self { file: text.to_owned(), lines: None });
        };
        let (from, to) = lines.split_once('-').unwrap_or((lines, lines));
        let lines = from.parse().ok().zip(to.parse().ok()).filter(|(from, to)| 0 < *from && from <= to);
        Ok(Self {
            file: file.to_owned(),
            lines: Some(lines.ok_or("after the colon comes a line, or lines such as 10-14")?),
        })
    }
}
