//! Which of a shell's variables may be written to disk, and which of them belong to no project.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Variables;
use crate::secrets::{Secrets, has_key_form};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sensitivity {
    Plain,
    /// It is never written, and work cannot go on without it. In doubt, a variable is this.
    Secret,
    /// It describes one terminal or one login. It is never written, and nobody misses it.
    Fleeting,
}

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", alternatives.join("|"))).expect("the pattern is valid")
}

/// direnv and mise keep the values that they have set, packed, in variables of their own.
static FLEETING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|COLORTERM|COLORFGBG|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|GPG_TTY|STY|PS1)$",
        r"^(WINDOW|WINDOWID|LS_COLORS|LSCOLORS|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MANAGERPID|SESSION_MANAGER)$",
        r"^(SECURITYSESSIONID|LaunchInstanceID|SHELL_SESSION_ID|XDG_VTNR|XDG_ACTIVATION_TOKEN|DESKTOP_STARTUP_ID)$",
        r"^(__|_P9K|P9K_|DIRENV_(DIFF|WATCHES|DIR|FILE)$|SSH_|TMUX|ZELLIJ|TERM_|TERMINAL_|DBUS_|XDG_SESSION|XPC_|LC_TERMINAL)",
        r"^(ITERM|KITTY|ALACRITTY|WEZTERM|GHOSTTY|KONSOLE|GNOME|KDE|VTE|WT|WARP|VSCODE|STARSHIP|ATUIN|POSH|HYPRLAND|WSL)_",
    ])
});

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(?i)SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE_?KEY|WEBHOOK|COOKIE|HEADERS",
        r"(?i)(KEY|PASS)$|(^|_)(KEYS?|PASS|PWD|PW|PAT|PIN|AUTH|CREDS?|DSN|SALT|SK|BEARER)(_|$)",
    ])
});

/// A name that says where a secret is, or how many there are, and not what it is.
static POINTER_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&[r"(?i)_(FILE|PATH|DIR|SOCK|CREDENTIALS|TOKENS)$|ASKPASS$|^TOKENIZERS_"]));

static SECRET_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"://[^/@\s]+@",
        r"(?i)(password|passwd|pwd|secret|token|key|sig)=",
        r"(?i)\b(bearer|basic) \w",
    ])
});

static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"[A-Za-z0-9]{16,}", r"[[:xdigit:]-]{36}"]));

/// What the operator has in any directory: who they are, where their tools are, and how their agents log in.
static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^(PATH|HOME|USER|LOGNAME|SHELL|TERM|LANG|LANGUAGE|TZ|TMPDIR|EDITOR|GOPATH|GOROOT|NODE_EXTRA_CA_CERTS)$",
        r"^(LC|XDG|SSH|SSL_CERT|GIT_CONFIG|DIRENV|COLINEAR|NVM|ASDF|PYENV|RBENV|SDKMAN|HOMEBREW|NIX)_",
        r"^(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE_(API|GEMINI|GENAI))_",
        r"_HOME$|(?i)_proxy$",
    ])
});

pub fn of(name: &str, value: &str) -> Sensitivity {
    let is_place = value.starts_with(['/', '~', '.']);
    let is_pointer = POINTER_NAME.is_match(name.as_bytes()) && (is_place || value.len() < 8);
    let is_random =
        |word: &[u8]| word.iter().any(u8::is_ascii_digit) && word.iter().any(u8::is_ascii_alphabetic);
    let is_list_of_places = name.ends_with("PATH") || name.ends_with("FLAGS") || name.ends_with("_DIRS");
    // A path may hold a hash, as in a Nix store, and what is encoded in Base64 may start with a slash.
    let is_path = is_list_of_places || value.starts_with('/') && value.matches('/').count() > 1;
    if FLEETING.is_match(name.as_bytes()) {
        Sensitivity::Fleeting
    } else if value.is_empty() {
        Sensitivity::Plain
    } else if SECRET_NAME.is_match(name.as_bytes()) && !is_pointer
        || SECRET_VALUE.is_match(value.as_bytes())
        || has_key_form(value)
        || !is_path && LONG_WORD.find_iter(value.as_bytes()).any(|word| is_random(word.as_bytes()))
    {
        Sensitivity::Secret
    } else {
        Sensitivity::Plain
    }
}

/// What may not be written to disk is also hidden in output, and kept out of commits.
pub fn add_secrets(variables: &Variables, secrets: &mut Secrets) {
    for (name, value) in variables.iter().filter(|(name, value)| of(name, value) == Sensitivity::Secret) {
        secrets.add(name, value);
    }
}

pub fn is_personal(name: &str) -> bool {
    PERSONAL.is_match(name.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::Sensitivity::{Fleeting, Plain, Secret};
    use super::*;

    #[test]
    fn whatever_is_not_stored_is_hidden_too() {
        let secret = [("DB_PW", "hunter-hunter-2"), ("HEROKU", "01234567-89ab-cdef-0123-456789abcdef")];
        let harmless = [
            ("APP_PUBLIC_KEY", "pk-0123456789"),
            ("DB", "postgres://app:app@db/app"),
            ("MODE", "long-and-plain"),
        ];
        let variables = secret.iter().chain(&harmless).map(|(name, value)| ((*name).into(), (*value).into()));
        let mut secrets = Secrets::default();
        add_secrets(&variables.collect(), &mut secrets);
        assert_eq!(secret.map(|(_, value)| secrets.redact(value)), ["[hidden]"; 2]);
        assert_eq!(harmless.map(|(_, value)| secrets.redact(value)), harmless.map(|(_, value)| value));
    }

    #[test]
    fn a_variable_is_secret_by_its_name_or_by_its_value() {
        for (variable, expected) in [
            ("PATH=/nix/store/0c0p8mkvn1x9hq4cxd5s7r6y2w3zab9f-node/bin:/usr/bin", Plain),
            ("DATABASE_URL=sqlite:///hobby.db", Plain),
            ("GOOGLE_APPLICATION_CREDENTIALS=/home/a/key.json", Plain),
            ("GIT_AUTHOR_EMAIL=me@example.com", Plain),
            ("GOPRIVATE=example.com/*", Plain),
            ("CLAUDE_CODE_MAX_OUTPUT_TOKENS=8000", Plain),
            ("API_KEY=", Plain),
            ("PGPASSWORD=abc", Secret),
            ("MYSQL_PWD=abc", Secret),
            ("npm_config__auth=abc", Secret),
            ("AWS_SECRET_ACCESS_KEY=/a/b", Secret),
            ("DATABASE_URL=postgres://app:hunter@db/app", Secret),
            ("CONNECTION=Server=db;Password=hunter", Secret),
            ("STRIPE=sk_test_4eC39HqLyjWDarjtT1zd", Secret),
            ("HEROKU=01234567-89ab-cdef-0123-456789abcdef", Secret),
            ("DIRENV_DIFF=eJxEyUtzojAAAOD", Fleeting),
            ("TERM_SESSION_ID=01234567-89ab-cdef-0123-456789abcdef", Fleeting),
            ("SSH_AUTH_SOCK=/tmp/ssh/agent.1", Fleeting),
        ] {
            let (name, value) = variable.split_once('=').unwrap();
            assert_eq!(of(name, value), expected, "{variable}");
        }
    }
}
