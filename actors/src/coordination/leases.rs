//! The actor that keeps every lease.
//!
//! Nothing has to remember to give a lease back. This actor watches the sessions' records, which go only once
//! their processes are confirmed gone.

use std::convert::Infallible;
use std::sync::Arc;

use coli_protocol::{
    Change, Error, ErrorCode, Lease, LeasesChange, OperationId, SessionId, State, Timestamp,
};
use coli_providers::ProviderError;
use serde::Serialize;

use crate::Settings;
use crate::address::Address;
use crate::owner::{self, Context, Decision, Input, Kind, supervisor};
use crate::registry::{Entity, Loaded, RegistryError};
use crate::world::World;

const KEY: &str = "leases";
const LEASES_PER_SESSION: usize = 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Record(pub(super) Vec<Lease>);

pub enum Order {
    Claim(Lease),
    Release(Lease),
}

/// Returns once the lease is held, or its wait is over.
pub async fn claim(world: &World, id: &OperationId, lease: Lease) -> Result<String, Error> {
    order(world, id, Order::Claim(lease.clone())).await?;
    world.registry.await_coordination(move |state| outcome(&lease, state)).await?
}

pub async fn release(world: &World, id: &OperationId, lease: Lease) -> Result<String, Error> {
    let words = format!("You do not hold {:?} now.", lease.resource);
    order(world, id, Order::Release(lease)).await.map(|()| words)
}

async fn order(world: &World, id: &OperationId, order: Order) -> Result<(), Error> {
    owner::deliver::<Record>(world, &KEY, Input::Order { id: id.clone(), order }).await
}

fn outcome(claim: &Lease, state: &State) -> Option<Result<String, Error>> {
    let (rivals, resource) =
        (|| state.leases().iter().filter(|it| it.is_for_the_same_as(claim)), &claim.resource);
    if let Some(own) = rivals().find(|it| it.session == claim.session) {
        return own
            .is_held()
            .then(|| Ok(format!("You hold {resource:?}. Release it as soon as you are done.")));
    }
    let holder = rivals().next().map_or("another agent".to_owned(), |holder| holder.by.to_string());
    let words = format!(
        "Your wait is over, and {holder} has not released {resource:?}. Do not use it. Do something else, and claim it again."
    );
    Some(Err(Error::new(ErrorCode::Conflict, words)))
}

impl Kind for Record {
    type Key = &'static str;
    type Order = Order;
    type News = Infallible;
    /// A session whose end is awaited.
    type Duty = SessionId;
    type Progress = ();

    fn supervisor(world: &World) -> &Address<supervisor::Message<Self>> {
        &world.leases
    }

    fn entity(_: &Self::Key) -> Entity {
        Entity::Leases
    }

    fn key_of(entity: Entity) -> Option<Self::Key> {
        (entity == Entity::Leases).then_some(KEY)
    }

    fn from_loaded(loaded: &Loaded) -> Result<Option<Self>, RegistryError> {
        Ok(Some(Self(loaded.state.leases().to_vec())).filter(|it| !it.0.is_empty()))
    }

    fn notes(&self) -> &impl Serialize {
        &()
    }

    fn decide(
        _: &Self::Key,
        before: Option<&Self>,
        input: Input<Self>,
        cx: &Context<'_>,
    ) -> Result<Decision<Self>, Error> {
        decide(before, input, cx.now)
    }

    fn duties(&self) -> Vec<SessionId> {
        self.0.iter().map(|lease| lease.session.clone()).collect()
    }

    fn alarm(&self, _: &Settings) -> Option<Timestamp> {
        self.0.iter().filter_map(|lease| lease.waits_until).min()
    }

    async fn perform(&self, session: &SessionId, world: &Arc<World>) -> Result<(), ProviderError> {
        let id = session.clone();
        Ok(world.registry.await_coordination(move |state| state.session(&id).is_none().then_some(())).await?)
    }
}

pub(super) fn decide(
    before: Option<&Record>,
    input: Input<Record>,
    now: Timestamp,
) -> Result<Decision<Record>, Error> {
    let before = before.map_or(&[][..], |record| &record.0);
    let is_current = |lease: &Lease| lease.waits_until.is_none_or(|until| until > now);
    let is_same = |a: &Lease, b: &Lease| a.session == b.session && a.is_for_the_same_as(b);
    let mut leases = Vec::from_iter(before.iter().filter(|it| is_current(it)).cloned());
    match input {
        Input::Order { order: Order::Claim(claim), .. } if leases.iter().all(|it| !is_same(it, &claim)) => {
            if leases.iter().filter(|it| it.session == claim.session).count() >= LEASES_PER_SESSION {
                return Err(Error::bad_request(format!(
                    "You have {LEASES_PER_SESSION} leases, which is the limit."
                )));
            }
            leases.push(claim);
        }
        Input::Order { order: Order::Release(lease), .. } => leases.retain(|it| !is_same(it, &lease)),
        Input::Progress { duty: session, result: Ok(()) } => leases.retain(|it| it.session != session),
        _ => {}
    }
    for place in 0..leases.len() {
        if !leases[place].is_held()
            && !leases[..place].iter().any(|earlier| earlier.is_for_the_same_as(&leases[place]))
        {
            (leases[place].waits_until, leases[place].since) = (None, now);
        }
    }
    // A claim that will not wait at all has had its chance.
    leases.retain(is_current);

    let change =
        (leases != before).then(|| Change::Leases { change: LeasesChange::Saved { leases: leases.clone() } });
    Ok(Decision { record: (!leases.is_empty()).then_some(Record(leases)), changes: Vec::from_iter(change) })
}
