//! From parsed files to settings: the layers, and the checks that concern more than one key.

pub mod colinear;
mod document;
mod problem;
mod reader;

use std::collections::HashSet;

use coli_protocol::LOCAL_HOST;
use coli_runtimes::TERMINAL_PREFIX;

pub use self::document::{Document, KeyError};
pub use self::problem::{Problem, nearest};
use crate::{Config, Provider, RepoConfig, RepoFile, Secret, is_name};

/// The config that these files give, base first. `runtimes` are those that exist without it.
pub fn read_config(
    files: Vec<Document>,
    runtimes: &[String],
    ambient_key: Option<&Secret>,
) -> Result<Config, KeyError> {
    if files.is_empty() {
        // A key that happens to be in the environment is no consent to write to Linear. A file is.
        return Ok(Config::default());
    }
    let mut document = Document::default();
    for above in files {
        colinear::drop_replaced(&mut document, &above)?;
        document.extend(above);
    }
    let translation = colinear::translate(&mut document);
    let mut config: Config = document.read(Config::json_schema, Problem::to_string)?;
    config.linear_api_key = config.linear_api_key.or(ambient_key.cloned());
    if config.linear_api_key.is_some() && !document.has("provider") {
        config.provider = Provider::Linear;
    }
    complete_repos(&mut config, &document)?;
    complete_runtimes(&mut config, &document, runtimes)?;
    Ok(translation.apply_to(config))
}

/// What a `.coli.toml` says.
pub fn read_repo_file(file: &Document) -> Result<RepoFile, KeyError> {
    file.read(RepoFile::json_schema, |problem| match problem {
        Problem::Unknown { key, known } => format!(
            "cannot be set here. The nearest is `{}`, and the file takes only {}.",
            nearest(key, known.iter().copied()),
            known.join(", ")
        ),
        other => other.to_string(),
    })
}

fn complete_repos(config: &mut Config, document: &Document) -> Result<(), KeyError> {
    let hosts = Vec::from_iter(config.hosts.keys().map(String::as_str).chain([LOCAL_HOST]));
    let mut names = HashSet::new();
    for (index, mut repo) in std::mem::take(&mut config.repos).into_iter().enumerate() {
        if let Some(host) = repo.host.as_deref().filter(|host| !hosts.contains(host)) {
            return Err(document.error(
                "repos",
                &format!("[{index}].host"),
                Problem::not_among(host, &hosts),
            ));
        }
        repo.host.take_if(|host| host == LOCAL_HOST);
        if repo.name.is_empty() {
            repo.name = RepoConfig::new(&repo.path).name;
        }
        if !names.insert(repo.name.to_lowercase()) {
            let problem = format!("is a second repository called {:?}. Give it another `name`.", repo.name);
            return Err(document.error("repos", &format!("[{index}]"), problem));
        }
        config.repos.push(config.with_repo_defaults(repo));
    }
    Ok(())
}

fn complete_runtimes(config: &mut Config, document: &Document, known: &[String]) -> Result<(), KeyError> {
    let mut all = Vec::from_iter(known.iter().map(String::as_str));
    for (name, runtime) in &mut config.runtimes {
        let key = format!(".{}", name.escape_debug());
        if !known.contains(name) {
            let added = check_added_runtime(name, runtime.command.is_some(), known);
            added.map_err(|problem| document.error("runtimes", &key, problem))?;
            all.push(name);
        }
        // As in a shell, a command with a slash is a path, and any other is looked for on `PATH`.
        if let Some(command) = runtime.command.as_mut().filter(|command| command.contains('/')) {
            let path = document.resolve("runtimes", command);
            let path =
                path.map_err(|problem| document.error("runtimes", &format!("{key}.command"), problem))?;
            *command = path.to_string_lossy().into_owned();
        }
    }
    match config.agent.as_deref() {
        Some(agent) if !all.contains(&agent) => {
            Err(document.error("agent", "", Problem::not_among(agent, &all)))
        }
        _ => Ok(()),
    }
}

fn check_added_runtime(name: &str, has_command: bool, known: &[String]) -> Result<(), String> {
    if let Some(collar) = name.strip_prefix(TERMINAL_PREFIX) {
        Err(format!("has no collar. Put one in `collars/{collar}.toml`, beside the config."))
    } else if !is_name(name) {
        Err("is not a runtime's name. Use letters, digits, `-` and `_`.".to_owned())
    } else if has_command {
        Ok(())
    } else {
        let nearest = nearest(name, known.iter().map(String::as_str));
        Err(format!(
            "is not a known key. The nearest is `{nearest}`. To add an ACP agent, give it a `command`."
        ))
    }
}
