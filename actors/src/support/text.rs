//! Fitting text from users, issues and agents into a line or a limit.

/// The words of `text` on one line, without control characters.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of `text`, and an ellipsis if it had more.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Like [`clip`], but it keeps the end.
pub fn tail(text: &str, limit: usize) -> String {
    match text.char_indices().nth_back(limit) {
        Some((cut, last)) => format!("…{}", &text[cut + last.len_utf8()..]),
        None => text.to_owned(),
    }
}

/// `LOC-1, LOC-2`
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
