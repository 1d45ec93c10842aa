//! `coli plan`.

use std::path::{Path, PathBuf};

use coli_client::present::plan::{self, CATCH_UP};
use coli_client::present::{Text, Tone};
use coli_protocol::{Call, Plan, PlanId, PlanStatus, State, command, reply};

use super::{attach, dispatch};
use crate::app::App;
use crate::args::{ConfirmedPlan, Consent, PlanCommand, Planned, PlannerFlags};
use crate::failure::{Exit, Failure, Result};
use crate::follow::Watch;
use crate::programs;
use crate::terminal::{self, Keyboard, confirm, optional_text, text_or_stdin};
use crate::views::plan as view;

pub async fn manage(app: &App, command: PlanCommand) -> Result {
    let watch = async || Watch::start(app.client().await?).await;
    match command {
        PlanCommand::List => {
            let none = format!("No plans yet. `{}` starts one.", app.command("plan new GOAL"));
            app.list(&app.request(command::ListPlans::new()).await?.plans, view::table, &none)?;
            app.note_health().await
        }
        PlanCommand::New { goal, file, project, flags, no_wait } => {
            let draft = match file {
                Some(file) => Some(read_draft(&file).await?),
                None => None,
            };
            let mut new = new_plan(app, project, flags)?;
            new.goal = optional_text(goal).await?;
            new.draft = draft;
            begin(app, &mut watch().await?, new, no_wait).await
        }
        PlanCommand::Open { project, flags } => {
            show(app, &mut watch().await?, new_plan(app, Some(project), flags)?).await
        }
        PlanCommand::Show { of: Planned { plan }, draft: false } => {
            show(app, &mut watch().await?, command::GetPlan::new(plan)).await
        }
        PlanCommand::Show { of: Planned { plan }, .. } => {
            let plan = app.request(command::GetPlan::new(plan)).await?.plan;
            app.content(&plan, &plan.draft, || plan.draft.trim_end().into())
        }
        PlanCommand::Say { of: Planned { plan }, text } => say(app, plan, text_or_stdin(text).await?).await,
        PlanCommand::Attach { of: Planned { plan }, yes } => {
            let open = command::AttachPlan::new(plan.clone(), std::process::id());
            let close = command::DetachPlan::new(plan.clone());
            attach::lend_terminal(app, "plan say ID TEXT", open, close).await?;
            if yes || attach::offer(plan::CATCH_UP_QUESTION).await? {
                return tokio::select! {
                    said = say(app, plan, CATCH_UP.to_owned()) => said,
                    _ = tokio::signal::ctrl_c() => Err(Failure::quiet(Exit::Interrupted)),
                };
            }
            Ok(())
        }
        PlanCommand::Edit { of: Planned { plan }, file } => edit(app, &mut watch().await?, plan, file).await,
        PlanCommand::Pull { of: Planned { plan }, keep_draft, consent } => {
            let mut watch = watch().await?;
            if !keep_draft
                && !watch.client.request(command::GetPlan::new(plan.clone())).await?.plan.is_published
            {
                confirm(plan::PULL_QUESTION, consent).await?;
            }
            summarise(app, &mut watch, command::PullPlan::new(plan).keep_draft(keep_draft)).await
        }
        PlanCommand::Publish(ConfirmedPlan { of: Planned { plan }, consent }) => {
            let plan = app.request(command::GetPlan::new(plan)).await?.plan;
            confirm(&plan::publish_question(&plan), consent).await?;
            let plan = app.request(command::PublishPlan::new(plan.id).revision(plan.revision)).await?.plan;
            app.result(&plan, || format!("Published as the design of {:?}.", plan.title))
        }
        PlanCommand::Approve { of: Planned { plan }, hash, dispatch, no_stack } => {
            let approve = command::ApprovePlan::new(plan, hash).dispatch(dispatch).no_stack(no_stack);
            summarise(app, &mut watch().await?, approve).await
        }
        PlanCommand::Update { plan: ConfirmedPlan { of: Planned { plan }, consent }, dry_run } => {
            update(app, plan, dry_run, consent).await
        }
        PlanCommand::Cancel(Planned { plan }) => {
            let plan = app.request(command::CancelPlan::new(plan)).await?.plan;
            app.result(&plan, || plan.error.clone())
        }
        PlanCommand::Forget(ConfirmedPlan { of: Planned { plan }, consent }) => {
            let watch = watch().await?;
            let mut named = watch
                .state()
                .plans()
                .filter(|it| it.id == plan || it.title.to_lowercase() == plan.as_str().to_lowercase());
            let loss = named.next().map(|it| plan::loss(it, watch.state())).unwrap_or_default();
            confirm(&plan::forget_question(plan.as_str(), &loss), consent).await?;
            let done = format!("{plan} is removed. What it filed stays.{loss}");
            app.tell(command::ForgetPlan::new(plan), done).await
        }
    }
}

