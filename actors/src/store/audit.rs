//! What goes into the audit log, and in which words.

use std::collections::BTreeMap;
use std::path::Path;

use coli_protocol::{AuditKind, Command, Error, Outcome};
use coli_providers::Result;
use coli_providers::secrets::Secrets;
use coli_providers::sqlite::Flush;
use serde_json::{Value, json};

use crate::store::{NewEntry, Store, flush_before};
use crate::support::text::clip;

const MAX_DETAIL_CHARS: usize = 2000;

pub struct Audit<'a> {
    store: &'a Store,
    secrets: Secrets,
}

impl Store {
    pub(crate) fn audit(&self, secrets: &Secrets) -> Audit<'_> {
        Audit { store: self, secrets: secrets.clone() }
    }

    /// The log that came back with a backup lacks whatever followed that, and this marks the gap.
    pub async fn record_restore(&self, backup: &Path) -> Result<()> {
        let details = [("file".to_owned(), backup.to_string_lossy().into_owned())];
        let entry =
            NewEntry { kind: AuditKind::Command, action: "restore".to_owned(), details: details.into() };
        self.append_audit(entry, Flush::Now).await
    }
}

impl Audit<'_> {
    /// Does `work` once the command is on record.
    pub async fn command(
        &self,
        command: &Command,
        work: impl Future<Output = Result<Outcome, Error>>,
    ) -> Result<Outcome, Error> {
        let work = |entry| async {
            match self.store.append_audit(entry, flush_before(command)).await {
                Err(error) if command.frees_a_full_disk() => {
                    tracing::error!(%error, "a command goes ahead without its audit entry");
                }
                recorded => recorded?,
            }
            work.await
        };
        self.self_recording_command(command, work).await
    }

    /// Like [`command`](Self::command), for `work` that begins by storing the entry which it is given.
    pub async fn self_recording_command<F: Future<Output = Result<Outcome, Error>>>(
        &self,
        command: &Command,
        work: impl FnOnce(NewEntry) -> F,
    ) -> Result<Outcome, Error> {
        let mut details = json!(command);
        let action = details["type"].take();
        let action = action.as_str().unwrap_or_default();
        let outcome = work(self.entry(AuditKind::Command, action, &details)).await;
        match &outcome {
            Err(error) => {
                self.conclude(
                    AuditKind::Failure,
                    action,
                    json!({"key": details["key"], "error": error.message}),
                )
                .await
            }
            Ok(Outcome::Key(made)) => {
                self.conclude(AuditKind::Effect, action, json!({"key": made.key})).await
            }
            Ok(_) => {}
        }
        outcome
    }

    /// Writes to a tracker or a forge once that is on record. `result` gives details of what came of it.
    pub async fn effect<T>(
        &self,
        action: &str,
        mut details: Value,
        work: impl Future<Output = Result<T>>,
        result: impl FnOnce(&T) -> Value,
    ) -> Result<T> {
        self.store.append_audit(self.entry(AuditKind::Attempt, action, &details), Flush::Now).await?;
        let outcome = work.await;
        let (kind, name, value) = match &outcome {
            Ok(value) => (AuditKind::Effect, "result", result(value)),
            Err(error) => (AuditKind::Failure, "error", error.to_string().into()),
        };
        details[name] = value;
        self.conclude(kind, action, details).await;
        outcome
    }

    /// Records something that coli has done on this machine unasked.
    pub async fn note(&self, action: &str, details: Value) {
        self.conclude(AuditKind::Effect, action, details).await;
    }

    /// What has happened stands whether or not this is stored, and its first entry is there.
    async fn conclude(&self, kind: AuditKind, action: &str, details: Value) {
        if let Err(error) = self.store.append_audit(self.entry(kind, action, &details), Flush::Now).await {
            tracing::error!(action, %error, "an outcome is missing from the audit log");
        }
    }

    fn entry(&self, kind: AuditKind, action: &str, details: &Value) -> NewEntry {
        let mut texts = BTreeMap::new();
        self.flatten("", details, &mut texts);
        NewEntry { kind, action: action.to_owned(), details: texts }
    }

    /// Down to single texts, since a secret is not found once it is escaped.
    fn flatten(&self, name: &str, value: &Value, texts: &mut BTreeMap<String, String>) {
        let within = |part: &str| if name.is_empty() { part.to_owned() } else { format!("{name}.{part}") };
        match value {
            Value::Null => {}
            Value::Object(fields) => {
                fields.iter().for_each(|(field, it)| self.flatten(&within(field), it, texts))
            }
            Value::Array(items) => {
                items
                    .iter()
                    .zip(1..=100)
                    .for_each(|(it, place)| self.flatten(&within(&place.to_string()), it, texts));
            }
            Value::String(text) => {
                // A pasted `API_KEY=…` is a secret even if coli has never met it.
                let mut secrets = self.secrets.clone();
                secrets.consider_file(&clip(text, 2 * MAX_DETAIL_CHARS));
                texts.insert(name.to_owned(), clip(&secrets.redact(text), MAX_DETAIL_CHARS));
            }
            other => drop(texts.insert(name.to_owned(), other.to_string())),
        }
    }
}
