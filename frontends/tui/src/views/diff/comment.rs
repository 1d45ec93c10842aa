//! The operator's comments on lines of a diff.

use coli_protocol::patch::{File, Kind, Line};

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

/// After the diff has changed, each comment moves with its line. A line that has gone is put at the end of
/// its file, so that whatever will be sent can be seen and changed.
pub fn follow(comments: &mut [Comment], before: &[File], files: &mut Vec<File>) {
    let mut taken: Vec<(String, Line)> = Vec::new();
    for Comment { path, line, .. } in comments {
        let place = files.iter().position(|file| file.path == *path).unwrap_or_else(|| {
            files.push(File { path: path.clone(), ..File::default() });
            files.len() - 1
        });
        let old = before.iter().find(|file| file.path == *path).map_or(&[][..], |file| &file.lines);
        let lines = &mut files[place].lines;
        let is_free = |other: &&Line| !taken.iter().any(|(file, own)| file == path && own == *other);
        match successor(line, old, lines).filter(is_free) {
            Some(moved) => *line = moved.clone(),
            None => {
                let text = "This line has changed since your comment:".to_owned();
                lines.extend([Line { kind: Kind::Note, number: 0, text }, line.clone()]);
            }
        }
        taken.push((path.clone(), line.clone()));
    }
}

/// A line is known by its text if no other has that, and else by its neighbours too: one `}` is not another.
fn successor<'a>(line: &Line, old: &[Line], new: &'a [Line]) -> Option<&'a Line> {
    let alike = |lines: &[Line]| -> Vec<usize> {
        (0..lines.len()).filter(|&at| (lines[at].kind, &lines[at].text) == (line.kind, &line.text)).collect()
    };
    let neighbours = |lines: &[Line], at: usize| {
        let code =
            |at: Option<usize>| lines.get(at?).filter(|it| it.kind != Kind::Note).map(|it| it.text.clone());
        (code(at.checked_sub(1)), code(Some(at + 1)))
    };
    let was_at = old.iter().position(|own| own == line)?;
    let candidates = alike(new);
    let is_unique = candidates.len() == 1 && alike(old).len() == 1;
    let same =
        candidates.into_iter().filter(|&at| is_unique || neighbours(new, at) == neighbours(old, was_at));
    same.map(|at| &new[at]).min_by_key(|other| other.number.abs_diff(line.number))
}

pub fn message(comments: &[Comment]) -> String {
    let each = comments.iter().map(|Comment { path, line, text }| {
        let side = if line.kind == Kind::Removed { " (a removed line, by its old number)" } else { "" };
        format!("\n\n{path}:{}{side}\n> {}\n{text}", line.number, line.text)
    });
    format!("Comments on your change:{}", each.collect::<String>())
}
