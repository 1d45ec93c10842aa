//! The scripts of `package.json` and `composer.json`.

use serde_json::{Map, Value};

use super::paths;
use super::programs::{self, all_operands, operands, values};
use super::shell::{self, Shell};
use super::trace::Trace;

const MANIFEST: &str = "package.json";
const DIR_OPTIONS: &[&str] = &["--prefix", "-C", "--dir", "--cwd"];
const PACKAGE_OPTIONS: &[&str] = &["--workspace", "--filter", "-F"];
const EVERY_PACKAGE: &[&str] = &["--workspaces", "-ws", "--ws", "-r", "--recursive"];

/// Follows npm, pnpm, yarn or bun.
pub fn run_manager(trace: &mut Trace, shell: &Shell, manager: &str, arguments: &[&str]) {
    // pnpm's `-w` takes no value.
    let package_options = [PACKAGE_OPTIONS, if manager == "npm" { &["-w"] } else { &[] }].concat();
    let with_value = [DIR_OPTIONS, &package_options, &["--loglevel", "--reporter"]].concat();
    let command = operands(arguments, &with_value);
    // Only npm takes options of its own after the script's name.
    let own_length = match command {
        _ if manager == "npm" => arguments.iter().position(|word| *word == "--").unwrap_or(arguments.len()),
        ["run", rest @ ..] => arguments.len() - operands(rest, &with_value).len(),
        _ => arguments.len() - command.len(),
    };
    let options = &arguments[..own_length];
    let mut shell = shell.clone();
    values(options, DIR_OPTIONS).for_each(|dir| shell.enter(dir));

    let mut packages: Vec<_> = values(options, &package_options).collect();
    let mut is_everywhere = options.iter().any(|option| EVERY_PACKAGE.contains(option));
    let command = match command {
        ["workspace", package, rest @ ..] => {
            packages.push(package);
            rest
        }
        ["workspaces", "foreach", rest @ ..] | ["workspaces", rest @ ..] => {
            is_everywhere = true;
            operands(rest, &[])
        }
        _ => command,
    };
    let dirs = if is_everywhere {
        package_dirs(trace, &shell.dir).into_iter().map(|(dir, _)| dir).collect()
    } else if packages.is_empty() {
        vec![shell.dir.clone()]
    } else {
        packages.iter().flat_map(|package| chosen_dirs(trace, &shell.dir, package)).collect()
    };
    for dir in dirs {
        run_subcommand(trace, &shell.in_dir(&dir), manager, command, &with_value);
    }
}

fn run_subcommand(trace: &mut Trace, shell: &Shell, manager: &str, command: &[&str], with_value: &[&str]) {
    let command = match command {
        ["test", ..] if manager == "bun" => return,
        ["install" | "i" | "ci" | "add", ..] => return,
        ["exec" | "x" | "dlx", rest @ ..] => return programs::run(trace, shell, operands(rest, with_value)),
        ["run" | "run-script", rest @ ..] => operands(rest, with_value),
        ["t" | "tst", ..] => &["test"],
        _ => command,
    };
    let [name, arguments @ ..] = command else { return };
    let dashes = arguments.iter().position(|word| *word == "--");
    run_script(trace, shell, name, dashes.map_or(arguments, |place| &arguments[place + 1..]));
    // The others run a program or a file of that name if there is no such script.
    if manager != "npm" && !script_names(trace, &shell.dir).iter().any(|script| script == name) {
        match manager {
            "bun" if name.contains('.') => programs::run_node(trace, shell, command),
            _ => programs::run(trace, shell, command),
        }
    }
}

pub fn run_script(trace: &mut Trace, shell: &Shell, name: &str, arguments: &[&str]) {
    let Some((path, text)) = trace.nearest(&shell.dir, &[MANIFEST]) else { return };
    trace.once(&[&path, name, &arguments.join(" ")], |trace| {
        let scripts = scripts(text);
        for when in ["pre", "", "post"] {
            let name = format!("{when}{name}");
            trace.note_part(&path, &key(&name));
            let Some(script) = scripts.get(&name).and_then(Value::as_str) else { continue };
            let mut shell = shell.in_dir(paths::parent(&path));
            shell.set("npm_execpath", "npm");
            shell.arguments = arguments.iter().map(|word| (*word).to_owned()).collect();
            let passed_on = if when.is_empty() { " \"$@\"" } else { "" };
            shell::run(trace, &mut shell, &format!("{script}{passed_on}"));
        }
    });
}

/// Follows npm-run-all, whose operands are patterns for names of scripts.
pub fn run_all(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let names = script_names(trace, &shell.dir);
    for operand in all_operands(arguments, &["--max-parallel", "--npm-path"]) {
        let pattern = operand.split(' ').next().unwrap_or(operand);
        for name in names.iter().filter(|name| matches(pattern, name)) {
            run_script(trace, shell, name, &[]);
        }
    }
}

