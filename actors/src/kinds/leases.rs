//! The actor that keeps every lease.
//!
//! Nothing has to remember to give a lease back. This actor watches the sessions' records, which go only once
//! their processes are confirmed gone.

use std::sync::Arc;

use coli_protocol::{Change, Error, Lease, LeasesChange, SessionId, State, Timestamp};
use coli_providers::ProviderError;

use crate::entity::{Decision, Input, Kind, Rules};
use crate::records::{AllLeases, Topic};
use crate::settings::Settings;
use crate::world::World;
use crate::world::mail::leases::Order;

const LEASES_PER_SESSION: usize = 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Record(pub Vec<Lease>);

impl Kind for Record {
    type Key = AllLeases;
    type Notes = ();
    /// A session whose end is awaited.
    type Duty = SessionId;
    type Progress = ();

    const RULES: Rules<Self> = |_, before, input, cx| decide(before, input, cx.now);

    fn restore(state: &State, (): ()) -> Option<Self> {
        Some(Self(state.leases().to_vec())).filter(|it| !it.0.is_empty())
    }

    fn notes(&self) -> &() {
        &()
    }

    fn duties(&self) -> Vec<SessionId> {
        self.0.iter().map(|lease| lease.session.clone()).collect()
    }

    fn alarm(&self, _: &Settings) -> Option<Timestamp> {
        self.0.iter().filter_map(|lease| lease.waits_until).min()
    }

    async fn perform(&self, session: &SessionId, world: &Arc<World>) -> Result<(), ProviderError> {
        let id = session.clone();
        Ok(world
            .registry
            .wait_for(Topic::Coordination, move |state| state.session(&id).is_none().then_some(()))
            .await?)
    }
}

pub fn decide(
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
            leases[place].waits_until = None;
            leases[place].since = now;
        }
    }
    // A claim that will not wait at all has had its chance.
    leases.retain(is_current);

    let change =
        (leases != before).then(|| Change::Leases { change: LeasesChange::Saved { leases: leases.clone() } });
    Ok(Decision { record: (!leases.is_empty()).then_some(Record(leases)), changes: Vec::from_iter(change) })
}
