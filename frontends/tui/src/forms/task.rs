//! The forms that act on a task.

use coli_client::present;
use coli_client::present::layout::comma_list;
use coli_protocol::{Choice, LOCAL_HOST, Patch, Question, Recipient, Task, command};

use super::{Field, Form, Submission};
use crate::cx::Severity;

pub fn answer(task: &Task) -> Option<Form> {
    let key = task.key.clone();
    let set = task.question.as_ref()?;
    let id = set.id.clone();
    let mut fields = set.questions.iter().map(question);
    Some(Form::new(format!("{key} asks"), fields.next()?, fields, move |fields| {
        let answers = fields.iter().map(Field::answer).collect();
        Ok(Submission::of(
            command::Answer::new(key.clone(), answers).question(id.clone()),
            format!("{key} has its answer."),
        ))
    }))
}

fn question(question: &Question) -> Field {
    let options = question.options.iter().cloned();
    match (question.options.is_empty(), question.multi_select) {
        (true, _) => Field::text(&question.text, "", 2),
        (_, true) => Field::any_of(&question.text, options.map(|option| (option, false))).or_text(),
        (_, false) => Field::one_of(&question.text, options).or_text(),
    }
}

pub fn message(to: Recipient) -> Form {
    let label = if to == Recipient::All {
        "For every task that is under way"
    } else {
        "For the agent. It wakes a task that rests"
    };
    Form::new(format!("Message to {to}"), Field::text(label, "", 6), [], move |fields| {
        let send = command::Send::new(to.clone(), fields[0].typed(), true);
        Ok(Submission::then(send, |reply, cx| match &reply.keys[..] {
            [] => cx.flash(Severity::Note, "No task is under way, so none has it."),
            keys => cx.flash(Severity::Done, format!("Sent to {}.", comma_list(keys))),
        }))
    })
}

pub fn edit(task: &Task) -> Form {
    let pr = task.open_pr().map(|pr| pr.number.to_string()).unwrap_or_default();
    let more = [
        Field::text("Instructions", task.instructions.as_deref().unwrap_or_default(), 3),
        Field::line("Repository", &task.repo),
        Field::line("Pull request. A number pins it, and none lets go", &pr),
        switch("Rebase on a conflict", task.auto_rebase),
        switch("Dispatch new sub-issues", task.auto_dispatch_subs),
    ];
    let key = task.key.clone();
    let repo = task.repo.clone();
    Form::new(
        format!("Edit {key}"),
        Field::line("Model", task.model.as_deref().unwrap_or_default()),
        more,
        move |fields| {
            let pinned = match fields[3].typed().trim_start_matches('#') {
                typed if typed == pr => Patch::Keep,
                "" | "none" => Patch::Clear,
                typed => Patch::Set(
                    typed.parse().map_err(|_| format!("{typed:?} is not a pull request's number."))?,
                ),
            };
            let edit = command::Edit::new(key.clone())
                .model(Patch::Set(fields[0].typed()))
                .instructions(Patch::Set(fields[1].typed()))
                .repo(Some(fields[2].typed()).filter(|typed| *typed != repo))
                .pr(pinned)
                .auto_rebase(switched(&fields[4]))
                .auto_dispatch_subs(switched(&fields[5]));
            Ok(Submission::of(edit, format!("{key} is changed, from its next session.")))
        },
    )
}

pub fn handover(task: &Task) -> Form {
    let key = task.key.clone();
    let field = Field::line("The model, such as opus, gpt-5.5 or gemini/gemini-2.5-pro", "");
    Form::new(format!("Hand {key} over"), field, [], move |fields| {
        let model = fields[0].typed();
        let done = format!("{key} is handed over to {model}.");
        Ok(Submission::of(command::Handover::new(key.clone(), model), done))
    })
}

pub fn move_to_host(task: &Task) -> Form {
    let key = task.key.clone();
    let from = task.host().unwrap_or(LOCAL_HOST);
    let how = [
        Choice::new("Fetch its work first", ""),
        Choice::new(format!("{from} is lost for good"), "Go on from the last checkpoint that was fetched."),
    ];
    let to = Field::line("To: a name under `hosts`, or local", "");
    Form::new(format!("Move {key} from {from}"), to, [Field::one_of("How", how)], move |fields| {
        let host = fields[0].typed();
        let lost = fields[1].picked() == [1];
        let done = format!("{key} has moved to {host}.");
        Ok(Submission::of(command::Move::new(key.clone(), host).lost(lost), done))
    })
}

fn switch(label: &str, value: Option<bool>) -> Field {
    let options = ["As configured", "On", "Off"].map(|label| Choice::new(label, ""));
    Field::one_of(label, options).starting_at(value.map_or(0, |is_on| if is_on { 1 } else { 2 }))
}

fn switched(field: &Field) -> Patch<bool> {
    if field.picked() == [0] { Patch::Clear } else { Patch::Set(field.picked() == [1]) }
}

pub fn split(task: &Task) -> Option<Form> {
    let shown = Some(task.split_to_approve().to_vec()).filter(|items| !items.is_empty())?;
    let reason = match &task.triage {
        Some(triage) if task.proposed_split.is_empty() => &triage.reason,
        _ => "Its coordinator proposes these. With none ticked, they are discarded",
    };
    let items = shown.iter().map(|item| {
        let after = if item.blocked_by.is_empty() {
            String::new()
        } else {
            format!(" (after {})", comma_list(&item.blocked_by))
        };
        (Choice::new(format!("{}{after}", item.title), &item.description), true)
    });
    let then = Field::one_of("Then", [Choice::new("Dispatch them", ""), Choice::new("Only file them", "")]);
    let key = task.key.clone();
    let items = Field::any_of(reason, items);
    Some(Form::new(format!("Split {key}"), items, [then], move |fields| {
        let approve = command::ApproveSplit::new(key.clone())
            .drop(unticked(&fields[0], shown.len()))
            .dispatch(fields[1].picked() == [0])
            .shown(shown.clone());
        Ok(Submission::then(approve, |reply, cx| match &reply.keys[..] {
            [] => cx.flash(Severity::Done, present::task::SPLIT_DISCARDED),
            keys => cx.flash(Severity::Done, format!("Filed {}.", comma_list(keys))),
        }))
    }))
}

pub fn replies(task: &Task) -> Form {
    let options = task.replies.iter().map(|reply| (Choice::new(&reply.text, &reply.about), true));
    let key = task.key.clone();
    let shown = Vec::from_iter(task.replies.iter().map(|reply| reply.text.clone()));
    let field =
        Field::any_of("The ticked replies are posted in your name, and the others discarded", options);
    Form::new(format!("Replies on {key}"), field, [], move |fields| {
        let post = command::PostReplies::new(key.clone())
            .drop(unticked(&fields[0], shown.len()))
            .shown(shown.clone());
        Ok(Submission::of(post, format!("Replies posted: {}.", fields[0].picked().len())))
    })
}

/// Numbered from 1.
fn unticked(field: &Field, count: usize) -> Vec<u32> {
    let picked = field.picked();
    (0..count).zip(1..).filter(|(place, _)| !picked.contains(place)).map(|(_, number)| number).collect()
}
