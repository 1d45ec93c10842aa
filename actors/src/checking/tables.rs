//! The store's tables for checks: their results, the prepared bases, and who asks about a repository's commands.

use std::path::Path;
use std::time::Duration;

use coli_protocol::{IssueKey, Timestamp};
use coli_providers::Result;
use rusqlite::params;

use super::{Base, CheckOutcome, Key, Since};
use crate::store::{Store, json, to_json};

/// A tree that is older than this is seldom checked again.
const RESULTS_KEPT: Duration = Duration::from_hours(30 * 24);
/// A failure may be the machine's, as when a database was down. An old one must not make a base look red.
const FAILURES_HOLD: Duration = Duration::from_hours(1);

impl Store {
    /// Every command's, for a task that was dispatched at `created`, and wants none from before `since`.
    pub(crate) async fn outcomes(
        &self,
        key: &Key,
        created: Timestamp,
        since: Since,
    ) -> Result<Vec<CheckOutcome>> {
        let Key { tree, setup } = key.clone();
        let failures_since =
            created.0.saturating_sub(FAILURES_HOLD.as_secs() * 1000).max(since.any.0).max(since.failures.0);
        let select = "SELECT outcome FROM results WHERE tree = ? AND setup = ? \
            AND at >= iif(outcome ->> '$.result.passed', ?, ?)";
        self.0.rows(select, (tree, setup.0, since.any.0, failures_since), |row| json(row, 0)).await
    }

    pub(crate) async fn save_outcomes(
        &self,
        key: &Key,
        outcomes: Vec<CheckOutcome>,
        now: Timestamp,
    ) -> Result<()> {
        let Key { tree, setup } = key.clone();
        let oldest = now.0.saturating_sub(RESULTS_KEPT.as_secs() * 1000);
        self.0
            .call(move |db| {
                let all = db.transaction()?;
                all.prepare_cached("DELETE FROM results WHERE at < ?")?.execute([oldest])?;
                for outcome in &outcomes {
                    let row = params![tree, setup.0, outcome.result.command, now.0, to_json(outcome)?];
                    all.prepare_cached("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)")?
                        .execute(row)?;
                }
                all.commit()
            })
            .await
    }

    pub(crate) async fn bases(&self) -> Result<Vec<Base>> {
        self.0.rows("SELECT record FROM bases", [], |row| json(row, 0)).await
    }

    pub(crate) async fn base(&self, name: &str) -> Result<Option<Base>> {
        Ok(self.bases().await?.into_iter().find(|base| base.name == name))
    }

    pub(crate) async fn save_base(&self, base: &Base) -> Result<()> {
        let base = base.clone();
        let insert = "INSERT OR REPLACE INTO bases VALUES (?, ?)";
        self.0.call(move |db| db.execute(insert, params![base.name, to_json(&base)?]).map(drop)).await
    }

    pub(crate) async fn forget_base(&self, name: &str) -> Result<()> {
        self.0.execute("DELETE FROM bases WHERE name = ?", [name.to_owned()]).await
    }

    pub(crate) async fn asker(&self, repo: &Path) -> Result<Option<IssueKey>> {
        let select = "SELECT task FROM askers WHERE repo = ?";
        let keys = self.0.rows(select, [repo.display().to_string()], |row| row.get::<_, String>(0)).await?;
        Ok(keys.first().and_then(|key| key.parse().ok()))
    }

    pub(crate) async fn save_asker(&self, repo: &Path, task: &IssueKey) -> Result<()> {
        let row = [repo.to_string_lossy().into_owned(), task.to_string()];
        self.0.execute("INSERT OR REPLACE INTO askers VALUES (?, ?)", row).await
    }
}
