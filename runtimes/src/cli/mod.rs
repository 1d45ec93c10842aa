//! What the adapters of agent CLIs share.
//!
//! Each adapter is a [`Machine`] that decides everything, with no I/O and no clock. `process` runs the
//! CLI and does as the machine says.

pub mod asking;
pub mod failure;
mod lifecycle;
pub mod mcp;
pub mod probe;
pub mod process;
pub mod rpc;
#[cfg(test)]
pub mod tests;
mod tool_pipes;
pub mod tools;
mod version;
pub mod wording;

use std::time::Duration;

use serde_json::Value;

pub use self::failure::Exit;
pub use self::lifecycle::{Lifecycle, Phase};
pub use self::tool_pipes::ToolPipes;
pub use self::version::Versions;
use crate::{Ending, Event, Input, Sign};

/// One run of a CLI, as a function from what happens to what is to be done.
pub trait Machine: Send {
    /// Takes a line of the CLI's stdout.
    fn line(&mut self, line: &str) -> Vec<Effect>;

    /// Takes a line from the CLI's MCP client, if it was given [`ToolPipes`].
    fn tool_line(&mut self, _line: &str) -> Vec<Effect> {
        Vec::new()
    }

    fn input(&mut self, input: Input) -> Vec<Effect>;

    /// The time runs from when this last changed.
    fn wait(&self) -> Option<Wait>;

    /// The limit of [`Machine::wait`] has passed.
    fn time_up(&mut self) -> Vec<Effect>;

    fn exited(&self, exit: &Exit) -> Ending;
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Emit(Event),
    PromptRead,
    Signal(Sign),
    /// A line for the CLI's stdin.
    Write(Value),
    /// A line for the CLI's MCP client.
    WriteToTools(Value),
    CloseStdin,
    Terminate,
    Kill,
}

/// What a session waits for, where that wait has a limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Handshake,
    /// For the turn that a queued message, or the end of a background task, should start.
    FollowUp,
    /// The agent's turn is over, but a command or a subagent of its own runs on.
    Background,
    /// For the interrupted turn's result, which reports its spend.
    Interrupt,
    Exit,
    Termination,
}

impl Wait {
    /// A stop takes at most two of the last three, which is within the runner's grace.
    pub fn limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Handshake => 120,
            Self::FollowUp => 10,
            Self::Background => 10 * 60,
            Self::Interrupt => 8,
            Self::Exit | Self::Termination => 5,
        })
    }
}
