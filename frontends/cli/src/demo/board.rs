//! The demo in the TUI, where the operator's part is the user's own.

use std::path::PathBuf;
use std::sync::Arc;

use coli_client::Client;
use coli_engine::Engine;
use coli_engine::runtime::{
    Brief, Capabilities, Ending, Link, PermissionMode, Runtime, Scripted, async_trait,
};
use coli_protocol::ConversationId;
use coli_tui::{Exit, Options};
use tracing_subscriber::filter::LevelFilter;

use super::agent::{self, Staging};
use super::sandbox::{self, Sandbox};
use super::{READING_PACE, backlog, connect};
use crate::daemon::EndSignals;
use crate::failure::{self, Context, Failure, Result};
use crate::paths::write_file;
use crate::programs;
use crate::tui::{self, ThisMachine};

const LABEL: &str = "scripted agent, made-up spend";

const STAND_IN: &str = r#"trap 'exit 0' INT
echo "This is a stand-in: the demo's agent is a script, and has no terminal of its own."
echo "A real agent would open conversation $1 here, for you to take over."
echo
git --no-pager log --oneline main..HEAD
git status --short
echo
printf 'Enter goes back to the board. '
read -r line || true
"#;

pub async fn open() -> Result {
    programs::own_path()?;
    let mut signals = EndSignals::catch()?;
    let sandbox = Sandbox::create().await?;
    let stand_in = sandbox.root().join("stand-in.sh");
    write_file(&stand_in, STAND_IN)?;
    let log = start_log(&sandbox)?;
    let script = agent::scripted(Staging { pace: READING_PACE, is_steered: true });
    let no_real_agent =
        Scripted::new(|_| async { Err(std::io::Error::other("the demo has only its scripted agent")) });
    let engine = sandbox
        .engine()
        .log_file(log)
        .runtime(Understudy { script, stand_in })
        .runtime(no_real_agent.clone().named("claude"))
        .runtime(no_real_agent.clone().named("codex"))
        .runtime(no_real_agent.named("gemini"))
        .start();
    let engine = engine.await.context("Cannot start the engine")?;
    tracing::info!(directory = %sandbox.root().display(), "the demo's engine has started");

    let shown = async {
        let client = tokio::select! {
            biased;
            () = signals.received() => return Err(Failure::quiet(failure::Exit::Interrupted)),
            client = prepare(&engine) => client?,
        };
        show(client, &sandbox).await
    };
    let exit = shown.await;
    engine.shutdown().await;
    sandbox.remove()?;
    tui::leave(exit?)
}

fn start_log(sandbox: &Sandbox) -> Result<PathBuf> {
    let path = sandbox.root().join("coli.log");
    let file = Arc::new(std::fs::File::create(&path).context("Cannot start the log")?);
    let log = tracing_subscriber::fmt().with_ansi(false).with_max_level(LevelFilter::INFO).with_writer(file);
    tracing::subscriber::set_global_default(log.finish()).context("Cannot start the log")?;
    Ok(path)
}

async fn prepare(engine: &Engine) -> Result<Client> {
    let mut client = connect(engine).await?;
    backlog::stage(&mut client).await?;
    Ok(client)
}

async fn show(client: Client, sandbox: &Sandbox) -> Result<Exit> {
    let source = sandbox.config_source();
    let mut config = source.load()?;
    // The news is made up, and belongs on no desktop.
    config.notifications = false;
    let options = Options {
        repo: config.repos.first().map(|repo| repo.name.clone()),
        label: Some(LABEL.to_owned()),
        ..tui::options("demo", sandbox.repo(), &config)
    };
    let mut machine = ThisMachine::new(config, source, None);
    machine.environment = sandbox::home_left();
    tui::show(client, options, machine).await
}

/// The script, with what it takes for every key to do something: a price, and a terminal to attach to.
struct Understudy {
    script: Scripted,
    stand_in: PathBuf,
}

#[async_trait]
impl Runtime for Understudy {
    fn name(&self) -> &str {
        self.script.name()
    }

    fn capabilities(&self) -> Capabilities {
        let mut can = self.script.capabilities();
        can.attach = true;
        can.cost = true;
        can
    }

    /// No model that the operator names may lead to a real agent.
    fn claims(&self, _model: &str) -> bool {
        true
    }

    fn default_command(&self) -> Option<&str> {
        Some("sh")
    }

    fn attach_args(&self, conversation: &ConversationId, _mode: PermissionMode) -> Option<Vec<String>> {
        Some(vec![self.stand_in.to_string_lossy().into_owned(), conversation.to_string()])
    }

    async fn run(&self, brief: Brief, link: Link) -> Ending {
        self.script.run(brief, link).await
    }
}
