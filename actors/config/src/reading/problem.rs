//! What is wrong with one value, in the operator's words.

use std::fmt::Display;

use serde::de::{Error, Expected, Unexpected};

/// Each displays as the rest of a sentence that starts with the key.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("is not a known key. The nearest is `{}`.", nearest(key, known.iter().copied()))]
    Unknown { key: String, known: &'static [&'static str] },
    #[error("is missing. Add it.")]
    Missing(&'static str),
    #[error("{0}")]
    Wrong(String),
}

impl Problem {
    /// As the error of whichever deserializer is at work.
    pub fn raise<E: Error>(self) -> E {
        match self {
            Self::Unknown { key, known } => E::unknown_field(&key, known),
            Self::Missing(key) => E::missing_field(key),
            Self::Wrong(problem) => E::custom(problem),
        }
    }

    pub fn not_among(text: &str, choices: &[&str]) -> Self {
        let all = Vec::from_iter(choices.iter().map(|name| format!("{name:?}"))).join(", ");
        let nearest = nearest(text, choices.iter().copied());
        Self::Wrong(format!("cannot be {text:?}. The nearest is {nearest:?}. It takes {all}."))
    }
}

impl<T: AsRef<str>> From<T> for Problem {
    fn from(problem: T) -> Self {
        Self::Wrong(problem.as_ref().to_owned())
    }
}

impl Error for Problem {
    fn custom<T: Display>(problem: T) -> Self {
        Self::Wrong(problem.to_string())
    }

    /// It names the value's type and not the value, which may be a secret.
    fn invalid_type(found: Unexpected, wanted: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Unit => "null",
            Unexpected::Bool(_) => "true or false",
            Unexpected::Str(_) => "text in quotes",
            Unexpected::Seq => "a list",
            Unexpected::Map => "a map",
            _ => "a number",
        };
        let wanted = wanted.to_string();
        let wanted = match wanted.as_str() {
            "a boolean" => "true or false",
            "a JSON number" => "a number",
            "a string" => "text in quotes",
            "a sequence" => "a list",
            other if other == "a map" || other.starts_with("struct ") => "a map of keys",
            own_words => own_words,
        };
        Self::Wrong(format!("must be {wanted}, not {found}."))
    }

    fn unknown_variant(text: &str, choices: &'static [&'static str]) -> Self {
        Self::not_among(text, choices)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::Unknown { key: key.to_owned(), known }
    }

    fn missing_field(key: &'static str) -> Self {
        Self::Missing(key)
    }
}

pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> &'a str {
    let folded = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let typed = folded(typed);
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &folded(name));
    names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
