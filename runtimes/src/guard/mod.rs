//! Tells the commands that publish work, which are left to coli. This stops accidents, and is no sandbox.

mod commands;

pub const NO_PUBLISHING: &str = "Pushing, and opening, promoting, reviewing or merging a pull request, are left \
    to coli and its operator. Commit your work and finish; do not look for another way to publish it.";

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];
const KEYWORDS: [&str; 9] = ["!", "{", "if", "then", "elif", "else", "while", "until", "do"];

/// Programs that run a command which is named somewhere among their arguments.
const WRAPPERS: [&str; 14] = [
    "builtin", "command", "doas", "env", "exec", "find", "nice", "nohup", "setsid", "stdbuf", "sudo", "time",
    "timeout", "xargs",
];

const GIT_OPTIONS_WITH_VALUE: [&str; 6] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
const GH_OPTIONS_WITH_VALUE: [&str; 2] = ["-R", "--repo"];

pub fn publishes(script: &str) -> bool {
    let mut scripts = vec![script.to_owned()];
    while let Some(script) = scripts.pop() {
        for command in commands::split(&script) {
            let words: Vec<&str> = command.iter().map(String::as_str).collect();
            let Some((program, args)) = invocation(&words) else { continue };
            match program {
                "git" => match operands(args, &GIT_OPTIONS_WITH_VALUE)[..] {
                    ["push" | "send-pack", ..] | ["lfs", "push", ..] => return true,
                    ["subtree", ref rest @ ..] if rest.contains(&"push") => return true,
                    ["submodule", "foreach", ref each @ ..] => scripts.push(each.join(" ")),
                    _ => {}
                },
                "gh" => {
                    let operands = operands(args, &GH_OPTIONS_WITH_VALUE);
                    if let ["pr", "create" | "new" | "ready" | "merge" | "review", ..] = operands[..] {
                        return true;
                    }
                }
                "eval" => scripts.push(args.join(" ")),
                _ => scripts.extend(args.iter().map(|&argument| argument.to_owned())),
            }
        }
    }
    false
}

/// The program that a command comes down to, with its arguments, if it is git, gh, `eval` or a shell.
fn invocation<'a>(words: &'a [&'a str]) -> Option<(&'a str, &'a [&'a str])> {
    let name = |index: usize| words[index].rsplit('/').next().unwrap_or_default();
    let matters = |index: &usize| ["git", "gh", "eval"].iter().chain(&SHELLS).any(|it| *it == name(*index));
    let first = words.iter().position(|word| !KEYWORDS.contains(word) && !word.contains('='))?;
    let last = if WRAPPERS.contains(&name(first)) { words.len() - 1 } else { first };
    let index = (first..=last).find(matters)?;
    Some((name(index), &words[index + 1..]))
}

/// The arguments that are neither options nor their values.
fn operands<'a>(args: &[&'a str], options_with_value: &[&str]) -> Vec<&'a str> {
    let mut args = args.iter().copied();
    let mut operands = Vec::new();
    while let Some(argument) = args.next() {
        if options_with_value.contains(&argument) {
            args.next();
        } else if !argument.starts_with('-') {
            operands.push(argument);
        }
    }
    operands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn publishing_is_seen_through_its_usual_disguises() {
        let cases = [
            "git push",
            "  git   push -u origin HEAD",
            "git -C . push",
            "git -C $(pwd) push",
            "git -C \"my repo\" -c push.default=current --no-pager push",
            "git --git-dir .git --work-tree=. -P push",
            "/usr/bin/git push",
            "\\git 'push'",
            "git \\\n  push",
            "A=1 B=\"x y\" git push",
            "env -u X GIT_TRACE=1 git push",
            "sudo -u me timeout 30 git push",
            "command git push",
            "echo main | xargs git push origin",
            "git add -A&&git commit -m 'x'&&git push",
            "false || git push; true",
            "cargo test\ngit push",
            "# don't wait\ngit push",
            "(cd sub && git push) &",
            "{ git push; }",
            "if true; then git push; fi",
            "for r in a b; do git push $r; done",
            "case $x in a) git push;; esac",
            "2>&1 >log git push",
            "git push>log",
            "out=$(git push 2>&1)",
            "echo \"pushed: $(git push)\"",
            "echo `git push`",
            "cat <(git push)",
            "sh -c 'git push'",
            "bash -lc \"cd x && git -C . push\"",
            "nohup sh -c \"bash -c 'git push'\"",
            "eval git push",
            "bash <<< 'git push'",
            "bash <<'EOF'\ngit push\nEOF",
            "cat > notes <<EOF\nit's done\nEOF\ngit push",
            "echo $((1 << 2))\ngit push",
            "git subtree push -P docs origin pages",
            "git subtree -P docs push origin pages",
            "git submodule foreach --recursive git push",
            "git send-pack origin",
            "gh pr create --fill",
            "gh pr new",
            "gh pr ready 1",
            "gh pr merge --squash",
            "gh pr review 7 --approve",
            "gh -R a/b pr ready",
            "gh pr --repo a/b merge 1",
            "gh --repo=a/b pr create",
        ];
        for command in cases {
            assert!(publishes(command), "missed {command:?}");
        }
    }

    #[test]
    fn talk_of_publishing_is_not_publishing() {
        let cases = [
            "",
            "git",
            "git commit -m \"git push docs\"",
            "git commit -m 'Fix it; git push && gh pr merge'",
            "git commit -m push",
            "git commit -m \"$(cat <<'EOF'\nDon't (ever) do this:\n\ngit push --force\nEOF\n)\"",
            "git commit -F - <<-EOF\n\tgit push\n\tEOF",
            "git commit -m \"Explain \\`git push\\`\"",
            "git stash push -m wip",
            "git -C push status",
            "git log --grep push",
            "git checkout -b push",
            "git help push",
            "echo git push",
            "echo '$(git push)'",
            "grep -rn 'git push' docs",
            "git status # then git push",
            "sh -c 'git commit -m \"git push\"'",
            "env A=1 git stash push",
            "cat push > git",
            "docker push image",
            "gh pr view 1",
            "gh pr list --search create",
            "gh -R pr repo create",
            "gh issue create",
            "echo \"unclosed $(",
        ];
        for command in cases {
            assert!(!publishes(command), "refused {command:?}");
        }
    }

    #[test]
    fn fuzz_shell_scripts() {
        let scripts = [
            "git commit -m \"$(cat <<'EOF'\nA (small) fix\nEOF\n)\" && echo `date` 2>&1",
            "for r in a b; do sudo -u me bash -lc 'git -C $r status' <<< x; done # all",
        ];
        coli_fuzz::text(&scripts, |script| assert!(publishes(&format!("git push\n{script}"))));
        coli_fuzz::text(&scripts, |script| assert!(!publishes(script)));
    }
}
