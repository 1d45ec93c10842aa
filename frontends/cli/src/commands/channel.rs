//! `coli chan`.

use coli_client::present::{Text, channel};
use coli_protocol::{ChannelName, Timestamp, command};

use crate::app::App;
use crate::args::ChannelCommand;
use crate::failure::Result;
use crate::follow::Watch;
use crate::terminal::{self, text_or_stdin};
use crate::views::channel as view;
use crate::views::clock;

pub async fn manage(app: &App, command: ChannelCommand) -> Result {
    match command {
        ChannelCommand::List => {
            let none =
                "No channels yet. With the `coordination` experiment on, each family and project gets one.";
            let channels = app.request(command::ListChannels::new()).await?.channels;
            app.list(&channels, |all| view::table(all, Timestamp::now()), none)
        }
        ChannelCommand::Read { of, follow: true } => follow(app, of.channel).await,
        ChannelCommand::Read { of, .. } => {
            let channel = app.request(command::GetChannel::new(of.channel)).await?.channel;
            let none = channel::no_posts(&channel.name);
            app.list(
                &channel.posts,
                |posts| Text::lines(posts.iter().map(|it| channel::post(it, clock()))),
                &none,
            )
        }
        ChannelCommand::Post { to, text } => {
            let post = command::PostToChannel::new(to.channel, text_or_stdin(text).await?);
            let channel = app.request(post).await?.channel;
            let read = app.command(format!("chan read {}", channel.name.as_str()));
            app.result(&channel, || format!("Posted in {}. `{read}` tells who has had it.", channel.name))
        }
        ChannelCommand::Leases => {
            let none = "No agent holds a resource.";
            let leases = app.request(command::ListLeases::new()).await?.leases;
            app.list(&leases, |all| view::leases(all, Timestamp::now()), none)
        }
    }
}

async fn follow(app: &App, channel: ChannelName) -> Result {
    let mut watch = Watch::start(app.client().await?).await?;
    let name = watch.client.request(command::GetChannel::new(channel)).await?.channel.name;
    let mut printed = 0;
    loop {
        watch.news()?;
        let posts = watch.state().channel(&name).map_or(&[][..], |channel| &channel.posts);
        for post in posts.iter().filter(|post| post.number > printed) {
            if app.json {
                terminal::print_json_line(post)?
            } else {
                terminal::print(channel::post(post, clock()))?
            }
        }
        printed = posts.last().map_or(0, |post| post.number);
        watch.changed().await?;
    }
}
