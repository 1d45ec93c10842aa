//! The command line. Doc comments here are the help.

mod channel;
mod init;
mod plan;
#[cfg(test)]
mod reference;
mod review;
mod tasks;
mod tracker;

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use coli_protocol::{IssueKey, Recipient};

pub use self::channel::ChannelCommand;
pub use self::init::InitArgs;
pub use self::plan::{ConfirmedPlan, IntegrateArgs, PlanCommand, Planned, PlannerFlags};
pub use self::review::{FindingFlags, PostArgs, ReviewCommand, Reviewed};
pub use self::tasks::{DispatchFlags, EditArgs, LandArgs, RepliesArgs, SplitArgs, WaitArgs};
pub use self::tracker::{DraftArgs, IssueCommand, NewIssueArgs, ProjectCommand, ProposalCommand};
use crate::paths::CONTEXT_VARIABLE;

const AFTER_HELP: &str = "\
Start here:
  coli                               the board, at a terminal
  coli demo                          watch it work on a throw-away repository
  coli run \"Add a --verbose flag\"    in any git repository

Exit status: 0 done, 1 failed or refused, 2 wrong usage or config, 3 waiting for you.";

/// Runs coding agents against tracker issues: a worktree each, real checks, draft changes.
#[derive(Debug, Parser)]
#[command(name = "coli", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Speak JSON lines on stdin and stdout
    #[arg(long)]
    pub headless: bool,
    /// With --headless: start with the deltas after this version, not with a snapshot
    #[arg(long, requires = "headless", value_name = "VERSION")]
    pub since: Option<u64>,
    /// With --headless: keep streaming after stdin ends
    #[arg(long, requires = "headless")]
    pub follow: bool,
    /// Use this context's config, state and daemon
    #[arg(short, long, global = true, env = CONTEXT_VARIABLE, value_name = "NAME", help_heading = GLOBAL)]
    pub context: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub json: bool,

    /// Use this machine's daemon, whatever `remote` says
    #[arg(long, global = true, hide = true)]
    pub here: bool,
}

const GLOBAL: &str = "Global options";

impl Cli {
    /// Exits on wrong usage, and after `--help` or `--version`.
    pub fn from_command_line() -> Self {
        let cli = Self::parse();
        if cli.headless && cli.command.is_some() {
            let words =
                "--headless takes its commands on stdin; for one command's result as JSON, use --json";
            Self::command().error(ErrorKind::ArgumentConflict, words).exit();
        }
        cli
    }

