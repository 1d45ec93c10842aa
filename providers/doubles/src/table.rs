//! A double's objects, as JSON by type.

use std::collections::HashMap;

use serde_json::{Value, json};

#[derive(Debug, Default)]
pub(crate) struct Tables {
    /// Oldest first.
    rows: HashMap<&'static str, Vec<Value>>,
    /// In milliseconds. No two changes share a time.
    clock: i64,
}

impl Tables {
    /// Gives the row, with its type, its times and, unless it has one, an id.
    pub fn insert(&mut self, kind: &'static str, mut row: Value) -> Value {
        if row["id"].is_null() {
            row["id"] = uuid::Uuid::new_v4().to_string().into();
        }
        let now = self.now();
        assign(&mut row, &json!({"__typename": kind, "createdAt": now, "updatedAt": now}));
        self.rows.entry(kind).or_default().push(row.clone());
        row
    }

    pub fn update(&mut self, kind: &str, id: &Value, changes: &Value) {
        let now = self.now();
        let row = self.rows.get_mut(kind).into_iter().flatten().find(|row| row["id"] == *id);
        let row = row.unwrap_or_else(|| panic!("no {kind} has the id {id}"));
        assign(row, changes);
        row["updatedAt"] = now;
    }

    pub fn remove(&mut self, kind: &str, doomed: impl Fn(&Value) -> bool) {
        if let Some(rows) = self.rows.get_mut(kind) {
            rows.retain(|row| !doomed(row));
        }
    }

    pub fn all(&self, kind: &str) -> &[Value] {
        self.rows.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, kind: &str, id: &Value) -> Option<&Value> {
        self.all(kind).iter().find(|row| !id.is_null() && row["id"] == *id)
    }

    pub fn having<'a>(&'a self, kind: &str, field: &str, value: &Value) -> Vec<&'a Value> {
        self.all(kind).iter().filter(|row| row[field] == *value).collect()
    }

    /// The rows whose ids are in the array `ids`, in its order.
    pub fn among(&self, kind: &str, ids: &Value) -> Vec<&Value> {
        items(ids).iter().filter_map(|id| self.get(kind, id)).collect()
    }

    pub fn now(&mut self) -> Value {
        self.clock = jiff::Timestamp::now().as_millisecond().max(self.clock + 1);
        jiff::Timestamp::from_millisecond(self.clock).expect("a time in range").to_string().into()
    }
}

/// Sets each field of `changes`, the null ones too.
pub(crate) fn assign(row: &mut Value, changes: &Value) {
    for (name, value) in changes.as_object().into_iter().flatten() {
        row[name] = value.clone();
    }
}

pub(crate) fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(crate) fn texts<'a>(rows: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<String> {
    rows.into_iter().map(|row| text(&row[field])).collect()
}
