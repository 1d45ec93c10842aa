//! `coli issue`, `coli project` and `coli teams`.

use coli_client::present;
use coli_client::present::layout::comma_list;
use coli_protocol::{Call, IssueFilter, Milestone, NewIssue, ProposalKind, command, reply};

use super::proposal;
use crate::app::App;
use crate::args::{IssueCommand, NewIssueArgs, ProjectCommand};
use crate::failure::{Failure, Result};
use crate::terminal::{optional_text, text_or_stdin};
use crate::views::{clock, tracker};

pub async fn issue(app: &App, command: IssueCommand) -> Result {
    match command {
        IssueCommand::Add(args) => add_issue(app, args).await,
        IssueCommand::Draft { draft, team } => proposal::draft(app, ProposalKind::Issue, draft, team).await,
        IssueCommand::List { all, team, mine, labels, states, project } => {
            let filter = IssueFilter::builder()
                .include_closed(all)
                .maybe_team(team)
                .mine(mine)
                .labels(labels)
                .states(states)
                .maybe_project(project);
            let issues = app.request(command::ListIssues::new(filter.build())).await?.issues;
            let none = format!("No issues to list. `{}` files one.", app.command("issue add TITLE"));
            app.list(&issues, tracker::issues, &none)
        }
        IssueCommand::Show(issue) => {
            let reply = app.request(command::GetIssue::new(issue.key)).await?;
            app.result(&reply, || present::tracker::issue(&reply.issue, &reply.comments, clock()))
        }
        IssueCommand::Close { issue, cancelled } => {
            let done =
                format!("Closed {} as {}.", issue.key, if cancelled { "cancelled" } else { "completed" });
            app.tell(command::CloseIssue::new(issue.key).cancelled(cancelled), done).await
        }
        IssueCommand::Reopen(issue) => {
            let done = format!("Reopened {}.", issue.key);
            app.tell(command::ReopenIssue::new(issue.key), done).await
        }
        IssueCommand::Comment { issue, text } => {
            let done = format!("Commented on {}.", issue.key);
            app.tell(command::CommentIssue::new(issue.key, text_or_stdin(text).await?), done).await
        }
    }
}

async fn add_issue(app: &App, args: NewIssueArgs) -> Result {
    let issue = NewIssue::builder()
        .title(args.title)
        .maybe_description(optional_text(args.desc).await?)
        .maybe_team(args.team)
        .maybe_parent(args.parent)
        .blocked_by(args.blocked_by)
        .maybe_priority(args.priority)
        .labels(args.labels)
        .maybe_project(args.project)
        .maybe_milestone(args.milestone)
        .build();
    let reply = app.request(command::CreateIssue::new(issue)).await?;
    app.result(&reply, || reply.key.to_string())
}

pub async fn teams(app: &App) -> Result {
    let teams = app.request(command::ListTeams::new()).await?.teams;
    app.list(&teams, tracker::teams, "The tracker shows no teams.")
}

pub async fn project(app: &App, command: ProjectCommand) -> Result {
    match command {
        ProjectCommand::Add { name, desc } => {
            let description = optional_text(desc).await?.unwrap_or_default();
            show_project(app, command::CreateProject::new(name).description(description)).await
        }
        ProjectCommand::Draft(draft) => proposal::draft(app, ProposalKind::Project, draft, None).await,
        ProjectCommand::Update { project, text, health } => {
            let done = format!("Posted an update on {project}.");
            let post = command::PostProjectUpdate::new(project, text_or_stdin(text).await?).health(health);
            app.tell(post, done).await
        }
        ProjectCommand::List => {
            let none = format!("No projects. `{}` creates one.", app.command("project add NAME"));
            let projects = app.request(command::ListProjects::new()).await?.projects;
            app.list(&projects, tracker::projects, &none)
        }
        ProjectCommand::Show { project } => show_project(app, command::GetProject::new(project)).await,
        ProjectCommand::Milestone { project, name, date } => {
            let done = format!("Added the milestone {name} to {project}.");
            let milestone = Milestone::builder().name(name).maybe_target_date(date).build();
            app.tell(command::AddMilestone::new(project, milestone), done).await
        }
        ProjectCommand::Doc { project, title, content: Some(content) } => {
            let done = format!("Saved {title} in {project}.");
            app.tell(command::SaveDocument::new(project, title, text_or_stdin(content).await?), done).await
        }
        ProjectCommand::Doc { project, title, content: None } => show_document(app, project, &title).await,
    }
}

async fn show_project(app: &App, command: impl Call<Reply = reply::Project>) -> Result {
    let reply = app.request(command).await?;
    app.result(&reply, || tracker::project(&reply.project, &reply.documents, &reply.updates))
}

async fn show_document(app: &App, project: String, title: &str) -> Result {
    let reply::Project { project, documents, .. } = app.request(command::GetProject::new(project)).await?;
    let wanted = title.trim().to_lowercase();
    let Some(document) = documents.iter().find(|document| document.title.to_lowercase() == wanted) else {
        let next_step = match comma_list(documents.iter().map(|document| &document.title)) {
            titles if titles.is_empty() => "Give its content after the title to create it.".to_owned(),
            titles => format!("It has: {titles}."),
        };
        return Err(Failure::new(format!("{} has no document {title:?}. {next_step}", project.name)));
    };
    let content = document.content.trim_end();
    app.content(document, &format!("{content}\n"), || content.into())
}
