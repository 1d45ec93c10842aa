//! The operator's word on a proposal, at a terminal.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use coli_client::{Client, ClientError};
use coli_protocol::{Command, MAX_TEXT_BYTES, Proposal, ProposalId, Proposed};
use tempfile::TempPath;

use super::form;
use crate::failure::{Context, Failure, Result};
use crate::terminal::{self, Keyboard, Text, style};
use crate::views;

pub enum Decision {
    Filed(Box<Proposal>),
    Discard,
    /// With the file that holds the operator's edits, if there are any.
    Later(Option<PathBuf>),
}

/// Neither a mistake in the editor nor a refusal by the tracker ends this, so no edit is lost to one.
pub async fn review(client: &mut Client, id: &ProposalId, original: Proposed) -> Result<Decision> {
    let (mut keyboard, mut edits) = (Keyboard::default(), None::<TempPath>);
    let mut content = Ok(original.clone());
    loop {
        keyboard.discard_typed()?;
        let label =
            Text::styled(style::STRONG, "File it?").plain(" [y]es, [e]dit, [d]iscard, or Enter for later: ");
        let answer = keyboard.ask(label).await?.unwrap_or_default().to_lowercase();
        match (answer.as_str(), &content) {
            ("y" | "yes", Ok(content)) => {
                let command = Command::FileProposal { proposal: id.clone(), content: Some(content.clone()) };
                match client.proposal_from(command).await {
                    Ok(filed) => return Ok(Decision::Filed(Box::new(filed))),
                    Err(ClientError::Refused(error)) => {
                        terminal::note(Text::styled(style::ATTENTION, error))?
                    }
                    Err(error) => return Err(error.into()),
                }
            }
            ("y" | "yes", Err(_)) => terminal::note("Your edit cannot be filed as it is. Edit it again.")?,
            ("e" | "edit", _) => {
                let path = edits.take().map_or_else(|| new_form(&original), Ok)?;
                content = edit(&path).await.and_then(|()| read(&path, &original));
                edits = Some(path);
                terminal::note(match &content {
                    Ok(content) => views::proposal::content(content).newline(),
                    Err(Failure { message, .. }) => Text::styled(style::ATTENTION, message),
                })?;
            }
            ("d" | "discard", _) => return Ok(Decision::Discard),
            ("" | "n" | "no", _) => {
                return Ok(Decision::Later(
                    edits.map(TempPath::keep).transpose().context("Cannot keep your edits")?,
                ));
            }
            _ => {}
        }
    }
}

fn new_form(content: &Proposed) -> Result<TempPath> {
    const DOING: &str = "Cannot write a file for the editor";
    let path =
        tempfile::Builder::new().prefix("coli-").suffix(".md").tempfile().context(DOING)?.into_temp_path();
    fs::write(&path, form::write(content)).context(DOING)?;
    Ok(path)
}

/// As for git, the variable holds a shell's command line, such as `code --wait`.
async fn edit(path: &Path) -> Result {
    let mut editor = tokio::process::Command::new("sh");
    editor.args(["-c", r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$1"'"#, "sh"]).arg(path);
    match editor.status().await.context("Cannot start the editor")? {
        status if status.success() => Ok(()),
        status => Err(Failure::new(format!("The editor ended with {status}. VISUAL or EDITOR names it."))),
    }
}

/// What a filled-in form makes of `original`.
pub fn read(path: &Path, original: &Proposed) -> Result<Proposed> {
    let (name, mut text) = (path.display(), String::new());
    let read =
        File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES as u64 + 1).read_to_string(&mut text));
    if read.context(format!("Cannot read {name}"))? > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES / 1024;
        return Err(Failure::usage(format!("{name} is longer than the limit of {limit} KiB. Shorten it.")));
    }
    form::read(&text, original).map_err(|problem| Failure::usage(format!("{name}: {problem}")))
}
