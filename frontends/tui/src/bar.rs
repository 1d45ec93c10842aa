//! The line at the foot, while it takes typing or a yes or no.

use crate::cx::{Cx, Later};
use crate::text::clean;
use crate::views;

pub enum Bar {
    Command(String),
    Filter(String),
    Confirm(String, Later),
}

/// Applies a key that edits a line.
pub fn edit(line: &mut String, key: &str) {
    match key {
        "backspace" => drop(line.pop()),
        "ctrl-u" => line.clear(),
        "ctrl-w" => line.truncate(line.trim_end().rfind(' ').map_or(0, |space| space + 1)),
        "space" => line.push(' '),
        typed if typed.chars().count() == 1 => paste(line, typed),
        _ => {}
    }
}

pub fn paste(line: &mut String, text: &str) {
    line.push_str(&clean(text).replace('\n', " "));
}

/// The commands that `typed` could become: views by name, and after a name, tasks by key.
pub fn completions(typed: &str, cx: &Cx<'_>) -> Vec<String> {
    const SHOWN: usize = 12;
    let typed = typed.trim_start().to_lowercase();
    let starts = |text: &str, start: &str| text.to_lowercase().starts_with(start);
    match typed.split_once(' ') {
        Some((name, key)) if views::takes_a_key(name) => {
            let keys = cx.state.tasks().map(|task| task.key.as_str()).filter(|own| starts(own, key.trim()));
            keys.take(SHOWN).map(|key| format!("{name} {key}")).collect()
        }
        Some(_) => Vec::new(),
        None => views::names(cx.options).filter(|name| starts(name, &typed)).map(str::to_owned).collect(),
    }
}
