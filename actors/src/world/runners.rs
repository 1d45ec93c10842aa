//! Where runners live, and how they are started and ended.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use coli_protocol::SessionId;
use coli_providers::environment::Environment;
use coli_providers::host::{HostCommand, RUNNER_VARIABLE};
use coli_runtimes::runner::{self, Job, Spec};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::settings::Agents;
use crate::world::site::Site;

type InProcess = HashMap<SessionId, AbortOnDropHandle<()>>;

pub struct Runners {
    program: Option<PathBuf>,
    agents: Agents,
    /// Kept here and not by their sessions' actors, which they outlive. `None` after a shutdown.
    in_process: Mutex<Option<InProcess>>,
}

impl Runners {
    pub fn new(program: Option<PathBuf>, agents: &Agents) -> Self {
        Self { program, agents: agents.clone(), in_process: Mutex::new(Some(HashMap::new())) }
    }

    /// Harmless to repeat: of two runners with one directory, only the first does anything.
    pub async fn launch(
        &self,
        site: &Site,
        id: &SessionId,
        spec: Spec,
        inherits: Environment,
    ) -> io::Result<()> {
        let is_custom = matches!(&spec.job, Job::Agent { runtime, .. } if self.agents.is_custom(runtime));
        if is_custom && site.program().is_some() {
            return Err(io::Error::other("an embedder's own runtime cannot run on a host"));
        }
        let (Some(program), false) = (site.program().or(self.program.as_deref()), is_custom) else {
            self.launch_in_process(site, id, spec, &inherits);
            return Ok(());
        };
        let command = HostCommand {
            program: program.into(),
            args: vec!["runner".into()],
            inherits,
            env: vec![(RUNNER_VARIABLE.into(), spec.dir.clone().into())],
            stdin: serde_json::to_vec(&spec)?,
            ..HostCommand::default()
        };
        site.host.spawn_detached(command).await
    }

    fn launch_in_process(&self, here: &Site, id: &SessionId, spec: Spec, inherits: &Environment) {
        let runtimes = Vec::from_iter(self.agents.all().cloned());
        let environment = Vec::from_iter(inherits.over(&here.host.environment().into_iter().collect()));
        let run = async move {
            if let Err(error) = runner::run(spec, &runtimes, environment).await {
                tracing::error!(%error, "a runner failed");
            }
        };
        if let Some(running) = self.in_process.lock().as_mut() {
            running.entry(id.clone()).or_insert_with(|| AbortOnDropHandle::new(tokio::spawn(run)));
        }
    }

    /// Returns once the session's processes are confirmed gone.
    pub async fn end(&self, site: &Site, id: &SessionId) -> io::Result<()> {
        let task = self.in_process.lock().as_mut().and_then(|running| running.remove(id));
        if let Some(task) = task {
            cancel(task).await;
        }
        let dir = site.dir_of(id);
        site.host.end_runner(&dir).await?;
        site.host.remove_dir(&dir).await
    }

    /// Ends the runners in this process with all that they started. Their spools stay.
    pub async fn end_in_process(&self, here: &Site) {
        let running = self.in_process.lock().take().unwrap_or_default();
        let endings = running.into_iter().map(async |(id, task)| {
            cancel(task).await;
            if let Err(error) = here.host.end_runner(&here.dir_of(&id)).await {
                tracing::warn!(session = %id, %error, "could not end a session's processes");
            }
        });
        futures::future::join_all(endings).await;
    }

    /// Ends the runners in this process, and does not wait for that.
    pub fn abort_in_process(&self) {
        self.in_process.lock().take();
    }
}

async fn cancel(task: AbortOnDropHandle<()>) {
    task.abort();
    if let Err(error) = task.await
        && error.is_panic()
    {
        tracing::error!(%error, "a runner had panicked");
    }
}
