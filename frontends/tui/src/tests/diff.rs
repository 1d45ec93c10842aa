//! `:diff`, and comments on its lines.

use coli_protocol::{Command, Error, Recipient, command, reply};

use super::Rig;
use super::sample::key;
use crate::theme;

const DIFF: &str = r#"diff --git a/src/reader.rs b/src/reader.rs
index 1111111..2222222 100644
--- a/src/reader.rs
+++ b/src/reader.rs
@@ -10,4 +10,5 @@ impl Reader {
 pub fn read(path: &Path) -> Result<Rows> {
-    let all = fs::read(path)?;
+    // 少しずつ
+    let chunks = open(path, "r")?;
     Ok(parse(chunks))
 }
diff --git "a/caf\303\251 1.sql" "b/caf\303\251 1.sql"
deleted file mode 100644
--- "a/caf\303\251 1.sql"
+++ /dev/null
@@ -1,2 +0,0 @@
--- a comment
-SELECT 1;
diff --git a/logo.png b/logo.png
Binary files a/logo.png and b/logo.png differ
"#;

fn answer(rig: &mut Rig) {
    assert_eq!(rig.reply(Ok(reply::Diff::new(DIFF.into()).into())), command::Diff::new(key(4)).into());
}

fn on_diff() -> Rig {
    let mut rig = Rig::new();
    answer(rig.keys(":diff ENG-4\n"));
    rig
}

#[test]
fn comments_go_as_one_message_and_outlast_a_refusal() {
    let mut rig = on_diff();
    answer(rig.keys("jjjjcName the mode.\n"));
    rig.pin("diff");
    answer(rig.keys("ljjcKeep this.\n"));
    rig.keys("\x1b").shows("lose what you have not sent").keys("n");
    rig.keys("Cy").reply(Err(Error::unavailable("Not now.")));
    let text = "Comments on your change:\n\n\
        café 1.sql:1 (a removed line, by its old number)\n> -- a comment\nKeep this.\n\n\
        src/reader.rs:12\n>     let chunks = open(path, \"r\")?;\nName the mode.";
    assert_eq!(
        rig.shows("2 comments unsent").keys("Cy").reply(Ok(reply::Keys::new(vec![key(4)]).into())),
        command::Send::new(Recipient::Task(key(4)), text.into(), true).into()
    );
    assert!(!rig.shows("Sent 2 comments to ENG-4.").screen(80, 24).contains("Keep this."));
    assert!(!rig.app.top().view.has_unsent());
}

#[test]
fn an_emptied_comment_is_deleted() {
    let mut rig = on_diff();
    rig.keys("jcx\n").shows("┃ x").keys("c\x08\n");
    assert!(!rig.app.top().view.has_unsent());
}

#[test]
fn code_has_syntax_colours() {
    let buffer = on_diff().buffer(80, 24);
    let keyword =
        buffer.content.windows(3).find(|cells| cells.iter().map(|it| it.symbol()).eq(["p", "u", "b"]));
    assert_eq!(Some(keyword.unwrap()[0].fg), theme::ATTENTION.fg);
}

#[test]
fn no_way_out_loses_a_comment_unasked() {
    for way_out in ["R", "\x03", ":q\n"] {
        let mut rig = on_diff();
        assert!(rig.keys("jcx\n").keys(way_out).shows("lose what you have not sent").loop_actions.is_empty());
        assert!(matches!(rig.keys("y").loop_actions[..], [crate::cx::LoopAction::Exit(_)]));
    }
}

#[test]
fn a_comment_follows_its_line_and_stays_in_sight_when_that_has_gone() {
    let mut rig = on_diff();
    answer(rig.keys("jjjjcName the mode.\n"));
    rig.change("ENG-4", |task| task.status = coli_protocol::Status::Checks);
    rig.reply(Ok(reply::Diff::new(DIFF.replace("+10,5", "+30,5")).into()));
    rig.shows("┃ Name the mode.").keys("Cy");
    assert!(matches!(rig.sent.remove(0).0, Command::Send { text, .. } if text.contains("reader.rs:32\n")));

    rig.keys("v").reply(Ok(reply::Diff::new(String::new()).into()));
    rig.shows("has changed since your comment").shows("┃ Name the mode.");
}

#[test]
fn a_comment_does_not_move_to_another_line_that_reads_the_same() {
    let diff =
        |lines: &str| Ok(reply::Diff::new(format!("diff --git a/a b/a\n@@ -0,0 +1,9 @@\n{lines}")).into());
    let mut rig = Rig::new();
    rig.keys(":diff ENG-4\n").reply(diff("+one\n+return\n+two\n+return\n"));
    rig.keys("GcToo early.\n").reply(diff("+new\n+new\n+one\n+return\n+two\n+return\n"));
    rig.shows("┃ Too early.").keys("Cy");
    assert!(matches!(rig.sent.remove(0).0, Command::Send { text, .. } if text.contains("a:6\n")));
    rig.keys("v").reply(diff("+one\n+return\n+two\n"));
    rig.shows("has changed since your comment");
}

#[test]
fn views_do_not_pile_up_on_an_unsent_comment() {
    let mut rig = on_diff();
    rig.keys("jcx\n:tasks\n:costs\n:agents\n").shows("1 comment unsent > agents");
}

#[test]
fn an_answer_that_was_overtaken_is_dropped() {
    let diff =
        |line: &str| Ok(reply::Diff::new(format!("diff --git a/a b/a\n@@ -0,0 +1 @@\n+{line}\n")).into());
    let mut rig = Rig::new();
    rig.keys(":diff ENG-4\n").step(|app, cx| app.on_connection(true, cx));
    rig.sent.reverse();
    rig.reply(diff("fresh"));
    rig.reply(diff("stale"));
    rig.shows("fresh");
}
