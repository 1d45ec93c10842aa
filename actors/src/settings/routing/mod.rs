//! Which runtime and model a session gets. The scheduler and the session's owner both decide by this.

mod explanation;
#[cfg(test)]
mod tests;

use coli_protocol::{
    Candidate, Demand, Difficulty, Exclusion, ExclusionCause, LimitCause, MessageId, Route, Schedule, Score,
    SessionKind, Task, Timestamp,
};
use coli_runtimes::Brief;
use coli_runtimes::runner::{Bounds, Job};
use serde::{Deserialize, Serialize};

pub use self::explanation::{exclusions, next_chance};
use crate::settings::{Agents, Settings};

// Each of these outweighs all that follow it. A place in the configured order is worth one point.
const CONVERSATION_POINTS: i32 = 400;
const CHOSEN_POINTS: i32 = 200;
const LOW_QUOTA_POINTS: i32 = -100;

/// What runs one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub runtime: String,
    /// `None` leaves the choice to the runtime.
    pub model: Option<String>,
    pub fallback_model: Option<String>,
}

impl Assignment {
    pub fn of(route: &Route) -> Option<Self> {
        let chosen = route.chosen()?;
        let later = route.candidates.iter().skip_while(|it| *it != chosen).skip(1);
        let mut usable = later.filter(|it| it.runtime == chosen.runtime && it.excluded.is_none());
        Some(Self {
            runtime: chosen.runtime.clone(),
            model: chosen.model.clone(),
            fallback_model: usable.find_map(|it| it.model.clone()),
        })
    }

    /// Adds to `brief` what follows from this and from the settings.
    pub fn job(&self, mut brief: Brief, carries: Vec<MessageId>, bounds: Bounds, settings: &Settings) -> Job {
        brief.model = self.model.clone();
        brief.fallback_model = self.fallback_model.clone();
        brief.deny_tools = settings.deny_tools.clone();
        brief.program = settings.programs.get(&self.runtime).cloned().unwrap_or_default();
        Job::Agent { runtime: self.runtime.clone(), brief: Box::new(brief), carries, bounds }
    }
}

/// The session that is to be routed.
pub struct Want<'a> {
    pub kind: SessionKind,
    /// The owner's own model, which replaces the configured one.
    pub model: Option<&'a str>,
    pub difficulty: Option<Difficulty>,
    pub stay_on: Option<&'a str>,
    pub counting: Counting<'a>,
    /// It runs on a host, which has programs and logins of its own.
    pub is_on_host: bool,
}

/// How a runtime's own `concurrency` bears on a session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counting<'a> {
    /// The operator waits for it, and it takes no slot.
    Exempt,
    /// Its task's slot counts against this runtime already, if any.
    Counted(Option<&'a str>),
}

