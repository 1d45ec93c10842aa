//! Commands on worktrees and the audit log.

use async_trait::async_trait;
use coli_protocol::command::handler::HousekeepingHandler;
use coli_protocol::command::{Audit, ListWorktrees, RemoveWorktree, VerifyAudit};
use coli_protocol::{AuditVerdict, OperationId, reply};

use super::{Gateway, Result};
use crate::gc::Collector;

#[async_trait]
impl HousekeepingHandler for Gateway {
    async fn list_worktrees(&self, _: &OperationId, command: ListWorktrees) -> Result<reply::Worktrees> {
        Collector::of(&self.world, command.older_than_days).await?.list().await
    }

    async fn remove_worktree(&self, _: &OperationId, command: RemoveWorktree) -> Result<Option<reply::Kept>> {
        let RemoveWorktree { repo, path, older_than_days, .. } = command;
        Collector::of(&self.world, older_than_days).await?.remove(&repo, &path, Some(&self.world)).await
    }

    async fn audit(&self, _: &OperationId, command: Audit) -> Result<reply::Audit> {
        Ok(reply::Audit::new(self.world.registry.store.audit_page(command.after).await?))
    }

    async fn verify_audit(&self, _: &OperationId, _: VerifyAudit) -> Result<AuditVerdict> {
        Ok(self.world.registry.store.verify_audit().await?)
    }
}
