//! `coli todo`.

use coli_client::reviews::subject;
use coli_protocol::{State, Todo, Urgency, command};

use crate::app::App;
use crate::failure::Result;
use crate::follow::Watch;
use crate::terminal::{self, Keyboard, Text, style};

pub async fn todo(app: &App, rank: bool) -> Result {
    let mut watch = Watch::start(app.client().await?).await?;
    let scored = watch.client.request(command::RefreshTodo::new(rank)).await?.todo;
    watch.news()?;
    if scored.session.is_some() && Keyboard::is_attended() && !app.json {
        let ranking = Text::styled(
            style::QUIET,
            "That is by the scores. An agent is ranking it, and Ctrl-C leaves it to that.",
        );
        terminal::note(Text::paragraphs([table(&scored, watch.state()), ranking]).newline())?;
    }
    while watch.state().todo().is_some_and(|todo| todo.session.is_some()) {
        watch.changed().await?;
    }
    let todo = watch.state().todo().unwrap_or(&scored);
    if app.json {
        return terminal::print_json(todo);
    }
    app.list(&todo.items, |_| table(todo, watch.state()), "Nothing needs you.")?;
    terminal::note_any(Text::lines(todo.notes.iter().map(|note| Text::styled(style::ATTENTION, note))))
}

fn table(todo: &Todo, state: &State) -> Text {
    let rows = todo.items.iter().map(|item| {
        let when = match item.urgency {
            _ if item.is_handled(state) => Text::styled(style::GOOD, "done"),
            _ if item.is_left_out => Text::styled(style::QUIET, "left out"),
            Urgency::Now => Text::styled(style::ATTENTION, item.urgency),
            urgency => Text::styled(style::PLAIN, urgency),
        };
        let reason = Text::styled(style::QUIET, &item.reason);
        [
            when,
            Text::styled(style::STRONG, subject(item)),
            item.title.as_str().into(),
            item.next.as_str().into(),
            reason,
        ]
    });
    terminal::table(["WHEN", "WHAT", "TITLE", "NEXT", "WHY"], rows)
}
