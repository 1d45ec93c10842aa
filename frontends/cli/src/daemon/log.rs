//! The daemon's log, which rotates by size.

use std::fs;
use std::io::{self, IsTerminal};
use std::process::ExitStatus;
use std::sync::Mutex;
use std::time::Duration;

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use tracing::Subscriber;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{EnvFilter, fmt};

use crate::failure::{Context, Result};
use crate::paths::Paths;

const FILE_BYTES: usize = 4 * 1024 * 1024;
const OLD_FILES: usize = 2;

/// Takes a level, or `tracing`'s directives.
const FILTER_VARIABLE: &str = "COLI_LOG";

/// Sends this process's events and panics to the log, and to stderr too if that is a terminal.
pub(super) fn start(paths: &Paths) -> Result {
    tracing::subscriber::set_global_default(subscriber(paths)).context("Cannot start the log")?;
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        // An actor's panic is survived, and would fill a file that nothing rotates.
        if std::thread::current().name() == Some("main") {
            print_panic(panic);
        }
    }));
    Ok(())
}

/// The supervisor opens the log only for this, while no daemon writes or rotates it.
pub(super) fn note_crash(paths: &Paths, status: ExitStatus, back_off: Duration) {
    let last_words = fs::read(paths.daemon_stderr()).unwrap_or_default();
    let last_words = String::from_utf8_lossy(&last_words);
    tracing::subscriber::with_default(subscriber(paths), || {
        tracing::error!(?last_words, "the daemon crashed ({status}); starting it again in {back_off:?}");
    });
}

fn subscriber(paths: &Paths) -> impl Subscriber + Send + Sync + 'static {
    let limit = ContentLimit::BytesSurpassed(FILE_BYTES);
    let file = FileRotate::new(paths.log(), AppendCount::new(OLD_FILES), limit, Compression::None, None);
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into());
    let terminal = io::stderr().is_terminal().then(|| fmt::layer().with_writer(anstream::stderr));
    tracing_subscriber::registry()
        .with(filter.with_env_var(FILTER_VARIABLE).from_env_lossy())
        // Reporting that the disk is full would panic, since stderr is a file on the same disk.
        .with(fmt::layer().log_internal_errors(false).with_ansi(false).with_writer(Mutex::new(file)))
        .with(terminal)
}
