//! A running engine.

use std::path::PathBuf;
use std::sync::Arc;

use coli_actors::Tree;
use tokio_util::task::AbortOnDropHandle;

use crate::service::Service;
use crate::{EngineBuilder, Handle, databases};

/// Owns the actors and the state directory. Any number can share a process, each with its own.
///
/// Dropping it is like [`shutdown`](Self::shutdown), without waiting for that to finish.
pub struct Engine {
    tree: Tree,
    service: Arc<Service>,
    unfinished_commands: AbortOnDropHandle<()>,
}

impl Engine {
    /// `state_dir` is made if need be, and is closed to other users.
    pub fn builder(state_dir: impl Into<PathBuf>) -> EngineBuilder {
        EngineBuilder::new(state_dir.into())
    }

    pub(crate) fn new(tree: Tree, service: Service) -> Self {
        let service = Arc::new(service);
        let own = Arc::clone(&service);
        let finishing = tokio::spawn(async move { own.gateway.finish_interrupted_commands(&*own).await });
        Self { tree, service, unfinished_commands: AbortOnDropHandle::new(finishing) }
    }

    /// A new way to send it commands and to follow its state.
    pub fn handle(&self) -> Handle {
        Handle::new(Arc::clone(&self.service))
    }

    /// Resolves once a client's `Shutdown` command has been answered. Acting on it is up to the caller.
    pub async fn stop_requested(&self) {
        self.service.stop_requested.cancelled().await;
    }

    /// Resolves if the engine's topmost actor has crashed, which nothing in it can mend. Every call
    /// then fails. A new engine on the same state directory carries on.
    pub async fn crashed(&self) {
        self.tree.crashed().await;
    }

    /// Stops the actors and frees the state directory. Detached agents carry on, and the next engine
    /// finds them. Those in this process end, and the next engine resumes them.
    pub async fn shutdown(self) {
        self.tree.shutdown().await;
        drop(self.unfinished_commands);
        let Service { state_dir, first_config, .. } = &*self.service;
        if let Err(error) = databases::fold_logs(state_dir.clone(), first_config.sqlite_path.clone()).await {
            tracing::warn!(%error, "the last commits stay in a database's log");
        }
    }
}
