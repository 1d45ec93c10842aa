//! The operator's word on a proposal, at a terminal.

use std::path::Path;

use coli_client::present::Tone;
use coli_client::{Client, ClientError};
use coli_protocol::{ProposalId, Proposed, command};
use tempfile::TempPath;

use super::{discard, form, leave, report};
use crate::app::App;
use crate::failure::{Context, Failure, Result};
use crate::terminal::{self, Keyboard};
use crate::{programs, views};

/// Neither a mistake in the editor nor a refusal by the tracker ends this, so no edit is lost to one.
pub async fn review(app: &App, client: &mut Client, id: &ProposalId, original: Proposed) -> Result {
    let (mut keyboard, mut edits) = (Keyboard::default(), None::<TempPath>);
    let mut content = Ok(original.clone());
    loop {
        keyboard.discard_typed()?;
        let label = Tone::Strong.of("File it?").plain(" [y]es, [e]dit, [d]iscard, or Enter for later: ");
        let answer = keyboard.ask(label).await?.unwrap_or_default().to_lowercase();
        match (answer.as_str(), &content) {
            ("y" | "yes", Ok(content)) => {
                let command = command::FileProposal::new(id.clone()).content(content.clone());
                match client.request(command).await {
                    Ok(filed) => return report(app, &filed.proposal),
                    Err(ClientError::Refused(error)) => terminal::note(Tone::Attention.of(error))?,
                    Err(error) => return Err(error.into()),
                }
            }
            ("y" | "yes", Err(_)) => terminal::note("Your edit cannot be filed as it is. Edit it again.")?,
            ("e" | "edit", _) => {
                let path =
                    edits.take().map_or_else(|| programs::file_to_edit(&form::write(&original)), Ok)?;
                content = edit(app, &path).await.and_then(|()| read(&path, &original));
                edits = Some(path);
                terminal::note(match &content {
                    Ok(content) => views::proposal::content(content).newline(),
                    Err(Failure { message, .. }) => Tone::Attention.of(message),
                })?;
            }
            ("d" | "discard", _) => return discard(app, client, id).await,
            ("" | "n" | "no", _) => {
                let kept = edits.map(TempPath::keep).transpose().context("Cannot keep your edits")?;
                return Err(leave(app, id, kept));
            }
            _ => {}
        }
    }
}

async fn edit(app: &App, path: &Path) -> Result {
    let mut editor = tokio::process::Command::from(programs::editor(&app.config()?, path));
    programs::editor_result(editor.status().await.context("Cannot start the editor")?)
}

/// What a filled-in form makes of `original`.
pub fn read(path: &Path, original: &Proposed) -> Result<Proposed> {
    let (name, text) = (path.display(), programs::read_text(path)?);
    form::read(&text, original).map_err(|problem| Failure::usage(format!("{name}: {problem}")))
}
