//! What `.ci/projects` has fetched: tools, locked samples, and the caches that they install from with no network.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use coli_model_server::ModelServer;

use crate::world::World;

fn store() -> PathBuf {
    std::env::var_os("COLI_TEST_PROJECTS").expect("COLI_TEST_PROJECTS is not set; use .ci/projects").into()
}

/// A world whose repository is this sample, with nothing installed, and whose config says nothing of it.
pub fn world_with(sample: &str, model: &ModelServer) -> World {
    model.allow(&["Bash"]);
    let world = World::with_environment(environment(model));
    let files = store().join("samples").join(sample).join(".");
    assert!(Command::new("cp").arg("-R").arg(files).arg(&world.repo).status().unwrap().success());
    world.git(&["add", "--all"]);
    world.git(&["commit", "--quiet", "--message=Add the project"]);
    // `auto` needs a check that only the real API makes.
    world.configure("config.json", r#"{"agentPermissionMode": "acceptEdits"}"#);
    world
}

/// A shell as the operator has it, in their checkout.
pub fn shell(world: &World, script: &str) -> Command {
    let coli = world.command(&[]);
    let mut shell = Command::new("sh");
    shell.args(["-ec", script, "sh"]).current_dir(&world.repo).env_clear();
    shell.envs(coli.get_envs().map(|(name, value)| (name, value.unwrap())));
    shell
}

/// A command that appends a text to each of these files, which it makes if they are new.
pub fn appending(files: &[(&str, &str)]) -> String {
    files.iter().map(|(path, text)| format!("cat >>{path} <<'END'\n{text}\nEND\n")).collect()
}

fn environment(model: &ModelServer) -> Vec<(OsString, OsString)> {
    let mut variables = model.environment();
    let (_, path) = variables.iter_mut().find(|(name, _)| name == "PATH").unwrap();
    *path = format!("{}:{}", store().join("bin").display(), path.display()).into();
    let caches = [
        ("npm_config_cache", "npm"),
        ("npm_config_store_dir", "pnpm"),
        ("UV_CACHE_DIR", "uv"),
        ("PIP_FIND_LINKS", "pip"),
        ("CARGO_HOME", "cargo"),
    ];
    variables.extend(caches.map(|(name, dir)| (name.into(), store().join("caches").join(dir).into())));
    let switches = [
        ("npm_config_offline", "true"),
        ("npm_config_update_notifier", "false"),
        ("UV_OFFLINE", "1"),
        ("PIP_NO_INDEX", "1"),
        ("CARGO_NET_OFFLINE", "true"),
        ("MISE_OFFLINE", "1"),
    ];
    variables.extend(switches.map(|(name, value)| (name.into(), value.into())));
    variables
}
