//! Which turn is the latest and how it stands, from reports that may come late or not at all.

use std::collections::HashSet;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TurnState {
    #[default]
    NotBegun,
    Running,
    Ended,
    /// The operator stopped it, so its work is not finished.
    Interrupted,
}

#[derive(Debug, Default)]
pub struct Turns {
    pub state: TurnState,
    latest: Option<String>,
    earlier: HashSet<String>,
}

impl Turns {
    pub fn is_running(&self) -> bool {
        self.state == TurnState::Running
    }

    pub fn knows(&self, turn: Option<&str>) -> bool {
        turn.is_some_and(|turn| self.latest.as_deref() == Some(turn) || self.earlier.contains(turn))
    }

    /// Takes word of a turn, unless that is over already. Says whether it did.
    pub fn report(&mut self, turn: Option<&str>, state: TurnState) -> bool {
        match turn {
            Some(turn) if self.earlier.contains(turn) => return false,
            Some(turn) if self.latest.as_deref() != Some(turn) => {
                self.earlier.extend(self.latest.replace(turn.to_owned()))
            }
            _ => {}
        }
        self.state = state;
        true
    }
}
