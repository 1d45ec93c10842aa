//! What leaves of a review. It follows from the findings alone, so the prose cannot get out.

use coli_config::SignoffScope;
use coli_protocol::patch::{self, File};
use coli_protocol::{
    Error, ErrorCode, Finding, FindingSeverity, InlineComment, ReviewPayload, ReviewPreview, ReviewVerdict,
};

use super::{Digest, Record};
use crate::settings::Settings;

impl Record {
    fn require_findings(&self) -> Result<(), Error> {
        self.require_document()?;
        // Or findings on one commit would go up as the verdict on another.
        if self.review.finished_commit.is_some() && self.review.finished_commit != self.review.commit {
            let key = &self.review.key;
            return Err(Error::wrong_state(format!(
                "The round on its new commit did not finish. `coli review start {key}` does it again."
            )));
        }
        match &self.review.problem {
            Some(problem) => {
                Err(Error::wrong_state(format!("{problem} Mend it in the file, or ask the agent to.")))
            }
            None => Ok(()),
        }
    }
}

/// `diff` is that of the reviewed commit.
pub fn preview(
    record: &Record,
    diff: &str,
    wanted: ReviewVerdict,
    note: Option<&str>,
    settings: &Settings,
) -> Result<ReviewPreview, Error> {
    record.require_findings()?;
    let review = &record.review;
    let (Some(pr), Some(commit)) = (&review.pr, &review.commit) else {
        let key = &review.key;
        return Err(Error::new(
            ErrorCode::Unsupported,
            format!("The review of {key} is for its own agent: `coli review send {key}`."),
        ));
    };
    let verdict = if pr.is_mine { ReviewVerdict::Comment } else { wanted };
    let unposted = review.unposted();
    let files = patch::files(diff);
    let mut findings = Vec::from_iter(review.lead().into_iter().chain(&unposted).cloned());
    findings.iter_mut().for_each(|finding| finding.comment = settings.secrets.redact(&finding.comment));
    let note = note.map(str::trim).filter(|note| !note.is_empty());
    let (body, comments) = compose(&findings, &files, note, settings);
    let payload =
        ReviewPayload::builder().verdict(verdict).commit(commit).body(body).comments(comments).build();

    let repeats = review.posts.last().is_some_and(|post| post.verdict == verdict && post.commit == *commit);
    let has_news = note.is_some() || !unposted.is_empty();
    if repeats && !has_news || record.notes.last_payload.as_ref() == Some(&payload) {
        return Err(Error::wrong_state(format!(
            "The review of {} has been posted, and has nothing new.",
            review.key
        )));
    }
    if verdict != ReviewVerdict::Approve && payload.body.is_empty() && payload.comments.is_empty() {
        return Err(Error::wrong_state("It has no finding to post. Add one or a note, or approve."));
    }
    let strays = findings.iter().filter(|it| it.line.is_some() && patch::anchor_of(&files, it).is_none());
    let mut warnings = Vec::from_iter(
        strays
            .filter_map(Finding::place)
            .map(|place| format!("{place} is outside the diff, so its finding goes in the body.")),
    );
    if !review.posted.is_empty() {
        warnings.push("The findings that have been posted before are left out.".to_owned());
    }
    if verdict != wanted {
        warnings
            .push(format!("The pull request is your own, so this goes as a comment, and not as {wanted}."));
    }
    if review.is_outdated() {
        warnings.push(format!(
            "The author has pushed {:.10} since. This is about {commit:.10}, which was reviewed.",
            pr.head
        ));
    }
    let hash = Digest::of(&serde_json::json!(payload).to_string()).0;
    Ok(ReviewPreview::builder().payload(payload).hash(hash).warnings(warnings).build())
}

