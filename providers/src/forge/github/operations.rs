//! The forge's GraphQL operations, checked against the schema at build time.

// Each operation gets its own copy of a fragment's types. The rest of the forge uses these.
pub use self::pull_requests_in_detail::{
    Author, AuthorOn as AuthorKind, CheckConclusionState, CheckStatusState, Checks, ChecksNodes as Check,
    ChecksNodesOnCheckRun as CheckRun, ChecksNodesOnStatusContext as Status, CommentAuthorAssociation,
    Comments, CommentsNodes as Comment, Glance, MergeableState, Page, PullRequestReviewCommentState,
    PullRequestReviewDecision, PullRequestReviewState, PullRequestState as GithubState, Remarks,
    RemarksNodes as ThreadComment, Reviews, ReviewsNodes as Review, StatusState, Threads, Whole,
    WholeBaseRefRulesNodesParameters as RuleParameters, WholeBaseRefTarget as BaseTarget,
};
use crate::http::operations;

type DateTime = String;
type GitObjectID = String;
#[expect(clippy::upper_case_acronyms, reason = "the schema names it")]
type URI = String;

operations!("src/github/schema.graphql", "Clone";
    "src/forge/github/reading.graphql":
        PullRequestGlances, PullRequestsInDetail, PullRequestByNumber, MoreChecks, MoreThreads, MoreRemarks,
        MoreComments, MoreReviews;
    "src/forge/github/finding.graphql":
        RepositoryAccess, PullRequestsOfBranch, OpenPullRequests, PullRequestComments, MergeState,
        CheckAnnotations, CheckOutput;
    "src/forge/github/merge_queue.graphql": MergeQueueState, Enqueue;
    "src/forge/github/reviewing.graphql": ReviewRequests, ReviewedPulls, ReviewedPullByNumber;
    "src/forge/github/writing.graphql":
        EditPullRequest, MarkReady, MarkDraft, ClosePullRequest, MergePullRequest, CommentOnPullRequest,
        ReplyInThread;
);

impl Page {
    /// The cursor of the next page, if there is one. It is empty if GitHub has left it out.
    pub fn next(&self) -> Option<String> {
        self.has_next_page.then(|| self.end_cursor.clone().unwrap_or_default())
    }
}

/// A connection's nodes, less those that are null.
pub fn present<T>(nodes: &Option<Vec<Option<T>>>) -> impl Iterator<Item = &T> {
    nodes.iter().flatten().flatten()
}

/// Adds a page's nodes to those before it.
pub fn append<T>(nodes: &mut Option<Vec<Option<T>>>, more: Option<Vec<Option<T>>>) {
    nodes.get_or_insert_default().extend(more.into_iter().flatten());
}
