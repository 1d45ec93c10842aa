//! Giving a repository the variables of the shell that a command comes from.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use coli_protocol::command::handler::EnvironmentHandler;
use coli_protocol::command::{GetEnvironment, UpdateEnvironment};
use coli_protocol::{Error, ErrorCode, OperationId, QuestionKind, RepoEnvironment, Task, reply};
use coli_providers::environment::Shell;

use super::{Gateway, Result};

#[async_trait]
impl EnvironmentHandler for Gateway {
    async fn get_environment(&self, _: &OperationId, command: GetEnvironment) -> Result<reply::Environment> {
        let path = self.repo_for_environment(command.repo.as_deref(), command.root.as_deref()).await?;
        Ok(self.environment_of(path))
    }

    async fn update_environment(
        &self,
        _: &OperationId,
        command: UpdateEnvironment,
    ) -> Result<reply::Environment> {
        let Some(variables) = &self.shell else {
            let words =
                "This client has given no variables. Run `coli env update` on the daemon's own machine.";
            return Err(Error::new(ErrorCode::Unsupported, words));
        };
        let path = self.repo_for_environment(command.repo.as_deref(), command.root.as_deref()).await?;
        let checkouts = self.checkouts_of_shell(&path).await?.unwrap_or_else(|| vec![path.clone()]);
        self.world.here.shells.adopt(&path, Shell::new(variables, checkouts)).await?;
        self.world.put_in_force(None);
        Ok(self.environment_of(path))
    }
}

impl Gateway {
    /// For a command that starts work in `repo`.
    pub(super) async fn adopt_shell(&self, repo: &Path) -> Result<()> {
        let Some(variables) = &self.shell else { return Ok(()) };
        match self.checkouts_of_shell(repo).await? {
            Some(checkouts) => self.world.here.shells.adopt(repo, Shell::new(variables, checkouts)).await?,
            None => {
                let cwd = Path::new(variables.get("PWD").map_or("/", String::as_str));
                let checkout = self.world.here.git.checkout_around(cwd).await?.map(|(root, _)| root);
                self.world.here.shells.offer(repo, variables, checkout).await?;
            }
        }
        self.world.put_in_force(None);
        Ok(())
    }

    /// For a command that sets a task going again. If its environment has to be mended, a shell in its repository
    /// gives a new one, if it has every secret that is lost. Otherwise only lost secrets are taken back.
    pub(super) async fn heed_shell(&self, task: &Task) -> Result<()> {
        let Some(variables) = &self.shell else { return Ok(()) };
        let lacking = self.world.here.shells.of(&task.repo_path).lacking();
        let is_waiting =
            task.question.as_ref().is_some_and(|set| set.kind == QuestionKind::Setup) || !lacking.is_empty();
        if is_waiting
            && lacking.iter().all(|name| variables.contains_key(name))
            && self.checkouts_of_shell(&task.repo_path).await?.is_some()
        {
            return self.adopt_shell(&task.repo_path).await;
        }
        self.world.here.shells.recover_from(variables).await?;
        self.world.put_in_force(None);
        Ok(())
    }

    fn environment_of(&self, repo: PathBuf) -> reply::Environment {
        let shell = self.world.here.shells.of(&repo);
        let mut names = Vec::from_iter(shell.variables().into_keys().chain(shell.lacking()));
        names.sort();
        let environment = RepoEnvironment::builder()
            .is_from_a_shell(self.world.here.shells.has(&repo))
            .repo(repo)
            .names(names)
            .secrets(shell.secret_names())
            .lacking(shell.lacking());
        reply::Environment::new(environment.build())
    }

    async fn repo_for_environment(&self, repo: Option<&str>, root: Option<&Path>) -> Result<PathBuf> {
        let none = || Error::bad_request("Which repository? Run coli inside it, or give `--repo`.");
        Ok(self.choose_repo(repo, root).await?.ok_or_else(none)?.path)
    }

    /// The paths by which the shell may know the operator's code, if it stands in a checkout of `repo`: that checkout
    /// as it spells it and as it is, and every other worktree of `repo`.
    async fn checkouts_of_shell(&self, repo: &Path) -> Result<Option<Vec<PathBuf>>> {
        let Some(cwd) = self.shell.as_ref().and_then(|variables| variables.get("PWD")).map(Path::new) else {
            return Ok(None);
        };
        let Some((real, inside)) = self.place_in(repo, cwd).await? else { return Ok(None) };
        let spelled = if cwd.ends_with(&inside) { cwd.ancestors().nth(inside.iter().count()) } else { None };
        let mut checkouts = Vec::from_iter([repo, &real].into_iter().chain(spelled).map(Path::to_owned));
        checkouts.extend(self.world.here.git.worktree_paths(repo).await?);
        checkouts.sort();
        checkouts.dedup();
        Ok(Some(checkouts))
    }
}
