//! What a tracker asks of the text that it is given. `what` starts a sentence: "A comment".

use coli_protocol::MAX_TEXT_BYTES;

use crate::{ProviderError, Result};

pub(super) fn bounded<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(ProviderError::Refused(format!(
            "{what} can be at most {MAX_TEXT_BYTES} bytes, and this one is {}. Shorten it.",
            text.len()
        )));
    }
    Ok(text)
}

/// Bounded, and more than white space.
pub(super) fn filled<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    if text.trim().is_empty() {
        return Err(ProviderError::Refused(format!("{what} cannot be empty.")));
    }
    bounded(what, text)
}

/// The form in which names are compared.
pub(super) fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

pub(super) fn day(text: &str) -> Result<&str> {
    let text = text.trim();
    // jiff reads other shapes too, such as 20300131.
    match text.parse::<jiff::civil::Date>() {
        Ok(date) if date.year() >= 0 && date.to_string() == text => Ok(text),
        _ => Err(ProviderError::Refused(format!(
            "{text:?} is not a day of the calendar. Write it as YYYY-MM-DD, such as 2030-01-31."
        ))),
    }
}

/// Ends a "not found" message with what there is.
pub(super) fn choices<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("{name:?}")).collect();
    if names.is_empty() {
        "Create it first.".into()
    } else {
        format!("Create it, or use one of: {}.", names.join(", "))
    }
}
