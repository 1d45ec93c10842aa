//! What `/` keeps.

use coli_protocol::IssueKey;

/// Words that must all be found, in any letter case. With none, everything is kept.
#[derive(Debug, Clone, Default, PartialEq, Eq, derive_more::Deref)]
pub struct Filter(String);

impl Filter {
    pub fn new(typed: &str) -> Self {
        Self(typed.trim().to_lowercase())
    }

    pub fn keeps(&self, texts: &[&str]) -> bool {
        self.0.split_whitespace().all(|word| found(word, texts))
    }

    /// A word that is a whole key of this item's team keeps that item alone: `CAD-4` is not `CAD-41`.
    pub fn keeps_keyed(&self, key: &IssueKey, texts: &[&str]) -> bool {
        self.0.split_whitespace().all(|word| match word.parse::<IssueKey>() {
            Ok(typed) if typed.prefix().eq_ignore_ascii_case(key.prefix()) => typed == *key,
            _ => found(word, &[key.as_str()]) || found(word, texts),
        })
    }
}

fn found(word: &str, texts: &[&str]) -> bool {
    texts.iter().any(|text| text.to_lowercase().contains(word))
}
