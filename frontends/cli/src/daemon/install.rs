//! A user service that runs `coli daemon start` after a reboot.
//!
//! It only starts the daemon, which has a supervisor of its own. So `daemon restart` and `daemon stop`
//! work as ever, and the service manager never ends an agent.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use coli_engine::inspect::{AGENT_KEY_VARIABLES, TOKEN_VARIABLES};
use serde::Serialize;

use super::refuse_agents;
use crate::failure::{Context, Failure, Result};
use crate::paths::{LOCATION_VARIABLES, Paths, write_file};
use crate::programs;

/// What programs need beside coli's own locations. None is a secret.
const PASSED_ON: [&str; 6] = ["PATH", "LANG", "TZ", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"];

#[derive(Serialize)]
pub struct Installed {
    pub file: PathBuf,
    /// Variables that are set here and that the service lacks, since no secret is stored.
    pub left_out: Vec<String>,
    /// Where systemd reads further variables from, if the operator puts them there.
    pub environment_file: Option<PathBuf>,
}

pub fn install(paths: &Paths) -> Result<Installed> {
    refuse_agents(paths)?;
    paths.config_source().load()?;
    let environment: BTreeMap<_, _> = (paths.environment().into_iter())
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .filter(|(_, value)| !value.is_empty())
        .collect();
    let (variables, others): (BTreeMap<_, _>, BTreeMap<_, _>) = environment
        .into_iter()
        .partition(|(name, _)| PASSED_ON.iter().chain(&LOCATION_VARIABLES).any(|passed| passed == name));
    let is_key = |name: &String| AGENT_KEY_VARIABLES.iter().chain(TOKEN_VARIABLES).any(|key| key == name);
    let left_out = others.into_keys().filter(is_key).collect();

    // A package manager's link outlasts an upgrade, and the file that it leads to does not.
    let own = programs::own_path()?;
    let on_path =
        variables.get("PATH").into_iter().flat_map(std::env::split_paths).map(|dir| dir.join("coli"));
    let link =
        on_path.filter(|path| path.is_absolute()).find(|path| path.canonicalize().is_ok_and(|it| it == own));
    let command = [
        &link.as_deref().unwrap_or(own).to_string_lossy(),
        "--context",
        paths.context_name(),
        "daemon",
        "start",
    ];

    let name = paths.context.as_ref().map_or("coli".to_owned(), |context| format!("coli-{}", ascii(context)));
    if cfg!(target_os = "macos") {
        let home = variables
            .get("HOME")
            .ok_or_else(|| Failure::usage("Cannot find your home directory. Set HOME."))?;
        let file = Path::new(home).join(format!("Library/LaunchAgents/local.{name}.plist"));
        write_file(&file, &launchd_agent(&format!("local.{name}"), &command, &variables))?;
        return Ok(Installed { file, left_out, environment_file: None });
    }
    let (dir, name) = (paths.config_dir.with_file_name("systemd/user"), format!("{name}.service"));
    let (file, environment_file) = (dir.join(&name), paths.config_dir.join("daemon.env"));
    write_file(&file, &systemd_unit(&command, &variables, &environment_file))?;
    enable(&dir.join("default.target.wants"), &name).context(format!("Cannot enable {}", file.display()))?;
    Ok(Installed { file, left_out, environment_file: Some(environment_file) })
}

/// A unit's name holds nothing else.
fn ascii(name: &str) -> String {
    name.bytes()
        .map(|byte| if byte.is_ascii() { char::from(byte).to_string() } else { format!("{byte:02x}") })
        .collect()
}

/// What `systemctl --user enable` does, which would need a session with systemd.
fn enable(wants: &Path, name: &str) -> io::Result<()> {
    fs::create_dir_all(wants)?;
    match std::os::unix::fs::symlink(Path::new("..").join(name), wants.join(name)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked,
    }
}

fn systemd_unit(command: &[&str], variables: &BTreeMap<String, String>, environment_file: &Path) -> String {
    let quoted = |word: &str| {
        format!(
            "\"{}\"",
            word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%")
        )
    };
    let variables: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    let command = command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    let environment_file = environment_file.to_string_lossy().replace('%', "%%").replace('\n', "?");
    format!(
        "# Written by `coli daemon install`.\n\
         [Unit]\nDescription=coli's daemon\n\n\
         [Service]\nType=oneshot\nRemainAfterExit=yes\nKillMode=process\n\
         {variables}EnvironmentFile=-{environment_file}\nExecStart={command}\n\n\
         [Install]\nWantedBy=default.target\n"
    )
}

fn launchd_agent(label: &str, command: &[&str], variables: &BTreeMap<String, String>) -> String {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let command: String = command.iter().map(|word| format!("    {}\n", string(word))).collect();
    let variables: String =
        variables.iter().map(|(name, value)| format!("    <key>{name}</key>{}\n", string(value))).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n  \
         <key>Label</key>{}\n  <key>RunAtLoad</key><true/>\n  <key>AbandonProcessGroup</key><true/>\n  \
         <key>ProgramArguments</key><array>\n{command}  </array>\n  \
         <key>EnvironmentVariables</key><dict>\n{variables}  </dict>\n</dict></plist>\n",
        string(label)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_stay_text() {
        let (command, variables) =
            (["/my bin/coli", "daemon"], [("PATH".into(), "/50% \"a\"\n<&>".into())].into());
        let unit = systemd_unit(&command, &variables, Path::new("/etc/100%.env"));
        let lines = "Environment=\"PATH=/50%% \\\"a\\\"\\n<&>\"\nEnvironmentFile=-/etc/100%%.env\nExecStart=\"/my bin/coli\" \"daemon\"\n";
        assert!(unit.contains(lines), "{unit}");
        let agent = launchd_agent("local.coli", &command, &variables);
        assert!(agent.contains("<key>PATH</key><string>/50% \"a\"\n&lt;&amp;&gt;</string>"), "{agent}");
        assert!(agent.contains("<string>/my bin/coli</string>\n    <string>daemon</string>"), "{agent}");
    }
}
