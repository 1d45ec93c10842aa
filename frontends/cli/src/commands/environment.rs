//! `coli env`: the names of the variables that a repository's tasks get.

use coli_client::present::layout::comma_list;
use coli_client::present::{Text, Tone};
use coli_protocol::{RepoEnvironment, command};

use super::dispatch::from_anywhere;
use crate::app::App;
use crate::args::EnvCommand;
use crate::failure::Result;
use crate::views::details;

pub async fn manage(app: &App, command: Option<EnvCommand>, repo: Option<String>) -> Result {
    let repo = from_anywhere(app, repo)?;
    let root = Some(app.cwd()?);
    let reply = match command {
        None => app.request(command::GetEnvironment::new().repo(repo).root(root)).await?,
        Some(EnvCommand::Update) => {
            app.request(command::UpdateEnvironment::new().repo(repo).root(root)).await?
        }
    };
    app.result(&reply.environment, || view(app, &reply.environment))
}

fn view(app: &App, environment: &RepoEnvironment) -> Text {
    let RepoEnvironment { repo, is_from_a_shell, names, secrets, lacking, .. } = environment;
    let origin = if *is_from_a_shell {
        "the shell that last dispatched there"
    } else {
        "the daemon, until a shell dispatches there"
    };
    let lost = (!lacking.is_empty()).then(|| {
        Tone::Attention
            .of(comma_list(lacking))
            .quiet(format!(" (`{}` supplies them)", app.command("env update")))
    });
    details([
        ("repository", repo.display().to_string().into()),
        ("from", origin.into()),
        ("variables", comma_list(names.iter().filter(|name| !secrets.contains(name))).into()),
        ("secrets", comma_list(secrets.iter().filter(|name| !lacking.contains(name))).into()),
        ("lost", lost.into()),
    ])
}
