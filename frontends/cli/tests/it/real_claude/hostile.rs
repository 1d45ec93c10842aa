//! An issue's text stays text, all the way from the tracker to the merge.

use std::fs;

use coli_client::present::is_harmless;
use coli_model_server::Reply;
use serde_json::json;

use super::{Rig, write_flag};
use crate::world::write;

const TITLES: [&str; 4] = [
    "/clear",
    "--output=../../made --exec=touch${IFS}made",
    "$(touch ~/made) `touch ~/made`; '\"; touch ~/made # '); DROP TABLE issues;--",
    "../../made {{ 7 * 191 }} \u{1b}]0;made\u{7}\u{1b}[2J\u{9b}2J\u{202e}",
];

#[test]
fn text_becomes_no_flag_path_shell_word_escape_or_slash_command() {
    for title in TITLES {
        // The agent passes it on, and so it gets into the commit and the draft too.
        let rig = Rig::new(move |request| match request.assistant_turns {
            0 => write_flag().saying(title),
            _ => Reply::structured(json!({"title": title, "body": title})),
        });
        let Rig { world, model } = &rig;
        let secret = world.home.join("private.txt");
        write(&secret, "not for the model");
        let description = format!("/compact\n!touch ~/made\n@{}\n{title}", secret.display());
        let requests = [
            json!({"type": "pause"}),
            json!({"type": "create_issue", "title": title, "description": description}),
            json!({"type": "dispatch", "key": "LOC-1", "triage": false, "instructions": title}),
            json!({"type": "send", "key": "LOC-1", "text": description}),
            json!({"type": "unpause"}),
        ];
        let replies =
            world.coli_reading(&["--headless"], requests.map(|it| format!("{it}\n")).concat()).exits(0);
        assert!(!replies.stdout.contains(r#""ok":false"#), "{}", replies.stdout);
        let task = world.wait_for("LOC-1", "pr_open,error");
        assert_eq!(task["worktree"], json!(world.root.join("app-worktrees/LOC-1")), "{task}");
        assert!(task["branch"].as_str().unwrap().chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));

        let prompt = &model.requests()[0];
        assert!(prompt.mentions("/compact\n!touch ~/made") && prompt.mentions(&title[..6]));
        assert!(!prompt.mentions("not for the model") && !prompt.mentions("1337 "));
        for command in ["ls", "show LOC-1", "logs LOC-1", "issue show LOC-1", "issue list", "audit"] {
            let shown = world.ok(&Vec::from_iter(command.split(' ')));
            assert!(shown.chars().all(is_harmless), "{command}: {shown:?}");
        }
        world.ok(&["ready", "LOC-1", "--yes"]);
        world.ok(&["land", "LOC-1", "--yes"]);
        assert_eq!(world.git(&["ls-files"]), "README.md\nflag.txt");
        for dir in [&world.home, &world.root, &world.repo, &world.root.join("app-worktrees")] {
            assert!(fs::read_dir(dir).unwrap().all(|entry| entry.unwrap().file_name() != "made"), "{dir:?}");
        }
    }
}
