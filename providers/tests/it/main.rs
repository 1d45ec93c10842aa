#![allow(clippy::unwrap_used)]

mod crashes;
mod database;
mod forge;
mod forge_by_hand;
mod git_changes;
mod git_checkpoints;
mod git_discovery;
mod git_evidence;
mod git_furnishing;
mod git_remotes;
mod git_worktrees;
mod github_forge;
mod host;
mod http;
mod sandbox;
mod tracker_conformance;
mod tracker_conformance_projects;
mod tracker_github;
mod tracker_linear;
mod tracker_linear_failures;
mod tracker_local;
