//! The types of Linear's operations. Every mutation calls its one field `result`.

use crate::tracker::remote::operations;

type DateTime = String;
type TimelessDate = String;

operations!("src/tracker/linear/graphql/schema.graphql", "src/tracker/linear/graphql/issues.graphql": Issues);
operations!(
    "src/tracker/linear/graphql/schema.graphql", "src/tracker/linear/graphql/workspace.graphql":
    Viewer, Teams, States, Labels
);
operations!(
    "src/tracker/linear/graphql/schema.graphql", "src/tracker/linear/graphql/changes.graphql":
    CreateIssue, UpdateIssue, Block, Attach, CreateComment, Comments
);
operations!(
    "src/tracker/linear/graphql/schema.graphql", "src/tracker/linear/graphql/projects.graphql":
    Projects, Updates, Documents, CreateProject, CreateMilestone, DateMilestone, UndateMilestone, PostUpdate,
    CreateDocument, RewriteDocument
);
