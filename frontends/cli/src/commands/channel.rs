//! `coli chan`.

use coli_protocol::{ChannelName, Command, Timestamp};

use crate::app::App;
use crate::args::ChannelCommand;
use crate::failure::Result;
use crate::follow::Watch;
use crate::terminal::{self, Text, text_or_stdin};
use crate::views::channel as view;

pub async fn manage(app: &App, command: ChannelCommand) -> Result {
    match command {
        ChannelCommand::List => {
            let none =
                "No channels yet. With the `coordination` experiment on, each family and project gets one.";
            app.list(&app.client().await?.channels().await?, |all| view::table(all, Timestamp::now()), none)
        }
        ChannelCommand::Read { of, follow: true } => follow(app, of.channel).await,
        ChannelCommand::Read { of, .. } => {
            let channel =
                app.client().await?.channel_from(Command::GetChannel { channel: of.channel }).await?;
            let none = format!("Nothing has been posted in {}.", channel.name);
            app.list(&channel.posts, |posts| Text::lines(posts.iter().map(view::post)), &none)
        }
        ChannelCommand::Post { to, text } => {
            let post = Command::PostToChannel { channel: to.channel, text: text_or_stdin(text).await? };
            let channel = app.client().await?.channel_from(post).await?;
            let read = app.command(format!("chan read {}", channel.name.as_str()));
            app.result(&channel, || format!("Posted in {}. `{read}` tells who has had it.", channel.name))
        }
        ChannelCommand::Leases => {
            let none = "No agent holds a resource.";
            app.list(&app.client().await?.leases().await?, |all| view::leases(all, Timestamp::now()), none)
        }
    }
}

async fn follow(app: &App, channel: ChannelName) -> Result {
    let mut watch = Watch::start(app.client().await?).await?;
    let (name, mut printed) = (watch.client.channel_from(Command::GetChannel { channel }).await?.name, 0);
    loop {
        watch.news()?;
        let posts = watch.state().channel(&name).map_or(&[][..], |channel| &channel.posts);
        for post in posts.iter().filter(|post| post.number > printed) {
            if app.json { terminal::print_json_line(post)? } else { terminal::print(view::post(post))? }
        }
        printed = posts.last().map_or(0, |post| post.number);
        watch.changed().await?;
    }
}
