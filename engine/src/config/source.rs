//! Which files make up a context.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use coli_config::{Document, read_config};

use super::error::Result;
use super::{Config, ConfigError, Secret, collars, syntax};
use crate::inspect::built_in_agents;

/// The name of the context that is the base file alone.
pub const DEFAULT_CONTEXT: &str = "default";

pub(super) const MAX_CONTEXT_CHARS: usize = 48;

pub(super) const NOT_TEXT: &str = "it is not UTF-8 text. Save it as UTF-8";

/// Far more than any settings need. A larger file is something else, and is not read.
const MAX_FILE_BYTES: u64 = 1024 * 1024;

/// Where a [`Config`] comes from. Its methods read files, and so block.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigSource {
    /// The directory that holds `config.json` or `config.toml`, `contexts/` and `collars/`.
    pub dir: PathBuf,
    /// The context whose file goes over the base file.
    pub context: Option<String>,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
    /// The runtimes that the files may name. An engine adds its custom ones.
    pub(crate) runtimes: Vec<String>,
    /// The Linear key, unless the files have one.
    ambient_key: Option<Secret>,
}

impl ConfigSource {
    /// The base file in `dir`, with no context and no home directory.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let runtimes = built_in_agents().names().map(String::from).collect();
        Self { dir: dir.into(), context: None, home: None, runtimes, ambient_key: None }
    }

    /// Takes `LINEAR_API_KEY` from here, as an engine does from its own environment. With no file,
    /// it counts for nothing.
    #[must_use]
    pub fn with_environment(self, environment: &[(OsString, OsString)]) -> Self {
        Self { ambient_key: Secret::linear_key_in(environment), ..self }
    }

    /// Reads and checks the [files](Self::files). With none, it gives the defaults.
    pub fn load(&self) -> Result<Config> {
        let layer = |file: PathBuf| {
            let keys = syntax::parse(&file, &read_text(&file)?)?;
            Ok(Document::new(file, self.home.clone(), keys))
        };
        let layers = self.files()?.into_iter().map(layer).collect::<Result<Vec<_>>>()?;
        let collars = collars::read(&self.dir.join("collars"))?;
        let runtimes = Vec::from_iter(self.runtimes.iter().chain(collars.keys()).cloned());
        let mut config =
            read_config(layers, &runtimes, self.ambient_key.as_ref()).map_err(ConfigError::at_key)?;
        config.collars = collars;
        Ok(config)
    }

    /// The files that exist and apply, base first.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::from_iter(find(&self.dir, "config", |_| true)?);
        if let Some(name) = self.context.as_deref().filter(|name| *name != DEFAULT_CONTEXT) {
            check_context_name(name)?;
            let dir = self.contexts_dir();
            // Two contexts may differ in case alone.
            let is_this_contexts = |file: &Path| file.file_stem().is_some_and(|stem| stem == name);
            // Falling back to the base would send agents into the wrong repositories.
            let Some(file) = find(&dir, name, is_this_contexts)? else {
                return Err(ConfigError::NoSuchContext {
                    name: name.into(),
                    dir,
                    available: self.contexts()?,
                });
            };
            files.push(file);
        }
        Ok(files)
    }

    /// The name of every context: `default`, and then those that have a file, in order.
    pub fn contexts(&self) -> Result<Vec<String>> {
        let named: BTreeSet<String> =
            entries(&self.contexts_dir())?.iter().filter_map(|file| context_of(file)).collect();
        Ok([DEFAULT_CONTEXT.to_owned()].into_iter().chain(named).collect())
    }

    fn contexts_dir(&self) -> PathBuf {
        self.dir.join("contexts")
    }
}

/// Refuses a name that could be taken for a path or an option. One that passes is safe as a file name.
pub fn check_context_name(name: &str) -> Result<()> {
    let well_formed = name.chars().count() <= MAX_CONTEXT_CHARS
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
    if well_formed { Ok(()) } else { Err(ConfigError::ContextName { name: name.into() }) }
}

fn context_of(file: &Path) -> Option<String> {
    let file_name = file.file_name()?.to_str()?;
    let name = file_name.strip_suffix(".json").or_else(|| file_name.strip_suffix(".toml"))?;
    (name != DEFAULT_CONTEXT && check_context_name(name).is_ok()).then(|| name.to_owned())
}

/// `name.json` or `name.toml`. A broken link counts, so that it is reported and not passed over.
///
/// A file whose name has other capitals is an error if `is_meant` holds for it.
fn find(dir: &Path, name: &str, is_meant: impl Fn(&Path) -> bool) -> Result<Option<PathBuf>> {
    let existing = |extension: &str| {
        let file = dir.join(format!("{name}.{extension}"));
        let exists = if_exists(&file, file.symlink_metadata())?.is_some();
        let mut alike = entries(dir)?;
        alike.retain(|it| it.as_os_str().eq_ignore_ascii_case(&file) && is_meant(it));
        // On a disk that ignores case, the one that is alike is the file itself.
        if alike.len() > usize::from(exists)
            && let Some(other) = alike.iter().find(|it| **it != file)
        {
            let cause = format!("only {name}.{extension} is read, and capitals count. Rename it");
            return Err(unreadable(other, cause));
        }
        Ok(exists.then_some(file))
    };
    match (existing("json")?, existing("toml")?) {
        (Some(json), Some(toml)) => Err(ConfigError::BothFormats { json, toml }),
        (json, toml) => Ok(json.or(toml)),
    }
}

pub(super) fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    Ok(if_exists(dir, entries)?.unwrap_or_default())
}

pub(super) fn read_text(file: &Path) -> Result<String> {
    let metadata = file.metadata().map_err(|cause| unreadable(file, cause))?;
    if !metadata.is_file() {
        return Err(unreadable(file, "it is not a file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(unreadable(file, format!("it is larger than the limit of {MAX_FILE_BYTES} bytes")));
    }
    let bytes = fs::read(file).map_err(|cause| unreadable(file, cause))?;
    String::from_utf8(bytes).map_err(|_| unreadable(file, NOT_TEXT))
}

fn if_exists<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    coli_os::if_found(result).map_err(|cause| unreadable(path, cause))
}

pub(super) fn unreadable(path: &Path, cause: impl ToString) -> ConfigError {
    ConfigError::Unreadable { path: path.into(), cause: cause.to_string() }
}
