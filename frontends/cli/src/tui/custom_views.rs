//! The operator's own lists of issues, one in each `views/*.json`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use coli_protocol::{IssueFilter, IssueState};
use coli_tui::CustomView;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::failure::{Context, Failure, Result};
use crate::programs;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ViewFile {
    name: String,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    describe: String,
    #[serde(default)]
    filter: Filter,
    /// colinear's. Every list of issues has the same columns and order.
    #[serde(default, rename = "columns")]
    _columns: IgnoredAny,
    #[serde(default, rename = "sort")]
    _sort: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Filter {
    team: Option<String>,
    labels: Vec<String>,
    state: Vec<IssueState>,
    project: Option<String>,
    assignee: Option<Assignee>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Assignee {
    Me,
    Any,
}

/// The views in the order of their files' names, and a warning for each file that gives none.
pub fn read(dir: &Path) -> (Vec<CustomView>, Vec<String>) {
    let files = match coli_os::if_found(json_files(dir)) {
        Ok(files) => files.unwrap_or_default(),
        Err(cause) => return (Vec::new(), vec![format!("Cannot read {}: {cause}.", dir.display())]),
    };
    let (mut views, mut warnings) = (Vec::new(), Vec::new());
    for file in files {
        match view(&file, &views) {
            Ok(view) => views.push(view),
            Err(failure) => warnings.push(failure.message),
        }
    }
    (views, warnings)
}

fn json_files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}

fn view(file: &Path, earlier: &[CustomView]) -> Result<CustomView> {
    let left_out = format!("{} is left out", file.display());
    if !file.is_file() {
        return Err(Failure::new(format!("{left_out}: it is not a file.")));
    }
    let ViewFile { name, aliases, describe, filter, .. } =
        serde_json::from_str(&programs::read_text(file)?).context(&left_out)?;
    for word in aliases.iter().chain([&name]) {
        if word.is_empty() || word.contains(char::is_whitespace) {
            return Err(Failure::new(format!("{left_out}: {word:?} must be one word, to follow `:`.")));
        }
        if earlier.iter().any(|view| view.name == *word || view.aliases.contains(word)) {
            return Err(Failure::new(format!("{left_out}: another view is called {word:?}. Rename one.")));
        }
    }
    let filter = IssueFilter::builder()
        .maybe_team(filter.team)
        .labels(filter.labels)
        .states(filter.state)
        .maybe_project(filter.project)
        .mine(matches!(filter.assignee, Some(Assignee::Me)));
    Ok(CustomView { name, aliases, description: describe, filter: filter.build() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_file_is_named_and_hides_no_other() {
        let dir = tempfile::tempdir().unwrap();
        let bugs = "\u{feff}{\"name\": \"bugs\", \"aliases\": [\"b\"],\r\n\
                    \"filter\": {\"labels\": [\"bug\"], \"state\": [\"canceled\"], \"assignee\": \"me\"}}";
        let bad = [
            ("a.json", "{", "line 1"),
            ("c.json", r#"{"name": "b"}"#, "another view"),
            ("d.json", r#"{"name": "d", "filter": {"label": []}}"#, "`labels`"),
            ("e.json", r#"{"name": "e", "filter": {"assignee": "you"}}"#, "`me`"),
            ("f.json", r#"{"name": "two words"}"#, "one word"),
        ];
        for (name, text, _) in bad.into_iter().chain([("b.json", bugs, ""), ("notes.txt", "{", "")]) {
            fs::write(dir.path().join(name), text).unwrap();
        }
        let (views, warnings) = read(dir.path());
        let filters: Vec<_> = views.into_iter().map(|view| view.filter).collect();
        let filter = IssueFilter::builder().labels(vec!["bug".into()]).states(vec![IssueState::Cancelled]);
        assert_eq!(filters, [filter.mine(true).build()]);
        assert_eq!(warnings.len(), bad.len());
        for (warning, (name, _, words)) in warnings.iter().zip(bad) {
            assert!(warning.contains(name) && warning.contains(words), "{warning}");
        }
        assert!(read(&dir.path().join("missing")).1.is_empty());
    }
}
