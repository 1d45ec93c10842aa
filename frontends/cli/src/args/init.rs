//! The arguments of `coli init`.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use coli_engine::config::{ForgeKind, Provider};

use super::Consent;

#[derive(Debug, Args)]
pub struct InitArgs {
    /// Where issues live; Linear needs LINEAR_API_KEY
    #[arg(long, value_parser = PossibleValuesParser::new(Provider::NAMES).try_map(|name| name.parse::<Provider>()))]
    pub provider: Option<Provider>,
    /// The team whose issues are listed, and in which new ones are filed
    #[arg(long, value_name = "KEY")]
    pub team: Option<String>,
    /// Where this repository's drafts go; with github, coli pushes branches and opens pull requests
    #[arg(long, value_parser = PossibleValuesParser::new(ForgeKind::NAMES).try_map(|name| name.parse::<ForgeKind>()))]
    pub forge: Option<ForgeKind>,
    /// Also write the setup and the checks to .coli.toml in the repository, for you to commit
    #[arg(long)]
    pub repo_file: bool,
    #[command(flatten)]
    pub consent: Consent,
}
