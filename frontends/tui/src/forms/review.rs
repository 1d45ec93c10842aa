//! The forms that act on a review.

use coli_client::present::review::tag;
use coli_protocol::{
    Choice, Finding, FindingSeverity, IssueKey, LineQuestion, Patch, Review, ReviewKey, ReviewVerdict,
    command,
};

use super::{Field, Form, Submission};
use crate::cx::Severity;
use crate::views::{Document, Preview};

/// For a review that may not exist yet.
pub fn start(key: Option<ReviewKey>, review: Option<&Review>) -> Form {
    let model = Field::line(
        "Model. It stays for all of this review's sessions",
        review.and_then(|it| it.model.as_deref()).unwrap_or_default(),
    );
    let instructions =
        Field::text("Instructions", review.and_then(|it| it.instructions.as_deref()).unwrap_or_default(), 3);
    let (title, first, more) = match &key {
        Some(key) => (format!("Review {key}"), model, vec![instructions]),
        None => (
            "Review".to_owned(),
            Field::line("owner/repo#7, a pull request's address, or a task's key", ""),
            vec![model, instructions],
        ),
    };
    let is_new = review.is_none();
    Form::new(title, first, more, move |fields| {
        let key = key
            .clone()
            .map_or_else(|| fields[0].typed().parse::<ReviewKey>(), Ok)
            .map_err(|error| error.to_string())?;
        let [model, instructions] = [2, 1].map(|back| Patch::Set(fields[fields.len() - back].typed()));
        let start = command::StartReview::new(key.clone()).model(model).instructions(instructions);
        Ok(Submission::then(start, move |_, cx| {
            cx.flash(Severity::Done, format!("An agent is on {key}."));
            if is_new {
                cx.open(Document::new(key));
            }
        }))
    })
}

pub fn chat(key: ReviewKey) -> Form {
    let field = Field::text("For the agent that wrote the review", "", 5);
    Form::of_text(format!("Chat about {key}"), field, "The reply will be under Conversation.", move |text| {
        command::ChatReview::new(key.clone(), text)
    })
}

pub fn ask(key: ReviewKey, lines: LineQuestion) -> Form {
    let title = format!("Ask about {}:{}-{}", lines.file, lines.from, lines.to);
    let model = Field::line("Model, for this question alone", "");
    Form::new(title, Field::text("Leave it empty to have them explained", "", 3), [model], move |fields| {
        let mut question = lines.clone();
        [question.question, question.model] =
            [0, 1].map(|place| Some(fields[place].typed()).filter(|it| !it.is_empty()));
        Ok(Submission::of(
            command::AskReview::new(key.clone(), question),
            "The answer will be at those lines.",
        ))
    })
}

/// Changes `old`, or else adds a finding that starts as `new`.
pub fn finding(key: ReviewKey, old: Option<Finding>, new: Finding) -> Form {
    let mut severities = Vec::from_iter(FindingSeverity::ALL.iter().copied().map(Some));
    severities.extend(new.severity.is_none().then_some(None));
    let choice = |severity: &Option<FindingSeverity>| match severity {
        Some(FindingSeverity::Info) => Choice::new("info", "Never posted"),
        Some(FindingSeverity::Comment) => Choice::new("comment", "Posted with no label, and not counted"),
        other => Choice::new(other.map_or("none", <&str>::from), ""),
    };
    let at = severities.iter().position(|it| *it == new.severity).unwrap_or_default();
    let severity = Field::one_of("Severity", severities.iter().map(choice)).starting_at(at);
    let title = new.place().map_or_else(|| "Finding".to_owned(), |place| format!("Finding at {place}"));
    Form::new(
        title,
        Field::text("Words that you change are yours", &new.comment, 5),
        [severity],
        move |fields| {
            let mut new = new.clone();
            new.comment = fields[0].typed();
            new.severity = fields[1].picked().first().and_then(|place| severities[*place]);
            Ok(Submission::of(
                command::EditFinding::new(key.clone(), old.clone(), Some(new)),
                "The finding is saved.",
            ))
        },
    )
}

pub fn post(key: ReviewKey) -> Form {
    let verdicts = [
        ("Comment", ReviewVerdict::Comment),
        ("Approve", ReviewVerdict::Approve),
        ("Request changes", ReviewVerdict::RequestChanges),
    ];
    let first = Field::one_of("A preview comes next", verdicts.map(|(label, _)| Choice::new(label, "")));
    Form::new(format!("Post on {key}"), first, [Field::text("A note of your own", "", 3)], move |fields| {
        let verdict = fields[0].picked().first().map_or(ReviewVerdict::Comment, |place| verdicts[*place].1);
        let note = Some(fields[1].typed()).filter(|note| !note.is_empty());
        let preview = command::PreviewReview::new(key.clone()).verdict(verdict).note(note.clone());
        let post = command::PostReview::new(key.clone()).verdict(verdict).note(note);
        Ok(Submission::then(preview, |reply, cx| cx.open(Preview::new(post, reply.preview))))
    })
}

pub fn send(key: IssueKey, review: &Review) -> Form {
    let findings = review.findings.clone();
    let requests = review.requests();
    let options = findings.iter().map(|it| {
        let asks_something = requests.contains(it);
        (Choice::new(format!("{} {}", tag(it), it.place().unwrap_or_default()), &it.comment), asks_something)
    });
    let field = Field::any_of("The ticked findings go to its agent, as one message", options);
    Form::new(format!("Findings for {key}"), field, [], move |fields| {
        let chosen = fields[0].picked().into_iter().map(|place| findings[place].clone()).collect::<Vec<_>>();
        Ok(Submission::of(
            command::SendFindings::new(key.clone()).findings(chosen),
            format!("Sent to {key}."),
        ))
    })
}
