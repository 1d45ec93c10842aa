//! Desktop notifications. Their text comes from issues and agents, so it is only ever an argument.

use std::process::Stdio;

use tokio::process::Command;

const MAX_CHARS: usize = 300;

const APPLE_SCRIPT: &str =
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

pub fn show(title: &str, body: &str) {
    let (title, body) = (one_line(title), one_line(body));
    let (program, args) = if cfg!(target_os = "macos") {
        ("osascript", ["-e", APPLE_SCRIPT, "--", &title, &body].map(str::to_owned).to_vec())
    } else {
        ("notify-send", notify_send_args(&title, &body))
    };
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // A machine with no desktop has no such program, and the board shows the same news.
    drop(command.spawn());
}

fn one_line(text: &str) -> String {
    text.chars().take(MAX_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// `notify-send` reads backslash escapes in the body, and the desktop then reads markup.
fn notify_send_args(title: &str, body: &str) -> Vec<String> {
    let body = body.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    vec!["--app-name=coli".to_owned(), "--".to_owned(), title.to_owned(), body]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_neither_an_option_nor_markup() {
        let args = notify_send_args("--icon=x", &one_line("<a href=\"x\">A & B</a>\0\\074"));
        assert_eq!(args[1..], ["--", "--icon=x", r#"&lt;a href="x"&gt;A &amp; B&lt;/a&gt; \\074"#]);
    }
}
