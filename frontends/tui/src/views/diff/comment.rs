//! The operator's comments on lines of a diff.

use super::parse::{File, Kind, Line};

#[derive(Clone, PartialEq)]
pub struct Comment {
    pub path: String,
    pub line: Line,
    pub text: String,
}

impl Comment {
    pub fn is_on(&self, path: &str, line: &Line) -> bool {
        self.line == *line && self.path == path
    }
}

/// After the diff has changed, each comment moves to the nearest line that reads as its own did. A line
/// that has gone is put at the end of its file, so that whatever will be sent can be seen and changed.
pub fn follow(comments: &mut [Comment], files: &mut Vec<File>) {
    let mut taken: Vec<(String, Line)> = Vec::new();
    for Comment { path, line, .. } in comments {
        let place = files.iter().position(|file| file.path == *path).unwrap_or_else(|| {
            files.push(File { path: path.clone(), ..File::default() });
            files.len() - 1
        });
        let lines = &mut files[place].lines;
        let is_free = |other: &Line| !taken.iter().any(|(file, own)| file == path && own == other);
        let alike = lines.iter().filter(|it| (it.kind, &it.text) == (line.kind, &line.text) && is_free(it));
        match alike.min_by_key(|other| other.number.abs_diff(line.number)) {
            Some(moved) => *line = moved.clone(),
            None => {
                let text = "This line has changed since your comment:".to_owned();
                lines.extend([Line { kind: Kind::Note, number: 0, text }, line.clone()]);
            }
        }
        taken.push((path.clone(), line.clone()));
    }
}

pub fn message(comments: &[Comment]) -> String {
    let each = comments.iter().map(|Comment { path, line, text }| {
        let side = if line.kind == Kind::Removed { " (a removed line, by its old number)" } else { "" };
        format!("\n\n{path}:{}{side}\n> {}\n{text}", line.number, line.text)
    });
    format!("Comments on your change:{}", each.collect::<String>())
}
