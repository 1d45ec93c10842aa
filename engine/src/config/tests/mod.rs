mod files;
mod fuzz;
mod keys;
mod reference;
mod refusals;
mod schema;
mod services;

use std::fs;

use tempfile::TempDir;

use super::{Config, ConfigSource};

/// A config directory that holds some files.
struct Sandbox {
    dir: TempDir,
}

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self { dir: tempfile::Builder::new().prefix("my cönfig ").tempdir().unwrap() };
        files.iter().for_each(|(name, text)| sandbox.write(name, text.as_bytes()));
        sandbox
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let file = self.dir.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    fn source(&self, context: Option<&str>) -> ConfigSource {
        let mut source = ConfigSource::new(self.dir.path());
        source.context = context.map(str::to_owned);
        source.home = Some("/home/me".into());
        source.runtimes.extend(["x", "a", "b"].map(String::from));
        source
    }

    /// The config, or the error's message with the directory written as `DIR`.
    fn load(&self, context: Option<&str>) -> Result<Config, String> {
        let dir = self.dir.path().to_str().unwrap();
        self.source(context).load().map_err(|error| error.to_string().replace(dir, "DIR"))
    }
}

fn json(text: &str) -> Result<Config, String> {
    Sandbox::with(&[("config.json", text)]).load(None)
}

fn toml(text: &str) -> Result<Config, String> {
    Sandbox::with(&[("config.toml", text)]).load(None)
}

fn layered(base: &str, context: &str) -> Result<Config, String> {
    Sandbox::with(&[("config.json", base), ("contexts/work.json", context)]).load(Some("work"))
}
