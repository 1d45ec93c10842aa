//! Offering to write the repository's own `.coli.toml`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use coli_client::present::{Text, Tone};
use coli_engine::inspect::{REPO_FILE, Recipe};

use crate::app::App;
use crate::args::InitArgs;
use crate::failure::{Context, Failure, Result};
use crate::terminal::{self, Keyboard};

/// `--yes` is about the operator's own config, so only an answer or `--repo-file` puts a file into the repository.
pub async fn offer(app: &App, root: &Path, recipe: &Recipe, args: &InitArgs) -> Result {
    let file = root.join(REPO_FILE);
    if file.symlink_metadata().is_ok() {
        return match args.repo_file {
            true => Err(Failure::new(format!("{} exists, and is left as it is.", file.display()))),
            false => Ok(()),
        };
    }
    if !args.repo_file {
        if recipe.checks_source.is_none() {
            return Ok(());
        }
        if !args.consent.would_ask() {
            let hint = format!(
                "`{}` writes its setup and checks to {REPO_FILE}, for all who work on it.",
                app.command("init --repo-file")
            );
            return terminal::note(Tone::Quiet.of(hint));
        }
        let heading = format!(
            "A committed {REPO_FILE} gives all who work on this repository the same setup and checks:"
        );
        terminal::note(Text::lines([heading.into(), Text::from(recipe.to_toml().trim_end()).indented(2)]))?;
        if !Keyboard::default().yes_or_no("Write it?", false).await? {
            return Ok(());
        }
    }
    let written = File::create_new(&file).and_then(|mut new| new.write_all(recipe.to_toml().as_bytes()));
    written.context(format!("Cannot write {}", file.display()))?;
    terminal::note(format!("Wrote {}. It counts once it is committed to the base.", file.display()))
}
