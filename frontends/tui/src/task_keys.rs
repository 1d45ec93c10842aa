//! The keys that act on the selected task, in every view that has one.
//!
//! `suits` only picks the hints. Whether a command applies is for the daemon to say.

use coli_client::present::landing;
use coli_protocol::{Command, Hold, IssueKey, Recipient, Status, Task, command};

use crate::cx::{Cx, LoopAction, Severity};
use crate::keys::{Binding, bind};
use crate::{forms, views};

type Run = fn(&Task, &mut Cx<'_>);

#[derive(Clone, Copy)]
pub struct Action {
    pub suits: fn(&Task) -> bool,
    pub run: Run,
}

const fn when(suits: fn(&Task) -> bool, run: Run) -> Action {
    Action { suits, run }
}

/// A key that only the help lists.
const fn unhinted(names: &'static [&'static str], help: &'static str, run: Run) -> Binding<Action> {
    bind(names, "", help, when(|_| false, run))
}

pub const KEYS: &[Binding<Action>] = &[
    bind(&["a"], "answer", "Answer its questions", when(|task| task.question.is_some(), answer)),
    bind(
        &["A"],
        "split",
        "Review and approve the proposed split",
        when(|task| !task.split_to_approve().is_empty(), split),
    ),
    bind(
        &["p"],
        "replies",
        "Review and post the agent's replies",
        when(|task| !task.replies.is_empty(), replies),
    ),
    bind(
        &["r"],
        "resume",
        "Resume it, hand a manual task to an agent, or start a tracking task's coordinator",
        when(rests, resume),
    ),
    bind(
        &["f"],
        "force",
        "Start it ahead of its blockers",
        when(is_blocked, |task, cx| force(task, false, cx)),
    ),
    bind(
        &["F"],
        "stack",
        "Start it on its blocker's branch",
        when(is_blocked, |task, cx| force(task, true, cx)),
    ),
    bind(
        &["u"],
        "sub-issues",
        "Pick sub-issues to dispatch",
        when(|task| task.status == Status::Tracking, sub_issues),
    ),
    bind(
        &["v"],
        "diff",
        "Show its diff",
        when(|task| task.worktree.is_some(), |task, cx| views::go_to(&format!("diff {}", task.key), cx)),
    ),
    bind(&["d"], "ready", "Promote its draft", when(is_unpromoted, |task, cx| ready(task, false, cx))),
    bind(
        &["D"],
        "ready anyway",
        "Promote its draft despite blockers or unchecked work",
        when(is_held_back, |task, cx| ready(task, true, cx)),
    ),
    bind(
        &["L"],
        "land",
        "Put its promoted change in the landing queue",
        when(|task| rests_on_offer(task) && task.is_promoted(), land),
    ),
    unhinted(
        &["B"],
        "Land several promoted changes at once, when green, or past the branch's protection",
        |task, cx| {
            show(forms::landing::land(cx.state), task, "promoted change, and neither has any other task", cx)
        },
    ),
    unhinted(&["N"], "Discard its draft, and keep its branch", |task, cx| {
        show(task.open_pr().map(|_| forms::landing::discard(task)), task, "draft to discard", cx)
    }),
    unhinted(&["U"], "Start a task that reverts what it has landed", revert),
    bind(&["M"], "message", "Send its agent a message", when(|task| !task.status.is_finished(), message)),
    bind(
        &["x"],
        "cancel",
        "Stop it, resumably, or take it out of the landing queue",
        when(
            |task| {
                task.status.is_in_flight()
                    || task.maintenance.is_some()
                    || task.session.is_some()
                    || task.queued_landing().is_some()
            },
            cancel,
        ),
    ),
    bind(
        &["s"],
        "attach",
        "Take over its conversation in this terminal, or enter its agent's window",
        when(|task| task.conversation.is_some(), attach),
    ),
    unhinted(&["S"], "Open a shell in its worktree", shell),
    unhinted(&["m"], "Edit its model, instructions, repository or pull request", |task, cx| {
        cx.form(forms::task::edit(task))
    }),
    unhinted(&["H"], "Hand its work over to another model", |task, cx| cx.form(forms::task::handover(task))),
    unhinted(&["W"], "Move its work to another host", |task, cx| cx.form(forms::task::move_to_host(task))),
    unhinted(&["V"], "Have an agent review its change, or open that review", review),
    unhinted(&["Z"], "Compact its conversation when its agent is next idle", compact),
    unhinted(&["c"], "Dispatch it again, with options", dispatch),
    unhinted(&["b"], "Rebase its pull request", rebase),
    unhinted(&["C"], "List its checkpoints, to rewind to one", |task, cx| {
        cx.open(views::Checkpoints::new(task.key.clone()))
    }),
    unhinted(&["E"], "Post triage's verdict on its issue", escalate),
    unhinted(&["X"], "Forget it. Its issue and its work stay", forget),
    bind(
        &["enter"],
        "open",
        "Show it in full",
        when(|_| true, |task, cx| cx.open(views::TaskView::new(task.key.clone()))),
    ),
];