pub fn run_concurrently(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    for command in all_operands(arguments, &["-n", "--names", "-c", "--prefix-colors", "-s", "--success"]) {
        match command.split_once(':') {
            Some(("npm" | "pnpm" | "yarn" | "bun", pattern)) => {
                run_all(trace, shell, &[&pattern.replace('*', "**")]);
            }
            _ => shell::run(trace, &mut shell.clone(), command),
        }
    }
}

/// Follows turbo and its like, taking each operand for the name of a script.
pub fn run_in_workspace(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let mut names = all_operands(arguments, &[]);
    names.extend(values(arguments, &["--target"]));
    for (dir, _) in package_dirs(trace, &shell.dir) {
        names.iter().for_each(|name| run_script(trace, &shell.in_dir(&dir), name, &[]));
    }
}

pub fn run_composer(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let dir_options = ["-d", "--working-dir"];
    let mut shell = shell.clone();
    values(arguments, &dir_options).for_each(|dir| shell.enter(dir));
    let name = match &all_operands(arguments, &dir_options)[..] {
        ["exec", command @ ..] => return programs::run(trace, &shell, command),
        ["run" | "run-script", name, ..] | [name, ..] => *name,
        [] => return,
    };
    let Some((path, text)) = trace.nearest(&shell.dir, &["composer.json"]) else { return };
    trace.note_part(&path, &key(name));
    trace.once(&[&path, name], |trace| {
        let script = scripts(text).remove(name).unwrap_or_default();
        let lines = script.as_array().map_or(std::slice::from_ref(&script), Vec::as_slice);
        for line in lines.iter().filter_map(Value::as_str) {
            let command = match line.strip_prefix('@') {
                Some(command) if command.starts_with("php ") || command.starts_with("composer ") => command,
                Some(script) => &format!("composer run {script}"),
                None => line,
            };
            shell::run(trace, &mut shell.in_dir(paths::parent(&path)), command);
        }
    });
}

fn key(script: &str) -> String {
    format!("/scripts/{}", script.replace('~', "~0").replace('/', "~1"))
}

fn field(manifest: &str, name: &str) -> Option<Value> {
    serde_json::from_str::<Map<_, _>>(manifest.trim_start_matches('\u{feff}')).ok()?.remove(name)
}

fn scripts(manifest: &str) -> Map<String, Value> {
    match field(manifest, "scripts") {
        Some(Value::Object(scripts)) => scripts,
        _ => Map::new(),
    }
}

fn script_names(trace: &mut Trace, dir: &str) -> Vec<String> {
    let manifest = trace.nearest(dir, &[MANIFEST]).map_or("", |(_, text)| text);
    scripts(manifest).into_iter().map(|(name, _)| name).collect()
}

/// The known packages below `dir`, each with its manifest's text.
fn package_dirs<'a>(trace: &Trace<'a>, dir: &str) -> Vec<(String, &'a str)> {
    let manifests = trace.texts.iter().filter(|(path, _)| paths::name(path) == MANIFEST);
    let packages =
        manifests.filter_map(|(path, text)| Some((paths::parent(path).to_owned(), text.as_deref()?)));
    packages.filter(|(package, _)| package != dir && paths::is_within(package, dir)).collect()
}

/// The packages that `filter` chooses by path or by name. A pattern is taken to choose all.
fn chosen_dirs(trace: &mut Trace, dir: &str, filter: &str) -> Vec<String> {
    if let Some(path) = paths::file(dir, &format!("{filter}/{MANIFEST}"))
        && trace.read(&path).is_some()
    {
        return vec![paths::parent(&path).to_owned()];
    }
    let is_pattern = filter.contains(['*', '!', '[', '{']) || filter.contains("...");
    let is_named = |manifest: &str| {
        let name = field(manifest, "name").unwrap_or_default();
        name.as_str().is_some_and(|name| name == filter || paths::name(name) == filter)
    };
    let packages = package_dirs(trace, dir).into_iter();
    packages.filter(|(_, manifest)| is_pattern || is_named(manifest)).map(|(dir, _)| dir).collect()
}

/// `*` stands for text within one of a name's parts, and `**` for all that follows.
fn matches(pattern: &str, name: &str) -> bool {
    if let Some((start, _)) = pattern.split_once("**") {
        return name.starts_with(start);
    }
    let is_part_matched = |(pattern, part): (&str, &str)| match pattern.split_once('*') {
        Some((start, end)) => part.starts_with(start) && part.ends_with(end),
        None => pattern == part,
    };
    pattern.split(':').count() == name.split(':').count()
        && pattern.split(':').zip(name.split(':')).all(is_part_matched)
}
