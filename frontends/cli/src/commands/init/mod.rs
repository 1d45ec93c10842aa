//! `coli init`: lists this repository in the config, and opts in to Linear and GitHub.

mod choices;
mod entry;
mod repo_file;
mod setting;

use std::fs;
use std::path::{Path, PathBuf};

use coli_client::present::{Text, Tone};
use coli_engine::config::{Config, ConfigError, ConfigSource, ForgeKind, RepoConfig};
use coli_protocol::command;
use serde_json::json;

use self::choices::Choices;
use self::entry::{Entry, Format};
use self::setting::Setting;
use crate::app::App;
use crate::args::InitArgs;
use crate::failure::{Context, Failure, Result};
use crate::terminal::{self, confirm};
use crate::{checks, daemon};

/// What is to be written.
struct Additions {
    settings: Vec<Setting>,
    entry: Option<Entry>,
}

pub async fn init(app: &App, args: InitArgs) -> Result {
    let (file, config) = target(app)?;
    let text =
        coli_os::if_found(fs::read_to_string(&file)).context(format!("Cannot read {}", file.display()))?;
    let text = text.unwrap_or_default();
    let inspector = app.inspector();
    let root = inspector.repository(&app.cwd()?).await.map_err(Failure::new)?.root;
    let recipe = checks::recipe(app, &config, &root, &root).await?;
    let listed = checks::listed(&config, &root);
    let repo = listed.cloned().unwrap_or_else(|| new_repo(&config, &root));
    let mut with_repo = config.clone();
    with_repo.repos.extend(listed.is_none().then(|| repo.clone()));

    let mut choices = Choices::gather(&inspector, &config, &repo, &args).await?;
    choices.check(&inspector, &with_repo, &repo, args.consent.would_ask()).await?;
    // With a first file, a Linear key in the environment would choose the tracker.
    if choices.provider.is_none() && !has_a_file(app)? {
        choices.provider = Some(config.provider);
    }
    let place = config.repos.iter().position(|other| Some(other) == listed);
    let additions = Additions {
        settings: settings(&choices, place),
        entry: listed.is_none().then(|| entry(&repo, choices.forge)).transpose()?,
    };

    let format = Format::of(&file);
    let Some(new_text) =
        additions.applied_to(&text, format).filter(|text| additions.fits(&file, text, &config))
    else {
        terminal::note(additions.view(format))?;
        return Err(Failure::new(format!(
            "coli cannot add this to {} without changing the rest of it. Check the values, or add them by hand.",
            file.display()
        )));
    };
    if new_text == text {
        let words = format!(
            "{} is configured already, as {}. `{}` shows how.",
            root.display(),
            repo.name,
            app.command("config")
        );
        repo_file::offer(app, &root, &recipe, &args).await?;
        return app.result(&json!({ "file": file, "changed": false }), || words);
    }
    let is_new = additions.entry.is_some();
    terminal::note(Text::lines([
        Text::from(format!("For {}:", file.display())),
        additions.view(format),
        (is_new && recipe.checks_source.is_none()).then(|| Tone::Attention.of(NO_CHECKS)).into(),
        config.repos.is_empty().then(|| Tone::Quiet.of(ALLOWLIST)).into(),
    ]))?;
    confirm("Write it?", args.consent).await?;
    coli_os::replace_file(&file, new_text.as_bytes()).context(format!("Cannot write {}", file.display()))?;
    let told = tell_daemon(app, &config).await;
    told.map_err(|failure| failure.then(format!("{} is written all the same.", file.display())))?;
    repo_file::offer(app, &root, &recipe, &args).await?;
    app.result(&json!({ "file": file, "changed": true }), || format!("Wrote {}.", file.display()))
}

impl Additions {
    fn applied_to(&self, text: &str, format: Format) -> Option<String> {
        let text =
            self.settings.iter().try_fold(text.to_owned(), |text, setting| setting.set_in(&text, format))?;
        self.entry.as_ref().map_or(Some(text.clone()), |entry| entry.added_to(&text, format))
    }

    /// Whether the text loads, and a new entry has taken no other's place.
    fn fits(&self, file: &Path, text: &str, before: &Config) -> bool {
        count_repos(file, text).is_some_and(|count| self.entry.is_none() || count == before.repos.len() + 1)
    }

