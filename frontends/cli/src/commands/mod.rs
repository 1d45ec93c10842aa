//! What each command does: a request or two, and then a view of the reply.

mod attach;
mod audit;
mod backup;
mod channel;
mod checkpoints;
mod config;
mod costs;
mod curfew;
mod daemon;
mod dispatch;
mod doctor;
mod environment;
mod gc;
mod headless;
mod host;
mod init;
mod inspect;
mod integrate;
mod landing;
mod plan;
mod proposal;
mod review;
mod run;
mod steer;
mod todo;
mod tracker;
mod wait;

use clap::CommandFactory;
use clap_complete::Shell;
use coli_client::present;
use coli_protocol::command;

use crate::app::App;
use crate::args::{Cli, Command, ConfigCommand, ConfirmedKey, Key};
use crate::failure::{Context, Result};
use crate::paths::Paths;
use crate::remote::Remote;
use crate::{demo, programs, terminal, tui};

pub async fn execute(cli: Cli) -> Result {
    // Some commands must work whatever the home directory and the context are.
    let app = || -> Result<App> {
        let paths = Paths::from_environment(cli.context.as_deref())?;
        // A config that does not load is reported by whatever needs it, and starts no daemon.
        let config = (!cli.here).then(|| paths.config_source().load().ok()).flatten();
        Ok(App::new(paths, cli.json, config.and_then(|config| config.remote).map(Remote::new)))
    };
    let Some(command) = cli.command else {
        if cli.headless {
            return headless::serve(&app()?, cli.since, cli.follow).await;
        }
        if !cli.json && terminal::has_screen() {
            return tui::open(&app()?).await;
        }
        return terminal::print_generated(Cli::command().render_help().ansi().to_string());
    };
    if command.is_bound_to_the_machine()
        && let Some(remote) = app()?.remote
    {
        return programs::switch_to(remote.this_command()?);
    }
    match command {
        Command::Demo => demo::play(cli.json).await,
        Command::Run { what, flags } => run::run(&app()?, what, flags).await,
        Command::Issue(command) => tracker::issue(&app()?, command).await,
        Command::Project(command) => tracker::project(&app()?, command).await,
        Command::Proposal(command) => proposal::manage(&app()?, command).await,
        Command::Teams => tracker::teams(&app()?).await,
        Command::Dispatch { keys, flags } => dispatch::dispatch(&app()?, keys, flags).await,
        Command::Ls => inspect::list(&app()?).await,
        Command::Show(Key { key }) => inspect::show(&app()?, &key).await,
        Command::Logs { task, follow: false } => inspect::logs(&app()?, &task.key).await,
        Command::Logs { task, follow: true } => inspect::follow_logs(&app()?, &task.key).await,
        Command::Diff(Key { key }) => inspect::diff(&app()?, &key).await,
        Command::Pane(Key { key }) => inspect::pane(&app()?, &key).await,
        Command::Why(Key { key }) => inspect::why(&app()?, &key).await,
        Command::Wait(args) => wait::wait(&app()?, args).await,
        Command::Answer { task, answers } => steer::answer(&app()?, task.key, answers).await,
        Command::Send { to, text, no_wake } => steer::send(&app()?, to, text, !no_wake).await,
        Command::Cancel(Key { key }) => steer::change(&app()?, key, command::Cancel::new).await,
        Command::Resume(Key { key }) => steer::change(&app()?, key, command::Resume::new).await,
        Command::Force { task, stack } => {
            steer::change(&app()?, task.key, |key| command::Force::new(key).stack(stack)).await
        }
        Command::Rebase(Key { key }) => steer::change(&app()?, key, command::Rebase::new).await,
        Command::Replies(args) => steer::replies(&app()?, args).await,
        Command::Escalate(ConfirmedKey { key, consent }) => steer::escalate(&app()?, key, consent).await,
        Command::Ready { keys, force, consent } => landing::ready(&app()?, keys, force, consent).await,
        Command::Land(args) => landing::land(&app()?, args).await,
        Command::Discard { task, why, reason, consent } => {
            landing::discard(&app()?, task.key, why.or(reason), consent).await
        }
        Command::Revert(Key { key }) => landing::revert(&app()?, key).await,
        Command::Attach { task, yes } => attach::attach(&app()?, task.key, yes).await,
        Command::Handover { task, model } => {
            steer::change(&app()?, task.key, |key| command::Handover::new(key, model)).await
        }
        Command::Move { task, host, lost, consent } => {
            steer::move_to(&app()?, task.key, host, lost, consent).await
        }
        Command::Compact(Key { key }) => steer::compact(&app()?, key).await,
        Command::Shell(Key { key }) => attach::shell(&app()?, &key).await,
        Command::Checkpoints(Key { key }) => checkpoints::list(&app()?, &key).await,
        Command::Rewind { task, number, consent } => {
            checkpoints::rewind(&app()?, task.key, number, consent).await
        }
        Command::Edit(args) => dispatch::edit(&app()?, args).await,
        Command::Forget(ConfirmedKey { key, consent }) => steer::forget(&app()?, key, consent).await,
        Command::Split(args) => steer::split(&app()?, args).await,
        Command::Plan(command) => plan::manage(&app()?, command).await,
        Command::Integrate(args) => integrate::integrate(&app()?, args).await,
        Command::Chan(command) => channel::manage(&app()?, command).await,
        Command::Review(command) => review::manage(&app()?, command).await,
        Command::Todo { no_rank } => todo::todo(&app()?, !no_rank).await,
        Command::Costs { by } => costs::costs(&app()?, &by).await,
        Command::Pause => {
            let app = app()?;
            let done = format!(
                "Paused. Running agents carry on, and no new one starts until `{}`.",
                app.command("unpause")
            );
            app.tell(command::Pause::new(), done).await
        }
        Command::Unpause => app()?.tell(command::Unpause::new(), present::daemon::UNPAUSED).await,
        Command::Curfew { when } => curfew::curfew(&app()?, when.as_deref()).await,
        Command::Refresh => {
            app()?.tell(command::Refresh::new(), "Up to date with the tracker and the forge.").await
        }
        Command::Gc { yes, older_than } => gc::collect(&app()?, yes, older_than).await,
        Command::Backup { file } => backup::backup(&app()?, &file).await,
        Command::Restore { file, consent } => backup::restore(&app()?, &file, consent).await,
        Command::Audit { verify: false } => audit::print(&app()?).await,
        Command::Audit { verify: true } => audit::verify(&app()?).await,
        Command::Init(args) => init::init(&app()?, args).await,
        Command::Doctor => doctor::doctor(&app()?).await,
        Command::Env { command, repo } => environment::manage(&app()?, command, repo).await,
        Command::Contexts => config::contexts(&app()?).await,
        Command::Config { command: None } => config::show(&app()?),
        Command::Config { command: Some(ConfigCommand::Reload) } => {
            app()?.tell(command::ReloadConfig::new(), present::daemon::RELOADED).await
        }
        Command::Completions { shell } => completions(shell),
        Command::Daemon { command: None } => crate::daemon::serve(&app()?.paths).await,
        Command::Daemon { command: Some(command) } => daemon::control(&app()?, command).await,
        Command::Config { command: Some(ConfigCommand::Edit) } => config::edit(&app()?).await,
        Command::Config { command: Some(ConfigCommand::Schema) } => {
            terminal::print_generated(format!("{:#}\n", coli_engine::config::Config::json_schema()))
        }
        Command::Stdio { unless_stopped } => crate::daemon::relay(&app()?.paths, unless_stopped).await,
        Command::Host => host::serve().await,
        Command::Examine => host::examine().await,
        Command::Enter { attachment } => host::enter(&attachment),
        Command::Supervisor => crate::daemon::supervise(&app()?.paths).await,
        Command::Vault { state_dir } => {
            coli_engine::serve_vault(&state_dir).await.context("The vault failed")
        }
        Command::Runner => {
            let runner = coli_engine::run_runner(tokio::io::stdin(), std::env::vars_os().collect());
            runner.await.context("The runner failed")
        }
    }
}

fn completions(shell: Shell) -> Result {
    // The generator would offer hidden subcommands too.
    let all = Cli::command();
    let mut offered = clap::Command::new("coli")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments().cloned())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned());
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut offered, "coli", &mut script);
    terminal::print_generated(script)
}
