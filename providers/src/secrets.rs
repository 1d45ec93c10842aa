//! Recognising secrets: the values that coli knows, and keys whose form gives them away.

use std::sync::LazyLock;

use regex::Regex;

use crate::http::Secret;

/// On a line of a test, say, it lets what only looks like a key through.
const ALLOWED_MARK: &str = "coli:allow-secret";

/// Only forms that nothing else has, since a false alarm stops a task.
static KEY_FORMS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\\n|[\sA-Za-z0-9+/=]){60,}",
        r"\b(?:gh[pousr]|npm|lin_api)_[A-Za-z0-9]{36,}",
        r"\bgithub_pat_\w{50,}",
        r"\bsk-(?:ant|proj)-[\w-]{40,}",
        r"\b(?:glpat-|xox[baprs]-|sk_live_)[\w-]{20,}",
        r"\bAKIA[A-Z2-7]{16}\b",
        r"\bAIza[\w-]{35}\b",
    ];
    Regex::new(&format!("(?-u){}", forms.join("|"))).expect("the pattern is valid")
});

/// Values that must not leave the machine, each with words for where it comes from.
#[derive(Debug, Clone, Default)]
pub struct Secrets(Vec<(String, Secret)>);

/// A secret that a text holds.
#[derive(Debug)]
pub struct Sighting {
    /// Words for it that do not give it away.
    pub name: String,
    pub value: Secret,
}

impl Secrets {
    /// Adds a variable or a setting, if its name or a password in its address marks it as secret.
    pub fn consider(&mut self, name: &str, value: &str) {
        if is_secret_name(name) || password_in(value).is_some() {
            self.add(name, value);
        }
    }

    /// Adds one that is held to be secret. Of an address with a password, only that is.
    pub fn add(&mut self, name: &str, value: &str) {
        let Some(secret) = password_in(value).or((!is_public_name(name)).then_some(value)) else { return };
        if could_be_secret(secret.trim()) && self.0.iter().all(|(_, known)| known.expose() != secret) {
            self.0.push((format!("the value of {name}"), Secret::new(secret)));
            // Where one value holds another, the longer has to be hidden first.
            self.0.sort_by_key(|(_, value)| std::cmp::Reverse(value.expose().len()));
        }
    }

    /// Considers each `NAME=value` or `name: value` line.
    pub fn consider_file(&mut self, text: &str) {
        const QUOTES: [char; 3] = ['"', '\'', ','];
        for line in text.lines() {
            // `.npmrc` has colons in its names.
            let split = line.split_once(": ").filter(|(name, _)| !name.contains('='));
            let Some((name, value)) = split.or_else(|| line.split_once('=')) else { continue };
            let name = name.split_whitespace().next_back().unwrap_or_default().trim_matches(QUOTES);
            self.consider(name, value.split(" #").next().unwrap_or_default().trim().trim_matches(QUOTES));
        }
    }

    pub fn redact(&self, text: &str) -> String {
        let text = self.0.iter().fold(text.to_owned(), |text, (_, secret)| secret.redact(&text));
        KEY_FORMS.replace_all(&text, "[hidden]").into_owned()
    }

    pub fn sightings(&self, text: &str) -> Vec<Sighting> {
        let known = self.0.iter().filter(|(_, value)| text.contains(value.expose())).cloned();
        let keys = KEY_FORMS.find_iter(text).filter(|key| {
            let start = text[..key.start()].rfind('\n').map_or(0, |end| end + 1);
            let line = text[start..].lines().next().unwrap_or_default();
            !line.contains(ALLOWED_MARK) && !key.as_str().contains("EXAMPLE")
        });
        let keys = keys.map(|key| ("a private key or an access token".to_owned(), Secret::new(key.as_str())));
        known.chain(keys).map(|(name, value)| Sighting { name, value }).collect()
    }
}

pub(crate) fn has_key_form(text: &str) -> bool {
    KEY_FORMS.is_match(text)
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_marked = ["KEY", "PASS"].iter().any(|end| name.ends_with(end))
        || ["SECRET", "TOKEN", "PASSWORD", "PASSWD"].iter().any(|word| name.contains(word));
    is_marked && !["FILE", "PATH", "URL", "NAME", "_ID"].iter().any(|end| name.ends_with(end))
}

fn is_public_name(name: &str) -> bool {
    ["PUBLIC", "PUBLISHABLE"].iter().any(|word| name.to_ascii_uppercase().contains(word))
}

/// A short word, a number or a path would be found in texts that have nothing to do with it.
fn could_be_secret(value: &str) -> bool {
    let digits = value.chars().filter(char::is_ascii_digit).count();
    value.len() >= if digits > 0 { 8 } else { 12 } && digits < value.len() && !value.starts_with(['/', '$'])
}

fn password_in(address: &str) -> Option<&str> {
    let authority = address.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_up_its_secrets_and_nothing_else() {
        let mut secrets = Secrets::default();
        secrets.consider_file(
            "export API_KEY='first-secret-1' # ours\r\n  \"dbPassword\": \"second-secret\",\nPORT=12345678\n\
             DATABASE_URL=postgres://app:third3secret@db/app\n//host/:_authToken=fourth-secret\n\
             PASSWORD=postgres\nTOKEN_FILE=some-long-file-name\nMAX_TOKENS=100000000\n",
        );
        assert_eq!(
            secrets.redact("first-secret-1 second-secret third3secret fourth-secret"),
            ["[hidden]"; 4].join(" ")
        );
        let harmless = "12345678 postgres some-long-file-name 100000000";
        assert_eq!(secrets.redact(harmless), harmless);
        assert_eq!(secrets.sightings("x = first-secret-1")[0].name, "the value of API_KEY");
    }

    #[test]
    fn a_key_is_told_by_its_form_unless_its_line_allows_it() {
        let (secrets, token) = (Secrets::default(), format!("ghp_{}", "a1".repeat(18)));
        let pem = format!("-----BEGIN RSA PRIVATE KEY-----\n{}\n", "Ab3/".repeat(16));
        for (text, count) in [
            (format!("x\ntoken = \"{token}\"\n"), 1),
            (pem, 1),
            (format!("token = \"{token}\" # {ALLOWED_MARK}\n{token}"), 1),
            ("AKIAIOSFODNN7EXAMPLE ghp_short -----BEGIN PRIVATE KEY-----".to_owned(), 0),
        ] {
            assert_eq!(secrets.sightings(&text).len(), count, "{text}");
        }
        assert_eq!(secrets.redact(&format!("Use {token}.")), "Use [hidden].");
    }

    #[test]
    fn fuzz_files_of_secrets() {
        coli_fuzz::text(
            &["export API_KEY='first-secret-1' # ours\nurl: postgres://app:third3secret@db/app\n"],
            |file| {
                let mut secrets = Secrets::default();
                secrets.consider_file(file);
                assert!(secrets.sightings(&secrets.redact(file)).is_empty());
            },
        );
    }
}
