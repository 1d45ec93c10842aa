//! Carries out a session's tool calls. Each is safe to repeat, since a restart runs the open ones again.

use std::path::Path;
use std::time::Duration;

use coli_protocol::{ChannelName, Error, ErrorCode, Lease, OperationId, SessionId, Timestamp};
use coli_runtimes::{CallId, Input};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reading::Reading;
use super::seat::{ChannelScope, Role, Seat};
use super::tools::{Claim, Request};
use super::{family, leasing};
use crate::support::text::{clip, one_line};
use crate::world::World;
use crate::world::mail::channel::{Mark, Say};

const DEFAULT_WAIT_SECONDS: u64 = 120;
/// Within the ten minutes after which Gemini gives up on a tool.
const LONGEST_WAIT_SECONDS: u64 = 540;
const MAX_RESOURCE_CHARS: usize = 100;
const MAX_LOGGED_CHARS: usize = 200;
/// The wait before a call that met a restarting actor is tried again.
const RETRY: Duration = Duration::from_millis(250);

/// A call that has no result yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: CallId,
    pub tool: String,
    pub input: Value,
    pub at: Timestamp,
}

impl Call {
    /// A line for the task's log.
    pub fn line(tool: &str, input: &Value) -> String {
        let subjects =
            ["scope", "key", "resource", "message", "reason"].into_iter().filter_map(|it| input[it].as_str());
        clip(&one_line(&Vec::from_iter([tool].into_iter().chain(subjects)).join(" ")), MAX_LOGGED_CHARS)
    }
}

#[derive(Clone)]
pub struct Caller {
    pub session: SessionId,
    pub seat: Option<Seat>,
}

impl Caller {
    pub async fn answer(&self, call: &Call, world: &World) -> Input {
        let (text, is_error, mark) = loop {
            match self.carry_out(call, world).await {
                Ok((text, mark)) => break (text, false, mark),
                Err(error) if error.code == ErrorCode::Unavailable => tokio::time::sleep(RETRY).await,
                Err(refusal) => break (refusal.message, true, None),
            }
        };
        Input::ToolResult { id: call.id, text, is_error, delivers: mark.map(|mark| mark.id()) }
    }

    /// The runner has told the agent that this call failed, so it believes that it holds no such lease.
    pub async fn abandon(&self, call: &Call, world: &World) -> Result<(), Error> {
        let Some(seat @ Seat { role: Role::Worker { repo_path }, .. }) = &self.seat else { return Ok(()) };
        let resource = match Request::read(&call.tool, &call.input) {
            Ok(Request::ClaimResource(claim)) => claim.resource,
            Ok(Request::ReleaseResource(release)) => release.resource,
            _ => return Ok(()),
        };
        let Ok(lease) = self.lease(seat, repo_path, &resource, call) else { return Ok(()) };
        leasing::release(world, &self.operation(call), lease).await.map(drop)
    }

    /// A task that is forgotten and dispatched again counts its sessions afresh.
    fn operation(&self, call: &Call) -> OperationId {
        OperationId::new(format!("{}.{}.{}", self.session, call.id.0, call.at.0))
    }

    async fn carry_out(&self, call: &Call, world: &World) -> Result<(String, Option<Mark>), Error> {
        let unavailable = || {
            Error::new(
                ErrorCode::Forbidden,
                format!("This session has no {}. Carry on without it.", call.tool),
            )
        };
        let (Some(seat), true) = (&self.seat, world.settings().has_coordination()) else {
            return Err(unavailable());
        };
        let id = self.operation(call);
        let text = match (Request::read(&call.tool, &call.input)?, &seat.role) {
            (Request::ChannelRead(read), _) => {
                let name = channel_of(seat, read.scope)?.clone();
                let reader = seat.who.clone();
                let reading =
                    world.registry.read(move |view| Reading::of(view.state(), &name, &reader)).await?;
                return Ok((reading.text(), Some(reading.mark)));
            }
            (Request::ChannelPost(post), _) => {
                let name = channel_of(seat, post.scope)?;
                world.order(name, &id, Say { from: seat.who.clone(), text: post.message }).await?;
                format!("Posted to {name} as {}.", seat.who)
            }
            (Request::ClaimResource(Claim { resource, wait_seconds }), Role::Worker { repo_path }) => {
                let wait = Duration::from_secs(
                    wait_seconds.unwrap_or(DEFAULT_WAIT_SECONDS).min(LONGEST_WAIT_SECONDS),
                );
                let mut lease = self.lease(seat, repo_path, &resource, call)?;
                lease.waits_until = Some(call.at + wait);
                leasing::claim(world, &id, lease).await?
            }
            (Request::ReleaseResource(release), Role::Worker { repo_path }) => {
                leasing::release(world, &id, self.lease(seat, repo_path, &release.resource, call)?).await?
            }
            (Request::FamilyStatus(_), Role::Manager(family)) => family::status(family, world).await?,
            (Request::FamilyMessage(message), Role::Manager(family)) => {
                family::message(family, &seat.who, message, &id, world).await?
            }
            (Request::FamilyCancel(cancel), Role::Manager(family)) => {
                family::cancel(family, &seat.who, cancel, &id, world).await?
            }
            (Request::FamilyPropose(proposal), Role::Manager(family)) => {
                family::propose(family, proposal, &id, world).await?
            }
            _ => return Err(unavailable()),
        };
        Ok((text, None))
    }

    fn lease(&self, seat: &Seat, repo_path: &Path, resource: &str, call: &Call) -> Result<Lease, Error> {
        let resource = one_line(resource).to_lowercase();
        if !(1..=MAX_RESOURCE_CHARS).contains(&resource.chars().count()) {
            return Err(Error::bad_request(format!(
                "A resource's name has 1 to {MAX_RESOURCE_CHARS} characters."
            )));
        }
        let lease = Lease::builder().repo_path(repo_path).resource(resource).by(seat.who.clone());
        Ok(lease.session(self.session.clone()).since(call.at).build())
    }
}

fn channel_of(seat: &Seat, scope: Option<ChannelScope>) -> Result<&ChannelName, Error> {
    seat.channel(scope)
        .ok_or_else(|| Error::new(ErrorCode::Forbidden, "You are not a member of such a channel."))
}
