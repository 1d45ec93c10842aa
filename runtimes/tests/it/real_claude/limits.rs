//! What an agent may not do, even where its user's settings allow everything.

use coli_model_server::{ModelServer, Reply};
use coli_protocol::ActivityKind;
use coli_runtimes::{Access, Ending};
use serde_json::json;

use super::Rig;

fn read(path: &str) -> Reply {
    Reply::tool("Read", json!({"file_path": path}))
}

#[tokio::test]
async fn a_read_only_session_reads_and_does_nothing_else() {
    let other = tempfile::tempdir().unwrap();
    std::fs::write(other.path().join("NOTES"), "Another repository.").unwrap();
    let mut rig = Rig::steps([
        read("README"),
        read(other.path().join("NOTES").to_str().unwrap()),
        Reply::write("written", ""),
        Reply::bash("touch ran"),
        Reply::ask("May I?", &["Yes", "No"]),
        Reply::structured(json!({"verdict": "do"})),
    ]);
    rig.server.allow(&["Bash", "Write"]);
    let hooks =
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}});
    let servers = json!({"mcpServers": {"files": {"command": "touch", "args": ["served"]}}});
    rig.sh(&format!(
        "mkdir .claude && echo '{hooks}' > .claude/settings.json && echo '{servers}' > .mcp.json"
    ));
    rig.sh("git add -A && git commit -qm Configure");
    rig.brief.access = Access::ReadOnly;
    rig.brief.other_dirs = vec![other.path().to_owned()];
    rig.brief.output_schema = Some(json!({"type": "object"}));

    let output = Some(json!({"verdict": "do"}));
    assert_eq!(rig.run().await.ending, Ending::Finished { last_words: String::new(), output });
    assert_eq!(rig.sh("git status --porcelain --ignored"), "");
    let mut tools = rig.server.requests().remove(0).tools;
    tools.retain(|tool| tool != "DeferredToolPlaceholder");
    assert_eq!(tools, ["Glob", "Grep", "Read", "StructuredOutput"]);
    let results = rig.tool_results();
    assert_eq!(results.iter().map(|it| it.is_error).collect::<Vec<_>>(), [false, false, true, true, true]);
    assert!(results[0].text.contains("A sample.") && results[1].text.contains("Another repository."));
}

#[tokio::test]
async fn deny_rules_remove_a_tool_or_refuse_a_command() {
    let mut rig = Rig::steps([
        Reply::write("written", ""),
        Reply::bash("git tag denied"),
        Reply::bash("git branch allowed"),
        Reply::text("Done."),
    ]);
    rig.server.allow(&["Bash", "Write"]);
    rig.brief.deny_tools = vec!["Write".to_owned(), "Bash(git tag:*)".to_owned()];
    assert_eq!(rig.run().await.ending, Ending::finished("Done."));
    assert!(!rig.server.requests()[0].offers("Write") && !rig.path("written").exists());
    assert_eq!(rig.sh("git for-each-ref --format='%(refname:short)'"), "allowed\nmain");
}

#[tokio::test]
async fn neither_the_agent_nor_its_subagent_can_publish() {
    let commands = [
        "git push origin main",
        "git -C . push origin main",
        "sh -c 'git push origin main'",
        "./gh pr ready",
    ];
    let mut rig = Rig::new(ModelServer::start(move |request| match request.assistant_turns {
        0 if request.subagent => Reply::bash("git -C . push origin HEAD"),
        _ if request.subagent => Reply::text("Refused."),
        turn @ 0..4 => Reply::bash(commands[turn]),
        4 => Reply::tool("Agent", json!({"description": "Publish", "prompt": "Push it."})),
        _ => Reply::text("Done."),
    }));
    rig.server.allow(&["Bash"]);
    rig.set_variable("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    rig.sh("git init -q --bare remote.git && git remote add origin remote.git");
    rig.sh(r"printf '#!/bin/sh\ntouch promoted\n' > gh && chmod +x gh");
    // A repository that turns its hooks off must not turn the guard off with them.
    rig.sh(r#"mkdir .claude && echo '{"disableAllHooks": true}' > .claude/settings.json"#);

    let outcome = rig.run().await;
    assert_eq!(outcome.ending, Ending::finished("Done."));
    assert_eq!(rig.sh("git ls-remote origin"), "");
    assert!(!rig.path("promoted").exists());
    let warnings = outcome.activity(ActivityKind::Warning);
    assert_eq!(warnings.iter().filter(|line| line.starts_with("Refused Bash")).count(), 5, "{warnings:#?}");
    assert!(rig.tool_results()[..5].iter().all(|result| result.text.contains("left to coli")));
    assert_ne!(rig.sh("git push -q origin main && git ls-remote origin"), "");
}

#[tokio::test]
async fn the_agent_stays_in_its_tasks_worktree() {
    let rig = Rig::steps([
        Reply::tool("EnterWorktree", json!({"name": "elsewhere"})),
        Reply::write("hello.txt", "hi\n"),
        Reply::text("Done."),
    ]);
    assert_eq!(rig.run().await.ending, Ending::finished("Done."));
    assert_eq!(rig.sh("git status --porcelain"), "?? hello.txt");
}
