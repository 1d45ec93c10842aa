//! Gives a replica what Claude Code takes from a worktree's main checkout.

use std::path::{Path, PathBuf};
use std::{fs, io};

use coli_os::if_present;
use serde_json::{Map, Value, json};

use super::project_entry;
use crate::replica::copies;
use crate::replica::{Replica, Warnings, config_file, is_gone};
use crate::runtime::config_dir;

pub const MEMORY_SETTING: &str = "autoMemoryDirectory";

const LOCAL_SETTINGS: &str = "settings.local.json";
/// It turns to these where the worktree has none of its own.
const FOLDERS: [&str; 5] = ["agents", "commands", "output-styles", "skills", "workflows"];
const MAX_FOLDER_NAME: usize = 200;

/// Gives the directory of the checkout's auto memory, unless the operator's settings name one.
pub fn lend(replica: &Replica, warnings: &mut Warnings) -> Option<PathBuf> {
    let dir = |default| config_dir(&replica.environment, "CLAUDE_CONFIG_DIR", default);
    let home = dir(".claude").map(|it| replica.worktree.join(it));
    let legacy = home.as_ref().map(|it| it.join(".config.json")).filter(|it| it.exists());
    if let Some(file) = legacy.or_else(|| Some(replica.worktree.join(dir("")?).join(".claude.json"))) {
        let (lender, own) = (replica.lender.to_string_lossy(), replica.dir.to_string_lossy());
        let revise = |text: &str| Ok(project_entry::revise(text, &lender, &own, is_gone)?);
        warnings.check(&file, config_file::update(&file, revise));
    }

    let (from, to) = (replica.lender.join(".claude"), replica.dir.join(".claude"));
    warnings.check(&from, copies::clear(&to, &[&FOLDERS[..], &[LOCAL_SETTINGS]].concat()))?;
    for name in FOLDERS {
        warnings.check(&from.join(name), copies::copy(&from.join(name), &to.join(name)));
    }
    let (from, to) = (from.join(LOCAL_SETTINGS), to.join(LOCAL_SETTINGS));
    let memory = home.and_then(|home| memory_dir(&home, replica, &from));
    warnings.check(&from, copy_settings(&from, &to, memory.as_deref()));
    memory
}

fn memory_dir(home: &Path, replica: &Replica, local_settings: &Path) -> Option<PathBuf> {
    let shared = [home.join("settings.json"), replica.worktree.join(".claude/settings.json")];
    // A file that cannot be read names no directory to Claude Code either.
    let names_one = |file: &Path| read_settings(file).is_ok_and(|it| it.contains_key(MEMORY_SETTING));
    if names_one(local_settings) || shared.iter().any(|file| names_one(file)) {
        return None;
    }
    Some(home.join("projects").join(folder_name(&replica.lender.to_string_lossy())).join("memory"))
}

fn copy_settings(from: &Path, to: &Path, memory: Option<&Path>) -> io::Result<()> {
    match read_settings(from) {
        Ok(mut settings) => {
            settings.extend(memory.map(|dir| (MEMORY_SETTING.to_owned(), json!(dir.to_string_lossy()))));
            fs::write(to, serde_json::to_string_pretty(&settings)?)
        }
        // Claude Code may make more of it, and it may hold deny rules.
        Err(error) => copies::copy(from, to).and(Err(error)),
    }
}

fn read_settings(file: &Path) -> io::Result<Map<String, Value>> {
    // A review's worktree could have a link to a device here.
    if if_present(file.metadata())?.is_some_and(|it| !it.is_file()) {
        return Err(io::Error::other("it is not a file"));
    }
    match if_present(fs::read_to_string(file))? {
        Some(text) if !text.trim().is_empty() => Ok(serde_json::from_str(&text)?),
        _ => Ok(Map::new()),
    }
}

/// What Claude Code calls a project's folder. A long name is cut, and ends in a hash in base 36.
fn folder_name(project: &str) -> String {
    let plain = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let name: String = project.encode_utf16().map(plain).collect();
    if name.len() <= MAX_FOLDER_NAME {
        return name;
    }
    let hash = project.encode_utf16().fold(0_i32, |sum, unit| sum.wrapping_mul(31).wrapping_add(unit.into()));
    let rests = std::iter::successors(Some(hash.unsigned_abs()), |rest| (*rest >= 36).then_some(rest / 36));
    let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..MAX_FOLDER_NAME], String::from_iter(digits.iter().rev()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_folders_name_has_a_dash_for_each_other_unit_of_utf_16() {
        assert_eq!(super::folder_name("/src/my_app.é🦀2"), "-src-my-app----2");
    }
}
