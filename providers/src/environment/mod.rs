//! The variables that a repository's programs get: those of the shell that last dispatched there, made to fit a checkout.

mod build_dirs;
mod loaders;
mod outfit;
mod python;
mod sensitivity;
mod shell;
mod shells;
mod vault;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::loaders::stamps_of_loaded_files;
pub use self::outfit::{Layout, Outfit, Outfitter, Python};
pub use self::sensitivity::add_secrets;
pub use self::shell::Shell;
pub use self::shells::Shells;
pub use self::vault::{Vault, serve_vault};
use crate::host::is_withheld;

pub type Variables = BTreeMap<String, String>;

/// What a program inherits. By default, its host's own variables.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Debug)]
// The values may be secret.
#[debug("Environment {{ .. }}")]
pub struct Environment {
    /// These take the place of the host's own.
    pub shell: Option<Variables>,
    /// A variable with no value is unset.
    pub changes: BTreeMap<String, Option<String>>,
    /// Searched before the rest of `PATH`.
    pub first_on_path: Option<PathBuf>,
}

impl Environment {
    pub fn of(shell: Variables) -> Self {
        Self { shell: Some(shell), ..Self::default() }
    }

    /// All of the variables, on a host that has `own`.
    pub fn over(&self, own: &BTreeMap<OsString, OsString>) -> BTreeMap<OsString, OsString> {
        let mut variables = match &self.shell {
            Some(shell) => shell.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            None => own.clone(),
        };
        for (name, value) in &self.changes {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(OsStr::new(name)),
            };
        }
        if let Some(dir) = &self.first_on_path {
            let path = variables.entry("PATH".into()).or_default();
            *path = [dir.as_os_str(), path].join(OsStr::new(":"));
        }
        // An `.envrc` may set a token too.
        variables.retain(|name, _| !is_withheld(name));
        variables
    }

    /// What a terminal has to set in order to be like this. It names no secret, since a reply is stored.
    pub fn for_terminal(&self) -> Variables {
        let mut variables = text_of(self.over(&BTreeMap::new()));
        variables.retain(|name, value| sensitivity::of(name, value) == sensitivity::Sensitivity::Plain);
        variables.remove("TERM");
        if self.shell.is_none() && !self.changes.contains_key("PATH") {
            // The rest of a host's `PATH` is not known here.
            variables.remove("PATH");
        }
        variables
    }

    /// A host's own variables are not known here.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        match self.changes.get(name) {
            Some(changed) => changed.as_deref(),
            None => self.shell.as_ref()?.get(name).map(String::as_str),
        }
    }

    fn change(&mut self, name: &str, value: Option<String>) {
        match (&mut self.shell, value) {
            (Some(shell), Some(value)) => drop(shell.insert(name.to_owned(), value)),
            (Some(shell), None) => drop(shell.remove(name)),
            (None, value) => drop(self.changes.insert(name.to_owned(), value)),
        }
    }
}

/// The variables that are text.
pub fn text_of(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Variables {
    let text =
        |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    variables.into_iter().filter_map(text).collect()
}
