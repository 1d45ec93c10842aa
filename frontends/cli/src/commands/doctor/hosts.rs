//! Each host's reach, versions and login.

use coli_engine::config::Config;
use coli_engine::inspect::{HostReport, RuntimeReport};

use super::{Finding, Level};
use crate::app::App;

const SUBJECT: &str = "host";

pub async fn examine(app: &App, config: &Config, runtimes: &[RuntimeReport]) -> Vec<Finding> {
    let used = runtimes.iter().filter(|it| it.is_first_choice || it.is_configured);
    let reports = app.inspector().hosts(config, &Vec::from_iter(used.map(|it| it.name.as_str()))).await;
    let findings = reports.into_iter().flat_map(|(name, report)| match report {
        Ok(report) => findings(&name, &report, runtimes),
        Err(error) => vec![Level::Problem.of(SUBJECT, format!("{name}: {error}."))],
    });
    findings.collect()
}

fn findings(
    host: &str,
    HostReport { version, git, agents, .. }: &HostReport,
    runtimes: &[RuntimeReport],
) -> Vec<Finding> {
    let own = env!("CARGO_PKG_VERSION");
    let (level, of_git) = match git {
        Err(error) => (Level::Problem, format!(". {error}")),
        Ok(git) if version != own => (Level::Warning, format!(", git {git}. Yours is coli {own}.")),
        Ok(git) => (Level::Ok, format!(", git {git}.")),
    };
    let agents = agents.iter().map(|agent| {
        let name = &agent.name;
        let is_needed = runtimes.iter().any(|it| it.is_first_choice && it.name == *name);
        let if_unusable = if is_needed { Level::Problem } else { Level::Warning };
        let (level, words) = match (&agent.version, agent.is_logged_in) {
            (Err(error), _) => {
                (if_unusable, format!("{name}: {error}\nInstall it on the PATH that `command` gets there."))
            }
            (Ok(version), Some(false)) => (if_unusable, format!("{name} {version}, not logged in.")),
            (Ok(version), Some(true)) => (Level::Ok, format!("{name} {version}, logged in.")),
            (Ok(version), None) => {
                (Level::Ok, format!("{name} {version}, which does not say whether it is logged in."))
            }
        };
        level.of(SUBJECT, format!("{host}: {words}"))
    });
    [level.of(SUBJECT, format!("{host}: coli {version}{of_git}"))].into_iter().chain(agents).collect()
}
