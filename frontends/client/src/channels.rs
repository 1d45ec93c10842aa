//! Words for channels and leases that the command line and the TUI share.

use coli_protocol::{Lease, Post};

/// The experiment's name in a [`ConfigReport`](coli_protocol::ConfigReport).
pub const EXPERIMENT: &str = "coordination";

/// Who has had a post of the operator's or of coli's. An agent's post has no receipts.
pub fn receipts(post: &Post) -> Option<String> {
    let readers = Vec::from_iter(post.delivered_to.iter().map(ToString::to_string)).join(", ");
    (!post.from.is_agent()).then(|| {
        if readers.is_empty() {
            "no agent has had it yet".to_owned()
        } else {
            format!("delivered to {readers}")
        }
    })
}

pub fn standing(lease: &Lease) -> &'static str {
    if lease.is_held() { "holds" } else { "waits for" }
}

pub fn repo(lease: &Lease) -> String {
    lease.repo_path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
