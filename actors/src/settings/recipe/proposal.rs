//! Commands that are proposed for a package, as a `.coli.toml` in its directory would have them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answered, Recipe, TIMEOUT, declared};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProposedCommands {
    pub setup: Option<String>,
    /// Each a name and a command.
    pub checks: Vec<(String, String)>,
}

impl Recipe {
    /// The text of a `.coli.toml` at the root that gives the same commands.
    pub fn to_toml(&self) -> String {
        let commands = ProposedCommands {
            setup: self.setup.as_ref().map(|setup| setup.command.clone()),
            checks: self.checks.iter().map(|check| (check.name.clone(), check.command.clone())).collect(),
        };
        commands.to_toml(self)
    }
}

impl ProposedCommands {
    pub(crate) fn as_answer_to(&self, recipe: &Recipe) -> Answered {
        let check = |name: &str, command: &str| declared(name, &recipe.layout.package, command, TIMEOUT);
        Answered {
            replaces: recipe.unanswered.clone(),
            setup: self.setup.as_ref().map(|setup| check("setup", setup)),
            checks: self.checks.iter().map(|(name, command)| check(name, command)).collect(),
        }
    }

    /// `recipe` is what the package would have without this.
    pub(crate) fn to_toml(&self, recipe: &Recipe) -> String {
        // A string of JSON is one of TOML, but for this character.
        let text = |text: &str| Value::from(text).to_string().replace('\u{7f}', "\\u007f");
        let mut toml = match &self.setup {
            Some(setup) => format!("setup = {}\n", text(setup)),
            None if recipe.setup_source.is_some() => "setup = false\n".to_owned(),
            None => String::new(),
        };
        for (name, command) in &self.checks {
            toml += &format!("\n[[checks]]\nname = {}\ncmd = {}\n", text(name), text(command));
        }
        toml.trim_start().to_owned()
    }
}
