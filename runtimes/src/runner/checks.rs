//! A repository's checks, run one after another.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use coli_os::{child, end_runner_processes};
use coli_protocol::{ActivityKind, CheckResult};
use rustix::process::Signal;
use tokio::net::unix::pipe;
use tokio::time::{Instant, timeout};
use tokio_util::io::InspectReader;

use super::Check;
use super::test_output::TestOutput;
use crate::excerpt::Tail;
use crate::link::Launcher;
use crate::{Ending, Event, Input, Link};

/// A failure's output goes back to the agent, which needs enough of it to find the cause.
const FAILED_OUTPUT_BYTES: usize = 16_000;
const PASSED_OUTPUT_BYTES: usize = 2_000;

/// How long to read on after a check, should a process that escaped the sweep hold its pipe.
const PIPE_LINGER: Duration = Duration::from_secs(2);

pub async fn run_all(checks: &[Check], mut link: Link) -> Ending {
    let launcher = link.launcher.clone();
    for check in checks {
        link.emit(Event::activity(ActivityKind::Tool, format!("Check {}: {}", check.name, check.command)))
            .await;
        let result = tokio::select! {
            result = run(check, &launcher) => result,
            () = async { while link.next_input().await != Input::Stop {} } => return Ending::Stopped,
        };
        link.emit(Event::activity(ActivityKind::Tool, verdict(&result))).await;
        link.emit(Event::Checked { result }).await;
    }
    Ending::finished("")
}

async fn run(check: &Check, launcher: &Launcher) -> CheckResult {
    let started = Instant::now();
    let mut tail = Tail::new(FAILED_OUTPUT_BYTES);
    // Some tools print a path as they were given it, and others with its links resolved.
    let resolved = tokio::fs::canonicalize(&launcher.cwd).await.unwrap_or_else(|_| launcher.cwd.clone());
    let mut tests = TestOutput::new(&[&launcher.cwd, &resolved]);
    let outcome = execute(check, launcher, &mut tail, &mut tests).await;
    let status = outcome.as_ref().ok().copied().flatten();
    let passed = status.is_some_and(|status| status.success());
    let mut output = tail.text(if passed { PASSED_OUTPUT_BYTES } else { FAILED_OUTPUT_BYTES });
    if let Err(error) = &outcome {
        output += &format!("Could not run the check in {}: {error}", launcher.cwd.display());
    }
    let findings = tests.finish(passed);
    CheckResult::builder()
        .name(&check.name)
        .command(&check.command)
        .passed(passed)
        .maybe_exit_code(status.and_then(|status| status.code()))
        .timed_out(matches!(outcome, Ok(None)))
        .duration_ms(u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX))
        .output(output)
        .failed_tests(findings.failed_tests)
        .maybe_ran_nothing(findings.ran_nothing)
        .build()
}

/// Gives `None` if the check ran out of time.
async fn execute(
    check: &Check,
    launcher: &Launcher,
    tail: &mut Tail,
    tests: &mut TestOutput,
) -> io::Result<Option<ExitStatus>> {
    // One pipe for both streams keeps them in the order in which they were written.
    let (reader, writer) = io::pipe()?;
    let reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let mut reader = InspectReader::new(reader, |chunk| tests.push(chunk));
    let mut shell = launcher
        .command("sh")
        .args(["-c", "--", &check.command])
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(0)
        .spawn()?;
    // Killing the group reaches what the sweep cannot: orphans that cleared their environment.
    let group = scopeguard::guard(child::pid(&shell), |group| child::signal_group(group, Signal::KILL));

    // The shell's exit ends the check, and not the pipe's, which a background child may hold open.
    let exited = async {
        tokio::select! {
            status = shell.wait() => status,
            Err(error) = tail.fill(&mut reader) => Err(error),
        }
    };
    let status = timeout(Duration::from_millis(check.timeout_ms), exited).await.ok().transpose()?;
    drop(group);
    shell.wait().await?;
    end_runner_processes(&launcher.dir).await?;
    timeout(PIPE_LINGER, tail.fill(&mut reader)).await.unwrap_or(Ok(()))?;
    Ok(status)
}

fn verdict(result: &CheckResult) -> String {
    let how = match result.exit_code {
        _ if result.passed => "passed".to_owned(),
        _ if result.timed_out => "timed out".to_owned(),
        Some(code) => format!("failed with exit code {code}"),
        None => "failed".to_owned(),
    };
    let seconds = Duration::from_millis(result.duration_ms).as_secs_f64();
    format!("Check {} {how} after {seconds:.1} s", result.name)
}
