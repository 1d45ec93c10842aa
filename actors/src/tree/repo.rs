//! One actor for each repository, through which fetches, pushes and landings take turns, and so do the making and
//! the removal of its replicas. git's own locks fail rather than wait, so two writes at once would fail a task.

use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::world::mail::root::Job;

pub struct RepoActor;

impl Actor for RepoActor {
    type Msg = Job;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Job>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(&self, _: ActorRef<Job>, job: Job, (): &mut ()) -> Result<(), ActorProcessingErr> {
        job.await;
        Ok(())
    }
}
