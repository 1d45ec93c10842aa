//! The REST routes, and git's own.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::state::{Comparison, PullRecord, PullState, State};
use super::{Job, OPERATOR, failures, graph, reviews};
use crate::{Reply, Request};

pub(super) const BODY_LIMIT: usize = 65_536;

/// `path` is relative to the REST base, and `storage` is where logs are kept.
pub(super) fn route(state: &mut State, request: &Request, path: &str, storage: &str) -> Reply {
    let parts: Vec<_> = path.trim_matches('/').split('/').collect();
    let ["repos", owner, name, rest @ ..] = &parts[..] else { return failures::not_found() };
    let Some(repo) = state.find_repo(&format!("{owner}/{name}")).map(|repo| repo.name.clone()) else {
        return failures::not_found();
    };
    match (request.method.as_str(), rest) {
        ("POST", ["pulls"]) => match open(state, &repo, OPERATOR, &request.body) {
            Ok(index) => Reply::json(201, pull_json(state, index)),
            Err(refusal) => refusal,
        },
        ("PATCH", ["pulls", number]) => {
            let Some(index) = number.parse().ok().and_then(|number| state.find_pull(&repo, number)) else {
                return failures::not_found();
            };
            if request.body["state"] == "closed" {
                state.touch(index).state = PullState::Closed;
            }
            Reply::json(200, pull_json(state, index))
        }
        (_, ["pulls", number, "reviews", rest @ ..]) => {
            let index = number.parse().ok().and_then(|number| state.find_pull(&repo, number));
            index.map_or_else(failures::not_found, |index| reviews::route(state, index, request, rest))
        }
        ("GET", ["actions", "jobs", id, "logs"]) if log(state, id).is_some() => {
            Reply::text(302, "").header("location", format!("{storage}/{id}?signature=as-good-as-a-token"))
        }
        ("GET", ["actions", "jobs", id]) => {
            job(state, id).and_then(Job::record).map_or_else(failures::not_found, |it| Reply::json(200, it))
        }
        ("GET", ["commits", _, "check-runs"]) if state.hides_checks => {
            failures::missing_permission("checks=read")
        }
        ("GET", ["commits", _, "check-runs"]) => {
            Reply::json(200, json!({"total_count": 0, "check_runs": []}))
        }
        ("GET", ["collaborators", _, "permission"]) if !state.repo(&repo).can_push(OPERATOR) => {
            Reply::json(403, json!({"message": "Must have push access to view collaborator permission."}))
        }
        ("GET", ["collaborators", login, "permission"]) => Reply::json(
            200,
            json!({"permission": if state.repo(&repo).can_push(login) { "write" } else { "read" }}),
        ),
        _ => failures::not_found(),
    }
}

pub(super) fn job<'a>(state: &'a State, id: &str) -> Option<&'a Job> {
    state.repos.values().flat_map(|repo| repo.jobs.values().flatten()).find(|it| it.id.to_string() == id)
}

pub(super) fn log(state: &State, id: &str) -> Option<String> {
    job(state, id)?.log.clone()
}

/// Opens a pull request, with GitHub's own checks.
pub(super) fn open(state: &mut State, repo: &str, author: &str, body: &Value) -> Result<usize, Reply> {
    let text = |key: &str| body[key].as_str().unwrap_or_default().to_owned();
    let invalid = |field: &str| {
        let errors = json!([{"resource": "PullRequest", "field": field, "code": "invalid"}]);
        Reply::json(422, json!({"message": "Validation Failed", "errors": errors}))
    };
    let (source, base) = (text("head"), text("base"));
    let own = repo.split('/').next().unwrap_or_default();
    let (owner, branch) = source.split_once(':').unwrap_or((own, &source));
    let head_repo = match body["head_repo"].as_str() {
        Some(name) => state.find_repo(name),
        None if owner.eq_ignore_ascii_case(own) => state.find_repo(repo),
        None => state.repos.values().find(|it| it.name.starts_with(&format!("{owner}/"))),
    };
    let (head_repo, head) = head_repo
        .and_then(|it| Some((it.name.clone(), it.tips.get(branch)?.clone())))
        .ok_or_else(|| invalid("head"))?;
    let pull = PullRecord {
        repo: repo.to_owned(),
        number: state.repo(repo).last_number + 1,
        author: author.to_owned(),
        is_draft: body["draft"] == true,
        title: text("title"),
        body: text("body"),
        branch: branch.to_owned(),
        head_repo,
        base,
        head,
        ..PullRecord::default()
    };
    let place = |it: &PullRecord| {
        (it.state, it.repo.clone(), it.head_repo.clone(), it.branch.clone(), it.base.clone())
    };
    if state.pulls.iter().any(|other| other.branch == pull.branch && place(other) == place(&pull)) {
        return Err(failures::invalid(&format!("A pull request already exists for {owner}:{branch}.")));
    }
    if pull.is_draft && !state.repo(repo).has_drafts {
        return Err(failures::invalid("Draft pull requests are not supported in this repository."));
    }
    if pull.body.chars().count() > BODY_LIMIT {
        return Err(failures::invalid("body is too long (maximum is 65536 characters)"));
    }
    if pull.title.chars().count() > 256 {
        return Err(failures::invalid("title is too long (maximum is 256 characters)"));
    }
    state.publish_head(&pull);
    if state.repo(repo).compare(&pull.base, &pull.head).ok_or_else(|| invalid("base"))?
        == Comparison::Contained
    {
        return Err(failures::invalid(&format!("No commits between {} and {branch}", pull.base)));
    }
    state.repo(repo).last_number = pull.number;
    state.pulls.push(pull);
    Ok(state.pulls.len() - 1)
}

fn pull_json(state: &State, index: usize) -> Value {
    let pull = &state.pulls[index];
    json!({
        "number": pull.number, "node_id": graph::pull_id(index), "html_url": graph::pull_url(pull),
        "draft": pull.is_draft, "title": pull.title, "body": pull.body,
    })
}

/// Serves `/OWNER/NAME.git/…` by git's plain-file protocol, which can fetch but not push.
pub(super) fn git_file(state: &State, request: &Request) -> Option<Reply> {
    let (name, file) = request.path.trim_start_matches('/').split_once(".git/")?;
    let login = BASE64_STANDARD.encode(format!("x-access-token:{}", state.token));
    if request.authorization() != Some(&format!("Basic {login}")) {
        return Some(Reply::text(401, "").header("www-authenticate", "Basic realm=\"GitHub\""));
    }
    let content = state.find_repo(name).filter(|_| !file.contains("..")).and_then(|repo| {
        repo.git.run(&["update-server-info"]);
        std::fs::read(repo.git.0.join(file)).ok()
    });
    Some(content.map_or_else(|| Reply::text(404, ""), |content| Reply::text(200, content)))
}
