//! A value that knows its file and its key, so that every complaint about it can name both.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value};

use super::ConfigError;
use super::error::Result;
use super::keys::{Key, TOP_LEVEL, names};

/// A century: long enough to mean "never", and short enough to add to any clock.
const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);

/// One parsed file.
pub(super) struct Layer {
    pub file: PathBuf,
    pub home: Option<PathBuf>,
    pub keys: Map<String, Value>,
}

/// A value in a [`Layer`].
pub(super) struct Node<'a> {
    layer: &'a Layer,
    place: Place,
    pub value: &'a Value,
}

/// Such as `repos[0].path`.
#[derive(Default)]
struct Place {
    key: String,
}

/// The entries of a map whose keys are all known.
#[derive(Default)]
pub(super) struct Fields<'a>(pub BTreeMap<&'a str, Node<'a>>);

impl Place {
    fn child(&self, name: &str) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        Self { key: format!("{}{dot}{}", self.key, name.escape_debug()) }
    }
}

impl Layer {
    pub fn fields(&self) -> Result<Fields<'_>> {
        Fields::new(self, &Place::default(), &self.keys, &names(TOP_LEVEL))
    }

    /// For a file that is no config, and has only these keys.
    pub fn fields_among(&self, known: &[&str]) -> Result<Fields<'_>> {
        match self.keys.keys().find(|name| !known.contains(&name.as_str())) {
            None => Fields::new(self, &Place::default(), &self.keys, known),
            Some(name) => Err(ConfigError::Key {
                file: self.file.clone(),
                key: name.escape_debug().to_string(),
                problem: format!(
                    "cannot be set here. The nearest is `{}`, and the file takes only {}.",
                    nearest(name, known.iter().copied()),
                    known.join(", ")
                ),
            }),
        }
    }
}

impl<'a> Fields<'a> {
    fn new(layer: &'a Layer, parent: &Place, map: &'a Map<String, Value>, known: &[&str]) -> Result<Self> {
        let field = |(name, value): (&'a String, &'a Value)| {
            let node = Node { layer, place: parent.child(name), value };
            if known.contains(&name.as_str()) {
                Ok((name.as_str(), node))
            } else {
                Err(node.unknown(name, known))
            }
        };
        map.iter().map(field).collect::<Result<_>>().map(Self)
    }

    /// A `null` is the same as no value.
    pub fn get(&self, name: &str) -> Option<&Node<'a>> {
        self.0.get(name).filter(|node| !node.value.is_null())
    }

    pub fn read<T>(&self, name: &str, read: impl FnOnce(&Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(read).transpose()
    }
}

impl<'a> Node<'a> {
    /// An error whose `problem` goes on from the key's name: "must be ...".
    pub fn error(&self, problem: impl Display) -> ConfigError {
        self.error_at(&self.place, problem)
    }

    pub fn missing(&self, name: &str) -> ConfigError {
        self.error_at(&self.place.child(name), "is missing. Add it.")
    }

    fn error_at(&self, place: &Place, problem: impl Display) -> ConfigError {
        ConfigError::Key {
            file: self.layer.file.clone(),
            key: place.key.clone(),
            problem: problem.to_string(),
        }
    }

    /// It names the value's type and not the value, which may be a secret.
    pub fn expected(&self, wanted: &str) -> ConfigError {
        let found = match self.value {
            Value::Null => "null",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::String(_) => "text in quotes",
            Value::Array(_) => "a list",
            Value::Object(_) => "a map",
        };
        self.error(format!("must be {wanted}, not {found}."))
    }

    fn unknown(&self, name: &str, known: &[&str]) -> ConfigError {
        let nearest = nearest(name, known.iter().copied());
        let hint = if names(TOP_LEVEL).contains(&name) {
            " Or move it to the top level, which in TOML is above the first table."
        } else {
            ""
        };
        self.error(format!("is not a known key. The nearest is `{nearest}`.{hint}"))
    }

