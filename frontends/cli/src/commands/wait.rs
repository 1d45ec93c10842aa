//! `coli wait`.

use std::time::Duration;

use coli_client::present::units;
use coli_protocol::{Status, Task, command};

use crate::app::App;
use crate::args::WaitArgs;
use crate::failure::{Failure, Result};
use crate::follow::{News, TaskWatch};
use crate::views;

pub async fn wait(app: &App, args: WaitArgs) -> Result {
    let mut watch = TaskWatch::from_now(app.client().await?, &args.key).await?;
    watch.client.request(command::GetTask::new(args.key.clone())).await?;
    let timeout = args.timeout.unwrap_or(Duration::MAX);
    let Ok(task) = tokio::time::timeout(timeout, reach(&mut watch, &args.until)).await else {
        let task = watch.task()?;
        let (key, status, waited) = (&task.key, task.status.phrase(), units::duration(timeout));
        let why = app.command(format!("why {key}"));
        return Err(Failure::new(format!(
            "After {waited}, {key} is {status}. `{why}` says what it waits for."
        )));
    };
    let task = task?;
    app.result(&task, || views::task::one_line(&task))
}

async fn reach(watch: &mut TaskWatch, wanted: &[Status]) -> Result<Task> {
    loop {
        // A status that came and went between two looks counts too.
        for news in watch.news().await? {
            if let News::Status(task) = news
                && wanted.contains(&task.status)
            {
                return Ok(*task);
            }
        }
        match watch.task()? {
            task if wanted.contains(&task.status) => return Ok(task.clone()),
            task if task.status.is_finished() => {
                let (key, status) = (&task.key, task.status.phrase());
                return Err(Failure::new(format!(
                    "{key} is {status}, so there is nothing more to wait for."
                )));
            }
            _ => watch.changed().await?,
        }
    }
}
