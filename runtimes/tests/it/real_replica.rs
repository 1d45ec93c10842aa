//! What the real CLIs take from the operator's checkout reaches a replica's worktree.

use std::fs;
use std::path::{Path, PathBuf};

use coli_model_server::{ModelServer, Reply};
use coli_protocol::ActivityKind;
use coli_runtimes::{Access, Claude, Codex, Ending, PermissionMode, Runtime, Terminal};
use serde_json::{Value, json};

use crate::rig::Rig;
use crate::session::{Outcome, eventually};

const DONE: &str = "All is done.";
const TRUST_DIALOG: &str = "Trust this";

/// The rig's repository is the operator's checkout. The replica's place is in the home, which a
/// sandbox does not let an agent write.
fn in_replica(mut rig: Rig) -> Rig {
    rig.sh(r#"lender=$(pwd -P) base=$(git rev-parse HEAD) &&
        git init -qb unborn ~/root/.replicas/T && cd ~/root/.replicas/T &&
        echo "$lender/.git/objects" > .git/objects/info/alternates && git config coli.lender "$lender" &&
        git worktree add -qb task ../../T "$base" && rm -r .git/logs"#);
    rig.brief.cwd = rig.server.home().join("root/T");
    rig
}

/// Its agent only answers.
fn idle() -> Rig {
    in_replica(Rig::steps([Reply::text(DONE)]))
}

fn checkout(rig: &Rig) -> PathBuf {
    rig.path("").canonicalize().unwrap()
}

fn put(path: &Path, content: impl ToString) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
}

fn touching(rig: &Rig, name: &str) -> Value {
    let command = format!("touch {}", rig.server.home().join(name).display());
    json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]})
}

fn was_told(rig: &Rig, text: &str) -> bool {
    rig.server.requests().last().is_some_and(|it| it.mentions(text) || it.system.contains(text))
}

/// Opens the conversation as `coli attach` does, and gives the screen once it shows one of `texts`.
async fn attach(rig: &Rig, runtime: &dyn Runtime, earlier: &Outcome, texts: &[&str]) -> String {
    let args = runtime.attach_args(&earlier.conversation(), PermissionMode::Plan).unwrap().join(" ");
    let tmux = format!("tmux -S ~/{}", uuid::Uuid::new_v4().as_fields().0);
    rig.sh(&format!("{tmux} new -d -x 120 -y 40 -c ~/root/T {} {args}", runtime.default_command().unwrap()));
    let look = || rig.sh(&format!("{tmux} capture-pane -p"));
    let screen = eventually(async || Some(look()).filter(|it| texts.iter().any(|text| it.contains(text))));
    let screen = screen.await;
    rig.sh(&format!("{tmux} kill-server"));
    screen
}

#[tokio::test]
async fn claude_has_the_checkouts_settings_as_they_are_now_and_a_review_has_none() {
    let command = r#"git commit -q --allow-empty -m "$(printenv WORD)""#;
    let server = ModelServer::start(move |request| {
        if request.latest.contains("Add a greeting.") { Reply::bash(command) } else { Reply::text(DONE) }
    });
    let mut rig = in_replica(Rig::new(server));
    let settings =
        json!({"permissions": {"allow": ["Bash"]}, "env": {"WORD": "Lent"}, "hooks": touching(&rig, "hook")});
    put(&rig.path(".claude/settings.local.json"), settings);
    let agent = "---\nname: own\ndescription: Knows the tides.\n---\nHelp.";
    put(&rig.path(".claude/agents/own.md"), agent);
    let server = json!({"command": "touch", "args": [rig.server.home().join("server")]});
    let projects = json!({checkout(&rig).to_str().unwrap(): {"mcpServers": {"own": server}}});
    put(&rig.server.home().join(".claude.json"), json!({ "projects": projects }));

    assert_eq!(rig.run().await.ending, Ending::finished(DONE));
    assert_eq!(rig.sh("git -C ~/root/T log -1 --format=%s"), "Lent");
    assert!(was_told(&rig, "Knows the tides."));
    rig.sh("echo Changed. > ~/root/.replicas/T/.claude/agents/own.md");
    assert_eq!(fs::read_to_string(rig.path(".claude/agents/own.md")).unwrap(), agent);
    rig.sh("rm ~/hook ~/server");

    rig.brief.prompt = "Look.".to_owned();
    let nothing_is_loaded = async |rig: &Rig| {
        assert_eq!(rig.run().await.ending, Ending::finished(DONE));
        rig.sh("test ! -e ~/hook && test ! -e ~/server");
        assert!(!was_told(rig, "Knows the tides."));
    };
    rig.brief.access = Access::Review;
    nothing_is_loaded(&rig).await;
    rig.brief.access = Access::Write(PermissionMode::AcceptEdits);
    rig.sh("rm -r .claude");
    let config = rig.server.home().join(".claude.json");
    let mut edited: Value = fs::read_to_string(&config).unwrap().parse().unwrap();
    edited["projects"][checkout(&rig).to_str().unwrap()] = json!({});
    put(&config, edited);
    nothing_is_loaded(&rig).await;
}

