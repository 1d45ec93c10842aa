//! Telling the operator what coli has done about their files.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use coli_protocol::IssueKey;
use coli_providers::git::{Notice, Witness};
use coli_providers::{ProviderError, Result};
use parking_lot::Mutex;
use serde_json::json;

use crate::settings::Settings;
use crate::store::Store;
use crate::world::World;
use crate::world::mail::task::News;

/// Writes each notice to a task's log, if it has one, and each copy that is kept to the audit log.
pub struct NoticeLog {
    store: Store,
    settings: Arc<Settings>,
    task: Option<(Weak<World>, IssueKey)>,
    heard: Mutex<Vec<Notice>>,
}

impl NoticeLog {
    pub fn new(store: Store, settings: Arc<Settings>, task: Option<(Weak<World>, IssueKey)>) -> Arc<Self> {
        Arc::new(Self { store, settings, task, heard: Mutex::default() })
    }

    pub fn heard(&self) -> Vec<Notice> {
        self.heard.lock().clone()
    }
}

#[async_trait]
impl Witness for NoticeLog {
    async fn hear(&self, notice: Notice) -> Result<()> {
        if let Some(dir) = &notice.kept_in {
            let details =
                json!({"key": self.task.as_ref().map(|(_, key)| key), "kept_in": dir, "text": notice.words});
            // A full disk must not hold up the removal that frees it, and `gc` lists the copy whatever becomes of this.
            self.store.audit(&self.settings.secrets).note("keep", details).await;
        }
        if let Some((world, key)) = &self.task {
            let world =
                world.upgrade().ok_or_else(|| ProviderError::unavailable("The engine has stopped."))?;
            world.inform(key, News::Notice(notice.words.clone())).await?;
        }
        self.heard.lock().push(notice);
        Ok(())
    }
}
