//! What the entity that keeps every lease can be told.

use std::convert::Infallible;

use coli_protocol::Lease;

use super::Addressee;
use crate::records::Entity;

/// The key of the one entity that keeps them.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct AllLeases;

impl Addressee for AllLeases {
    type Order = Order;
    type News = Infallible;
    type Query = Infallible;

    fn entity(&self) -> Entity {
        Entity::Leases
    }

    fn of(entity: Entity) -> Option<Self> {
        (entity == Entity::Leases).then_some(Self)
    }
}

pub enum Order {
    Claim(Lease),
    Release(Lease),
}
