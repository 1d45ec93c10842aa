//! What an engine tells a client of its configuration and its log.

use std::io::{self, ErrorKind, SeekFrom};
use std::path::{Path, PathBuf};

use coli_actors::{Agents, Settings};
use coli_protocol::{Capability, ConfigReport, Error};
use coli_providers::tracker::TrackerCapabilities;
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use crate::config::Config;
use crate::{inspect, settings};

const DEFAULT_LOG_LINES: u32 = 500;
const LOG_TAIL_BYTES: u64 = 1024 * 1024;

pub fn config(
    config: &Config,
    files: Vec<PathBuf>,
    agents: &Agents,
    settings: &Settings,
    tracker: TrackerCapabilities,
) -> ConfigReport {
    let mut runtimes = settings::runtime_names(config, agents);
    runtimes.retain(|name| {
        *name == settings.agent
            || !(settings.missing_runtimes.contains(name) || agents.capabilities(name).window)
    });
    let agent = runtimes.iter().flat_map(|name| {
        agents
            .capabilities(name)
            .list()
            .map(move |(feature, has)| Capability::new(format!("{name}: {feature}"), has))
    });
    let tracker = inspect::tracker_features(tracker)
        .map(|(has, feature, _)| Capability::new(format!("tracker: {feature}"), has));
    ConfigReport::builder()
        .settings(format!("{:#}", config.to_display_json()))
        .files(files)
        .experiments(config.running_experiments().map(String::from).collect())
        .repos(config.repos.iter().map(|repo| repo.name.clone()).collect())
        .capabilities(tracker.into_iter().chain(agent).collect())
        .build()
}

pub async fn log(file: Option<&Path>, lines: Option<u32>) -> Result<Vec<String>, Error> {
    let Some(file) = file else { return Ok(Vec::new()) };
    match last_lines(file, lines.unwrap_or(DEFAULT_LOG_LINES) as usize).await {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.map_err(|cause| Error::unavailable(format!("Cannot read {}: {cause}.", file.display()))),
    }
}

async fn last_lines(path: &Path, count: usize) -> io::Result<Vec<String>> {
    let (mut file, mut bytes) = (File::open(path).await?, Vec::new());
    let start = file.metadata().await?.len().saturating_sub(LOG_TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).await?;
    file.read_to_end(&mut bytes).await?;
    let text = String::from_utf8_lossy(&bytes);
    // A tail starts in the middle of a line.
    let whole: Vec<&str> = text.lines().skip(usize::from(start > 0)).collect();
    Ok(whole[whole.len().saturating_sub(count)..].iter().map(|line| (*line).to_owned()).collect())
}
