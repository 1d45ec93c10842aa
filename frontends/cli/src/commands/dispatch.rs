//! Starting tasks, and changing their options.

use std::path::Path;

use coli_client::present::Text;
use coli_client::{Client, ClientError};
use coli_protocol::{DispatchOptions, IssueKey, Patch, Task, command};

use super::steer;
use crate::app::App;
use crate::args::{DispatchFlags, EditArgs};
use crate::failure::{Context, Failure, Result};
use crate::terminal::optional_text;
use crate::views;

/// A key that is refused does not hold up the ones after it.
pub async fn dispatch(app: &App, keys: Vec<IssueKey>, flags: DispatchFlags) -> Result {
    let options = options(app, flags).await?;
    let mut client = app.client().await?;
    let (mut tasks, mut refused) = (Vec::new(), None::<Failure>);
    for key in keys {
        match start(&mut client, key, &options).await {
            Ok(task) => tasks.push(task),
            Err(ClientError::Refused(error)) => {
                refused = Some(match refused {
                    Some(earlier) => earlier.then(error),
                    None => error.into(),
                });
            }
            Err(error) => return Err(error.into()),
        }
    }
    if !tasks.is_empty() {
        app.result(&tasks, || Text::lines(tasks.iter().map(views::task::one_line)))?;
    }
    refused.map_or(Ok(()), Err)
}

pub(super) async fn start(
    client: &mut Client,
    key: IssueKey,
    options: &DispatchOptions,
) -> std::result::Result<Task, ClientError> {
    client.request(command::Dispatch::new(key.clone(), options.clone())).await?;
    Ok(client.request(command::GetTask::new(key)).await?.task)
}

pub(super) async fn options(app: &App, flags: DispatchFlags) -> Result<DispatchOptions> {
    Ok(DispatchOptions::builder()
        .triage(!flags.no_triage)
        .manual(flags.manual)
        .maybe_model(flags.model)
        .maybe_host(flags.host)
        .maybe_repo(from_anywhere(app, flags.repo)?)
        .scope(flags.scope.try_into().map_err(|cause| Failure::usage(format!("Wrong `--scope`: {cause}.")))?)
        .root(app.cwd()?)
        .maybe_instructions(optional_text(flags.instructions).await?)
        .build())
}

pub async fn edit(app: &App, args: EditArgs) -> Result {
    let edit = command::Edit::new(args.key.clone())
        .model(patch(args.model))
        .instructions(patch(optional_text(args.instructions).await?))
        .pr(args.pr.unwrap_or_default())
        .auto_rebase(args.auto_rebase.unwrap_or_default())
        .auto_dispatch_subs(args.auto_dispatch_subs.unwrap_or_default())
        .repo(from_anywhere(app, args.repo)?);
    steer::change(app, args.key, |_| edit).await
}

fn patch(flag: Option<String>) -> Patch {
    match flag {
        None => Patch::Keep,
        Some(text) if text.trim().is_empty() => Patch::Clear,
        Some(text) => Patch::Set(text),
    }
}

/// The daemon runs in `/`, so a path is made absolute. A name stays as it is.
pub(super) fn from_anywhere(app: &App, repo: Option<String>) -> Result<Option<String>> {
    let is_path_here =
        |repo: &&String| app.remote.is_none() && (repo.contains('/') || *repo == "." || *repo == "..");
    let Some(repo) = repo.as_ref().filter(is_path_here) else { return Ok(repo) };
    let path = Path::new(&repo).canonicalize().context(format!("Cannot find the repository {repo}"))?;
    let path = path.into_os_string().into_string();
    path.map(Some)
        .map_err(|path| Failure::usage(format!("The path {path:?} is not UTF-8. Rename that directory.")))
}