    fn view(&self, format: Format) -> Text {
        let settings = self.settings.iter().map(|setting| setting.written_in(format));
        let entry = self
            .entry
            .iter()
            .flat_map(|entry| [Tone::Quiet.of("Under `repos`:"), entry.written_in(format).into()]);
        Text::lines(settings.map(Text::from).chain(entry)).indented(2)
    }
}

/// `place` is the repository's in `repos`, if it is there. A new entry brings its own `forge`.
fn settings(choices: &Choices, place: Option<usize>) -> Vec<Setting> {
    let values = [
        (None, "provider", choices.provider.map(|provider| provider.to_string())),
        (None, "team", choices.team.clone()),
        (place, "forge", place.and(choices.forge).map(|forge| forge.to_string())),
    ];
    values.into_iter().filter_map(|(repo, key, value)| Some(Setting { repo, key, value: value? })).collect()
}

fn has_a_file(app: &App) -> Result<bool> {
    let mut base = app.paths.config_source();
    let own = base.files().is_ok_and(|files| !files.is_empty());
    base.context = None;
    Ok(own || !base.files()?.is_empty())
}

/// A daemon opens its tracker when it starts. A restart leaves agents running.
async fn tell_daemon(app: &App, before: &Config) -> Result {
    let Some(mut client) = daemon::running(&app.paths).await? else { return Ok(()) };
    if app.config()?.needs_restart_after(before) {
        drop(client);
        daemon::restart(&app.paths).await?;
        return terminal::note("Restarted the daemon, which now has these settings and your environment.");
    }
    client.request(command::ReloadConfig::new()).await?;
    // Which of the two has the right tokens, only the operator knows.
    let status = client.request(command::Status::new()).await?;
    let advice = super::doctor::has_other_tokens(app, &status).then(|| {
        format!("The daemon's tokens differ from yours. `{}` adopts yours.", app.command("daemon restart"))
    });
    terminal::note_any(advice.into())
}

const NO_CHECKS: &str =
    "No manifest here implies a check. Give the entry `checks`, a list of `name` and `cmd`.";
const ALLOWLIST: &str =
    "Tasks will then run only in the listed repositories. `coli init` in another adds it.";

/// The context's own file, and the settings that it gives.
fn target(app: &App) -> Result<(PathBuf, Config)> {
    let mut source = app.paths.config_source();
    match source.load() {
        Ok(config) => Ok((source.files()?.pop().unwrap_or_else(|| source.dir.join("config.json")), config)),
        Err(ConfigError::NoSuchContext { name, dir, .. }) => {
            // A new context inherits the base file, but for the `repos` that it is about to set.
            source.context = None;
            let mut config = source.load()?;
            config.repos.clear();
            Ok((dir.join(format!("{name}.json")), config))
        }
        Err(error) => Err(error.into()),
    }
}

/// It stays on the local forge until the operator says otherwise.
fn new_repo(config: &Config, root: &Path) -> RepoConfig {
    let mut repo = RepoConfig::new(root);
    let (base, mut number) = (repo.name.clone(), 1);
    while config.repos.iter().any(|other| other.name.to_lowercase() == repo.name.to_lowercase()) {
        number += 1;
        repo.name = format!("{base}-{number}");
    }
    repo.forge = Some(ForgeKind::Local);
    repo
}

fn entry(repo: &RepoConfig, forge: Option<ForgeKind>) -> Result<Entry> {
    let root = &repo.path;
    let path =
        root.to_str().ok_or_else(|| Failure::usage(format!("The path {root:?} is not UTF-8. Rename it.")))?;
    Ok(Entry { name: repo.name.clone(), path: path.to_owned(), forge: forge.unwrap_or(ForgeKind::Local) })
}

/// How many repositories a file with this text would list, if it would load at all.
fn count_repos(file: &Path, text: &str) -> Option<usize> {
    let dir = tempfile::tempdir().ok()?;
    fs::write(dir.path().join("config").with_extension(file.extension()?), text).ok()?;
    let mut source = ConfigSource::new(dir.path());
    source.home = Some(dir.path().to_owned());
    Some(source.load().ok()?.repos.len())
}
