//! `docs/command-reference.md`, which is made from the help. `UPDATE_EXPECT=1 cargo test` rewrites it.

use clap::{Arg, CommandFactory};

use super::Cli;

const HEAD: &str = "# Command reference\n\nThis page is made from `coli --help`. [Commands](commands.md) says how they work together.\n\n\
| Command | Does |\n|---|---|\n";

fn spelling(arg: &Arg) -> String {
    let value = arg
        .get_value_names()
        .and_then(<[_]>::first)
        .map_or(arg.get_id().as_str().to_uppercase(), ToString::to_string);
    match arg.get_long() {
        Some(long) if arg.get_action().takes_values() => format!("--{long} {value}"),
        Some(long) => format!("--{long}"),
        None => value,
    }
}

fn rows(name: &str, command: &clap::Command) -> String {
    let args = Vec::from_iter(command.get_arguments().filter(|arg| !arg.is_hide_set()));
    let usage = args.iter().filter(|arg| arg.is_positional()).map(|arg| match arg.is_required_set() {
        true => format!(" {}", spelling(arg)),
        false => format!(" [{}]", spelling(arg)),
    });
    let flags = args.iter().filter(|arg| !arg.is_positional());
    let flags = flags.map(|arg| {
        format!("<br>`{}`: {}", spelling(arg), arg.get_help().map(ToString::to_string).unwrap_or_default())
    });
    let about = format!(
        "{}{}",
        command.get_about().map(ToString::to_string).unwrap_or_default(),
        String::from_iter(flags)
    )
    .replace('|', "\\|");
    let subcommands = command.get_subcommands().filter(|it| !it.is_hide_set());
    let below: String = subcommands.map(|it| rows(&format!("{name} {}", it.get_name()), it)).collect();
    format!("| `{name}{}` | {about} |\n{below}", String::from_iter(usage))
}

#[test]
fn the_reference_is_current() {
    expect_test::expect_file!["../../../../docs/command-reference.md"]
        .assert_eq(&format!("{HEAD}{}", rows("coli", &Cli::command())));
}
