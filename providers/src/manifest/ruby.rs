//! Ruby, with Bundler.

use std::iter::once;

use super::Directory;
use super::project::{Install, Kind, Project};

/// What defines `rake test` in a Rakefile.
const TEST_TASKS: &[&str] = &["TestTask", "task :test ", "task :test,", "task(:test)", "task test:"];

pub(super) fn find(dir: &Directory, above: &[Directory]) -> Option<Project> {
    let manifest = dir.first_of(&["Gemfile"]).or_else(|| gemspecs(dir).next());
    let source = manifest
        .or_else(|| dir.first_of(&[".rspec"]))
        .or_else(|| has_test_task(dir).then_some("Rakefile"))?;
    // Bundler looks upwards for its Gemfile.
    let bundle = once(dir).chain(above).find(|dir| dir.has("Gemfile"));
    let runner = if bundle.is_some() { "bundle exec " } else { "" };
    let gems = Vec::from_iter(once(dir).chain(bundle).flat_map(gems));
    let lists = |tool: &str| gems.iter().any(|gem| gem.split('-').next() == Some(tool));

    let mut project = Project::default();
    if dir.has(".rspec") || (dir.has("spec/") && lists("rspec")) {
        let source = dir.first_of(&[".rspec"]).unwrap_or(source);
        project.add(Kind::Test, "ruby", dir.command(source, &format!("{runner}rspec")));
    } else if has_test_task(dir) {
        project.add(Kind::Test, "ruby", dir.command("Rakefile", &format!("{runner}rake test")));
    }
    if dir.has(".rubocop.yml") && lists("rubocop") {
        project.add(Kind::Lint, "ruby", dir.command(".rubocop.yml", &format!("{runner}rubocop")));
    }
    if let Some(bundle) = bundle {
        project.install = Some(Install::repeated(match bundle.first_of(&["Gemfile.lock"]) {
            Some(lock) => bundle.command(lock, "BUNDLE_FROZEN=true bundle install"),
            None => bundle.command("Gemfile", "bundle install"),
        }));
    }
    Some(project)
}

fn has_test_task(dir: &Directory) -> bool {
    let rakefile = dir.text("Rakefile");
    let is_rails = rakefile.contains("Rails.application.load_tasks") && dir.has("test/");
    is_rails || code(rakefile).any(|line| TEST_TASKS.iter().any(|task| line.contains(task)))
}

fn gemspecs(dir: &Directory) -> impl Iterator<Item = &str> {
    dir.names.iter().map(String::as_str).filter(|name| name.ends_with(".gemspec"))
}

fn gems(dir: &Directory) -> impl Iterator<Item = &str> {
    let lines = once("Gemfile").chain(gemspecs(dir)).flat_map(|name| code(dir.text(name)));
    let declares =
        |line: &&str| line.starts_with("gem ") || line.starts_with("gem(") || line.contains("_dependency");
    lines.filter(declares).filter_map(|line| line.split(['"', '\'']).nth(1))
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.starts_with('#'))
}
