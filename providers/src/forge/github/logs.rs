//! What a failed job has to say for itself.

use super::GithubForge;
use super::ci::{Job, Source};
use super::operations::check_output::CheckOutputNode;
use super::operations::{CheckOutput, CheckRun, check_output, present};
use super::refresh::is_failing;
use crate::forge::JobLog;
use crate::github::Binding;
use crate::{ProviderError, Result};

/// How many bytes of a download are kept.
const DOWNLOAD_LIMIT: usize = 512 << 10;
/// How many bytes of a job's text are given.
const TEXT_LIMIT: usize = 32 << 10;
/// A matrix can fail a hundred jobs for one reason. The rest are given with no text.
const MOST_LOGS: usize = 20;

impl GithubForge {
    pub(super) async fn logs(&self, binding: &Binding, number: u64) -> Result<Vec<JobLog>> {
        let details = self.details(binding, number).await?;
        let mut logs = Vec::new();
        for Job { name, url, source, .. } in details.jobs().into_iter().filter(Job::has_failed) {
            let text = match source {
                Source::Status(status) => status.description.clone().unwrap_or_default(),
                Source::Run(_) if logs.len() >= MOST_LOGS => String::new(),
                Source::Run(run) => match self.download(binding, run).await? {
                    Some(log) => log,
                    None => self.summary(run).await?,
                },
            };
            logs.push(JobLog {
                name: name.to_owned(),
                url: url.map(str::to_owned),
                text: readable_end(&text),
            });
        }
        Ok(logs)
    }

    /// Only Actions has logs, and they expire.
    async fn download(&self, binding: &Binding, run: &CheckRun) -> Result<Option<String>> {
        let Some(job) = run.database_id.filter(|_| run.check_suite.workflow_run.is_some()) else {
            return Ok(None);
        };
        let route = format!("/repos/{}/actions/jobs/{job}/logs", binding.repo);
        // A log that is too long to download in time must not hold up the fix for ever.
        let log = match self.api.tail(&route, DOWNLOAD_LIMIT).await {
            Err(error) if is_failing(&error) => self.api.tail(&route, DOWNLOAD_LIMIT).await,
            log => log,
        };
        match log {
            Ok(log) => {
                Ok(Some(String::from_utf8_lossy(&log).into_owned()).filter(|log| !log.trim().is_empty()))
            }
            Err(error @ ProviderError::Unavailable { .. }) if !is_failing(&error) => Err(error),
            Err(error) => {
                tracing::info!(job, %error, "a job's log cannot be had");
                Ok(None)
            }
        }
    }

    async fn summary(&self, run: &CheckRun) -> Result<String> {
        let data = self.api.graphql::<CheckOutput>(check_output::Variables { id: run.id.clone() }).await?;
        let Some(CheckOutputNode::CheckRun(output)) = data.node else { return Ok(String::new()) };
        let notes = output.annotations.iter().flat_map(|annotations| present(&annotations.nodes));
        let notes = notes.map(|note| format!("{}: {}", note.path, note.message));
        let parts = [output.title, output.summary, output.text].into_iter().flatten().chain(notes);
        Ok(parts.collect::<Vec<_>>().join("\n"))
    }
}

fn readable_end(log: &str) -> String {
    let log = log.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // Line by line, so that a sequence which never ends swallows no more than that.
    let plain = |line| anstream::adapter::strip_str(without_time(line)).to_string();
    let mut lines: Vec<_> = log.lines().map(plain).collect();
    // What follows the last error is the runner cleaning up, which can be longer than the limit.
    if let Some(last_error) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last_error + 1);
    }
    let mut text = lines.join("\n");
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    text.split_off(text.ceil_char_boundary(text.len().saturating_sub(TEXT_LIMIT)))
}

/// Actions starts each line with a timestamp.
fn without_time(line: &str) -> &str {
    match line.split_once(' ') {
        Some((time, rest)) if time.parse::<jiff::Timestamp>().is_ok() => rest,
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_job_logs() {
        let log = "2026-01-02T03:04:05.1234567Z ##[group]Run\n2026-01-02T03:04:06.1234567Z \x1b[31mfailed\x1b[0m\r\n";
        coli_fuzz::text(&[log], |log| assert!(!readable_end(log).contains('\x1b')));
    }
}
