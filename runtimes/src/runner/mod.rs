//! The runner: owns one session's processes, so that they do not depend on the daemon's life.

mod checks;
mod job;
mod relay;
mod spool;
mod subscribers;
mod tally;
mod test_output;
mod watchdog;
mod wire;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use coli_os::{FileLock, create_private_dir, socket};
use coli_protocol::ActivityKind;
use futures::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub use self::job::STOP_GRACE;
use self::relay::Relay;
pub use self::relay::{MAX_ACTIVITY_CHARS, MAX_SPOOL_BYTES, UNATTENDED_QUESTION_LIMIT};
use self::spool::Spool;
use self::subscribers::{FromDaemon, Subscribers};
pub use self::wire::{Bounds, Check, Job, Numbered, Spec, Subscribe, spool_path};
use crate::link::FromAdapter;
use crate::{Event, Input, Link, Runtime};

/// The name of a runner's socket, for [`coli_os::socket::path_for`].
pub const SOCKET_NAME: &str = "runner.sock";

/// Enough for an adapter to go on through a burst while the spool is written.
const REPORT_QUEUE: usize = 64;

/// Runs a job to its end, unless another runner has it or has had it.
///
/// `environment` is all that the job's programs inherit. Dropping the future ends them. After an
/// error the spool has no [`Event::Ended`], as after any other death of a runner.
pub async fn run(
    spec: Spec,
    runtimes: &[Arc<dyn Runtime>],
    environment: Vec<(OsString, OsString)>,
) -> io::Result<()> {
    let Spec { dir, job } = spec;
    let Some(_lock) = claim(dir.clone()).await? else {
        return Ok(());
    };
    // In this order, an unfinished spool with nobody listening can only mean a dead runner.
    let listener = socket::listen(&socket::path_for(&dir, SOCKET_NAME))?;
    let mut spool = Spool::create(spool_path(&dir)).await?;
    let mut subscribers = Subscribers::new(listener, spool.follower());

    let (reports_in, mut reports) = mpsc::channel(REPORT_QUEUE);
    let (inputs, inputs_out) = mpsc::unbounded_channel();
    let launcher = job.launcher(&dir, environment);
    let link = Link { reports: reports_in, inputs: inputs_out, launcher };
    let (mut relay, opening) = match &job {
        Job::Agent { carries, bounds, .. } => Relay::new(carries, *bounds, Instant::now()),
        Job::Checks { .. } => Relay::new(&[], Bounds::default(), Instant::now()),
    };
    spool.append(opening).await?;

    let stop = CancellationToken::new();
    let mut work = pin!(job.run(runtimes, link, &stop));
    let outcome = loop {
        let deadline = relay.gives_up_at(Instant::now());
        let input = tokio::select! {
            outcome = &mut work => break outcome,
            Some(report) = reports.recv() => {
                let waiting = std::iter::once(report).chain(std::iter::from_fn(|| reports.try_recv().ok()));
                let events = waiting.take(REPORT_QUEUE).flat_map(|report| relay.report(report, Instant::now()));
                spool.append(events.collect()).await?;
                spool.append(relay.measure(spool.bytes()).into_iter().collect()).await?;
                continue;
            }
            news = subscribers.next() => match news {
                FromDaemon::Input(input) => input,
                FromDaemon::Attended(attended) => {
                    relay.set_attended(attended, Instant::now());
                    continue;
                }
            },
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => relay.give_up(),
        };
        if relay.admit(&input) {
            spool.append(relay.acknowledge(&input, Instant::now())).await?;
            if input == Input::Stop {
                stop.cancel();
            }
            if inputs.send(input).is_err() {
                tracing::debug!("an input came after the job had stopped listening");
            }
        }
    };

    reports.close();
    while let Ok(report) = reports.try_recv() {
        spool.append(relay.report(report, Instant::now())).await?;
    }
    match outcome {
        Ok(ending) => spool.append(relay.end(ending)).await?,
        Err(error) => {
            let text = format!("Could not end the session's processes: {error}");
            let warning = FromAdapter::Event(Event::activity(ActivityKind::Warning, text));
            spool.append(relay.report(warning, Instant::now())).await?;
            return Err(error);
        }
    }
    drop(spool);
    subscribers.drain().await;
    Ok(())
}

/// Locks `dir`, unless another runner holds it or has left its spool there.
async fn claim(dir: PathBuf) -> io::Result<Option<FileLock>> {
    tokio::task::spawn_blocking(move || {
        create_private_dir(&dir)?;
        let lock = FileLock::try_acquire(&dir.join("runner.lock"))?;
        Ok(if spool_path(&dir).try_exists()? { None } else { lock })
    })
    .await?
}