fn new_plan(
    app: &App,
    project: Option<String>,
    PlannerFlags { repo, model }: PlannerFlags,
) -> Result<command::NewPlan> {
    let new = command::NewPlan::new().project(project).model(model).root(app.cwd()?);
    Ok(new.repo(dispatch::from_anywhere(app, repo)?))
}

async fn read_draft(file: &Path) -> Result<String> {
    if file == Path::new("-") { text_or_stdin("-".to_owned()).await } else { programs::read_text(file) }
}

/// The id comes first, so that it is known whatever becomes of the planner.
async fn begin(app: &App, watch: &mut Watch, new: command::NewPlan, no_wait: bool) -> Result {
    let mut plan = watch.client.request(new).await?.plan;
    if !app.json {
        terminal::print(plan.id.as_str())?;
    }
    if !no_wait {
        plan = await_planner(watch, plan.id).await?;
    }
    match app.json {
        true => terminal::print_json(&plan),
        false => {
            terminal::note(Text::paragraphs([view::reply(&plan), view::summary(app, &plan, watch.state())]))
        }
    }
}

async fn say(app: &App, plan: PlanId, text: String) -> Result {
    let mut watch = Watch::start(app.client().await?).await?;
    let before = watch.client.request(command::ChatPlan::new(plan, text)).await?.plan;
    let plan = await_planner(&mut watch, before.id).await?;
    app.result(&plan, || view::reply(&plan))?;
    let is_news = plan.revision != before.revision && !app.json;
    terminal::note_any(
        is_news.then(|| Text::default().newline().then(view::summary(app, &plan, watch.state()))).into(),
    )
}

async fn await_planner(watch: &mut Watch, id: PlanId) -> Result<Plan> {
    watch.news()?;
    let is_planning = |state: &State| state.plan(&id).is_some_and(|plan| plan.status == PlanStatus::Planning);
    if is_planning(watch.state()) && Keyboard::is_attended() {
        terminal::note(Tone::Quiet.of("The planner is at work. Ctrl-C leaves it to that."))?;
    }
    watch.wait_while(is_planning).await?;
    let plan = watch.client.request(command::GetPlan::new(id)).await?.plan;
    plan.error.clone().map_or(Ok(plan), |error| Err(Failure::new(error)))
}

async fn show(app: &App, watch: &mut Watch, command: impl Call<Reply = reply::Plan>) -> Result {
    let plan = watch.client.request(command).await?.plan;
    app.result(&plan, || view::whole(app, &plan, watch.state()))
}

async fn summarise(app: &App, watch: &mut Watch, command: impl Call<Reply = reply::Plan>) -> Result {
    let plan = watch.client.request(command).await?.plan;
    watch.news()?;
    app.result(&plan, || view::summary(app, &plan, watch.state()))
}

async fn edit(app: &App, watch: &mut Watch, plan: PlanId, file: Option<PathBuf>) -> Result {
    if let Some(file) = file {
        return summarise(app, watch, command::EditPlan::new(plan, read_draft(&file).await?)).await;
    }
    if !Keyboard::is_attended() {
        return Err(Failure::usage(
            "An editor needs a terminal. Without one, give the new draft with `--file`.",
        ));
    }
    let Plan { id, draft, revision, .. } = watch.client.request(command::GetPlan::new(plan)).await?.plan;
    let mut file = programs::file_to_edit(&draft)?;
    let saving = async {
        programs::editor_result(programs::outlive(programs::editor(&app.config()?, &file)).await?)?;
        summarise(app, watch, command::EditPlan::new(id, programs::read_text(&file)?).revision(revision))
            .await
    };
    let saved =
        saving.await.map_err(|failure| failure.then(format!("Your text is kept in {}.", file.display())));
    file.disable_cleanup(saved.is_err());
    saved
}

async fn update(app: &App, plan: PlanId, dry_run: bool, consent: Consent) -> Result {
    let reply::ProjectUpdate { project, update, .. } =
        app.request(command::ComposePlanUpdate::new(plan)).await?;
    if dry_run {
        return app.result(&update, || view::update(&update));
    }
    terminal::note(view::update(&update).newline())?;
    confirm("Post this as a project update?", consent).await?;
    let post =
        command::PostProjectUpdate::new(project.to_string(), update.body.clone()).health(update.health);
    app.request(post).await?;
    app.result(&update, || "Posted.")
}
