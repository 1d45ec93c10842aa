//! Whose variables a session or a command gets.

use std::path::{Path, PathBuf};

use coli_protocol::Task;
use coli_providers::Result;
use coli_providers::environment::{Environment, Layout, Outfit, Outfitter};

use crate::support::text::list;
use crate::world::site::Site;

/// Where a session's variables come from.
#[derive(Debug, Clone, Default)]
pub enum Surroundings {
    /// It belongs to no repository.
    #[default]
    Engine,
    /// It only reads, so it gets that repository's shell as it is.
    Repo(PathBuf),
    Checkout(Checkout),
}

/// A checkout in which a repository's own programs run.
#[derive(Debug, Clone)]
pub struct Checkout {
    pub repo: PathBuf,
    pub dir: PathBuf,
    pub layout: Layout,
    /// Its `COLI_TASK`.
    pub name: String,
    /// The first of its ports.
    pub port: Option<u16>,
}

impl Surroundings {
    pub async fn outfit(&self, site: &Site) -> Result<Outfit> {
        let environment = match self {
            Self::Engine => Environment::default(),
            Self::Repo(repo) => Environment::of(site.shells.of(repo).variables()),
            Self::Checkout(checkout) => return checkout.outfit(site).await,
        };
        Ok(Outfit { environment, lacking: Vec::new(), warnings: Vec::new() })
    }
}

impl Checkout {
    /// One that has the task's own name and ports.
    pub fn of(task: &Task, dir: &Path, layout: &Layout) -> Self {
        Self {
            repo: task.repo_path.clone(),
            dir: dir.to_owned(),
            layout: layout.clone(),
            name: task.key.to_string(),
            port: task.port,
        }
    }

    pub async fn outfit(&self, site: &Site) -> Result<Outfit> {
        let outfitter = Outfitter {
            shell: &site.shells.of(&self.repo),
            here: &*site.here().host,
            repo: &self.repo,
            away: site.is_on_host().then_some(&*site.host),
            dir: &self.dir,
            git_dir: &site.git.git_dir(&self.dir).await?,
            layout: &self.layout,
        };
        let mut outfit = outfitter.outfit().await?;
        let mut set = |name: &str, value| outfit.environment.changes.insert(name.to_owned(), Some(value));
        set("COLI_TASK", self.name.clone());
        set("COLI_REPO", site.lender(&self.repo).to_string_lossy().into_owned());
        if let Some(port) = self.port {
            set("COLI_PORT", port.to_string());
        }
        Ok(outfit)
    }
}

/// Words for secrets that are lost, with the command that supplies them.
pub fn lack_of(names: &[String], repo: &Path) -> String {
    format!(
        "Secrets are never stored, and coli no longer has the value of {}. Run `coli env update` in {}, from a shell that has it.",
        list(names),
        repo.display()
    )
}
