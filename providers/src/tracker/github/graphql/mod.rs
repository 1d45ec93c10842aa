//! The types of the tracker's operations.
//!
//! A request carries its operation's whole file, and one unknown field in it fails the request. So
//! whatever an older Enterprise Server may lack has a file of its own.

use crate::http::operations;

type DateTime = String;
#[allow(clippy::upper_case_acronyms)]
type URI = String;

operations!("src/tracker/github/graphql/schema.graphql", "Clone, Default";
    "src/tracker/github/graphql/issues.graphql": List, Numbered;
    "src/tracker/github/graphql/sub_issues.graphql": SubIssues;
    "src/tracker/github/graphql/blockers.graphql": Blockers;
    "src/tracker/github/graphql/relations.graphql": Relations;
    "src/tracker/github/graphql/block.graphql": Block;
    "src/tracker/github/graphql/changes.graphql":
        Viewer, Home, FindLabel, Authored, Comments, CreateIssue, Close, Reopen, Assign, AddComment;
);
