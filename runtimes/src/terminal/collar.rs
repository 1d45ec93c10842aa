//! A collar: the TOML file that describes one agent's terminal interface.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use regex::Regex;
use serde::Deserialize;

use super::dialect::Dialect;

/// An argument with one of these in it may decide something that is the operator's to decide.
const LOOSENING_WORDS: [&str; 17] = [
    "plugin",
    "add-dir",
    "allow",
    "api-key",
    "approv",
    "auth",
    "auto",
    "bypass",
    "config",
    "danger",
    "login",
    "permission",
    "profile",
    "sandbox",
    "setting",
    "trust",
    "yolo",
];
const LOOSENING_FLAGS: [&str; 5] = ["--", "--yes", "--force", "--enable", "--disable"];

/// All that a collar may pass to a CLI whose dialect coli knows.
const HARMLESS: [&str; 8] = [
    "--model",
    "--model={model}",
    "{model}",
    "--resume",
    "--resume={conversation}",
    "resume",
    "{conversation}",
    "--no-alt-screen",
];

/// One agent's terminal interface, as `docs/terminal.md` describes it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Collar {
    pub(super) title: String,
    pub(super) command: String,
    pub(super) dialect: Option<Dialect>,
    #[serde(default)]
    pub(super) launch: LaunchArgs,
    pub(super) hooks: Hooks,
    pub(super) screen: Patterns,
    #[serde(default)]
    pub(super) typing: Typing,
    pub(super) figures: Option<Figures>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LaunchArgs {
    pub args: Vec<String>,
    pub resume: Vec<String>,
    pub model: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hooks {
    /// The field that names a hook's turn.
    pub turn: String,
    pub events: BTreeMap<String, Happening>,
}

/// What one of an interface's hook events means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Started,
    Submitted,
    ToolStarted,
    ToolEnded,
    TurnEnded,
    TurnFailed,
    Interrupted,
    Compacted,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patterns {
    pub composer: Pattern,
    /// A composer whose top has left the screen. It is tried when `composer` finds nothing.
    pub overflow: Option<Pattern>,
    /// What stands in the composer for a long paste.
    pub folded: Option<Pattern>,
    pub busy: Pattern,
    pub prompt: Pattern,
    pub lost: Option<Pattern>,
}

impl Patterns {
    pub fn composers(&self) -> impl Iterator<Item = &Pattern> {
        [&self.composer].into_iter().chain(&self.overflow)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Typing {
    pub mid_turn: bool,
    pub paste_chars: Option<NonZeroUsize>,
    pub paste_newlines: Option<NonZeroUsize>,
    pub compact: Option<String>,
    pub escapes: Vec<Escape>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Escape {
    pub pattern: Pattern,
    pub with: String,
}

/// JSON pointers into the records of one source.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Figures {
    pub from: Source,
    pub used: String,
    pub size: String,
    pub percent: Option<String>,
    pub cost: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    StatusLine,
    Transcript,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

/// Why a text is no [`Collar`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CollarError {
    #[error("{}", .0.to_string().trim_end())]
    Syntax(#[from] toml::de::Error),
    #[error(
        "the argument {0:?} could loosen trust, login, approval or the sandbox, which no collar may. \
         If you want it, put it in the config, under this runtime's `args`"
    )]
    Loosens(String),
    #[error("{0}")]
    Incomplete(&'static str),
}

impl Collar {
    pub fn parse(text: &str) -> Result<Self, CollarError> {
        let collar: Self = toml::from_str(text)?;
        let LaunchArgs { args, resume, model } = &collar.launch;
        let is_refused =
            |it: &&String| could_loosen(it) || collar.dialect.is_some() && !HARMLESS.contains(&it.as_str());
        if let Some(argument) = args.iter().chain(resume).chain(model).find(is_refused) {
            return Err(CollarError::Loosens(argument.clone()));
        }
        collar.lack().map(CollarError::Incomplete).map_or(Ok(collar), Err)
    }

    /// The program that it starts, unless the config names another.
    pub fn command(&self) -> &str {
        &self.command
    }

    fn lack(&self) -> Option<&'static str> {
        let hears = |wanted| self.hooks.events.values().any(|it| *it == wanted);
        let fills = |args: &[String], blank| args.is_empty() || args.iter().any(|it| it.contains(blank));
        let own_dialect: Option<Dialect> =
            Path::new(&self.command).file_name().and_then(|name| name.to_str()?.parse().ok());
        let has_draft =
            self.screen.composers().all(|it| it.0.capture_names().any(|name| name == Some("draft")));
        let is_name = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let needs = [
            (!self.command.trim().is_empty(), "`command` is empty"),
            (
                own_dialect.is_none_or(|own| self.dialect == Some(own)),
                "this `command` needs the `dialect` of its name, which passes on the operator's permission mode",
            ),
            (
                hears(Happening::Submitted) && hears(Happening::TurnEnded),
                "`hooks.events` needs an event that is `submitted` and one that is `turn_ended`",
            ),
            (self.hooks.events.keys().all(is_name), "an event's name has only letters, digits and `_`"),
            (
                self.typing.compact.is_none() || hears(Happening::Compacted),
                "`typing.compact` needs an event that is `compacted`",
            ),
            (
                !self.typing.mid_turn || self.dialect == Some(Dialect::Claude),
                "`typing.mid_turn` needs the `claude` dialect, whose transcript shows a queued message as read",
            ),
            (
                self.typing.compact.iter().all(|command| {
                    command.strip_prefix('/').is_some_and(|name| is_name(&name.replace('-', "_")))
                }),
                "`typing.compact` is a `/` and one word",
            ),
            (has_draft, "`screen.composer` needs a group `(?<draft>…)`, as does `screen.overflow`"),
            (fills(&self.launch.resume, "{conversation}"), "`launch.resume` needs `{conversation}`"),
            (fills(&self.launch.model, "{model}"), "`launch.model` needs `{model}`"),
        ];
        needs.into_iter().find(|(is_met, _)| !is_met).map(|(_, lack)| lack)
    }
}

/// A one-letter flag does not say what it does, so all of those count.
fn could_loosen(argument: &str) -> bool {
    let argument = argument.to_lowercase();
    let is_short_flag = argument.starts_with('-') && !argument.starts_with("--");
    is_short_flag
        || LOOSENING_FLAGS.iter().any(|flag| argument.split('=').next() == Some(flag))
        || LOOSENING_WORDS.iter().any(|word| argument.contains(word))
}
