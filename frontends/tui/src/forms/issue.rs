//! The forms that file issues and start tasks.

use std::collections::VecDeque;
use std::path::PathBuf;

use coli_client::present::layout::comma_list;
use coli_protocol::{Choice, DispatchOptions, IssueKey, IssueLink, NewIssue, command, reply};

use super::{Field, Form, Submission, proposal};
use crate::cx::{Cx, Effect, Severity};

/// Dispatches the issues one after the other. A refusal of one does not hold back the rest.
pub fn dispatching(keys: &[IssueKey], options: &DispatchOptions) -> Submission {
    let waiting = keys.iter().map(|key| command::Dispatch::new(key.clone(), options.clone())).collect();
    Submission(Box::new(|cx| Batch { waiting, taken: Vec::new(), refused: Vec::new() }.go_on(cx)))
}

struct Batch {
    waiting: VecDeque<command::Dispatch>,
    taken: Vec<IssueKey>,
    refused: Vec<String>,
}

impl Batch {
    fn go_on(mut self, cx: &mut Cx<'_>) {
        let Some(dispatch) = self.waiting.pop_front() else { return self.report(cx) };
        let key = dispatch.key.clone();
        cx.send(dispatch, |result, cx| {
            match result {
                Ok(_) => self.taken.push(key),
                Err(refusal) => self.refused.push(refusal.message),
            }
            self.go_on(cx);
        });
    }

    fn report(mut self, cx: &mut Cx<'_>) {
        self.refused.dedup();
        let reasons = self.refused.join(" ");
        if self.taken.is_empty() {
            return cx.effects.push(Effect::FormAnswered(Err(reasons)));
        }
        Submission::nothing().send(cx);
        let severity = if self.refused.is_empty() { Severity::Done } else { Severity::Error };
        cx.flash(severity, format!("Dispatched {}. {reasons}", comma_list(&self.taken)).trim_end());
    }
}

pub fn default_options(cx: &Cx<'_>) -> DispatchOptions {
    DispatchOptions::builder().root(&cx.options.root).build()
}

pub fn dispatch(keys: Vec<IssueKey>, root: PathBuf) -> Form {
    let how = [
        Choice::new("Triage first", "A read-only look decides whether to do it, split it or ask."),
        Choice::new("Go straight to the work", ""),
        Choice::new("Manual", "Cut the worktree, and start no agent until you resume it."),
    ];
    let more = [
        Field::line("Model", ""),
        Field::line("Repository", ""),
        Field::text("Instructions", "", 3),
        Field::line("Scope: paths, separated by commas", ""),
        Field::line("Host", ""),
    ];
    Form::new(format!("Dispatch {}", comma_list(&keys)), Field::one_of("How", how), more, move |fields| {
        let given = |place: usize| Some(fields[place].typed()).filter(|typed| !typed.is_empty());
        let paths = Vec::from_iter(given(4).iter().flat_map(|typed| typed.split(',')).map(String::from));
        let options = DispatchOptions::builder()
            .triage(fields[0].picked() == [0])
            .manual(fields[0].picked() == [2])
            .maybe_model(given(1))
            .maybe_repo(given(2))
            .maybe_instructions(given(3))
            .maybe_host(given(5))
            .scope(paths.try_into().map_err(|cause| format!("Wrong scope: {cause}."))?)
            .root(&root);
        Ok(dispatching(&keys, &options.build()))
    })
}

/// `start` has what is known already, such as the project.
pub fn new_issue(start: NewIssue, cx: &Cx<'_>) -> Form {
    let then = ["Dispatch it", "Only file it", "Have an agent write it up first"];
    let then = Field::one_of("Then", then.map(|label| Choice::new(label, "")));
    let [title, description, labels] = fields(&start, 4);
    let root = cx.options.root.clone();
    Form::new("New issue", title, [description, labels, then], move |fields| {
        let issue = filled_in(&start, fields);
        if fields[3].picked() == [2] {
            return Ok(proposal::writing_up(issue, &root));
        }
        let dispatches = fields[3].picked() == [0];
        Ok(Submission::then(command::CreateIssue::new(issue), move |reply::Key { key, .. }, cx| {
            cx.flash(Severity::Done, format!("Filed {key}."));
            if dispatches {
                cx.order(
                    command::Dispatch::new(key.clone(), default_options(cx)),
                    format!("Filed and dispatched {key}."),
                );
            }
        }))
    })
}

pub(super) fn fields(issue: &NewIssue, description_lines: u16) -> [Field; 3] {
    [
        Field::line("Title", &issue.title),
        Field::text("Description", &issue.description, description_lines),
        Field::line("Labels, separated by commas", &issue.labels.join(", ")),
    ]
}

/// `start`, with what is now in its [`fields`].
pub(super) fn filled_in(start: &NewIssue, fields: &[Field]) -> NewIssue {
    let mut issue = start.clone();
    let labels = fields[2].typed();
    issue.title = fields[0].typed();
    issue.description = fields[1].typed();
    issue.labels = labels.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect();
    issue
}

/// Offers the open sub-issues that have no task yet, if there are any.
pub fn pick_sub_issues(parent: &IssueKey, links: &[IssueLink], cx: &mut Cx<'_>) {
    let free: Vec<_> =
        links.iter().filter(|link| link.state.is_open() && cx.state.task(&link.key).is_none()).collect();
    if free.is_empty() {
        return cx.flash(Severity::Note, format!("{parent} has no sub-issues left to dispatch."));
    }
    let choices = free.iter().map(|link| (Choice::new(format!("{} {}", link.key, link.title), ""), true));
    let keys: Vec<_> = free.iter().map(|link| link.key.clone()).collect();
    let mut options = default_options(cx);
    if let Some(task) = cx.state.task(parent) {
        options.model = task.model.clone();
        options.instructions = task.instructions.clone();
        options.root = Some(task.repo_path.clone());
        options.host = task.host().map(String::from);
    }
    let field = Field::any_of("Dispatch", choices);
    cx.form(Form::new(format!("Sub-issues of {parent}"), field, [], move |fields| {
        let picked: Vec<_> = fields[0].picked().into_iter().map(|place| keys[place].clone()).collect();
        if picked.is_empty() { Err("None is ticked.".to_owned()) } else { Ok(dispatching(&picked, &options)) }
    }));
}