fn compose(
    findings: &[Finding],
    files: &[File],
    note: Option<&str>,
    settings: &Settings,
) -> (String, Vec<InlineComment>) {
    let is_for_body_only = settings.pr_signoff_scope == SignoffScope::Body;
    let lead = findings.iter().find(|it| it.is_verdict());
    let mut comments = Vec::new();
    let mut agents = Vec::new();
    let mut operators = Vec::new();
    for finding in findings.iter().filter(|it| lead.is_none_or(|lead| !std::ptr::eq(*it, lead))) {
        let is_agents = finding.by.is_agent();
        match patch::anchor_of(files, finding).zip(finding.line) {
            Some(((file, _), line)) => {
                let mut body = format!("{}{}", label(finding), finding.comment);
                if is_agents && !is_for_body_only {
                    body.extend(settings.pr_signoff.iter().map(|signoff| format!("\n\n{signoff}")));
                }
                comments.push(InlineComment::builder().path(&files[file].path).line(line).body(body).build());
            }
            None => {
                let place = finding.place().map(|place| format!("`{place}`: ")).unwrap_or_default();
                let paragraphs = if is_agents { &mut agents } else { &mut operators };
                paragraphs.push(format!("{}{place}{}", label(finding), finding.comment));
            }
        }
    }
    let is_lead_operators = lead.is_some_and(|it| !it.by.is_agent());
    let quotes_agent = !agents.is_empty() || lead.is_some() && !is_lead_operators;
    let is_signed = quotes_agent || is_for_body_only && findings.iter().any(|it| it.by.is_agent());
    let signoff = if is_signed { settings.pr_signoff.clone() } else { None };
    // A signoff signs what is above it. So the operator's words come below it, or are set off by a rule.
    let rule = (signoff.is_some() && is_lead_operators).then(|| "---".to_owned());
    let signed = rule.into_iter().chain(agents).chain(signoff);
    let paragraphs =
        headline(lead, findings).into_iter().chain(signed).chain(operators).chain(note.map(String::from));
    (Vec::from_iter(paragraphs).join("\n\n"), comments)
}

