//! The manual's table of capabilities is what the runtimes declare. `INSTA_UPDATE=always` rewrites it.

use coli_runtimes::{Acp, Capabilities, Claude, Codex, Runtime, Terminal};

const MARK: &str = "<!-- capabilities -->\n";

fn table() -> String {
    let columns = [
        ("Claude Code", Claude.capabilities()),
        ("Codex", Codex.capabilities()),
        ("Gemini CLI", Acp::Gemini.capabilities()),
        ("Other ACP agents", Acp::Any.capabilities()),
        ("`terminal/claude`", Terminal::Claude.capabilities()),
        ("`terminal/codex`", Terminal::Codex.capabilities()),
    ];
    let row = |first: &str, cells: [&str; 6]| format!("| {first} | {} |\n", cells.join(" | "));
    let features = Capabilities::default().list().enumerate().map(|(place, (feature, _))| {
        row(feature, columns.map(|(_, can)| if can.list().nth(place).unwrap().1 { "yes" } else { "no" }))
    });
    [row("", columns.map(|(name, _)| name)), row("---", ["---"; 6])].into_iter().chain(features).collect()
}

#[test]
fn the_table_of_capabilities_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/runtimes.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once(MARK).unwrap();
    let current = format!("{before}{MARK}{}\n{}", table(), rest.split_once("\n\n").unwrap().1);
    expect_test::expect_file![path].assert_eq(&current);
}
