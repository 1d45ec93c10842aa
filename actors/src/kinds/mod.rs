//! The kinds of entity. None imports another: they write to one another through `world::mail`.

pub mod channel;
pub mod leases;
pub mod plan;
pub mod proposal;
pub mod queue;
pub mod review;
pub mod task;
pub mod todo;
