//! The arguments of `coli chan`.

use clap::{Args, Subcommand};
use coli_protocol::ChannelName;

#[derive(Debug, Subcommand)]
pub enum ChannelCommand {
    /// List the channels that are in use
    List,
    /// Print a channel's posts
    Read {
        #[command(flatten)]
        of: Named,
        /// Keep printing new posts; with --json, one object a line
        #[arg(short, long)]
        follow: bool,
    },
    /// Post as the operator; running members are told at once, and nobody is woken
    Post {
        #[command(flatten)]
        to: Named,
        /// `-` reads stdin
        text: String,
    },
    /// List the resources that agents hold or wait for
    Leases,
}

#[derive(Debug, Args)]
pub struct Named {
    /// A parent issue's key, a project's name, or a name that `list` gives
    #[arg(value_name = "NAME", value_parser = |name: &str| Ok::<_, String>(ChannelName::new(name)))]
    pub channel: ChannelName,
}
