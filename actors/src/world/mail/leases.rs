//! What the entity that keeps every lease can be told.

use std::convert::Infallible;

use coli_protocol::Lease;

use super::Addressee;
use crate::records::AllLeases;

impl Addressee for AllLeases {
    type Order = Order;
    type News = Infallible;
    type Query = Infallible;
}

pub enum Order {
    Claim(Lease),
    Release(Lease),
}
