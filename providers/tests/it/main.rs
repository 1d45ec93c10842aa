#![allow(clippy::unwrap_used)]

mod crashes;
mod forge;
mod forge_by_hand;
mod git_changes;
mod git_discovery;
mod git_remotes;
mod git_worktrees;
mod host;
mod sandbox;
mod tracker_conformance;
mod tracker_database;
mod tracker_local;
