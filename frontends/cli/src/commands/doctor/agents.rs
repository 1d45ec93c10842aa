//! Each agent's version, login and capabilities.

use coli_client::present::layout::comma_list;
use coli_engine::inspect::RuntimeReport;
use coli_engine::runtime::{Login, ProbeError};

use super::{Finding, Level};

const SUBJECT: &str = "agent";

pub fn findings(report: &RuntimeReport, has_hosts: bool) -> Vec<Finding> {
    let name = &report.name;
    let if_unusable = match (report.is_first_choice, report.is_configured) {
        (true, _) if !has_hosts => Level::Problem,
        (true, _) | (false, true) => Level::Warning,
        (false, false) => Level::Ok,
    };
    let probe = match &report.probe {
        Ok(probe) => probe,
        Err(ProbeError::CannotStart { .. }) if if_unusable == Level::Ok => {
            return vec![Level::Ok.of(SUBJECT, format!("{name} is not installed, and nothing needs it."))];
        }
        Err(error) if if_unusable == Level::Ok => {
            return vec![
                Level::Ok.of(SUBJECT, format!("{name} cannot be used, but nothing needs it.\n{error}")),
            ];
        }
        Err(ProbeError::Unusable(reason)) => {
            return vec![if_unusable.of(SUBJECT, format!("{name}: {reason}"))];
        }
        Err(error) => {
            let remedy =
                format!("Install {}, or set `runtimes.{name}.command` to where it is.", product(name));
            return vec![if_unusable.of(SUBJECT, format!("{name}: {error}\n{remedy}"))];
        }
    };
    let (level, login) = match &probe.login {
        Login::With(account) => (Level::Ok, account.clone()),
        Login::None => (
            if_unusable,
            format!(
                "not logged in. Run `{}` and log in, or give it an API key",
                name.rsplit('/').next().unwrap_or(name)
            ),
        ),
        _ => (Level::Ok, "which does not say whether it is logged in".to_owned()),
    };
    // A headless runtime is not short of a window.
    let listed = || report.capabilities.list().filter(|it| *it != ("window", false));
    let features = |has| comma_list(listed().filter(|(_, it)| *it == has).map(|(feature, _)| feature));
    let lacking = Some(features(false)).filter(|it| !it.is_empty()).map(|it| format!("\nLacks: {it}."));
    let summary = format!(
        "{} {}, {login}.\nHas: {}.{}",
        product(name),
        probe.version,
        features(true),
        lacking.unwrap_or_default()
    );
    let billing = (!probe.billing_keys.is_empty()).then(|| {
        let keys = probe.billing_keys.join(" and ");
        format!("With {keys} set, {name} may bill that API account and not a subscription. If you have one, unset that and run `coli daemon restart`.")
    });
    [level.of(SUBJECT, summary)]
        .into_iter()
        .chain(billing.map(|words| Level::Warning.of(SUBJECT, words)))
        .collect()
}

fn product(runtime: &str) -> &str {
    match runtime {
        "claude" => "Claude Code",
        "codex" => "Codex",
        "gemini" => "Gemini CLI",
        other => other,
    }
}
