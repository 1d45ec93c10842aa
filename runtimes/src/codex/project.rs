//! Gives a replica what Codex takes from a worktree's main checkout: its trust and its hooks.

use std::path::Path;
use std::{fs, io};

use coli_os::if_present;
use toml_edit::DocumentMut;

use super::project_entries;
use crate::replica::copies;
use crate::replica::{Replica, Warnings, config_file, is_gone};
use crate::runtime::config_dir;

const CONFIG: &str = "config.toml";
const HOOKS: &str = "hooks.json";

pub fn lend(replica: &Replica, warnings: &mut Warnings) {
    if let Some(home) = config_dir(&replica.environment, "CODEX_HOME", ".codex") {
        let file = replica.worktree.join(home).join(CONFIG);
        let (lender, own) = (replica.lender.to_string_lossy(), replica.dir.to_string_lossy());
        let revise = |text: &str| project_entries::revise(text, &lender, &own, is_gone);
        warnings.check(&file, config_file::update(&file, revise));
    }
    let (from, to) = (replica.lender.join(".codex"), replica.dir.join(".codex"));
    if warnings.check(&from, copies::clear(&to, &[CONFIG, HOOKS])).is_some() {
        warnings.check(&from.join(HOOKS), copies::copy(&from.join(HOOKS), &to.join(HOOKS)));
        warnings.check(&from.join(CONFIG), copy_hooks(&from.join(CONFIG), &to.join(CONFIG)));
    }
}

/// Codex takes the rest of this file from the worktree, and it may hold secrets.
fn copy_hooks(from: &Path, to: &Path) -> io::Result<()> {
    let Some(text) = if_present(fs::read_to_string(from))? else { return Ok(()) };
    let mut config: DocumentMut = project_entries::parse(&text)?;
    config.retain(|key, _| key == "hooks");
    config.set_trailing("");
    fs::write(to, config.to_string())
}
