//! `coli todo`.

use coli_client::present::{Text, Tone, layout, todo};
use coli_protocol::{State, Todo, command};

use crate::app::App;
use crate::failure::Result;
use crate::follow::Watch;
use crate::terminal::{self, Keyboard};

pub async fn todo(app: &App, rank: bool) -> Result {
    let mut watch = Watch::start(app.client().await?).await?;
    let scored = watch.client.request(command::RefreshTodo::new(rank)).await?.todo;
    watch.news()?;
    if scored.session.is_some() && Keyboard::is_attended() && !app.json {
        let ranking =
            Tone::Quiet.of("That is by the scores. An agent is ranking it, and Ctrl-C leaves it to that.");
        terminal::note(Text::paragraphs([table(&scored, watch.state()), ranking]).newline())?;
    }
    watch.wait_while(|state| state.todo().is_some_and(|todo| todo.session.is_some())).await?;
    let todo = watch.state().todo().unwrap_or(&scored);
    if app.json {
        return terminal::print_json(todo);
    }
    app.list(&todo.items, |_| table(todo, watch.state()), todo::NOTHING)?;
    terminal::note_any(Text::lines(todo.notes.iter().map(|note| Tone::Attention.of(note))))
}

fn table(todo: &Todo, state: &State) -> Text {
    let rows = todo.items.iter().map(|item| todo::cells(item, state));
    layout::table(["WHEN", "WHAT", "TITLE", "NEXT", "WHY"], rows)
}
