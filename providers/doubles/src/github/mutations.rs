//! The GraphQL mutations on pull requests.

use serde_json::{Value, json};

use super::graph::{comment, no_node, text};
use super::rest::BODY_LIMIT;
use super::state::{Post, PullState, State};
use super::{MergeMethod, OPERATOR, protection};
use crate::graphql::Error;

impl State {
    pub(super) fn mutate(&mut self, field: &str, input: &Value) -> Result<Value, Error> {
        let body = text(&input["body"]);
        if body.chars().count() > BODY_LIMIT {
            return Err(unprocessable("Body is too long (maximum is 65536 characters)"));
        }
        let index = match field {
            "addPullRequestReviewThreadReply" => {
                return self.reply(text(&input["pullRequestReviewThreadId"]), body);
            }
            "addComment" => {
                let (index, post) = (self.pull_index(&input["subjectId"])?, self.post(OPERATOR, body));
                self.touch(index).comments.push(post);
                index
            }
            "updatePullRequest" => self.update(input)?,
            "markPullRequestReadyForReview" => {
                let index = self.open_pull(input)?;
                self.touch(index).is_draft = false;
                index
            }
            "convertPullRequestToDraft" => {
                let index = self.open_pull(input)?;
                self.touch(index).is_draft = true;
                index
            }
            "closePullRequest" => {
                let index = self.open_pull(input)?;
                self.touch(index).state = PullState::Closed;
                index
            }
            "enqueuePullRequest" => {
                let index = self.ready_pull(input)?;
                self.enqueue(index).map_err(|words| unprocessable(&words))?;
                return Ok(json!({"mergeQueueEntry": {"id": format!("MQE_{index}")}}));
            }
            "mergePullRequest" => self.merge_as_asked(input)?,
            _ => return Err(Error::unknown_field("Mutation", field)),
        };
        Ok(json!({"clientMutationId": null, "pullRequest": self.pull_node(index)}))
    }

    fn open_pull(&self, input: &Value) -> Result<usize, Error> {
        let index = self.pull_index(&input["pullRequestId"])?;
        (self.pulls[index].state == PullState::Open)
            .then_some(index)
            .ok_or_else(|| unprocessable("Pull Request is closed"))
    }

    fn update(&mut self, input: &Value) -> Result<usize, Error> {
        let index = self.open_pull(input)?;
        let repo = self.pulls[index].repo.clone();
        if let Some(base) =
            input["baseRefName"].as_str().filter(|base| !self.repo(&repo).tips.contains_key(*base))
        {
            return Err(unprocessable(&format!("Proposed base branch '{base}' was not found")));
        }
        let pull = self.touch(index);
        for (key, slot) in
            [("title", &mut pull.title), ("body", &mut pull.body), ("baseRefName", &mut pull.base)]
        {
            // A null that is sent clears the field.
            if let Some(value) = input.get(key) {
                text(value).clone_into(slot);
            }
        }
        Ok(index)
    }

    /// One that is promoted, and has the head that the caller expects.
    fn ready_pull(&self, input: &Value) -> Result<usize, Error> {
        let index = self.open_pull(input)?;
        let pull = &self.pulls[index];
        if pull.is_draft {
            return Err(unprocessable("Pull Request is still a draft"));
        }
        if input["expectedHeadOid"].as_str().is_some_and(|head| head != pull.head) {
            return Err(unprocessable("Head branch was modified. Review and try the merge again."));
        }
        Ok(index)
    }

    fn merge_as_asked(&mut self, input: &Value) -> Result<usize, Error> {
        let index = self.ready_pull(input)?;
        let pull = self.pulls[index].clone();
        let repo = self.repo(&pull.repo);
        // No flag is needed for an admin to pass the rules, and nothing says that they have.
        if !repo.is_admin {
            if repo.rules_of(&pull.base).has_merge_queue {
                return Err(unprocessable("Changes must be made through the merge queue"));
            }
            protection::require_met(repo, &pull).map_err(|words| unprocessable(&words))?;
        }
        let method = match text(&input["mergeMethod"]) {
            "SQUASH" => MergeMethod::Squash,
            "REBASE" => MergeMethod::Rebase,
            _ => MergeMethod::Merge,
        };
        self.merge(index, method).map(|()| index).map_err(unprocessable)
    }

    /// While the operator has a review under way, a reply joins it.
    fn reply(&mut self, thread: &str, body: &str) -> Result<Value, Error> {
        let (index, place) = self.find_thread(thread).ok_or_else(|| no_node(thread))?;
        let mut posts = self.pulls[index].threads.iter().flat_map(|thread| &thread.comments);
        let is_pending = posts.any(|post| post.is_pending && post.author == OPERATOR);
        let post = Post { is_pending, ..self.post(OPERATOR, body) };
        self.touch(index).threads[place].comments.push(post.clone());
        let repo = self.pulls[index].repo.clone();
        Ok(json!({"comment": comment(self.repo(&repo), &post)}))
    }
}

fn unprocessable(message: &str) -> Error {
    Error::Field(json!({"type": "UNPROCESSABLE", "message": message}))
}
