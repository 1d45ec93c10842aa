//! The hidden mark in what the tracker posts.

use coli_protocol::OperationId;

use crate::github::posts;

/// Unlike [`posts::marked`], it changes nothing in `text`, and shortens nothing.
pub(super) fn with_mark(text: &str, id: &OperationId) -> String {
    format!("{text}{}", posts::marked("", id))
}

/// Takes away the marks, and the blank line that came with the last.
pub(super) fn without_marks(body: String) -> String {
    if !posts::is_marked(&body) {
        return body;
    }
    let text: String = body.split_inclusive('\n').filter(|line| !posts::is_marked(line)).collect();
    text.strip_suffix("\n\n").or(text.strip_suffix("\r\n\r\n")).unwrap_or(&text).to_owned()
}
