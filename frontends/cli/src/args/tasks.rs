//! The longer argument lists of the task commands.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use coli_protocol::{IssueKey, Patch, Status};

use super::Consent;

#[derive(Debug, Default, PartialEq, Eq, Args)]
pub struct DispatchFlags {
    /// Go straight to the work, with no read-only look first
    #[arg(long)]
    pub no_triage: bool,
    /// Cut the worktree, and start no agent until `resume`
    #[arg(long)]
    pub manual: bool,
    /// The model for this task, or RUNTIME/MODEL
    #[arg(long)]
    pub model: Option<String>,
    /// Pin the task to this repository: a configured name, or a path
    #[arg(long)]
    pub repo: Option<String>,
    /// Where the work is done: a name under `hosts`, or `local`
    #[arg(long)]
    pub host: Option<String>,
    /// A file or directory that it is to change; tasks whose scopes overlap take turns
    #[arg(long, value_name = "PATH")]
    pub scope: Vec<String>,
    /// Extra instructions for the agent; `-` reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub instructions: Option<String>,
}

#[derive(Debug, Args)]
pub struct WaitArgs {
    /// The issue's key, such as LOC-1
    pub key: IssueKey,
    /// The statuses to wait for, separated by commas
    #[arg(
        long,
        required = true,
        value_name = "STATUS",
        value_delimiter = ',',
        value_parser = PossibleValuesParser::new(Status::NAMES).try_map(|name| name.parse::<Status>()),
    )]
    pub until: Vec<Status>,
    /// Give up after this long, and exit 1
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds, such as 90")
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("changes").required(true).multiple(true)))]
pub struct EditArgs {
    /// The issue's key, such as LOC-1
    pub key: IssueKey,
    /// The model from the next session on; "" clears it
    #[arg(long, group = "changes")]
    pub model: Option<String>,
    /// Move the task to this repository: a configured name, or a path
    #[arg(long, group = "changes")]
    pub repo: Option<String>,
    /// Extra instructions for the agent; "" clears them, and `-` reads stdin
    #[arg(long, group = "changes", value_name = "TEXT", allow_hyphen_values = true)]
    pub instructions: Option<String>,
    /// Pin the pull request with this number; `none` lets go of the present one for good
    #[arg(long, group = "changes", value_name = "N|none", value_parser = pull_request)]
    pub pr: Option<Patch<u64>>,
    /// Whether its pull request is rebased on a conflict; `default` follows the config
    #[arg(long, group = "changes", value_name = "WHEN", value_parser = switch())]
    pub auto_rebase: Option<Patch<bool>>,
    /// Whether its sub-issues are dispatched unasked; `default` follows the config
    #[arg(long, group = "changes", value_name = "WHEN", value_parser = switch())]
    pub auto_dispatch_subs: Option<Patch<bool>>,
}

fn pull_request(text: &str) -> Result<Patch<u64>, &'static str> {
    match text.trim_start_matches('#').parse() {
        Ok(number @ 1..) => Ok(Patch::Set(number)),
        _ if text == "none" => Ok(Patch::Clear),
        _ => Err("give a pull request's number, or `none`"),
    }
}

fn switch() -> impl TypedValueParser<Value = Patch<bool>> {
    PossibleValuesParser::new(["on", "off", "default"])
        .map(|word| if word == "default" { Patch::Clear } else { Patch::Set(word == "on") })
}

#[derive(Debug, Args)]
pub struct RepliesArgs {
    /// The issue's key, such as LOC-1
    pub key: IssueKey,
    /// Leave out the reply with this number; with --post it is discarded
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub drop: Vec<u32>,
    /// Post the replies
    #[arg(long)]
    pub post: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Debug, Args)]
pub struct SplitArgs {
    /// The issue's key, such as LOC-1
    pub key: IssueKey,
    /// Leave out the sub-issue with this number
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub drop: Vec<u32>,
    /// File the sub-issues
    #[arg(long)]
    pub approve: bool,
    /// Start a task for each, too
    #[arg(long, requires = "approve")]
    pub dispatch: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Debug, Args)]
pub struct LandArgs {
    /// The tasks' keys, in any order
    #[arg(required = true, value_name = "KEY")]
    pub keys: Vec<IssueKey>,
    /// Wait until CI has passed and the reviews are in, for the commit that was promoted
    #[arg(long)]
    pub when_green: bool,
    /// Pass the branch's protection and its merge queue, if the forge lets you
    #[arg(long)]
    pub admin: bool,
    /// Only put them in the queue, and do not follow it
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub consent: Consent,
}
