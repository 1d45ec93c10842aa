//! `coli init`: lists this repository in the config, with the checks that its manifest implies.

mod entry;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use coli_engine::config::{Config, ConfigError, ConfigSource};
use coli_protocol::Command;
use serde_json::json;

use self::entry::{Check, Entry, Format};
use crate::app::App;
use crate::args::Consent;
use crate::checks::{self, Checks};
use crate::daemon;
use crate::failure::{Context, Failure, Result};
use crate::terminal::{self, Text, confirm, style};

/// The context's own file, and the settings that it gives.
struct Target {
    file: PathBuf,
    text: String,
    config: Config,
}

pub async fn init(app: &App, consent: Consent) -> Result {
    let Target { file, text, config } = target(app)?;
    let repository = app.inspector().repository(&app.cwd()?).await.map_err(Failure::new)?;
    let root = repository.root;
    if let Some(repo) = checks::listed(&config, &root) {
        let words = format!(
            "{} is configured already, as {}. `{}` shows how.",
            root.display(),
            repo.name,
            app.command("config")
        );
        return app.result(&json!({ "file": file, "changed": false }), || words);
    }

    let checks = Checks::of(app, &config, &root).await?;
    let entry = entry(&config, &root, &checks)?;
    let format = Format::of(&file);
    let proposal = Text::from(entry.written_in(format)).indented(2);
    let Some(text) =
        entry.added_to(&text, format).filter(|text| count_repos(&file, text) == Some(config.repos.len() + 1))
    else {
        terminal::note(proposal)?;
        return Err(Failure::new(format!(
            "{} has no `repos` list that coli can extend without changing the rest. Add the entry above by hand.",
            file.display()
        )));
    };
    terminal::note(Text::lines([
        Text::from(format!("For `repos` in {}:", file.display())),
        proposal,
        checks.are_missing().then(|| Text::styled(style::ATTENTION, NO_CHECKS)).into(),
        config.repos.is_empty().then(|| Text::styled(style::QUIET, ALLOWLIST)).into(),
    ]))?;
    confirm("Write it?", consent).await?;
    replace(&file, &text).context(format!("Cannot write {}", file.display()))?;
    if let Some(mut client) = daemon::running(&app.paths).await? {
        let reloaded = client.request(Command::ReloadConfig).await;
        reloaded.map_err(|error| {
            Failure::from(error).then(format!("{} is written all the same.", file.display()))
        })?;
    }
    app.result(&json!({ "file": file, "changed": true }), || format!("Wrote {}.", file.display()))
}

const NO_CHECKS: &str =
    "No manifest here implies a check. Give the entry `checks`, a list of `name` and `cmd`.";
const ALLOWLIST: &str =
    "Tasks will then run only in the listed repositories. `coli init` in another adds it.";

fn target(app: &App) -> Result<Target> {
    let mut source = app.paths.config_source();
    let (file, config) = match source.load() {
        Ok(config) => (source.files()?.pop().unwrap_or_else(|| source.dir.join("config.json")), config),
        Err(ConfigError::NoSuchContext { name, dir, .. }) => {
            // A new context inherits the base file, but for the `repos` that it is about to set.
            source.context = None;
            let mut config = source.load()?;
            config.repos.clear();
            (dir.join(format!("{name}.json")), config)
        }
        Err(error) => return Err(error.into()),
    };
    let text = if file.exists() { fs::read_to_string(&file) } else { Ok(String::new()) };
    Ok(Target { text: text.context(format!("Cannot read {}", file.display()))?, file, config })
}

fn entry(config: &Config, root: &Path, checks: &Checks) -> Result<Entry> {
    let path =
        root.to_str().ok_or_else(|| Failure::usage(format!("The path {root:?} is not UTF-8. Rename it.")))?;
    let base = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy();
    let is_free =
        |name: &String| config.repos.iter().all(|repo| repo.name.to_lowercase() != name.to_lowercase());
    let name =
        [base.to_string()].into_iter().chain((2..).map(|number| format!("{base}-{number}"))).find(is_free);
    let checks = match checks {
        Checks::Implied(checks) => checks
            .iter()
            .map(|check| Check { name: check.name.clone(), cmd: check.command.clone() })
            .collect(),
        Checks::Configured(_) => Vec::new(),
    };
    Ok(Entry { name: name.unwrap_or_default(), path: path.to_owned(), checks })
}

/// How many repositories a file with this text would list, if it would load at all.
fn count_repos(file: &Path, text: &str) -> Option<usize> {
    let dir = tempfile::tempdir().ok()?;
    fs::write(dir.path().join("config").with_extension(file.extension()?), text).ok()?;
    let mut source = ConfigSource::new(dir.path());
    source.home = Some(dir.path().to_owned());
    Some(source.load().ok()?.repos.len())
}

/// All or nothing, and through a link: dotfiles are often kept elsewhere.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = if file.exists() { file.canonicalize()? } else { file.to_owned() };
    let dir = file.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(dir)?;
    let mut new = tempfile::NamedTempFile::new_in(dir)?;
    new.write_all(text.as_bytes())?;
    if let Ok(old) = file.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(&file)?;
    Ok(())
}
