//! Claiming and releasing a lease for an agent.

use coli_protocol::{Error, ErrorCode, Lease, OperationId, State};

use crate::records::{AllLeases, Topic};
use crate::world::World;
use crate::world::mail::leases::Order;

/// Returns once the lease is held, or its wait is over.
pub async fn claim(world: &World, id: &OperationId, lease: Lease) -> Result<String, Error> {
    world.order(&AllLeases, id, Order::Claim(lease.clone())).await?;
    world.registry.wait_for(Topic::Coordination, move |state| outcome(&lease, state)).await?
}

pub async fn release(world: &World, id: &OperationId, lease: Lease) -> Result<String, Error> {
    let words = format!("You do not hold {:?} now.", lease.resource);
    world.order(&AllLeases, id, Order::Release(lease)).await.map(|()| words)
}

fn outcome(claim: &Lease, state: &State) -> Option<Result<String, Error>> {
    let rivals = || state.leases().iter().filter(|it| it.is_for_the_same_as(claim));
    let resource = &claim.resource;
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
