//! Where a context's files are.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use coli_engine::config::{ConfigSource, DEFAULT_CONTEXT, check_context_name};

use crate::failure::{Context, Failure, Result};

pub const CONTEXT_VARIABLE: &str = "COLINEAR_CONTEXT";

const HOME: &str = "HOME";
const CONFIG_HOME: &str = "XDG_CONFIG_HOME";
const STATE_HOME: &str = "XDG_STATE_HOME";
const STATE_DIR: &str = "COLINEAR_STATE_DIR";
/// `HOME` is first, since the others may start with `~`.
pub const LOCATION_VARIABLES: [&str; 4] = [HOME, CONFIG_HOME, STATE_HOME, STATE_DIR];

/// One context's locations, all absolute.
#[derive(Debug, Clone)]
pub struct Paths {
    /// `None` for the default one.
    pub context: Option<String>,
    pub config_dir: PathBuf,
    pub state_dir: PathBuf,
    /// The default context's state directory, which holds the others.
    state_root: PathBuf,
    /// The variables that these came from, made absolute.
    variables: BTreeMap<&'static str, PathBuf>,
}

impl Paths {
    pub fn from_environment(context: Option<&str>) -> Result<Self> {
        let mut variables = BTreeMap::new();
        for name in LOCATION_VARIABLES {
            let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else { continue };
            let path = expand_home(Path::new(&value), variables.get(HOME));
            variables.insert(name, std::path::absolute(path).context(format!("Cannot resolve ${name}"))?);
        }
        let under_home = |path: &str| {
            let home = variables.get(HOME).cloned().or_else(std::env::home_dir);
            home.map(|home| home.join(path))
                .ok_or_else(|| Failure::usage("Cannot find your home directory. Set HOME."))
        };
        let base = |name, default| variables.get(name).cloned().map_or_else(|| under_home(default), Ok);
        let config_dir = base(CONFIG_HOME, ".config")?.join("colinear");
        let state_root = without_links(&match variables.get(STATE_DIR) {
            Some(dir) => dir.clone(),
            None => base(STATE_HOME, ".local/state")?.join("colinear"),
        });
        Self { context: None, config_dir, state_dir: state_root.clone(), state_root, variables }
            .in_context(context.unwrap_or(DEFAULT_CONTEXT))
    }

    pub fn in_context(&self, name: &str) -> Result<Self> {
        let context = Some(name.trim()).filter(|name| !name.is_empty() && *name != DEFAULT_CONTEXT);
        let state_dir = match context {
            None => self.state_root.clone(),
            Some(name) => {
                check_context_name(name)?;
                without_links(&self.state_root.join("contexts").join(name))
            }
        };
        Ok(Self { context: context.map(str::to_owned), state_dir, ..self.clone() })
    }

    pub fn context_name(&self) -> &str {
        self.context.as_deref().unwrap_or(DEFAULT_CONTEXT)
    }

    pub fn config_source(&self) -> ConfigSource {
        let mut source = ConfigSource::new(&self.config_dir).with_environment(&self.environment());
        source.context.clone_from(&self.context);
        source.home = self.variables.get(HOME).cloned().or_else(std::env::home_dir);
        source
    }

    /// This process's environment, changed so that it names these paths from any directory.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let mut environment: BTreeMap<_, _> = std::env::vars_os().collect();
        environment.extend(self.variables.iter().map(|(name, path)| (name.into(), path.into())));
        match &self.context {
            Some(name) => environment.insert(CONTEXT_VARIABLE.into(), name.into()),
            None => environment.remove(&OsString::from(CONTEXT_VARIABLE)),
        };
        environment.into_iter().collect()
    }

    pub fn create_state_dir(&self) -> Result {
        [&self.state_root, &self.state_dir].into_iter().try_for_each(|dir| {
            coli_os::create_private_dir(dir)
                .context(format!("Cannot use {} as the state directory", dir.display()))
                .map_err(|failure| failure.then(format!("Put that right, or set {STATE_DIR} to another.")))
        })
    }

    pub fn socket(&self) -> PathBuf {
        coli_os::socket::path_for(&self.state_dir, "coli.sock")
    }

    pub fn log(&self) -> PathBuf {
        self.state_dir.join("coli.log")
    }

    /// Where the operator last was in the TUI.
    pub fn tui_place(&self) -> PathBuf {
        self.state_dir.join("tui.place")
    }

    pub fn runners(&self) -> PathBuf {
        self.state_dir.join("runners")
    }

    /// A daemon removes this when it is stopped, so one that is left behind tells of a crash.
    pub fn pid_file(&self) -> PathBuf {
        self.state_dir.join("daemon.pid")
    }

    /// The stderr of the latest supervised daemon: why it refused to start, or its last words.
    pub fn daemon_stderr(&self) -> PathBuf {
        self.state_dir.join("daemon.err")
    }

    /// Held by the supervisor, whose pid is in it.
    pub fn supervisor_lock(&self) -> PathBuf {
        self.state_dir.join("supervisor.lock")
    }

    /// Held by the command that is starting, stopping or restarting the daemon.
    pub fn control_lock(&self) -> PathBuf {
        self.state_dir.join("control.lock")
    }
}

/// Makes its directory too, if need be.
pub fn write_file(file: &Path, content: &str) -> Result {
    let written = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, content));
    written.context(format!("Cannot write {}", file.display()))
}

fn expand_home(path: &Path, home: Option<&PathBuf>) -> PathBuf {
    match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// One spelling for a directory, whether or not it exists yet, so that all agree on its socket.
fn without_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => without_links(parent).join(name),
        _ => path.to_owned(),
    })
}
