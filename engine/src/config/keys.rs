//! Every key, once. The reader accepts exactly these, and the schema and the reference are made from them.

use self::Shape::{Amount, Anything, ByKind, Choice, Count, Either, Fields, Flag, List, Named, Off, Text};

pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    /// This and `meaning` are Markdown, for a page in `docs`.
    pub default: &'static str,
    pub meaning: &'static str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Flag,
    /// Only `false`.
    Off,
    Text,
    /// A whole number.
    Count,
    Amount,
    Choice(&'static [&'static str]),
    List(&'static Shape),
    /// A map whose keys are the operator's own names.
    Named(&'static Shape),
    /// One value, or a map from a kind of session to one.
    ByKind(&'static Shape),
    Fields(&'static [Key]),
    Either(&'static [Shape]),
    Anything,
}

const fn key(name: &'static str, shape: Shape, default: &'static str, meaning: &'static str) -> Key {
    Key { name, shape, default, meaning }
}

pub fn names(keys: &[Key]) -> Vec<&'static str> {
    keys.iter().map(|key| key.name).collect()
}

/// What stands for the default of a key that colinear has, and that coli accepts and does without.
pub const IGNORED: &str = "ignored";

const fn ignored(name: &'static str) -> Key {
    key(name, Anything, IGNORED, "colinear's.")
}

const TEXTS: Shape = Either(&[Text, List(&Text)]);
const WORD: Shape = Either(&[Text, Count, Flag]);
const COMMAND_OR_MAP: Shape = Either(&[Text, Fields(COMMAND)]);
const PERMISSION_MODE: Shape = Choice(&["auto", "acceptEdits", "default", "plan", "bypassPermissions"]);

pub const TOP_LEVEL: &[Key] = &[
    key(
        "provider",
        Choice(&["sqlite", "linear", "github"]),
        "`linear` if a Linear key is set, else `sqlite`",
        "The [tracker](trackers.md): `sqlite` (the local one), `linear` or `github`.",
    ),
    key("sqlitePath", Text, "`tracker.db` in the state directory", "The local tracker's file."),
    key(
        "team",
        Text,
        "`LOC` on the local tracker, else none",
        "The key of the team whose issues are listed, and in which new ones are filed. On GitHub, a repository's name there. On the local tracker, the prefix of new keys.",
    ),
    key("linearApiKey", Text, "`$LINEAR_API_KEY`", "A personal API key."),
    key("linearApiUrl", Text, "`https://api.linear.app/graphql`", "Linear's endpoint."),
    key(
        "githubApiUrl",
        Text,
        "from each remote's host",
        "The base of GitHub's REST API, from which GraphQL's follows.",
    ),
    key("stateSync", Flag, "`true`", "Whether an issue's state follows its task's."),
    key(
        "repos",
        List(&Fields(REPO)),
        "any repository",
        "The [repositories](configuration.md#repositories) that may be worked on. The first is the default.",
    ),
    key(
        "agent",
        Text,
        "the first one found",
        "The [runtime](runtimes.md) for a model that names none: `claude`, `codex`, `gemini`, or a name under `runtimes`.",
    ),
    key(
        "model",
        ByKind(&Text),
        "the agent's own",
        "A model's name, or a [map by kind](configuration.md#settings-by-kind).",
    ),
    key(
        "fallbackModel",
        ByKind(&TEXTS),
        "none",
        "Models to turn to, in order: `\"a\"`, `\"a,b\"` or `[\"a\", \"b\"]`, or a map by kind.",
    ),
    key("routing", TEXTS, "none", "Models to [hand over to](unattended.md#routing) after those, in order."),
    key("guidance", ByKind(&TEXTS), "none", "Added to the prompts: text, a list of lines, or a map by kind."),
    key(
        "runtimes",
        Named(&Fields(RUNTIME)),
        "none",
        "How each [runtime](runtimes.md) is started, by its name. A new name with a `command` adds an ACP agent.",
    ),
    key(
        "agentPermissionMode",
        PERMISSION_MODE,
        "`auto`",
        "`auto`, `acceptEdits`, `default`, `plan` or `bypassPermissions`.",
    ),
    key("attachPermissionMode", PERMISSION_MODE, "`auto`", "The same, for `coli attach`."),
    key(
        "denyTools",
        List(&Text),
        "none",
        "Tools that agents may not use, as a list of rules in Claude Code's syntax.",
    ),
    key("concurrency", Count, "`3`", "How many tasks run at once on this machine. At least 1."),
    key("hosts", Named(&Fields(HOST)), "none", "[Other places](remote.md) for tasks, by name."),
    key("remote", Fields(REMOTE), "none", "A [daemon elsewhere](remote.md#a-remote-daemon)."),
    key(
        "checkRetries",
        Count,
        "`1`",
        "How many times failed checks go back to the agent before the task is `error`.",
    ),
    key(
        "questionParkMinutes",
        Amount,
        "`10`",
        "How long an agent waits for an answer before it is stopped and its slot freed. 0 parks at once.",
    ),
    key(
        "stallMinutes",
        Amount,
        "`15`",
        "How long an agent may be silent or make no progress before the [watchdog](unattended.md#watchdog) acts. 0 switches it off.",
    ),
    key(
        "budget",
        Fields(BUDGET),
        "as below",
        "[Where work stops and asks](unattended.md#budgets). 0 switches one off.",
    ),
    key(
        "contextBands",
        List(&Count),
        "`[60, 85]`",
        "The percentages of its [context](unattended.md#context) at which an agent is told.",
    ),
    key("pollSeconds", Amount, "`60`", "The time between looks at the tracker and the forge. Above 0."),
    key(
        "ciAutofix",
        Flag,
        "`true`",
        "Whether an agent gets one attempt at each red CI run. See [Maintenance](maintenance.md).",
    ),
    key(
        "autoRebase",
        Flag,
        "`false`",
        "Whether a pull request that conflicts with its base is rebased. `coli edit` overrides it for a task.",
    ),
    key("addressReviews", Flag, "`true`", "Whether review comments go to the agent."),
    key(
        "autoDispatchSubs",
        Flag,
        "`false`",
        "Whether a tracking task's sub-issues are dispatched. `coli edit` overrides it for a parent.",
    ),
    key(
        "autoDispatchLabels",
        Named(&TEXTS),
        "none",
        "A map from a team's key to labels, such as `{\"ENG\": [\"agent\"]}`. An issue with any one of them is dispatched.",
    ),
    key(
        "maxOpenPrs",
        Count,
        "no limit",
        "No new work starts while this many of your pull requests are open, counting the tasks that are running. At least 1.",
    ),
    key(
        "verify",
        Flag,
        "`false`",
        "Whether a fresh session [judges each change](evidence.md#a-models-verdict) against triage's acceptance criteria.",
    ),
    key(
        "prSignoff",
        TEXTS,
        "none",
        "Text that marks the agent's words in a [posted review](reviews.md#posting).",
    ),
    key("prSignoffScope", Choice(&["all", "body"]), "`all`", "`body` keeps it off the inline comments."),
    key("todo", Either(&[Flag, Fields(TODO)]), "as below", "[The todo list](todo.md#staying-current)."),
    key("minFreeDiskGb", Amount, "`2`", "No worktree is made while its disk has less than this free."),
    key(
        "retentionDays",
        Amount,
        "`30`",
        "How long a finished task is [kept](housekeeping.md#retention), and how far back the TUI's header counts. 0 keeps all.",
    ),
    key("worktreeRetentionDays", Amount, "`7`", "How long `coli gc` spares a finished task's worktree."),
    key("experimental", Flag, "`false`", "The switch for every experiment."),
    key(
        "experiments",
        Either(&[List(&Text), Named(&Flag)]),
        "none",
        "A list of names, or a map from a name to `true`. There is [`coordination`](coordination.md). `coli doctor` and the log report a name that does not run.",
    ),
    key(
        "notifications",
        Flag,
        "`true`",
        "Desktop notifications, by `notify-send` on Linux and `osascript` on macOS. Without the program there are none.",
    ),
    key(
        "editor",
        Text,
        "`$VISUAL`, `$EDITOR` or `vi`",
        "A shell's command line, such as `code --wait`. The commands use it too.",
    ),
    key(
        "terminal",
        Text,
        "none",
        "A command that runs its further arguments in a new window, such as `tmux new-window` or `alacritty -e`. `S` opens its shell with it, and otherwise in place.",
    ),
    key("tickMs", Count, "`1000`", "How often a running clock is redrawn. At least 16."),
    key("demo", Flag, "`false`", "Whether `coli` alone opens the demo."),
    key("repo", Text, "none", "colinear's older spelling of a `repos` with one entry: its path."),
    key("defaultBranch", Text, "the repository's own", "For every repository that does not set its own."),
    key("worktreeRoot", Text, "`<path>-worktrees`", "For every repository that does not set its own."),
    key(
        "checks",
        List(&Fields(CHECK)),
        "[implied](setup.md)",
        "For every repository that does not set its own.",
    ),
    ignored("autoSplit"),
    ignored("cloneRoot"),
    ignored("hideStaleDays"),
    ignored("reviewPollSeconds"),
];

pub const REPO: &[Key] = &[
    key("path", Text, "required", "The checkout."),
    key("name", Text, "the directory's name", "What `--repo` takes. Each must be different."),
    key("description", Text, "none", "Helps triage to pick a repository."),
    key("defaultBranch", Text, "the repository's own", "Where work starts from and merges into."),
    key("worktreeRoot", Text, "`<path>-worktrees`", "Where worktrees go."),
    key("checks", List(&Fields(CHECK)), "[implied](setup.md)", "What a change has to pass. `[]` runs none."),
    key(
        "setup",
        Either(&[Text, Fields(COMMAND), Off]),
        "[implied](setup.md)",
        "A command, or a map, for each [checkout](worktrees.md) that is made. `false` runs none.",
    ),
    key("teardown", COMMAND_OR_MAP, "none", "A command, or a map, for each checkout that is removed."),
    key("copy", TEXTS, "none", "Paths and globs of the ignored files that each worktree gets."),
    key(
        "testPaths",
        TEXTS,
        "by convention",
        "Paths and globs of the tests. The changed ones are [tried on the base](evidence.md#do-the-tests-need-the-change).",
    ),
    key("host", Text, "`local`", "The [host](remote.md#tasks-on-hosts) that its new tasks go to."),
    key(
        "prBase",
        Text,
        "`defaultBranch`",
        "Outranks `defaultBranch` as what work starts from and merges into.",
    ),
    key(
        "forge",
        Choice(&["local", "github"]),
        "`github` if `remote` is on GitHub, else `local`",
        "Where drafts go: `local` or [`github`](github.md).",
    ),
    key("github", Text, "from `remote`", "The repository on GitHub, as `owner/name`."),
    key("remote", Text, "`origin`", "The name of the remote that has the base branch."),
    key(
        "pushRemote",
        Text,
        "`remote`",
        "The name of the remote that branches are pushed to, such as your fork.",
    ),
];

pub const CHECK: &[Key] = &[
    key("name", Text, "required", "What the log and the pull request call it."),
    key("cmd", Text, "required", "For `sh -c`, at the root of the checkout."),
    key("timeoutMinutes", Amount, "`30`", "How long it may take."),
];

pub const COMMAND: &[Key] = &[
    key("cmd", Text, "required", "For `sh -c`, at the root of the checkout."),
    key("timeoutMinutes", Amount, "`30`", "How long it may take."),
];

pub const RUNTIME: &[Key] = &[
    key("command", Text, "the runtime's own", "A name on `PATH`, or a path."),
    key("args", List(&WORD), "none", "They go before coli's own."),
    key("env", Named(&WORD), "none", "Variables for it. Their values are never shown."),
    key("concurrency", Count, "no limit", "How many tasks use it at once."),
];

pub const BUDGET: &[Key] = &[
    key("taskUsd", Amount, "`25`", "A task's cost."),
    key("taskTokens", Count, "`3000000`", "A task's tokens, without cache reads."),
    key("dayUsd", Amount, "no limit", "A day's cost, of all work."),
];

pub const TODO: &[Key] = &[
    key("enabled", Flag, "`true`", "Off, the daemon gathers and ranks nothing."),
    key("prompt", TEXTS, "coli's own", "Replaces what the agent is told about how to weigh things."),
    key("refreshMinutes", Amount, "`0`", "How often it is renewed unasked. 0 is never."),
    key(
        "staleDays",
        Amount,
        "`14`",
        "A pull request that is untouched for this long stops its review's clock. 0 is never.",
    ),
    ignored("guidance"),
    ignored("reviewSlaHours"),
    ignored("oldDays"),
    ignored("horizonDays"),
    ignored("maxCandidates"),
];

pub const HOST: &[Key] = &[
    key("ssh", Text, "none", "A destination, as your own `ssh` knows it."),
    key("kubernetes", Fields(KUBERNETES), "none", "Instead of `ssh`."),
    key("command", Text, "`coli`", "Starts `coli` there."),
    key("root", Text, "`~/coli`", "Where an ssh host keeps the workplaces."),
    key("concurrency", Count, "`4`", "How many tasks run there at once."),
];

pub const KUBERNETES: &[Key] = &[
    key("context", Text, "kubectl's", "A context of your kubeconfig."),
    key("namespace", Text, "the context's", "Where the pods and the claims go."),
    key("image", Text, "required", "It needs `coli`, git, `sh`, `sleep` and the agent."),
    key("resources", Anything, "none", "The container's `requests` and `limits`."),
    key("storage", Either(&[Text, Fields(STORAGE)]), "`20Gi`", "The size of each claim, or a map."),
    key("secrets", List(&Text), "none", "Secrets whose keys become variables, such as `ANTHROPIC_API_KEY`."),
    key(
        "podTemplate",
        Anything,
        "none",
        "A pod's `metadata` and `spec`. Maps merge, and lists merge by `name`. coli's container is `agent`.",
    ),
];

pub const STORAGE: &[Key] =
    &[key("size", Text, "`20Gi`", "Of each claim."), key("class", Text, "the cluster's", "A storage class.")];

pub const REMOTE: &[Key] = &[
    key("ssh", Text, "none", "A destination, as your own `ssh` knows it."),
    key("exec", List(&Text), "none", "Instead, a command that runs its further arguments there."),
    key(
        "execTerminal",
        List(&Text),
        "`exec`",
        "The same with a terminal, for `attach`, `shell` and the editor.",
    ),
    key("command", Text, "`coli`", "Starts `coli` there."),
    key("context", Text, "`default`", "The context there."),
    key("label", Text, "the destination", "What the TUI calls it."),
    key("forward", Anything, "none", "colinear's. It is accepted, and does nothing."),
    key("socket", Anything, "none", "Likewise."),
];
