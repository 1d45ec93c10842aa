//! The text that coli posts: within GitHub's limits, and marked as coli's own.

use coli_protocol::OperationId;

use crate::http::cut_to;

const BODY_LIMIT: usize = 65_536;
const TITLE_LIMIT: usize = 256;
/// How much of a long body's end is kept. The line that closes the issue is there.
const END_KEPT: usize = 2000;
const GAP: &str = "\n\n*(shortened to fit)*\n\n";

const MARK_START: &str = "<!-- coli:";
const MARK_END: &str = " -->";

pub fn title(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if length(&line) <= TITLE_LIMIT { line } else { format!("{}…", cut_to(&line, TITLE_LIMIT - 1)) }
}

/// A text that is too long loses its middle.
pub fn body(text: &str) -> String {
    if length(text) <= BODY_LIMIT {
        return text.to_owned();
    }
    let end = &text[text.ceil_char_boundary(text.len() - END_KEPT)..];
    format!("{}{GAP}{end}", cut_to(text, BODY_LIMIT - GAP.len() - length(end)))
}

/// A body that ends in a hidden mark, by which a repeat finds it.
pub fn marked(text: &str, id: &OperationId) -> String {
    body(&format!("{}\n\n{MARK_START}{id}{MARK_END}", text.trim_end()))
}

pub fn has_mark(text: &str, id: &OperationId) -> bool {
    marks(text).any(|mark| mark == id.as_str())
}

pub fn is_marked(text: &str) -> bool {
    marks(text).next().is_some()
}

/// Whether two texts differ only as GitHub's editor makes them differ.
pub fn reads_same(one: &str, other: &str) -> bool {
    one.trim().lines().eq(other.trim().lines())
}

/// A mark has a line to itself, so a person who quotes a post is not taken for coli.
fn marks(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.trim_end().strip_prefix(MARK_START)?.strip_suffix(MARK_END))
}

/// In UTF-16 units, the strictest way to count "characters".
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_post_keeps_its_start_its_end_and_its_mark() {
        let id = OperationId::new("op-1");
        for filler in ["x", "é", "🦀"] {
            let post = marked(&format!("Start {} Closes #7", filler.repeat(BODY_LIMIT)), &id);
            assert!((BODY_LIMIT - 1..=BODY_LIMIT).contains(&length(&post)));
            assert!(post.starts_with("Start") && post.contains("Closes #7") && has_mark(&post, &id));
            assert!(length(&title(&filler.repeat(300))) <= TITLE_LIMIT);
        }
        assert_eq!(body(&"x".repeat(BODY_LIMIT)).len(), BODY_LIMIT);
    }

    #[test]
    fn a_quoted_mark_is_none() {
        assert!(is_marked("Done.\r\n\r\n<!-- coli:op-1 -->\r\n"));
        assert!(!is_marked("> Done.\n> <!-- coli:op-1 -->\n\nIt is not."));
        assert!(!has_mark("<!-- coli:op-10 -->", &OperationId::new("op-1")));
    }
}
