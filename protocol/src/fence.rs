//! The fence of JSON that ends a review's document or a plan's draft. This module is internal to coli.

use std::ops::Range;

use serde::de::{DeserializeOwned, IgnoredAny};

pub struct Fence<T> {
    /// From its first backtick to its last.
    pub span: Range<usize>,
    pub content: T,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FenceError {
    #[error("The document has no `{0}` fence.")]
    Missing(&'static str),
    #[error("The `{name}` fence on line {line} cannot be read: {cause}.")]
    Unreadable { name: &'static str, line: usize, cause: String },
}

/// Each line that opens a fence of this name: its number, and where it is.
pub fn openings<'a>(document: &'a str, name: &'a str) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
    let lines = document.split_inclusive('\n').scan(0, |at, line| {
        *at += line.len();
        Some(*at - line.len()..*at)
    });
    (1..).zip(lines).filter(move |(_, line)| {
        let label = document[line.clone()].trim().strip_prefix("```");
        label.is_some_and(|label| label.trim_start_matches('`').trim().eq_ignore_ascii_case(name))
    })
}

/// The last fence, since prose may quote one. It ends where its JSON does, and not at the next backticks,
/// which may be inside one of its strings.
pub fn locate<T: DeserializeOwned>(document: &str, name: &'static str) -> Result<Fence<T>, FenceError> {
    let (line, opening) = openings(document, name).last().ok_or(FenceError::Missing(name))?;
    let unreadable = |cause: String| FenceError::Unreadable { name, line, cause };
    let rest = &document[opening.end..];
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<T>();
    let content = match values.next() {
        Some(Ok(content)) => content,
        Some(Err(cause)) => return Err(unreadable(format!("{cause} of the fence"))),
        None => return Err(unreadable("it is empty".to_owned())),
    };
    let after = rest[values.byte_offset()..].trim_start();
    if !after.is_empty() && !after.starts_with("```") {
        return Err(unreadable("something follows its JSON".to_owned()));
    }
    Ok(Fence { span: opening.start..document.len() - after.trim_start_matches('`').len(), content })
}

/// The prose of a draft that may have one fence, and that fence or nothing.
pub fn split<'a>(draft: &'a str, name: &'static str) -> Result<(String, &'a str), FenceError> {
    let second = |line| FenceError::Unreadable {
        name,
        line,
        cause: "it is the second, and a draft has one".to_owned(),
    };
    if let Some((line, _)) = openings(draft, name).nth(1) {
        return Err(second(line));
    }
    let span = match locate::<IgnoredAny>(draft, name) {
        Err(FenceError::Missing(_)) => 0..0,
        found => found?.span,
    };
    // One can also open on the line that closes the first.
    if openings(&draft[span.end..], name).next().is_some() {
        return Err(second(draft[..span.end].lines().count()));
    }
    let prose = format!("{}\n\n{}", draft[..span.start].trim(), draft[span.end..].trim());
    Ok((prose.trim().to_owned(), &draft[span]))
}
