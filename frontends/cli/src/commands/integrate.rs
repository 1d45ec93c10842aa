//! `coli integrate`.

use coli_protocol::command;
use tokio::signal::unix::{SignalKind, signal};

use super::run;
use crate::app::App;
use crate::args::IntegrateArgs;
use crate::failure::{Context, Failure, Result};
use crate::follow::TaskWatch;
use crate::views;

pub async fn integrate(app: &App, IntegrateArgs { keys, hash, resolve }: IntegrateArgs) -> Result {
    let (config, mut client) = (app.config()?, app.client().await?);
    let Some(hash) = hash else {
        let preview = client.request(command::PreviewIntegration::new(keys)).await?.integration;
        app.result(&preview, || views::integration::preview(app, &preview))?;
        return preview.hash.map(drop).ok_or_else(|| Failure::new(preview.problems.join("\n")));
    };
    let key = client.request(command::Integrate::new(keys, hash).resolve(resolve)).await?.key;
    let mut ctrl_c = signal(SignalKind::interrupt()).context("Cannot listen for Ctrl-C")?;
    let mut watch = TaskWatch::from_now(client, &key).await?;
    let task = watch.task()?.clone();
    run::see_through(app, &config, &task, &mut watch, &mut ctrl_c).await
}
