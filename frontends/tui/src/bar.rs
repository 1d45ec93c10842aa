//! The line at the foot, while it takes typing or a yes or no.

use crate::cx::{Cx, Later};
use crate::keys::{self, Binding, bind};
use crate::text::clean;
use crate::views;

pub enum Bar {
    Command(Line),
    Filter(Line),
    Confirm(String, Later),
}

#[derive(Clone, Copy)]
pub enum LineAction {
    Accept,
    Abandon,
    Complete,
    Move,
    Edit(fn(&mut String)),
}

pub const KEYS: &[Binding<LineAction>] = &[
    bind(&["enter"], "", "Go to the view, or keep the filter", LineAction::Accept),
    bind(&["esc", "ctrl-c"], "", "Close the line", LineAction::Abandon),
    bind(&["tab", "right"], "", "Complete. Again for the next offer", LineAction::Complete),
    bind(&["up", "down"], "", "Move among what the filter keeps", LineAction::Move),
    bind(&["backspace"], "", "Delete a character", LineAction::Edit(|text| _ = text.pop())),
    bind(&["ctrl-w"], "", "Delete a word", LineAction::Edit(delete_word)),
    bind(&["ctrl-u"], "", "Delete it all", LineAction::Edit(String::clear)),
];

fn delete_word(text: &mut String) {
    text.truncate(text.trim_end().rfind(' ').map_or(0, |space| space + 1));
}

#[derive(Default)]
pub struct Line {
    pub text: String,
    /// What was typed before completion replaced it.
    stem: Option<String>,
}

impl Line {
    pub fn with(text: &str) -> Self {
        Self { text: text.to_owned(), stem: None }
    }

    /// Gives the action of a key that is for more than the text.
    pub fn on_key(&mut self, name: &str) -> Option<LineAction> {
        match keys::lookup(KEYS, name) {
            Some(LineAction::Edit(edit)) => {
                edit(&mut self.text);
                self.stem = None;
            }
            Some(action) => return Some(action),
            None if name == "space" => self.paste(" "),
            None if name.chars().count() == 1 => self.paste(name),
            None => {}
        }
        None
    }

    pub fn paste(&mut self, text: &str) {
        self.text.push_str(&clean(text).replace('\n', " "));
        self.stem = None;
    }

    pub fn complete(&mut self, cx: &Cx<'_>) {
        let offers = self.offers(cx);
        let next = offers.iter().position(|offer| *offer == self.text).map_or(0, |place| place + 1);
        if let Some(offer) = offers.get(next).or(offers.first()) {
            let typed = std::mem::replace(&mut self.text, offer.clone());
            self.stem.get_or_insert(typed);
        }
    }

    /// What the typed text could become: views by name, and after a name, tasks by key.
    pub fn offers(&self, cx: &Cx<'_>) -> Vec<String> {
        const SHOWN: usize = 12;
        let typed = self.stem.as_ref().unwrap_or(&self.text).trim_start().to_lowercase();
        let starts = |text: &str, start: &str| text.to_lowercase().starts_with(start);
        match typed.split_once(' ') {
            Some((name, key)) if views::takes_a_key(name) => {
                let keys =
                    cx.state.tasks().map(|task| task.key.as_str()).filter(|own| starts(own, key.trim()));
                keys.take(SHOWN).map(|key| format!("{name} {key}")).collect()
            }
            Some(_) => Vec::new(),
            None => views::names(cx.options).filter(|name| starts(name, &typed)).map(str::to_owned).collect(),
        }
    }
}
