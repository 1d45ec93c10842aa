//! A virtualenv of the checkout's own. The operator's may have their checkout installed as editable, and must not be
//! installed into. A copy would still name their paths, so `overlay.py` makes a new one that reads theirs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::outfit::complaint;
use super::{Environment, Outfitter};
use crate::{ProviderError, Result};

const OVERLAY: &str = include_str!("overlay.py");
const USUAL_NAMES: [&str; 2] = [".venv", "venv"];

impl Outfitter<'_> {
    /// `operators` is the environment as it was before it was pointed at the checkout.
    pub(super) async fn provide_virtualenv(
        &self,
        environment: &mut Environment,
        operators: &Environment,
    ) -> Result<()> {
        let active = environment.get("VIRTUAL_ENV").map(PathBuf::from);
        if self.layout.python.is_none() && active.is_none() {
            return Ok(());
        }
        let Some(own) = self.virtualenv(active.as_deref(), operators).await? else { return Ok(()) };
        if let Some((active, path)) = active.zip(environment.get("PATH")) {
            let others = Vec::from_iter(path.split(':').filter(|dir| Path::new(dir) != active.join("bin")));
            environment.change("PATH", Some(others.join(":")));
        }
        environment.first_on_path = Some(own.join("bin"));
        environment.change("VIRTUAL_ENV", Some(own.to_string_lossy().into_owned()));
        if self.layout.python.as_ref().is_some_and(|python| python.is_managed) {
            environment.change("POETRY_VIRTUALENVS_IN_PROJECT", Some("true".to_owned()));
            if !self.is_virtualenv(&own).await? {
                // Poetry would take it for one that is broken.
                environment.change("VIRTUAL_ENV", None);
                environment.change("CONDA_PREFIX", None);
            }
        }
        Ok(())
    }

    /// Finds or makes it. `None` where there is no Python.
    async fn virtualenv(&self, active: Option<&Path>, operators: &Environment) -> Result<Option<PathBuf>> {
        let python = self.layout.python.as_ref();
        let project = Path::new(python.map_or("", |python| &python.dir));
        let usual = USUAL_NAMES.map(|name| project.join(name));
        if python.is_some_and(|python| python.is_managed) {
            return Ok(Some(self.dir.join(&usual[0])));
        }
        let active_inside = active.and_then(|active| active.strip_prefix(self.dir).ok());
        let apart = self.git_dir.join("coli-venv");
        let inside = active_inside.into_iter().chain(usual.iter().map(PathBuf::as_path));
        for place in inside.map(|name| self.dir.join(name)).chain([apart.clone()]) {
            if self.is_virtualenv(&place).await? {
                return Ok(Some(place));
            }
        }

        let mut name = active_inside.map(Path::to_owned);
        let mut interpreter = PathBuf::from("python3");
        if active.is_none() && self.away.is_none() {
            name = self.operators_virtualenv(&usual).await?;
            interpreter = name.as_ref().map_or(interpreter, |name| self.repo.join(name).join("bin/python"));
        }
        // Where the operator has it, since a check may name it by that path. A setup may want that place for its own.
        let place = match name.map(|name| self.dir.join(name)) {
            Some(place) if !self.layout.has_declared_setup && !self.exists(self.there(), &place).await? => {
                place
            }
            _ => apart,
        };
        Ok(self.overlay(interpreter, &place, project, operators).await?.then_some(place))
    }

    async fn is_virtualenv(&self, dir: &Path) -> Result<bool> {
        self.exists(self.there(), &dir.join("pyvenv.cfg")).await
    }

    async fn operators_virtualenv(&self, names: &[PathBuf]) -> Result<Option<PathBuf>> {
        for name in names {
            if self.is_virtualenv(&self.repo.join(name)).await? {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }

    /// Says whether there was an interpreter.
    async fn overlay(
        &self,
        interpreter: PathBuf,
        place: &Path,
        project: &Path,
        operators: &Environment,
    ) -> Result<bool> {
        let mut line: Vec<OsString> = vec![interpreter.into(), "-Bc".into(), OVERLAY.into()];
        let mirrors = self.git_dir.join("coli-packages");
        line.extend([place, &mirrors, self.dir, &self.dir.join(project)].map(OsString::from));
        line.extend(self.shell.checkouts().iter().map(OsString::from));
        // A version manager picks the interpreter by the directory, and its file there may be untracked.
        let cwd = if self.away.is_none() { self.repo } else { self.dir };
        let Some(output) = self.run(self.there(), operators, cwd, &line).await? else { return Ok(false) };
        if output.status.success() {
            return Ok(true);
        }
        self.there().remove_dir(place).await.map_err(|cause| ProviderError::file("remove", place, &cause))?;
        Err(ProviderError::Refused(format!(
            "Python could not make a virtualenv for {}: {} Mend your `python3`, or deactivate its virtualenv, and run \
             `coli env update`.",
            self.dir.display(),
            complaint(&output)
        )))
    }
}
