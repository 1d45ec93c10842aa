//! The types of Linear's operations. Every mutation calls its one field `result`.

use crate::http::operations;

type DateTime = String;
type TimelessDate = String;

operations!("src/tracker/linear/graphql/schema.graphql", "Clone, Default";
    "src/tracker/linear/graphql/issues.graphql": Issues;
    "src/tracker/linear/graphql/workspace.graphql": Viewer, Teams, States, Labels;
    "src/tracker/linear/graphql/changes.graphql": CreateIssue, UpdateIssue, Block, Attach, CreateComment, Comments;
    "src/tracker/linear/graphql/projects.graphql":
        Projects, Updates, Documents, CreateProject, CreateMilestone, DateMilestone, UndateMilestone, PostUpdate,
        CreateDocument, RewriteDocument;
);