    pub fn hosts_an_engine(&self) -> bool {
        matches!(self.command, Some(Command::Demo | Command::Daemon { command: None }))
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Watch a scripted agent work a throw-away repository and backlog
    Demo,
    /// File an issue, have it worked on, and follow it to a draft change
    Run {
        /// What to do, or the key of an issue; `-` reads stdin
        #[arg(value_name = "TEXT-or-KEY")]
        what: String,
        #[command(flatten)]
        flags: DispatchFlags,
    },
    /// File, list, read and close issues
    #[command(subcommand)]
    Issue(IssueCommand),
    /// Group issues into projects, with milestones and documents
    #[command(subcommand)]
    Project(ProjectCommand),
    /// List, file or discard the issues and projects that an agent has drafted
    #[command(subcommand)]
    Proposal(ProposalCommand),
    /// List the tracker's teams
    Teams,
    /// Start tasks for issues, and return at once
    Dispatch {
        /// The issues' keys
        #[arg(required = true, value_name = "KEY")]
        keys: Vec<IssueKey>,
        #[command(flatten)]
        flags: DispatchFlags,
    },
    /// List the tasks
    Ls,
    /// Show a task: its plan, question, checks, draft and spend
    Show(Key),
    /// Print what the engine and the agent did for a task
    Logs {
        #[command(flatten)]
        task: Key,
        /// Keep printing while the task is under way
        #[arg(short, long)]
        follow: bool,
    },
    /// Print a task's change against its base, or what it has landed
    Diff(Key),
    /// Print what the window of a task's agent shows now
    Pane(Key),
    /// Say what a task waits for, and how its model was chosen
    Why(Key),
    /// Wait until a task has a status
    Wait(WaitArgs),
    /// Answer a task's questions
    Answer {
        #[command(flatten)]
        task: Key,
        /// One for each question: an option's number or label, or free text; `-` reads stdin
        #[arg(required = true, value_name = "ANSWER", allow_negative_numbers = true)]
        answers: Vec<String>,
    },
    /// Send a message to a task's agent
    Send {
        /// A task's key, or @all for every task that is under way
        #[arg(value_name = "KEY-or-@all")]
        to: Recipient,
        /// The message; `-` reads stdin
        text: String,
        /// Keep it for the next session, and start no agent for it
        #[arg(long)]
        no_wake: bool,
    },
    /// Stop a task's agent, which `resume` undoes, or take it out of the landing queue
    Cancel(Key),
    /// Carry on with a task that was stopped, failed or dispatched manually; start a tracking one's coordinator
    Resume(Key),
    /// Start a blocked task; its blockers then only have to land before it
    Force {
        #[command(flatten)]
        task: Key,
        /// Build on its blocker's branch, and move onto the base when that has landed
        #[arg(long)]
        stack: bool,
    },
    /// Rebase a task's pull request on its base; an agent resolves any conflicts
    Rebase(Key),
    /// Show or post the agent's replies to review comments
    Replies(RepliesArgs),
    /// Post triage's verdict, too big or more information needed, as a comment on the issue
    Escalate(ConfirmedKey),
    /// Promote the drafts of one or more tasks
    Ready {
        /// The tasks' keys, such as LOC-1
        #[arg(required = true, value_name = "KEY")]
        keys: Vec<IssueKey>,
        /// Even ahead of its blockers, or with work that is uncommitted, unchecked or failing
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Merge promoted changes, once the checks pass on the base with them
    Land(LandArgs),
    /// Close a task's draft, and keep its branch
    Discard {
        #[command(flatten)]
        task: Key,
        /// Why, as a comment on the issue; `-` reads stdin
        #[arg(conflicts_with = "reason")]
        why: Option<String>,
        /// The same, as a flag
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Start a task whose draft undoes what this one has landed, and follow it
    Revert(Key),
    /// Stop the agent and take over its conversation in this terminal, or enter its window if it has one
    Attach {
        #[command(flatten)]
        task: Key,
        /// Afterwards, carry on in the background without asking
        #[arg(short, long)]
        yes: bool,
    },
    /// Move a task's work to another model, which may be another agent's
    Handover {
        #[command(flatten)]
        task: Key,
        /// Such as opus, gpt-5.5 or gemini/gemini-2.5-pro
        #[arg(short, long)]
        model: String,
    },
    /// Move a task's work to another host, from its latest checkpoint
    Move {
        #[command(flatten)]
        task: Key,
        /// A name under `hosts`, or `local`
        #[arg(long)]
        host: String,
        /// Its present host is lost for good: give up whatever was not fetched from there
        #[arg(long)]
        lost: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Compact a task's conversation when its agent is next idle, and wait until that is done
    Compact(Key),
    /// Open your shell in a task's worktree
    Shell(Key),
    /// List the states of a task's worktree that coli has kept
    Checkpoints(Key),
    /// Put a task's worktree and branch back to a checkpoint; what is there becomes one too
    Rewind {
        #[command(flatten)]
        task: Key,
        /// The checkpoint's number
        #[arg(value_name = "N")]
        number: u32,
        #[command(flatten)]
        consent: Consent,
    },
    /// Change a task's options, or pin its pull request
    Edit(EditArgs),
    /// Remove a task; its issue, and a branch with work on it, stay
    Forget(ConfirmedKey),
    /// Show or approve the sub-issues that triage or a coordinator proposed
    Split(SplitArgs),
    /// Go from a goal to an approved graph of issues
    #[command(subcommand)]
    Plan(PlanCommand),
    /// Preview the work of several tasks as one change, or apply that exact preview
    Integrate(IntegrateArgs),
    /// Read and post in the channels between agents (experimental)
    #[command(subcommand)]
    Chan(ChannelCommand),
    /// Review other people's pull requests, or a task's change
    #[command(subcommand)]
    Review(ReviewCommand),
    /// List what needs you next: reviews, tasks, issues, milestones and projects
    Todo {
        /// Keep the order of the scores, and start no agent
        #[arg(long)]
        no_rank: bool,
    },
    /// Add up what the agents have used; `+` marks a cost with work in it that has no price
    Costs {
        /// What to add up by
        #[arg(long, default_value = "task", value_parser = coli_client::present::costs::Grouping::NAMES)]
        by: String,
    },
    /// Start no new agent until `unpause`
    Pause,
    /// Let agents start again
    Unpause,
    /// Show or set the time after which nothing starts
    Curfew {
        /// A time of day such as 17:30, a span such as 2h, or `clear`
        when: Option<String>,
    },
    /// Ask the tracker, the forge and the tasks' branches for news now
    Refresh,
    /// List the worktrees and the kept copies, and with --yes remove the worktrees that nothing needs any more
    Gc {
        /// Remove them; branches always stay
        #[arg(short, long)]
        yes: bool,
        /// Spare those whose tasks finished more recently than this [default: worktreeRetentionDays]
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
    },
    /// Write the config, the store and the agents' transcripts to one file
    Backup {
        /// A new file, or an earlier backup of this store
        file: PathBuf,
    },
    /// Put a backup back, with the daemon stopped; what is in the way is kept beside it
    Restore {
        /// What `backup` wrote
        file: PathBuf,
        #[command(flatten)]
        consent: Consent,
    },
    /// Print every command and every write to a tracker or a forge, as JSON lines
    Audit {
        /// Check the chain of hashes instead; exits 1 at the first entry that was altered
        #[arg(long)]
        verify: bool,
    },
    /// Write a config for this repository, and opt in to Linear and GitHub
    Init(InitArgs),
    /// Check git, the config, the agents, the tracker, the repositories and the daemon
    Doctor,
    /// Name the variables that this repository's tasks get
    Env {
        #[command(subcommand)]
        command: Option<EnvCommand>,
        /// A configured repository's name, or a path [default: the one that you are in]
        #[arg(long, global = true)]
        repo: Option<String>,
    },
    /// List the contexts
    Contexts,
    /// Print the settings that the config files give
    Config {
        #[command(subcommand)]
        command: Option<ConfigCommand>,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Run the daemon in the foreground, or control the one in the background
    Daemon {
        #[command(subcommand)]
        command: Option<DaemonCommand>,
    },
    /// Owns one session's processes
    #[command(hide = true)]
    Runner,
    /// Holds the repositories' secret variables in memory
    #[command(hide = true)]
    Vault { state_dir: PathBuf },
    /// Runs the daemon, and again after a crash
    #[command(hide = true)]
    Supervisor,
    /// Joins stdin and stdout to the daemon, for a client on another machine
    #[command(hide = true)]
    Stdio {
        #[arg(long)]
        unless_stopped: bool,
    },
    /// Serves this machine to a daemon on another, over stdin and stdout
    #[command(hide = true)]
    Host,
    /// Tells that daemon's `doctor` about the agents here
    #[command(hide = true)]
    Examine,
    /// Runs what that daemon has asked for on the operator's terminal
    #[command(hide = true)]
    Enter { attachment: String },
}

impl Command {
    /// Whether it needs the files, the programs or the processes of the daemon's own machine.
    pub fn is_bound_to_the_machine(&self) -> bool {
        matches!(
            self,
            Self::Attach { .. }
                | Self::Shell(_)
                | Self::Plan(PlanCommand::Attach { .. })
                | Self::Review(ReviewCommand::Attach(_))
                | Self::Gc { .. }
                | Self::Backup { .. }
                | Self::Restore { .. }
                | Self::Init(_)
                | Self::Doctor
                | Self::Env { .. }
                | Self::Config { .. }
                | Self::Daemon { command: Some(_) }
        )
    }
}

#[derive(Debug, Args)]
pub struct Key {
    /// The issue's key, such as LOC-1
    pub key: IssueKey,
}

#[derive(Debug, Clone, Copy, Args)]
pub struct Consent {
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Debug, Args)]
pub struct ConfirmedKey {
    /// The issue's key, such as LOC-1
    pub key: IssueKey,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Debug, Subcommand)]
pub enum EnvCommand {
    /// Give them this shell's variables, as a dispatch does
    Update,
}

#[derive(Debug, Subcommand)]
pub enum ConfigCommand {
    /// Print a JSON Schema of the config file
    Schema,
    /// Open the config file in your editor
    Edit,
    /// Have the running daemon read the config again
    Reload,
}

#[derive(Debug, Subcommand)]
pub enum DaemonCommand {
    /// Start it in the background, unless it is running
    Start,
    /// Say whether it is running; exits 1 if it is not
    Status,
    /// Replace it with this coli and this environment; agents keep running
    Restart,
    /// Interrupt the agents, resumably, and end it
    Stop,
    /// Print the path of its socket
    Socket,
    /// Have systemd or launchd start it after a reboot
    Install,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_takes_the_terminal_to_a_conversation_runs_on_the_daemons_machine() {
        for line in ["coli attach LOC-1", "coli plan attach Launch", "coli review attach acme/app#7"] {
            assert!(Cli::parse_from(line.split(' ')).command.unwrap().is_bound_to_the_machine(), "{line}");
        }
    }
}