fn rests(task: &Task) -> bool {
    matches!(task.status, Status::Error | Status::Interrupted) || task.hold == Some(Hold::AwaitingStart)
}

fn is_blocked(task: &Task) -> bool {
    task.status == Status::Blocked
}

fn rests_on_offer(task: &Task) -> bool {
    task.status == Status::PrOpen && task.maintenance.is_none() && task.queued_landing().is_none()
}

fn is_unpromoted(task: &Task) -> bool {
    rests_on_offer(task) && !task.is_promoted()
}

fn is_held_back(task: &Task) -> bool {
    is_unpromoted(task) && !task.lands_after().is_empty()
}

/// Asks first, and names the task, since the selection may have moved under the operator's hand.
fn confirm<C: Into<Command>>(
    task: &Task,
    question: &str,
    command: impl FnOnce(IssueKey) -> C,
    done: &str,
    cx: &mut Cx<'_>,
) {
    let command: Command = command(task.key.clone()).into();
    let done = format!("{} {done}", task.key);
    cx.confirm(format!("{question} {}, \"{}\"?", task.key, task.title), |cx| cx.order(command, done));
}

fn show(form: Option<forms::Form>, task: &Task, lacks: &str, cx: &mut Cx<'_>) {
    match form {
        Some(form) => cx.form(form),
        None => cx.flash(Severity::Note, format!("{} has no {lacks}.", task.key)),
    }
}

fn answer(task: &Task, cx: &mut Cx<'_>) {
    if cx.has_window(task) {
        return attach(task, cx);
    }
    show(forms::task::answer(task), task, "open question", cx);
}

fn split(task: &Task, cx: &mut Cx<'_>) {
    show(forms::task::split(task), task, "split to approve", cx);
}

fn replies(task: &Task, cx: &mut Cx<'_>) {
    show((!task.replies.is_empty()).then(|| forms::task::replies(task)), task, "replies waiting", cx);
}

fn sub_issues(task: &Task, cx: &mut Cx<'_>) {
    forms::issue::pick_sub_issues(&task.key, &task.sub_issues, cx);
}

fn message(task: &Task, cx: &mut Cx<'_>) {
    cx.form(forms::task::message(Recipient::Task(task.key.clone())));
}

fn dispatch(task: &Task, cx: &mut Cx<'_>) {
    cx.form(forms::issue::dispatch(vec![task.key.clone()], cx.options.root.clone()));
}

fn resume(task: &Task, cx: &mut Cx<'_>) {
    let done = if task.status == Status::Tracking { "has its coordinator started" } else { "is resumed" };
    cx.order(command::Resume::new(task.key.clone()), format!("{} {done}.", task.key));
}

fn force(task: &Task, stack: bool, cx: &mut Cx<'_>) {
    cx.order(
        command::Force::new(task.key.clone()).stack(stack),
        format!("{} starts ahead of its blockers.", task.key),
    );
}

