//! What a check's command really runs, followed through scripts that call scripts.
//!
//! Nothing is executed. Every branch of a script counts as taken, and what only a run could tell is left out.

mod just;
mod make;
mod packages;
mod parts;
mod paths;
mod programs;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod tools;
mod trace;

use std::collections::BTreeMap;

use self::trace::Trace;

/// Texts by path from the repository's root; `None` for a file that is known not to exist.
pub type Texts = BTreeMap<String, Option<String>>;

/// Nothing more is asked for once this many are known, so the asking ends whatever the files say.
const MAX_TEXTS: usize = 500;

/// The paths that following `commands` from the root needs and that `texts` lacks.
///
/// The caller reads them and asks again, until this is empty. A workspace's packages cannot be listed from
/// here, so a command such as `pnpm -r test` is followed into those whose `package.json` is among `texts`.
pub fn wanted(commands: &[&str], texts: &Texts) -> Vec<String> {
    let room = MAX_TEXTS.saturating_sub(texts.len());
    Trace::of(commands, texts).wanted.into_iter().take(room).collect()
}

/// Those of `changed` that alter what `commands` run. `before` and `after` are completed through [`wanted`].
pub fn changed_scripts<'a>(
    commands: &[&str],
    changed: &[&'a str],
    before: &Texts,
    after: &Texts,
) -> Vec<&'a str> {
    let traces = [Trace::of(commands, before), Trace::of(commands, after)];
    let alters = |trace: &Trace, path: &str| {
        let parts = trace.parts.get(path);
        trace.scripts.contains(path)
            || trace.configs.iter().any(|(dir, pattern)| tools::is_config(dir, pattern, path))
            || parts.is_some_and(|keys| parts::differ(path, keys, before, after))
    };
    changed.iter().copied().filter(|path| traces.iter().any(|trace| alters(trace, path))).collect()
}

/// The programs that `command` starts, as far as `texts` tell, with their arguments and without wrappers such as `npx`.
pub fn calls(command: &str, texts: &Texts) -> Vec<Vec<String>> {
    Trace::of(&[command], texts).calls
}
