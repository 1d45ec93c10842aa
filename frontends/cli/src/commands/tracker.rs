//! `coli issue`, `coli project` and `coli teams`.

use coli_protocol::{Command, IssueFilter, Milestone, NewIssue, Outcome, ProposalKind};

use super::proposal;
use crate::app::App;
use crate::args::{IssueCommand, NewIssueArgs, ProjectCommand};
use crate::failure::{Failure, Result};
use crate::terminal::{self, optional_text, text_or_stdin};
use crate::views::{comma_list, tracker};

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
            let issues = app.client().await?.issues(filter.build()).await?;
            let none = format!("No issues to list. `{}` files one.", app.command("issue add TITLE"));
            app.list(&issues, tracker::issues, &none)
        }
        IssueCommand::Show(issue) => {
            let (issue, comments) = app.client().await?.issue(&issue.key).await?;
            let view = tracker::issue(&issue, &comments);
            app.result(&Outcome::Issue { issue: Box::new(issue), comments }, || view)
        }
        IssueCommand::Close { issue, cancelled } => {
            let done =
                format!("Closed {} as {}.", issue.key, if cancelled { "cancelled" } else { "completed" });
            app.tell(Command::CloseIssue { key: issue.key, cancelled }, done).await
        }
        IssueCommand::Reopen(issue) => {
            let done = format!("Reopened {}.", issue.key);
            app.tell(Command::ReopenIssue { key: issue.key }, done).await
        }
        IssueCommand::Comment { issue, text } => {
            let done = format!("Commented on {}.", issue.key);
            app.tell(Command::CommentIssue { key: issue.key, text: text_or_stdin(text).await? }, done).await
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
    let key = app.client().await?.create_issue(issue).await?;
    app.result(&Outcome::Key { key: key.clone() }, || key.to_string())
}

pub async fn teams(app: &App) -> Result {
    app.list(&app.client().await?.teams().await?, tracker::teams, "The tracker shows no teams.")
}

pub async fn project(app: &App, command: ProjectCommand) -> Result {
    match command {
        ProjectCommand::Add { name, desc } => {
            let description = optional_text(desc).await?.unwrap_or_default();
            show_project(app, Command::CreateProject { name, description }).await
        }
        ProjectCommand::Draft(draft) => proposal::draft(app, ProposalKind::Project, draft, None).await,
        ProjectCommand::Update { project, text, health } => {
            let done = format!("Posted an update on {project}.");
            app.tell(Command::PostProjectUpdate { project, text: text_or_stdin(text).await?, health }, done)
                .await
        }
        ProjectCommand::List => {
            let none = format!("No projects. `{}` creates one.", app.command("project add NAME"));
            app.list(&app.client().await?.projects().await?, tracker::projects, &none)
        }
        ProjectCommand::Show { project } => show_project(app, Command::GetProject { project }).await,
        ProjectCommand::Milestone { project, name, date } => {
            let done = format!("Added the milestone {name} to {project}.");
            let milestone = Milestone::builder().name(name).maybe_target_date(date).build();
            app.tell(Command::AddMilestone { project, milestone }, done).await
        }
        ProjectCommand::Doc { project, title, content: Some(content) } => {
            let done = format!("Saved {title} in {project}.");
            app.tell(Command::SaveDocument { project, title, content: text_or_stdin(content).await? }, done)
                .await
        }
        ProjectCommand::Doc { project, title, content: None } => show_document(app, project, &title).await,
    }
}

async fn show_project(app: &App, command: Command) -> Result {
    let (project, documents, updates) = app.client().await?.project_from(command).await?;
    let view = tracker::project(&project, &documents, &updates);
    app.result(&Outcome::Project { project: Box::new(project), documents, updates }, || view)
}

async fn show_document(app: &App, project: String, title: &str) -> Result {
    let (project, documents, _) = app.client().await?.project_from(Command::GetProject { project }).await?;
    let wanted = title.trim().to_lowercase();
    let Some(document) = documents.iter().find(|document| document.title.to_lowercase() == wanted) else {
        let next_step = match comma_list(documents.iter().map(|document| &document.title)) {
            titles if titles.is_empty() => "Give its content after the title to create it.".to_owned(),
            titles => format!("It has: {titles}."),
        };
        return Err(Failure::new(format!("{} has no document {title:?}. {next_step}", project.name)));
    };
    if app.json {
        return terminal::print_json(document);
    }
    let content = document.content.trim_end();
    terminal::print_content(&format!("{content}\n"), || content.into())
}
