//! A justfile's recipes, through their dependencies to their commands.

use std::collections::BTreeMap;

use super::paths::{self, UNKNOWN};
use super::programs::{all_operands, values};
use super::shell::{self, Shell};
use super::syntax::is_in_name;
use super::trace::Trace;

const NAMES: &[&str] = &["justfile", "Justfile", ".justfile"];
const FILE_OPTIONS: &[&str] = &["-f", "--justfile"];
const DIR_OPTIONS: &[&str] = &["-d", "--working-directory"];

#[derive(Default)]
struct Justfile {
    path: String,
    variables: BTreeMap<String, String>,
    recipes: Vec<Recipe>,
}

struct Recipe {
    name: String,
    dependencies: Vec<String>,
    lines: Vec<String>,
}

pub fn run(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let path = match values(arguments, FILE_OPTIONS).next() {
        Some(word) => paths::file(&shell.dir, word),
        None => trace.nearest(&shell.dir, NAMES).map(|(path, _)| path),
    };
    let Some(path) = path else { return };
    let dir = values(arguments, DIR_OPTIONS).find_map(|dir| paths::join(&shell.dir, dir));
    let mut shell = shell.in_dir(dir.as_deref().unwrap_or(paths::parent(&path)));
    let mut justfile = Justfile { path: path.clone(), ..Justfile::default() };
    justfile.import(trace, &path);
    if let Some(dir) = justfile.variables.get("set working-directory") {
        shell.enter(dir);
    }
    let mut names = all_operands(arguments, &[FILE_OPTIONS, DIR_OPTIONS].concat());
    names.retain(|name| !name.contains('='));
    if names.is_empty() {
        names.extend(justfile.recipes.first().map(|recipe| recipe.name.as_str()));
    }
    names.iter().for_each(|name| justfile.run_recipe(trace, &shell, name));
}

impl Justfile {
    fn import(&mut self, trace: &mut Trace, path: &str) {
        let Some(text) = trace.read_script(path) else { return };
        let mut imports = Vec::new();
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            if line.starts_with([' ', '\t']) {
                if let Some(recipe) = self.recipes.last_mut() {
                    recipe.lines.push(line.trim().to_owned());
                }
            } else if let Some(("import" | "import?", file)) = line.split_once(' ') {
                imports.extend(paths::file(paths::parent(path), unquoted(file)));
            } else if !line.starts_with(['#', '[']) {
                self.parse_statement(line.split(" #").next().unwrap_or(line));
            }
        }
        imports.iter().for_each(|path| trace.deeper(|trace| self.import(trace, path)));
    }

    fn parse_statement(&mut self, line: &str) {
        if let Some((name, value)) = line.split_once(":=") {
            self.variables
                .insert(name.trim_start_matches("export ").trim().to_owned(), unquoted(value).to_owned());
        } else if let Some((head, dependencies)) = line.split_once(':') {
            let name = names_in(head).next().unwrap_or_default();
            self.recipes.push(Recipe {
                name,
                dependencies: names_in(dependencies).collect(),
                lines: Vec::new(),
            });
        }
    }

    fn run_recipe(&self, trace: &mut Trace, shell: &Shell, name: &str) {
        let name = self.variables.get(&format!("alias {name}")).map_or(name, String::as_str);
        let Some(recipe) = self.recipes.iter().find(|recipe| recipe.name == name) else { return };
        trace.once(&[&self.path, name], |trace| {
            recipe.dependencies.iter().for_each(|name| self.run_recipe(trace, shell, name));
            let lines = recipe.lines.iter().map(|line| self.expand(line.trim_start_matches(['@', '-'])));
            let mut commands: Vec<_> = lines.collect();
            // A recipe with a shebang is one script, where any other starts a shell for each line.
            if commands.first().is_some_and(|line| line.starts_with("#!")) {
                commands = vec![commands.join("\n")];
            }
            commands.iter().for_each(|command| shell::run(trace, &mut shell.clone(), command));
        });
    }

    fn expand(&self, line: &str) -> String {
        let mut pieces = line.split("{{");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (expression, after) = piece.split_once("}}").unwrap_or((piece, ""));
            let value = match expression.trim() {
                "justfile_directory()" | "justfile_dir()" => paths::absolute(paths::parent(&self.path)),
                "just_executable()" => "just".to_owned(),
                name => self.variables.get(name).map_or(UNKNOWN, String::as_str).to_owned(),
            };
            expanded += &value;
            expanded += after;
        }
        expanded
    }
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

fn names_in(text: &str) -> impl Iterator<Item = String> {
    text.split(|c| !is_in_name(c) && c != '-').filter(|name| !name.is_empty()).map(str::to_owned)
}
