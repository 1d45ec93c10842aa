//! `coli --headless`, on this process's stdin and stdout.

use coli_headless::{HeadlessError, Options};
use coli_protocol::Version;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::terminal;

pub async fn serve(app: &App, since: Option<u64>, follow: bool) -> Result {
    let options = Options { since: since.map(Version), follow, cwd: app.cwd().ok() };
    let served = coli_headless::serve(app.client().await?, tokio::io::stdin(), tokio::io::stdout(), options);
    served.await.map_err(|error| match error {
        HeadlessError::Client(error) => error.into(),
        HeadlessError::Input(error) => Failure::new(format!("Cannot read stdin: {error}")),
        HeadlessError::Output(error) => terminal::write_failure(error),
    })
}