    pub fn fields(&self, keys: &[Key]) -> Result<Fields<'a>> {
        self.fields_among(&names(keys))
    }

    pub fn fields_among(&self, known: &[&str]) -> Result<Fields<'a>> {
        Fields::new(self.layer, &self.place, self.as_map()?, known)
    }

    /// A map whose keys are the operator's own names.
    pub fn map<T>(&self, read: impl Fn(&str, &Self) -> Result<T>) -> Result<BTreeMap<String, T>> {
        let entry = |(name, value): (&String, &'a Value)| {
            let node = Node { layer: self.layer, place: self.place.child(name), value };
            Ok((name.clone(), read(name, &node)?))
        };
        self.as_map()?.iter().map(entry).collect()
    }

    fn as_map(&self) -> Result<&'a Map<String, Value>> {
        self.value.as_object().ok_or_else(|| self.expected("a map of keys"))
    }

    pub fn list<T>(&self, mut read: impl FnMut(&Self) -> Result<T>) -> Result<Vec<T>> {
        let item = |(index, value)| {
            let place = Place { key: format!("{}[{index}]", self.place.key) };
            read(&Node { layer: self.layer, place, value })
        };
        self.value.as_array().ok_or_else(|| self.expected("a list"))?.iter().enumerate().map(item).collect()
    }

    /// Text exactly as it was written.
    pub fn text(&self) -> Result<String> {
        match self.value.as_str() {
            Some(text) if text.contains('\0') => Err(self.error("must not hold a NUL character.")),
            Some(text) => Ok(text.to_owned()),
            None => Err(self.expected("text in quotes")),
        }
    }

    pub fn trimmed(&self) -> Result<String> {
        Ok(self.text()?.trim().to_owned())
    }

    /// Trimmed text that is not empty.
    pub fn filled(&self) -> Result<String> {
        Some(self.trimmed()?).filter(|text| !text.is_empty()).ok_or_else(|| self.error("must not be empty."))
    }

    pub fn flag(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    fn number(&self) -> Result<f64> {
        self.value.as_f64().ok_or_else(|| self.expected("a number"))
    }

    pub fn count(&self, least: u32) -> Result<u32> {
        match self.number()? {
            number if number > f64::from(u32::MAX) => {
                Err(self.error(format!("must be at most {}.", u32::MAX)))
            }
            number if number >= f64::from(least) && number.fract() == 0.0 => Ok(number as u32),
            _ => Err(self.error(format!("must be a whole number, {least} or more, not {}.", self.value))),
        }
    }

    /// A number that is not negative, and may have a fraction.
    pub fn amount(&self) -> Result<f64> {
        Some(self.number()?)
            .filter(|number| *number >= 0.0)
            .ok_or_else(|| self.error(format!("must not be negative, and is {}.", self.value)))
    }

    /// An [amount](Self::amount) of `unit`s.
    pub fn duration(&self, unit: Duration) -> Result<Duration> {
        let number = self.amount()?;
        let duration = Duration::try_from_secs_f64(number * unit.as_secs_f64()).ok();
        let most = LONGEST.as_secs() / unit.as_secs();
        duration
            .filter(|duration| *duration <= LONGEST)
            .ok_or_else(|| self.error(format!("must be at most {most}.")))
    }

    pub fn nonzero_duration(&self, unit: Duration) -> Result<Duration> {
        Some(self.duration(unit)?)
            .filter(|duration| !duration.is_zero())
            .ok_or_else(|| self.error("must be above 0."))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.trimmed()?;
        if let Some((_, choice)) = choices.iter().find(|(name, _)| *name == text) {
            return Ok(*choice);
        }
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        let all = names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        Err(self.error(format!(
            "cannot be {text:?}. The nearest is {:?}. It takes {all}.",
            nearest(&text, names)
        )))
    }

    /// A path with `~` expanded. A relative one starts at its file's directory.
    pub fn path(&self) -> Result<PathBuf> {
        let text = self.filled()?;
        let path = match (Path::new(&text).strip_prefix("~"), &self.layer.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            (Ok(_), None) => {
                return Err(
                    self.error("starts with ~, and the home directory is not known. Write the full path.")
                );
            }
            (Err(_), _) if text.starts_with(['~', '$']) => {
                return Err(
                    self.error(format!("is {text:?}, but only ~/ is expanded. Use that, or the full path."))
                );
            }
            (Err(_), _) => self.layer.file.parent().unwrap_or(Path::new("")).join(text),
        };
        // This drops `.` and a trailing slash. `..` stays, since only the disk knows where it leads.
        Ok(path.components().collect())
    }
}

pub(super) fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> &'a str {
    let folded = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let typed = folded(typed);
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &folded(name));
    names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