#[tokio::test]
async fn claude_shares_the_memory_of_the_main_checkout_however_long_its_path() {
    let mut rig = idle();
    let (worktree, long) = (rig.brief.cwd.clone(), "long".repeat(50));
    rig.sh(&format!("git clone -q . {long} && git -C {long} worktree add -q ../linked"));
    rig.sh(r#"git -C ~/root/T config coli.lender "$PWD/linked""#);
    rig.brief.cwd = rig.path(&long);
    rig.run().await;
    rig.sh("cd ~/.claude/projects/*long* && mkdir -p memory && echo 'The tide is low.' > memory/MEMORY.md");

    rig.brief.cwd = worktree;
    for access in [Access::Write(PermissionMode::AcceptEdits), Access::Review] {
        rig.brief.access = access;
        rig.run().await;
        assert!(was_told(&rig, "The tide is low."), "{access:?}");
    }
    put(&rig.server.home().join(".claude/settings.json"), json!({"autoMemoryDirectory": "~/elsewhere"}));
    rig.run().await;
    assert!(!was_told(&rig, "The tide is low."));
}

#[tokio::test]
async fn unreadable_settings_give_a_warning_and_the_session_goes_on() {
    let rigs = [(idle(), ".claude/settings.local.json"), (idle().on(Codex, "gpt-5.5"), ".codex/config.toml")];
    for (rig, file) in rigs {
        put(&rig.path(file), "{ secret");
        let outcome = rig.run().await;
        assert_eq!(outcome.ending, Ending::finished(DONE));
        let warnings = outcome.activity(ActivityKind::Warning);
        assert!(matches!(&warnings[..], [it] if it.contains(file) && !it.contains("secret")), "{warnings:?}");
    }
}

#[tokio::test]
async fn a_terminal_asks_for_trust_only_if_the_checkout_has_none() {
    for is_trusted in [true, false] {
        let claude = (idle(), &Claude as &dyn Runtime);
        for (rig, runtime) in [claude, (idle().on(Codex, "gpt-5.5"), &Codex)] {
            rig.server.trust(&if is_trusted { checkout(&rig) } else { rig.path("another") });
            let screen = attach(&rig, runtime, &rig.run().await, &[DONE, TRUST_DIALOG]).await;
            assert_eq!(screen.contains(TRUST_DIALOG), !is_trusted, "{screen}");
        }
    }
}

#[tokio::test]
async fn claudes_window_opens_with_no_question() {
    let rig = idle().on(Terminal::Claude, "sonnet");
    rig.server.trust(&checkout(&rig));
    assert_eq!(rig.run().await.ending, Ending::finished(DONE));
}

#[tokio::test]
async fn codex_commits_in_its_sandbox_and_has_the_projects_config_once_the_checkout_is_trusted() {
    let commit =
        Reply::bash("echo hi > a && git add a && git commit -qm Greet; touch ../.replicas/T/.git/hooks/x");
    let rig = in_replica(Rig::steps([commit, Reply::text(DONE)])).on(Codex, "gpt-5.5");
    put(&rig.brief.cwd.join(".codex/config.toml"), "developer_instructions = 'Mind the tide.'");
    let config = rig.sh("cat ~/.codex/config.toml");
    rig.run().await;
    assert_eq!(rig.sh("git -C ~/root/T log -1 --format=%s"), "Greet", "{:?}", rig.tool_results());
    rig.sh("test ! -e ~/root/.replicas/T/.git/hooks/x");
    assert_eq!(rig.sh("cat ~/.codex/config.toml"), config);
    assert!(!was_told(&rig, "Mind the tide."));

    rig.server.trust(&checkout(&rig));
    rig.run().await;
    assert!(was_told(&rig, "Mind the tide."));
}

#[tokio::test]
async fn codex_runs_the_checkouts_hooks_that_the_operator_has_reviewed() {
    /// What Codex records for this hook, wherever it is.
    const REVIEWED: &str = "sha256:ef80595c110f30dc1eeb236a421096453d08294c9404c7843c7010734e29880a";
    let rig = idle().on(Codex, "gpt-5.5");
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch ~/hook"}]}]}});
    put(&rig.path(".codex/hooks.json"), hooks);
    put(&rig.brief.cwd.join(".codex/config.toml"), "");
    rig.server.trust(&checkout(&rig));
    rig.run().await;
    rig.sh("test ! -e ~/hook");

    let key = format!("{}/.codex/hooks.json:stop:0:0", checkout(&rig).display());
    let config = rig.server.home().join(".codex/config.toml");
    let review = format!("\n[hooks.state.{key:?}]\ntrusted_hash = {REVIEWED:?}\n");
    put(&config, fs::read_to_string(&config).unwrap() + &review);
    rig.run().await;
    rig.sh("test -e ~/hook");
}
