//! The arguments of `coli plan` and `coli integrate`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use coli_protocol::{IssueKey, PlanId};

use super::Consent;

#[derive(Debug, Subcommand)]
pub enum PlanCommand {
    /// List the plans
    List,
    /// Start a plan from a goal, or from a written one with no agent; prints its id
    New {
        /// The first thing to say to the planner; `-` reads stdin
        #[arg(required_unless_present = "file")]
        goal: Option<String>,
        /// Markdown that ends in one `plan` fence; `-` reads stdin
        #[arg(short, long)]
        file: Option<PathBuf>,
        /// Plan this project, and not a new one
        #[arg(long)]
        project: Option<String>,
        #[command(flatten)]
        flags: PlannerFlags,
        /// Do not wait for the planner's reply
        #[arg(long)]
        no_wait: bool,
    },
    /// Open a project's plan with its design from the tracker; starts nothing
    Open {
        /// Its name or its id
        project: String,
        #[command(flatten)]
        flags: PlannerFlags,
    },
    /// Show a plan: its prose, its graph in waves, and its hash or its problems
    Show {
        #[command(flatten)]
        of: Planned,
        /// Print only the draft, as it is
        #[arg(long)]
        draft: bool,
    },
    /// Say something to the planner, and print its reply
    Say {
        #[command(flatten)]
        of: Planned,
        /// `-` reads stdin
        text: String,
    },
    /// Carry on the planner's conversation in this terminal
    Attach {
        #[command(flatten)]
        of: Planned,
        /// Afterwards, have the draft brought up to date without asking
        #[arg(short, long)]
        yes: bool,
    },
    /// Change the draft in your editor, or replace it
    Edit {
        #[command(flatten)]
        of: Planned,
        /// The new draft; `-` reads stdin
        #[arg(short, long)]
        file: Option<PathBuf>,
    },
    /// Replace the prose by the tracker's copy of the design; the fence stays
    Pull {
        #[command(flatten)]
        of: Planned,
        /// Keep the prose, and let it be published over the outside edit that `show` has
        #[arg(long)]
        keep_draft: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Write the prose to the project's design, unless somebody has changed that
    Publish(ConfirmedPlan),
    /// File the milestones and issues that the project lacks
    Approve {
        #[command(flatten)]
        of: Planned,
        /// The hash that `show` gives
        #[arg(long)]
        hash: String,
        /// Start the first wave; the others follow on their blockers' checked drafts
        #[arg(long)]
        dispatch: bool,
        /// Have later waves wait until their blockers have landed
        #[arg(long)]
        no_stack: bool,
    },
    /// Post a project update, composed from how the plan's issues stand
    Update {
        #[command(flatten)]
        plan: ConfirmedPlan,
        /// Only show what would be posted
        #[arg(long)]
        dry_run: bool,
    },
    /// Stop the planner, or the attempts to write to the tracker
    Cancel(Planned),
    /// Remove a plan with its draft; its project and its issues stay
    Forget(ConfirmedPlan),
}

#[derive(Debug, Args)]
pub struct Planned {
    /// The plan's id, or its project's name
    #[arg(value_name = "ID", value_parser = |id: &str| Ok::<_, String>(PlanId::new(id)))]
    pub plan: PlanId,
}

#[derive(Debug, Args)]
pub struct ConfirmedPlan {
    #[command(flatten)]
    pub of: Planned,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Debug, Args)]
pub struct PlannerFlags {
    /// The repository of a new plan: a configured name, or a path
    #[arg(long)]
    pub repo: Option<String>,
    /// The planner's model in a new plan
    #[arg(short, long)]
    pub model: Option<String>,
}

#[derive(Debug, Args)]
pub struct IntegrateArgs {
    /// Tasks with an open pull request, in one repository
    #[arg(required = true, value_name = "KEY")]
    pub keys: Vec<IssueKey>,
    /// Apply the preview that has this hash, and follow it to its draft
    #[arg(long)]
    pub hash: Option<String>,
    /// Have an agent resolve the preview's conflicts
    #[arg(long, requires = "hash")]
    pub resolve: bool,
}
