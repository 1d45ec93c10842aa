//! The `findings` fence of a review's document. This module is internal to coli.

use serde_json::Value;

use crate::fence::{self, Fence, FenceError};
use crate::{Finding, FindingAuthor};

pub fn locate(document: &str) -> Result<Fence<Vec<Value>>, FenceError> {
    fence::locate(document, "findings")
}

pub fn read(document: &str) -> Result<Vec<Finding>, FenceError> {
    Ok(locate(document)?.content.iter().filter_map(finding).collect())
}

/// The document with these findings in its fence. One that has no fence gets one.
pub fn write(document: &str, findings: &[Finding]) -> Result<String, FenceError> {
    let fence = format!("```findings\n{:#}\n```", serde_json::json!(findings));
    match locate(document) {
        Ok(Fence { span, .. }) => Ok([&document[..span.start], &fence, &document[span.end..]].concat()),
        Err(FenceError::Missing(_)) => {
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