/// `Looks good — 1 nit.`
fn headline(lead: Option<&Finding>, findings: &[Finding]) -> Option<String> {
    let counted = [
        (FindingSeverity::Blocking, "blocking", "blocking"),
        (FindingSeverity::Consider, "to consider", "to consider"),
        (FindingSeverity::Nit, "nit", "nits"),
        (FindingSeverity::Praise, "praise", "praise"),
    ];
    let counts = counted.into_iter().filter_map(|(severity, one, many)| {
        let count = findings.iter().filter(|it| it.severity == Some(severity)).count();
        (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
    });
    match (lead.map(|lead| &lead.comment), crate::support::text::list(counts)) {
        (words, tally) if tally.is_empty() => words.cloned(),
        (Some(words), tally) => Some(format!("{} — {tally}.", words.trim_end_matches('.'))),
        (None, tally) => Some(format!("{tally}.")),
    }
}

fn label(finding: &Finding) -> String {
    // A fence opens only at the start of a line.
    let gap = if finding.comment.starts_with("```") { "\n" } else { " " };
    finding
        .severity
        .filter(|it| *it != FindingSeverity::Comment)
        .map(|it| format!("**{it}:**{gap}"))
        .unwrap_or_default()
}

/// The findings that go to a task's agent, and the message that they make.
pub fn for_the_task(record: &Record, chosen: Option<Vec<Finding>>) -> Result<(Vec<Finding>, String), Error> {
    record.require_findings()?;
    let findings = chosen.unwrap_or_else(|| record.review.requests());
    if findings.is_empty() {
        return Err(Error::wrong_state("There is no finding to send."));
    }
    if !findings.iter().all(|it| record.review.findings.contains(it)) {
        return Err(Error::new(ErrorCode::Conflict, "A finding has changed since you saw it. Look again."));
    }
    let each = findings.iter().map(|it| {
        let place = crate::support::text::one_line(&it.place().unwrap_or_else(|| "In general".to_owned()));
        let severity = it.severity.map(|severity| format!(" ({severity})")).unwrap_or_default();
        format!("\n\n{place}{severity}\n{}", crate::support::prompts::quote(&it.comment))
    });
    let message = format!(
        "I have picked these from a review of your change. Mend each, or say why not.{}",
        String::from_iter(each)
    );
    Ok((findings, message))
}

#[cfg(test)]
mod tests {
    use coli_protocol::findings_fence;
    use serde_json::{Value, json};

    use super::*;

    const DIFF: &str = "diff --git a/old.rs b/new.rs\nrename from old.rs\nrename to new.rs\n--- a/old.rs\n+++ b/new.rs\n\
        @@ -4,3 +4,2 @@\n kept\n-gone\n-gone\n+added\n";

    fn composed(
        findings: Value,
        note: Option<&str>,
        is_for_body_only: Option<bool>,
    ) -> (String, Vec<String>) {
        let findings = findings_fence::read(&format!("```findings\n{findings}\n```")).unwrap();
        let mut settings = Settings::default();
        if let Some(is_for_body_only) = is_for_body_only {
            settings.pr_signoff = Some("(bot)".into());
            settings.pr_signoff_scope = if is_for_body_only { SignoffScope::Body } else { SignoffScope::All };
        }
        let (body, comments) = compose(&findings, &patch::files(DIFF), note, &settings);
        (
            body.replace("\n\n", " | "),
            comments
                .iter()
                .map(|it| format!("{}:{} {}", it.path, it.line, it.body.replace("\n\n", " | ")))
                .collect(),
        )
    }

    #[test]
    fn a_finding_goes_inline_only_where_a_hunk_shows_its_line() {
        let findings = json!([
            {"file": "old.rs", "line": 5, "severity": "nit", "comment": "Renamed."},
            {"comment": "Looks good."},
            {"file": "./new.rs", "line": 4, "severity": "comment", "comment": "Why?"},
            {"file": "new.rs", "line": 6, "severity": "nit", "comment": "Only the old file has a 6 here."},
            {"file": "new.rs", "severity": "blocking", "comment": "No line."},
            {"comment": "A second remark."},
        ]);
        let (body, comments) = composed(findings, Some("Thanks!"), None);
        assert_eq!(comments, ["new.rs:5 **nit:** Renamed.", "new.rs:4 Why?"]);
        assert_eq!(
            body,
            "Looks good — 1 blocking, 2 nits. | **nit:** `new.rs:6`: Only the old file has a 6 here. | \
             **blocking:** `new.rs`: No line. | A second remark. | Thanks!"
        );
    }

    #[test]
    fn the_signoff_is_under_the_agents_words_and_never_the_operators() {
        let inline = |by: &str| json!({"file": "new.rs", "line": 5, "comment": "Inline.", "by": by});
        let loose = |by: &str| json!({"severity": "comment", "comment": format!("From {by}."), "by": by});
        let lead = |by: &str| json!({"comment": "Fine.", "by": by});
        let cases = [
            (json!([lead("agent"), inline("agent")]), false, "Fine. | (bot) | Note.", " | (bot)"),
            (json!([lead("agent"), inline("agent")]), true, "Fine. | (bot) | Note.", ""),
            (json!([lead("you"), inline("agent")]), false, "Fine. | Note.", " | (bot)"),
            (json!([inline("agent")]), true, "(bot) | Note.", ""),
            (json!([lead("you"), inline("you")]), true, "Fine. | Note.", ""),
            (
                json!([lead("agent"), loose("you"), loose("agent"), inline("you")]),
                false,
                "Fine. | From agent. | (bot) | From you. | Note.",
                "",
            ),
            (
                json!([lead("you"), loose("agent"), inline("you")]),
                false,
                "Fine. | --- | From agent. | (bot) | Note.",
                "",
            ),
        ];
        for (findings, is_for_body_only, body, signed) in cases {
            let expected = (body.to_owned(), vec![format!("new.rs:5 Inline.{signed}")]);
            assert_eq!(composed(findings, Some("Note."), Some(is_for_body_only)), expected);
        }
    }
}
