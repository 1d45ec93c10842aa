//! The `coli` binary: arguments, paths, the environment and control of the daemon.
//!
//! It decides nothing. Every rule is the engine's, and a command is a thin client of the protocol.

mod app;
mod args;
mod checks;
mod commands;
mod daemon;
mod demo;
mod failure;
mod follow;
mod paths;
mod programs;
mod remote;
mod terminal;
mod tui;
mod views;

use std::process::ExitCode;

use tokio::runtime::Builder;

use crate::args::{Cli, Command};
use crate::failure::{Context, Result};

/// An engine mostly waits for other processes, and each thread costs memory.
const ENGINE_THREADS: usize = 4;

fn main() -> ExitCode {
    let cli = Cli::from_command_line();
    let result = match cli.command {
        Some(Command::Runner) => coli_os::detach()
            .and_then(|()| coli_os::adopting_orphans(|| run(cli)))
            .context("The runner cannot start")
            .flatten(),
        Some(Command::Vault { .. }) => {
            coli_os::detach().context("The vault cannot start").and_then(|()| run(cli))
        }
        _ => run(cli),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn run(cli: Cli) -> Result {
    let runtime = if cli.hosts_an_engine() {
        Builder::new_multi_thread().worker_threads(ENGINE_THREADS).enable_all().build()
    } else {
        Builder::new_current_thread().enable_all().build()
    };
    let runtime = runtime.context("Cannot start")?;
    let result = runtime.block_on(commands::execute(cli));
    // A read of stdin cannot be cancelled, and dropping the runtime would wait for it.
    runtime.shutdown_background();
    result
}
