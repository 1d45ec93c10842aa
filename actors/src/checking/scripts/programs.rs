//! What a simple command leads to, by its program.

use super::paths::{self, UNKNOWN};
use super::shell::{self, Shell};
use super::syntax::assignment;
use super::trace::Trace;
use super::{just, make, packages, tools};

/// Programs that run the rest of their arguments, each with its options that take a value.
#[rustfmt::skip]
const WRAPPERS: &[(&[&str], &[&str])] = &[
    (&["exec", "time", "nohup", "cross-env", "xvfb-run", "bunx", "pnpx"], &[]),
    (&["command"], &["-v", "-V"]),
    (&["env"], &["-u", "-C"]),
    (&["nice", "xargs"], &["-n", "-P", "-I"]),
    (&["timeout"], &["-s", "-k"]),
    (&["dotenv"], &["-e", "-f"]),
    (&["npx", "uvx"], &["-p", "--package", "--from", "--with", "--python"]),
    (&["c8", "nyc"], &["-r", "--reporter", "-x", "--exclude", "--include"]),
];

/// These are wrappers when `run` or `exec` follows.
const ENVIRONMENTS: &[&str] = &["uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "bundle", "mise"];
const ENVIRONMENT_OPTIONS: &[&str] = &[
    "--with",
    "--extra",
    "--group",
    "--python",
    "-p",
    "--project",
    "--package",
    "--directory",
    "--env-file",
];

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
const NODES: &[&str] = &["node", "tsx", "ts-node", "babel-node", "vite-node", "zx"];
const INTERPRETERS: &[&str] = &["ruby", "perl", "php", "lua", "pwsh", "Rscript", "elixir"];
const PRELOADS: &[&str] = &["-r", "--require", "--import", "--loader", "--test-reporter", "--env-file"];

pub fn run(trace: &mut Trace, shell: &Shell, words: &[&str]) {
    trace.deeper(|trace| follow(trace, shell, words));
}

fn follow(trace: &mut Trace, shell: &Shell, words: &[&str]) {
    let [first, arguments @ ..] = words else { return };
    let program = paths::name(first);
    if first.contains('/') {
        run_executable(trace, shell, first, arguments);
    }
    // `python3.12` and `eslint@9` are `python` and `eslint`.
    let is_python = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python";
    let program = if is_python { "python" } else { program.split('@').next().unwrap_or(program) };
    tools::note(trace, &shell.dir, program, arguments);

    if let Some((_, options)) = WRAPPERS.iter().find(|(wrappers, _)| wrappers.contains(&program)) {
        let skipped = usize::from(program == "timeout");
        let command = operands(arguments, options).get(skipped..).unwrap_or_default();
        return run_wrapped(trace, shell, arguments, command);
    }
    match (program, operands(arguments, ENVIRONMENT_OPTIONS)) {
        (_, ["run" | "exec", rest @ ..]) if ENVIRONMENTS.contains(&program) => {
            run_wrapped(trace, shell, arguments, operands(rest, ENVIRONMENT_OPTIONS));
        }
        ("coverage", ["run", rest @ ..]) => run_python(trace, shell, rest),
        ("python", _) => run_python(trace, shell, arguments),
        _ if SHELLS.contains(&program) => run_shell(trace, shell, arguments),
        _ => run_unwrapped(trace, shell, program, arguments),
    }
}

fn run_unwrapped(trace: &mut Trace, shell: &Shell, program: &str, arguments: &[&str]) {
    note_call(trace, program, arguments);
    match (program, arguments) {
        ("make" | "gmake", _) => make::run(trace, shell, arguments),
        ("just", _) => just::run(trace, shell, arguments),
        ("npm" | "pnpm" | "yarn" | "bun", _) => packages::run_manager(trace, shell, program, arguments),
        ("npm-run-all" | "npm-run-all2" | "run-s" | "run-p", _) => packages::run_all(trace, shell, arguments),
        ("concurrently", _) => packages::run_concurrently(trace, shell, arguments),
        ("turbo" | "lerna" | "nx", _) => packages::run_in_workspace(trace, shell, arguments),
        ("composer" | "composer.phar", _) => packages::run_composer(trace, shell, arguments),
        ("deno" | "go", ["run", rest @ ..]) => run_node(trace, shell, rest),
        _ if NODES.contains(&program) => run_node(trace, shell, arguments),
        _ if INTERPRETERS.contains(&program) => run_interpreter(trace, shell, arguments),
        // What a variable from outside names is most often an interpreter.
        (UNKNOWN, _) => run(trace, shell, arguments),
        _ => {}
    }
}

fn note_call(trace: &mut Trace, program: &str, arguments: &[&str]) {
    trace.calls.push([program].iter().chain(arguments).map(|word| (*word).to_owned()).collect());
}

/// `command` is the end of `arguments`.
fn run_wrapped(trace: &mut Trace, shell: &Shell, arguments: &[&str], command: &[&str]) {
    let options = &arguments[..arguments.len() - command.len()];
    let mut shell = shell.clone();
    values(options, &["-C", "--directory"]).for_each(|dir| shell.enter(dir));
    let assignments = command.iter().take_while(|word| assignment(word).is_some()).count();
    match &command[assignments..] {
        command @ [script, ..] if script.ends_with(".py") => run_python(trace, &shell, command),
        command => run(trace, &shell, command),
    }
}

fn run_executable(trace: &mut Trace, shell: &Shell, word: &str, arguments: &[&str]) {
    let Some(path) = paths::file(&shell.dir, word) else { return };
    let Some(text) = trace.read_script(&path) else { return };
    let shebang = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    if shebang.is_none_or(|line| line.split([' ', '/']).any(|word| SHELLS.contains(&word))) {
        run_script(trace, shell, &path, arguments);
    }
}

fn run_script(trace: &mut Trace, shell: &Shell, path: &str, arguments: &[&str]) {
    let mut shell = shell.clone();
    shell.script = path.to_owned();
    shell.arguments = arguments.iter().map(|word| (*word).to_owned()).collect();
    let dir = shell.dir.clone();
    trace.once(&[path, &dir, &arguments.join(" ")], |trace| shell::source(trace, &mut shell, path));
}

fn run_shell(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let rest = operands(arguments, &["-o", "-O", "-eo", "-euo", "-euxo", "-exo"]);
    let options = &arguments[..arguments.len() - rest.len()];
    let has =
        |letter| options.iter().any(|it| it.starts_with('-') && !it.starts_with("--") && it.contains(letter));
    match rest {
        [text, ..] if has('c') => shell::run(trace, &mut shell.clone(), text),
        [word, rest @ ..] if !has('n') => {
            note_call(trace, word, rest);
            if let Some(path) = paths::file(&shell.dir, word) {
                run_script(trace, shell, &path, rest);
            }
        }
        _ => note_call(trace, "sh", arguments),
    }
}

fn run_python(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let rest = operands(arguments, &["-W", "-X", "--source", "--rcfile"]);
    let options = &arguments[..arguments.len() - rest.len()];
    match rest {
        [module, ..] if options.contains(&"-m") => {
            let path = module.replace('.', "/");
            note_script(trace, shell, &format!("{path}.py"));
            note_script(trace, shell, &format!("{path}/__main__.py"));
            run(trace, shell, rest);
        }
        [script, rest @ ..] if !options.contains(&"-c") => {
            note_call(trace, script, rest);
            note_script(trace, shell, script);
        }
        _ => note_call(trace, "python", arguments),
    }
}

pub fn run_node(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let rest = operands(arguments, PRELOADS);
    let options = &arguments[..arguments.len() - rest.len()];
    let has = |any: &[&str]| options.iter().any(|option| any.contains(option));
    values(options, PRELOADS).for_each(|module| note_script(trace, shell, module));
    match rest {
        [script, rest @ ..] if has(&["--run"]) => packages::run_script(trace, shell, script, rest),
        _ if has(&["--test", "--check", "-c", "-e", "--eval", "-p", "--print"]) => {}
        [script, rest @ ..] => {
            for ending in ["", ".js", ".ts", "/index.js"] {
                note_script(trace, shell, &format!("{script}{ending}"));
            }
            // A tool may be started by its file, as in `node node_modules/jest/bin/jest.js`.
            tools::note(trace, &shell.dir, paths::name(script).trim_end_matches(".js"), rest);
        }
        [] => {}
    }
}

fn run_interpreter(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let rest = operands(arguments, &["-I", "-r", "-d"]);
    let options = &arguments[..arguments.len() - rest.len()];
    if let [script, rest @ ..] = rest
        && !options.iter().any(|option| ["-e", "-c", "-l"].contains(option))
    {
        note_script(trace, shell, script);
        tools::note(trace, &shell.dir, paths::name(script), rest);
    }
}

fn note_script(trace: &mut Trace, shell: &Shell, word: &str) {
    trace.scripts.extend(paths::file(&shell.dir, word));
}

/// `words` from the first that is neither an option nor the value of one of `with_value`.
pub fn operands<'a, 'b>(mut words: &'a [&'b str], with_value: &[&str]) -> &'a [&'b str] {
    loop {
        words = match words {
            ["--", rest @ ..] => return rest,
            [option, _, rest @ ..] if with_value.contains(option) => rest,
            [option, rest @ ..] if option.starts_with('-') => rest,
            _ => return words,
        };
    }
}

/// Those of `words` that are no options, for a program that takes options anywhere.
pub fn all_operands<'a>(mut words: &[&'a str], with_value: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    while let [operand, rest @ ..] = operands(words, with_value) {
        found.push(*operand);
        words = rest;
    }
    found
}

/// The values that `words` give to any of `options`, as `--name value` or `--name=value`.
pub fn values<'a>(words: &[&'a str], options: &[&str]) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(|(place, word)| match word.split_once('=') {
        Some((option, value)) if options.contains(&option) => Some(value),
        None if options.contains(word) => words.get(place + 1).copied(),
        _ => None,
    })
}
