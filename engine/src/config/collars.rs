//! `collars/`: the user's own descriptions of terminal interfaces.

use std::collections::BTreeMap;
use std::path::Path;

use coli_config::is_name;
use coli_runtimes::{Collar, TERMINAL_PREFIX};

use super::error::Result;
use super::source::{entries, read_text, unreadable};

/// Each collar's text, by its runtime's name.
pub(super) fn read(dir: &Path) -> Result<BTreeMap<String, String>> {
    let mut collars = BTreeMap::new();
    for file in entries(dir)? {
        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        // Editors and file managers leave hidden files beside those that they open.
        let Some(name) = file_name.strip_suffix(".toml").filter(|name| !name.starts_with('.')) else {
            continue;
        };
        if !is_name(name) {
            return Err(unreadable(&file, "a collar's name has only letters, digits, `-` and `_`"));
        }
        let text = read_text(&file)?;
        Collar::parse(&text).map_err(|error| unreadable(&file, error))?;
        collars.insert(format!("{TERMINAL_PREFIX}{name}"), text);
    }
    Ok(collars)
}
