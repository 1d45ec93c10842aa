//! direnv and mise. Each runs a file of the project's, which an agent can edit. So the operator's trust passes to a
//! checkout only while its file equals theirs. Otherwise their own file is loaded, in their own checkout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Output;

use serde::Deserialize;

use super::outfit::complaint;
use super::{Environment, Outfit, Outfitter, Variables};
use crate::host::{Host, Links, Stamp};
use crate::{ProviderError, Result};

const FILE_LIMIT: u64 = 1 << 20;
const DIRENV_EXPORT: [&str; 3] = ["direnv", "export", "json"];
/// Its own file, and those that this commonly reads.
const DIRENV_FILES: [&str; 3] = [".envrc", ".envrc.local", ".env"];
const MISE_EXPORT: [&str; 3] = ["mise", "env", "--json"];
const MISE_TRUST: &str = "MISE_TRUSTED_CONFIG_PATHS";
const MISE_FILES: [&str; 9] = [
    "mise.toml",
    ".mise.toml",
    "mise.local.toml",
    ".mise.local.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".tool-versions",
];

#[derive(Deserialize)]
struct MiseFile {
    path: PathBuf,
}

/// They change when the operator edits what direnv or mise loads.
pub async fn stamps_of_loaded_files(
    here: &dyn Host,
    repo: &Path,
    package: &str,
) -> Result<Vec<Option<Stamp>>> {
    stamps(here, repo, package, &[&DIRENV_FILES[..], &MISE_FILES].concat()).await
}

/// Those of these files, in the package and above it.
async fn stamps(here: &dyn Host, repo: &Path, package: &str, names: &[&str]) -> Result<Vec<Option<Stamp>>> {
    let dirs = Path::new(package).ancestors().map(|dir| repo.join(dir));
    let paths = Vec::from_iter(dirs.flat_map(|dir| names.iter().map(move |name| dir.join(name))));
    let found = here.inspect(&paths, Links::Followed).await;
    let found = found.map_err(|cause| ProviderError::file("look into", repo, &cause))?;
    Ok(found.into_iter().map(|entry| Some(entry?.stamp)).collect())
}

