//! The runtimes that an engine has, and which of them runs a session, on which model.

use std::sync::Arc;

use coli_protocol::SessionKind;
use coli_runtimes::{Capabilities, Runtime};
use serde::{Deserialize, Serialize};

use crate::Settings;

/// The runtimes of one engine.
#[derive(Clone, Default)]
pub struct Agents {
    custom: Vec<Arc<dyn Runtime>>,
    built_in: Vec<Arc<dyn Runtime>>,
}

/// What runs one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub runtime: String,
    /// `None` leaves the choice to the runtime.
    pub model: Option<String>,
    pub fallback_model: Option<String>,
}

impl Agents {
    /// `built_in` are those that the `coli` binary has too, and can so run in a detached runner.
    pub fn new(custom: Vec<Arc<dyn Runtime>>, built_in: Vec<Arc<dyn Runtime>>) -> Self {
        Self { custom, built_in }
    }

    /// Every runtime. A custom one comes first, and hides a built-in one of the same name.
    pub fn all(&self) -> impl Iterator<Item = &Arc<dyn Runtime>> {
        self.custom.iter().chain(&self.built_in)
    }

    pub fn named(&self, name: &str) -> Option<&Arc<dyn Runtime>> {
        self.all().find(|runtime| runtime.name() == name)
    }

    pub(crate) fn is_custom(&self, name: &str) -> bool {
        self.custom.iter().any(|runtime| runtime.name() == name)
    }

    pub fn capabilities(&self, name: &str) -> Capabilities {
        self.named(name).map(|runtime| runtime.capabilities()).unwrap_or_default()
    }

    /// The first model for this kind of session whose allowance is not `spent`, if one is left.
    /// A conversation cannot move between runtimes, so a fallback on another one is left out.
    pub(crate) fn assign(
        &self,
        settings: &Settings,
        kind: SessionKind,
        chosen: Option<&str>,
        spent: &[Option<String>],
    ) -> Option<Assignment> {
        let first = chosen.or(settings.model.get(kind).map(String::as_str)).unwrap_or_default();
        let (runtime, first) = self.locate(first, &settings.agent);
        let mut chain = vec![first];
        for fallback in settings.fallback_models.get(kind).into_iter().flatten() {
            let (its_runtime, model) = self.locate(fallback, runtime);
            if its_runtime == runtime && model.is_some() && !chain.contains(&model) {
                chain.push(model);
            }
        }
        let mut left = chain.into_iter().filter(|model| !spent.contains(model));
        Some(Assignment {
            runtime: runtime.to_owned(),
            model: left.next()?,
            fallback_model: left.next().flatten(),
        })
    }

    /// A model names its runtime: by a `runtime/` prefix, or by being claimed.
    fn locate<'a>(&'a self, name: &'a str, unclaimed: &'a str) -> (&'a str, Option<String>) {
        let prefixed = name.split_once('/').filter(|(runtime, _)| self.named(runtime).is_some());
        let (runtime, model) = prefixed.unwrap_or_else(|| {
            let claimant = self.all().find(|runtime| !name.is_empty() && runtime.claims(name));
            (claimant.map_or(unclaimed, |runtime| runtime.name()), name)
        });
        (runtime, Some(model.to_owned()).filter(|model| !model.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use coli_runtimes::{Claude, Ending, Scripted};

    use super::*;

    fn check(settings: &Settings, kind: SessionKind, chosen: Option<&str>, spent: &[Option<&str>]) -> String {
        let scripted = Scripted::new(|_| async { Ok(Ending::finished("")) });
        let agents = Agents::new(vec![Arc::new(scripted)], vec![Arc::new(Claude)]);
        let spent: Vec<_> = spent.iter().map(|model| model.map(str::to_owned)).collect();
        agents.assign(settings, kind, chosen, &spent).map_or("nothing".to_owned(), |to| {
            format!(
                "{} {} {}",
                to.runtime,
                to.model.unwrap_or("-".into()),
                to.fallback_model.unwrap_or("-".into())
            )
        })
    }

    #[test]
    fn the_model_picks_the_runtime_and_its_fallbacks() {
        use SessionKind::{Triage, Work};
        let mut settings = Settings { agent: "scripted".into(), ..Settings::default() };
        assert_eq!(check(&settings, Work, None, &[]), "scripted - -");
        assert_eq!(check(&settings, Work, None, &[None]), "nothing");

        settings.model.general = Some("opus".into());
        settings.model.kinds.insert("triage".into(), "haiku".into());
        settings.fallback_models.general = Some(vec!["opus".into(), "scripted/x".into(), "sonnet".into()]);
        assert_eq!(check(&settings, Work, None, &[]), "claude opus sonnet");
        assert_eq!(check(&settings, Triage, None, &[]), "claude haiku opus");
        assert_eq!(check(&settings, Work, None, &[Some("opus")]), "claude sonnet -");
        assert_eq!(check(&settings, Work, None, &[Some("opus"), Some("sonnet")]), "nothing");
        assert_eq!(check(&settings, Triage, Some("scripted/opus"), &[]), "scripted opus x");
        assert_eq!(check(&settings, Work, Some("claude/vendor/name"), &[]), "claude vendor/name opus");

        settings.model.kinds.insert("triage".into(), String::new());
        assert_eq!(check(&settings, Triage, None, &[]), "scripted - x");
    }
}