fn ready(task: &Task, force: bool, cx: &mut Cx<'_>) {
    let question = if force { "Despite what holds it back, promote" } else { "Promote" };
    confirm(task, question, |key| command::Ready::new(key).force(force), "is ready to land.", cx);
}

fn land(task: &Task, cx: &mut Cx<'_>) {
    let order = command::QueueLanding::new(vec![task.key.clone()]);
    let question = format!("Merge {}, \"{}\"? ({})", task.key, task.title, landing::facts_in_brief(task));
    cx.confirm(question, |cx| cx.then(order, forms::landing::announce));
}

fn revert(task: &Task, cx: &mut Cx<'_>) {
    let order = command::Revert::new(task.key.clone());
    let key = task.key.clone();
    cx.confirm(format!("Start a task that reverts {key}, \"{}\"?", task.title), move |cx| {
        cx.then(order, move |reply, cx| cx.flash(Severity::Done, format!("{} reverts {key}.", reply.key)));
    });
}

fn cancel(task: &Task, cx: &mut Cx<'_>) {
    match task.queued_landing() {
        Some(_) => confirm(task, "Do not land", command::Cancel::new, "has left the landing queue.", cx),
        None => confirm(task, "Stop", command::Cancel::new, "is stopped.", cx),
    }
}

fn rebase(task: &Task, cx: &mut Cx<'_>) {
    confirm(task, "Rebase and push", command::Rebase::new, "is being rebased.", cx);
}

fn compact(task: &Task, cx: &mut Cx<'_>) {
    confirm(task, "When it is idle, compact the conversation of", command::Compact::new, "is compacted.", cx);
}

fn escalate(task: &Task, cx: &mut Cx<'_>) {
    confirm(task, "Post triage's verdict on", command::Escalate::new, "has the verdict as a comment.", cx);
}

fn forget(task: &Task, cx: &mut Cx<'_>) {
    confirm(task, "Forget", command::Forget::new, "is forgotten.", cx);
}

fn attach(task: &Task, cx: &mut Cx<'_>) {
    let key = task.key.clone();
    let is_elsewhere = is_elsewhere(task, cx);
    let attach = move |cx: &mut Cx<'_>| {
        if is_elsewhere {
            return cx.in_loop(LoopAction::Coli(vec!["attach".into(), key.to_string()]));
        }
        let open = command::Attach::new(key.clone(), std::process::id());
        cx.lend_terminal(open, command::Detach::new(key.clone()), |cx| offer_to_carry_on(key, cx));
    };
    match task.session {
        Some(_) if !cx.has_window(task) => {
            cx.confirm(format!("Stop the agent of {}, and take over its conversation?", task.key), attach)
        }
        _ => attach(cx),
    }
}

fn is_elsewhere(task: &Task, cx: &Cx<'_>) -> bool {
    cx.options.is_remote || task.workplace.is_some()
}

fn offer_to_carry_on(key: IssueKey, cx: &mut Cx<'_>) {
    if cx.state.task(&key).is_some_and(|task| task.status == Status::Interrupted) {
        cx.confirm(format!("Have {key} carry on in the background?"), move |cx| {
            cx.order(command::Resume::new(key.clone()), format!("{key} carries on."));
        });
    }
}

fn shell(task: &Task, cx: &mut Cx<'_>) {
    match &task.worktree {
        Some(_) if is_elsewhere(task, cx) => {
            cx.in_loop(LoopAction::Coli(vec!["shell".into(), task.key.to_string()]))
        }
        Some(_) => cx.then(command::Shell::new(task.key.clone(), std::process::id()), |shell, cx| {
            cx.in_loop(LoopAction::Shell(shell.cwd, shell.env));
        }),
        None => cx.flash(Severity::Note, format!("{} has no worktree.", task.key)),
    }
}

fn review(task: &Task, cx: &mut Cx<'_>) {
    let key = task.key.clone().into();
    match cx.state.review(&key) {
        Some(_) => cx.open(views::Document::new(key)),
        None => cx.form(forms::review::start(Some(key), None)),
    }
}