impl<'a> Want<'a> {
    pub fn of(task: &'a Task, demand: &'a Demand) -> Self {
        Self {
            kind: demand.kind,
            model: task.model.as_deref(),
            difficulty: task.triage.as_ref().and_then(|triage| triage.difficulty),
            stay_on: demand.stay_on.as_deref(),
            counting: Counting::Counted(task.slot.as_ref().and_then(|claim| claim.runtime.as_deref())),
            is_on_host: task.workplace.is_some(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Router<'a> {
    pub settings: &'a Settings,
    pub agents: &'a Agents,
    pub schedule: &'a Schedule,
    pub now: Timestamp,
}

impl<'a> Router<'a> {
    pub fn route(&self, want: &Want<'a>) -> Route {
        let models = self.models(want).into_iter().zip(0..);
        let mut candidates: Vec<_> = models
            .map(|((runtime, model), place)| {
                let score = Score::builder()
                    .order(-place)
                    .chosen(if place == 0 && want.model.is_some() { CHOSEN_POINTS } else { 0 })
                    .conversation(if want.stay_on == Some(runtime) { CONVERSATION_POINTS } else { 0 })
                    .maybe_quota(self.quota_points(runtime, want));
                let candidate = Candidate::builder().runtime(runtime).maybe_model(model).score(score.build());
                candidate.maybe_excluded(self.exclusion(runtime, model, want)).build()
            })
            .collect();
        keep_conversation(&mut candidates, want.stay_on);
        try_despite_missing(&mut candidates);
        Route::builder()
            .kind(want.kind)
            .at(self.now)
            .maybe_difficulty(want.difficulty)
            .candidates(candidates)
            .build()
    }

    /// The runtime's name, if slots are counted against it.
    pub fn counted(&self, runtime: &str) -> Option<String> {
        self.settings.slots_of(runtime).map(|_| runtime.to_owned())
    }

    /// The first model, then the others of its runtime, then the rest.
    fn models(&self, want: &Want<'a>) -> Vec<(&'a str, Option<&'a str>)> {
        let Self { settings, agents, .. } = *self;
        let first = want.model.or(settings.model.get(want.kind).map(String::as_str)).unwrap_or_default();
        let first = agents.locate(first, &settings.agent, settings);
        let fallbacks = settings.fallback_model.get(want.kind).into_iter().flatten();
        let listed = (fallbacks.map(|name| agents.locate(name, first.0, settings)))
            .chain(settings.routing.iter().map(|name| agents.locate(name, &settings.agent, settings)));
        let mut models = vec![first];
        for model in listed {
            if !models.contains(&model) {
                models.push(model);
            }
        }
        models.sort_by_key(|(runtime, _)| *runtime != first.0);
        // A conversation remembers its runtime, though the config may have forgotten it.
        let unlisted = want
            .stay_on
            .filter(|own| agents.exists(own, settings))
            .filter(|own| models.iter().all(|(runtime, _)| runtime != own));
        models.extend(unlisted.map(|runtime| (runtime, None)));
        models
    }

    fn exclusion(&self, runtime: &str, model: Option<&str>, want: &Want<'_>) -> Option<Exclusion> {
        let limits = self.schedule.limits.iter().filter(|limit| limit.covers(runtime, model));
        let limits = limits.filter(|limit| !want.is_on_host || limit.cause != LimitCause::LoggedOut);
        let (cause, text) = if let Some(lack) = self.lack(runtime, want.kind) {
            (ExclusionCause::Unable, lack.to_owned())
        } else if !want.is_on_host && self.settings.missing_runtimes.contains(runtime) {
            (ExclusionCause::Missing, "is not installed".to_owned())
        } else if let Some(limit) = limits.max_by_key(|limit| limit.retry_at) {
            let (cause, text) = match limit.cause {
                LimitCause::LoggedOut => (ExclusionCause::LoggedOut, "is logged out"),
                _ => (ExclusionCause::OutOfQuota, "is out of quota"),
            };
            return Some(Exclusion::builder().cause(cause).text(text).until(limit.retry_at).build());
        } else {
            (
                ExclusionCause::Busy,
                format!("is at its `concurrency` of {}", self.concurrency_if_full(runtime, want.counting)?),
            )
        };
        Some(Exclusion::builder().cause(cause).text(text).build())
    }

    fn lack(&self, runtime: &str, kind: SessionKind) -> Option<&'static str> {
        let can = self.agents.capabilities(runtime);
        let writes = matches!(kind, SessionKind::Work | SessionKind::Maintenance);
        if !can.deny_rules && !self.settings.deny_tools.is_empty() {
            Some("cannot enforce `denyTools`")
        } else if kind == SessionKind::Coordinator {
            (!(can.read_only && can.tools)).then_some("cannot use coli's tools in a read-only session")
        } else {
            (!(writes || can.read_only && can.structured_output))
                .then_some("cannot give a result from a read-only session")
        }
    }

    fn concurrency_if_full(&self, runtime: &str, counting: Counting<'_>) -> Option<u32> {
        let limit = self.settings.slots_of(runtime)?;
        let taken =
            self.schedule.slots.iter().filter(|grant| grant.runtime.as_deref() == Some(runtime)).count();
        (counting != Counting::Exempt
            && counting != Counting::Counted(Some(runtime))
            && taken >= limit as usize)
            .then_some(limit)
    }

    /// Each window is held against its own size, and never against another provider's. To run out
    /// halfway costs a handover, so harder work wants more in hand.
    fn quota_points(&self, runtime: &str, want: &Want<'_>) -> Option<i32> {
        let percent_needed = match want.difficulty {
            Some(Difficulty::Easy) => 5,
            Some(Difficulty::Hard) => 30,
            _ if want.kind != SessionKind::Work => 5,
            _ => 15,
        };
        let windows =
            self.schedule.quota.iter().filter(|it| it.runtime == runtime && it.resets_at > self.now);
        let fullest = windows.map(|window| window.used_percent).max()?;
        Some(if fullest > 100 - percent_needed { LOW_QUOTA_POINTS } else { 0 })
    }
}

/// Whether the route has nothing now, and will have something by itself.
pub fn must_wait(route: &Route) -> bool {
    route.chosen().is_none() && route.candidates.iter().any(|it| !is_hopeless(it))
}

fn cause(candidate: &Candidate) -> Option<ExclusionCause> {
    Some(candidate.excluded.as_ref()?.cause)
}

fn is_hopeless(candidate: &Candidate) -> bool {
    matches!(cause(candidate), Some(ExclusionCause::Unable | ExclusionCause::Missing))
}

/// A wait for a slot is no reason to give up a conversation.
fn keep_conversation(candidates: &mut [Candidate], stay_on: Option<&str>) {
    let is_only_busy =
        |it: &Candidate| stay_on == Some(&it.runtime) && cause(it) == Some(ExclusionCause::Busy);
    if candidates.iter().any(is_only_busy) {
        let elsewhere = Exclusion::builder()
            .cause(ExclusionCause::ConversationElsewhere)
            .text("does not have the conversation")
            .build();
        candidates.iter_mut().for_each(|it| _ = it.excluded.get_or_insert_with(|| elsewhere.clone()));
    }
}

/// It may have been installed since. If not, its failure to start asks the operator for that.
fn try_despite_missing(candidates: &mut [Candidate]) {
    if candidates.iter().all(is_hopeless)
        && let Some(first) = candidates.iter_mut().find(|it| cause(it) == Some(ExclusionCause::Missing))
    {
        first.excluded = None;
    }
}
