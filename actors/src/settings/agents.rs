//! The runtimes that an engine has, and which of them a model's name means.

use std::sync::Arc;

use coli_runtimes::{ANY_ACP_AGENT, Capabilities, Runtime, TERMINAL_PREFIX, runtime_for};

use crate::settings::Settings;

/// The runtimes of one engine.
#[derive(Clone, Default)]
pub struct Agents {
    custom: Vec<Arc<dyn Runtime>>,
    built_in: Vec<Arc<dyn Runtime>>,
}

impl Agents {
    /// `built_in` are those that the `coli` binary has too, and can so run in a detached runner.
    pub fn new(custom: Vec<Arc<dyn Runtime>>, mut built_in: Vec<Arc<dyn Runtime>>) -> Self {
        built_in.retain(|hidden| custom.iter().all(|runtime| runtime.name() != hidden.name()));
        Self { custom, built_in }
    }

    /// Every runtime. A custom one comes first, and hides a built-in one of the same name.
    pub fn all(&self) -> impl Iterator<Item = &Arc<dyn Runtime>> + Clone {
        self.custom.iter().chain(&self.built_in)
    }

    /// The names that mean a runtime with no word from the config.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all()
            .map(|runtime| runtime.name())
            .filter(|name| ![ANY_ACP_AGENT, TERMINAL_PREFIX].contains(name))
    }

    /// A name that no runtime has is that of a collar, or of an ACP agent in the config.
    pub fn named(&self, name: &str) -> Option<&Arc<dyn Runtime>> {
        runtime_for(name, self.all())
    }

    pub(crate) fn exists(&self, name: &str, settings: &Settings) -> bool {
        self.names().any(|it| it == name) || settings.programs.contains_key(name)
    }

    pub(crate) fn is_custom(&self, name: &str) -> bool {
        self.custom.iter().any(|runtime| runtime.name() == name)
    }

    pub fn capabilities(&self, name: &str) -> Capabilities {
        self.named(name).map(|runtime| runtime.capabilities()).unwrap_or_default()
    }

    /// Whether a runtime or the config has heard of this model.
    pub(crate) fn knows(&self, model: &str, settings: &Settings) -> bool {
        let fallbacks = settings.fallback_model.all().flatten();
        let mut configured = settings.model.all().chain(fallbacks).chain(&settings.routing);
        self.exists(self.locate(model, "", settings).0, settings) || configured.any(|name| name == model)
    }

    /// A model names its runtime: by a `runtime/` prefix, or by being claimed. A runtime's name alone
    /// means its default model.
    pub fn locate<'a>(
        &'a self,
        name: &'a str,
        unclaimed: &'a str,
        settings: &Settings,
    ) -> (&'a str, Option<&'a str>) {
        let prefixed = match name.strip_prefix(TERMINAL_PREFIX) {
            Some(rest) => {
                let (collar, model) = rest.split_once([':', '/']).unwrap_or((rest, ""));
                Some((&name[..TERMINAL_PREFIX.len() + collar.len()], model))
            }
            None => Some(name.split_once('/').unwrap_or((name, "")))
                .filter(|(runtime, _)| self.exists(runtime, settings)),
        };
        let (runtime, model) = prefixed.unwrap_or_else(|| {
            let claimant = self.all().find(|runtime| !name.is_empty() && runtime.claims(name));
            (claimant.map_or(unclaimed, |runtime| runtime.name()), name)
        });
        (runtime, Some(model).filter(|model| !model.is_empty()))
    }
}