impl Outfitter<'_> {
    /// The shell's variables, with what direnv and mise add to them in the operator's own checkout.
    pub async fn variables_at_home(&self) -> Result<Variables> {
        let environment = Environment::of(self.shell.variables());
        let mut outfit = Outfit { environment, lacking: Vec::new(), warnings: Vec::new() };
        if self.uses_direnv().await? {
            self.load_at_home(&DIRENV_EXPORT, &mut outfit).await?;
        }
        if self.operator_has(&MISE_FILES).await? {
            self.load_at_home(&MISE_EXPORT, &mut outfit).await?;
        }
        Ok(outfit.environment.shell.unwrap_or_default())
    }

    async fn uses_direnv(&self) -> Result<bool> {
        Ok(self.shell.get("DIRENV_DIR").is_some() || self.operator_has(&[".envrc"]).await?)
    }

    pub(super) async fn load_direnv(&self, outfit: &mut Outfit) -> Result<()> {
        if !self.uses_direnv().await? {
            return Ok(());
        }
        let Some(status) = self.run_at_home(&["direnv", "status"]).await? else { return Ok(()) };
        let status = String::from_utf8_lossy(&status.stdout);
        let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name));
        let is_allowed = matches!(field("Found RC allowed "), Some("0" | "true"));
        let file = field("Found RC path ").map(Path::new);
        let own = match file {
            Some(file) if is_allowed => self.equal_of(file, outfit).await?,
            Some(file) => {
                outfit
                    .warnings
                    .push(format!("{} is not loaded, since direnv has not been allowed to.", file.display()));
                None
            }
            None => None,
        };
        let Some(own) = own else { return self.load_at_home(&DIRENV_EXPORT, outfit).await };
        let dir = own.with_file_name("");
        self.run(self.there(), &outfit.environment, &dir, &["direnv", "allow"]).await?;
        self.load(self.there(), &dir, &DIRENV_EXPORT, outfit).await
    }

    pub(super) async fn load_mise(&self, outfit: &mut Outfit) -> Result<()> {
        if !self.operator_has(&MISE_FILES).await? {
            return Ok(());
        }
        let Some(listing) = self.run_at_home(&["mise", "config", "ls", "--json"]).await? else {
            return Ok(());
        };
        let Ok(mut files) = serde_json::from_slice::<Vec<MiseFile>>(&listing.stdout) else {
            outfit
                .warnings
                .push("mise's files are not loaded. `mise config ls` in your checkout says why.".to_owned());
            return Ok(());
        };
        files.retain(|file| file.path.starts_with(self.repo));
        let mut trusted = Vec::new();
        for file in &files {
            trusted.extend(self.equal_of(&file.path, outfit).await?);
        }
        let are_all_equal = trusted.len() == files.len();
        if !are_all_equal {
            self.load_at_home(&MISE_EXPORT, outfit).await?;
        }
        // mise's shims read this too. It has each file, so that one which an agent adds is not trusted with it.
        let trusted = trusted.iter().map(|file| file.to_string_lossy().into_owned());
        let trusted = Vec::from_iter(trusted.chain(outfit.environment.get(MISE_TRUST).map(str::to_owned)));
        outfit.environment.change(MISE_TRUST, (!trusted.is_empty()).then(|| trusted.join(":")));
        if are_all_equal {
            self.load(self.there(), &self.dir.join(&self.layout.package), &MISE_EXPORT, outfit).await?;
        }
        Ok(())
    }

    /// Whether the operator's checkout has one of these files, in the package or above it.
    async fn operator_has(&self, names: &[&str]) -> Result<bool> {
        Ok(stamps(self.here, self.repo, &self.layout.package, names).await?.iter().any(Option::is_some))
    }

    /// The checkout's own version of one of the operator's files, if the two are equal.
    async fn equal_of(&self, file: &Path, outfit: &mut Outfit) -> Result<Option<PathBuf>> {
        let Ok(name) = file.strip_prefix(self.repo) else { return Ok(None) };
        let own = self.dir.join(name);
        let read = async |host: &dyn Host, path: &Path| {
            host.read(path, FILE_LIMIT).await.map_err(|cause| ProviderError::file("read", path, &cause))
        };
        let Some(content) = read(self.there(), &own).await? else { return Ok(None) };
        if Some(content) == read(self.here, file).await? {
            return Ok(Some(own));
        }
        outfit.warnings.push(format!("Its {} differs from yours, and so is not loaded.", name.display()));
        Ok(None)
    }

    /// The package may not be on the branch that the operator has checked out.
    async fn package_at_home(&self) -> Result<PathBuf> {
        let package = self.repo.join(&self.layout.package);
        Ok(if self.exists(self.here, &package).await? { package } else { self.repo.to_owned() })
    }

    async fn run_at_home(&self, line: &[&str]) -> Result<Option<Output>> {
        self.run(self.here, &Environment::of(self.shell.variables()), &self.package_at_home().await?, line)
            .await
    }

    /// What that gives would mean nothing on a host.
    async fn load_at_home(&self, line: &[&str], outfit: &mut Outfit) -> Result<()> {
        match self.away {
            Some(_) => Ok(()),
            None => self.load(self.here, &self.package_at_home().await?, line, outfit).await,
        }
    }

    /// Runs a command that prints changes to the variables, and makes those.
    async fn load(&self, host: &dyn Host, dir: &Path, line: &[&str], outfit: &mut Outfit) -> Result<()> {
        let Some(output) = self.run(host, &outfit.environment, dir, line).await? else { return Ok(()) };
        // direnv prints nothing where nothing changes. When it fails, it still takes back what it set elsewhere.
        let changes =
            serde_json::from_slice::<BTreeMap<String, Option<String>>>(&output.stdout).unwrap_or_default();
        for (name, value) in changes {
            outfit.environment.change(&name, value);
        }
        if !output.status.success() {
            outfit.warnings.push(format!("`{}` failed: {}", line.join(" "), complaint(&output)));
        }
        Ok(())
    }
}
