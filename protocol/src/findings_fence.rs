//! The `findings` fence of a review's document. This module is internal to coli.

use std::ops::Range;

use serde_json::Value;

use crate::{Finding, FindingAuthor};

pub struct Fence {
    /// From its first backtick to its last.
    pub span: Range<usize>,
    items: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FenceError {
    #[error("The document has no `findings` fence.")]
    Missing,
    #[error("The `findings` fence on line {line} is not one JSON array: {cause}.")]
    Unreadable { line: usize, cause: String },
}

/// The last fence, since prose may quote one. It ends where its JSON does, and not at the next backticks,
/// which may be those of a suggestion inside a comment.
pub fn locate(document: &str) -> Result<Fence, FenceError> {
    let lines = document.split_inclusive('\n').scan(0, |at, line| {
        *at += line.len();
        Some((*at - line.len()..*at, line))
    });
    let (number, (opening, _)) =
        (1..).zip(lines).filter(|(_, (_, line))| opens(line)).last().ok_or(FenceError::Missing)?;
    let unreadable = |cause: String| FenceError::Unreadable { line: number, cause };
    let rest = &document[opening.end..];
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Vec<Value>>();
    let items = match values.next() {
        Some(Ok(items)) => items,
        Some(Err(cause)) => return Err(unreadable(format!("{cause} of the fence"))),
        None => return Err(unreadable("it is empty".to_owned())),
    };
    let after = rest[values.byte_offset()..].trim_start();
    if !after.is_empty() && !after.starts_with("```") {
        return Err(unreadable("something follows the array".to_owned()));
    }
    Ok(Fence { span: opening.start..document.len() - after.trim_start_matches('`').len(), items })
}

fn opens(line: &str) -> bool {
    line.trim()
        .strip_prefix("```")
        .is_some_and(|name| name.trim_start_matches('`').trim().eq_ignore_ascii_case("findings"))
}

pub fn read(document: &str) -> Result<Vec<Finding>, FenceError> {
    Ok(locate(document)?.items.iter().filter_map(finding).collect())
}

/// The document with these findings in its fence. One that has no fence gets one.
pub fn write(document: &str, findings: &[Finding]) -> Result<String, FenceError> {
    let fence = format!("```findings\n{:#}\n```", serde_json::json!(findings));
    match locate(document) {
        Ok(Fence { span, .. }) => Ok([&document[..span.start], &fence, &document[span.end..]].concat()),
        Err(FenceError::Missing) => {
            Ok(format!("{}\n\n{fence}\n", document.trim_end()).trim_start().to_owned())
        }
        Err(unreadable) => Err(unreadable),
    }
}

/// Only a missing comment loses a finding. Any other field that makes no sense counts as absent.
fn finding(item: &Value) -> Option<Finding> {
    let text = |name: &str| item[name].as_str().map(str::trim).filter(|text| !text.is_empty());
    let written_line =
        || text("line")?.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok();
    let line = item["line"].as_u64().or_else(written_line).and_then(|line| u32::try_from(line).ok());
    let is_operators = text("by").is_some_and(|by| by.eq_ignore_ascii_case("you"));
    Some(Finding {
        comment: text("comment")?.to_owned(),
        file: text("file").map(String::from),
        line: line.filter(|line| *line > 0),
        severity: text("severity").and_then(|severity| severity.parse().ok()),
        by: if is_operators { FindingAuthor::Operator } else { FindingAuthor::Agent },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FindingSeverity;

    const SUGGESTING: &str = "Prose.\n\n```findings\n[{\"file\": \"a.rs\", \"line\": 2, \"severity\": \"nit\", \
        \"comment\": \"Try:\\n```rust\\nlet b = [1];\\n```\"},\n{\"comment\": \"Fine\"}]\n```\nAfter.\n";

    #[test]
    fn a_code_fence_in_a_comment_does_not_end_the_findings() {
        let quoting = format!("It adds\n```findings\n[]\n```\nto the docs.\n{SUGGESTING}");
        for document in [SUGGESTING, &SUGGESTING.replace('\n', "\r\n"), &quoting] {
            let findings = read(document).unwrap();
            assert_eq!(findings[0].comment, "Try:\n```rust\nlet b = [1];\n```");
            assert!(findings[1].is_verdict());
        }
        assert_eq!(write(SUGGESTING, &[]).unwrap(), "Prose.\n\n```findings\n[]\n```\nAfter.\n");
    }

    #[test]
    fn only_a_missing_comment_loses_a_finding() {
        let items = r#"[{"file": "a"}, 7, {"comment": "x", "line": "L12-14", "severity": "Nit", "by": "You"},
            {"comment": "y", "file": null, "line": -1, "severity": "grave"}]"#;
        let findings = read(&format!("```findings\n{items}")).unwrap();
        let first = Finding::builder()
            .comment("x")
            .line(12)
            .severity(FindingSeverity::Nit)
            .by(FindingAuthor::Operator);
        assert_eq!(findings, [first.build(), Finding::builder().comment("y").build()]);
    }

    #[test]
    fn a_broken_fence_is_never_read_as_empty_or_written_over() {
        for content in ["", "[{\"comment\": \"x\"},]\n```", "{}\n```", "[] []\n```"] {
            let document = format!("Prose.\n```findings\n{content}");
            assert!(matches!(read(&document), Err(FenceError::Unreadable { line: 2, .. })), "{content}");
            assert!(write(&document, &[]).is_err());
        }
    }

    #[test]
    fn fuzz_documents() {
        coli_fuzz::text(&[SUGGESTING], |document| {
            if let Ok(findings) = read(document) {
                assert_eq!(read(&write(document, &findings).unwrap()), Ok(findings));
            }
        });
    }
}
