//! Text that has to keep a rule, as a value or as a map's key.

use std::marker::PhantomData;
use std::sync::LazyLock;

use coli_protocol::LOCAL_HOST;
use regex::Regex;
use serde_json::{Value, json};

use super::text::Filled;
use super::{As, Form, Result};
use crate::reading::Problem;

pub trait Rule {
    fn check(text: &str) -> Result<()>;
    fn schema() -> Value;
}

/// A value is trimmed before it is checked, so its pattern allows for spaces around it.
impl<R: Rule> Form for R {
    type Written = As<Filled>;
    type Value = String;

    fn read(As(text): As<Filled>) -> Result<String> {
        R::check(&text)?;
        Ok(text)
    }

    fn limits() -> Value {
        json!({"allOf": [R::schema()]})
    }
}

/// A key is checked as it was written.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key<R>(PhantomData<R>);

impl<R: Rule> Form for Key<R> {
    type Written = String;
    type Value = String;

    fn read(key: String) -> Result<String> {
        R::check(&key)?;
        Ok(key)
    }
}

/// A rule whose one pattern serves both the reader and the schema.
macro_rules! pattern {
    ($name:ident, $verb:ident $pattern:expr, |$text:pat_param| $problem:expr) => {
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name;

        impl Rule for $name {
            fn check(text: &str) -> Result<()> {
                static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("it is a constant"));
                if REGEX.is_match(text) == pattern!(@$verb) {
                    return Ok(());
                }
                let $text = text;
                Err($problem.into())
            }

            fn schema() -> Value {
                let matches = json!({"pattern": $pattern});
                if pattern!(@$verb) { matches } else { json!({"not": matches}) }
            }
        }
    };
    (@takes) => { true };
    (@refuses) => { false };
}

/// What git would read as an option, a revision or an address. Git itself judges the rest.
const NO_GIT_NAME: &str = r"^\s*[-/]|\.\.|@\{|\S\s+\S|[~^:?*\[\\\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f]";

pattern!(Branch, refuses NO_GIT_NAME,
    |text| format!("cannot be {text:?}. Give a branch's name, such as \"main\"."));
// These two quote nothing, since an address may hold a token.
pattern!(GitRemote, refuses NO_GIT_NAME,
    |_| "must be a remote's name, such as \"origin\", and not its address. `git remote` lists them.");
pattern!(OwnerAndName, takes r"^\s*\.*[A-Za-z0-9_-][A-Za-z0-9_.-]*/\.*[A-Za-z0-9_-][A-Za-z0-9_.-]*\s*$",
    |_| "must be an owner and a name, such as \"acme/app\".");
pattern!(InsideRepo, refuses r"^\s*(\./)*([/~!]|\s*$)|(^\s*|/)\.\.(/|\s*$)",
    |text| format!("cannot be {text:?}. Give a path or a glob from the repository's root, such as \"config/*.json\"."));
pattern!(Destination, refuses r"^\s*-|\S\s+\S",
    |_| "must be a destination, such as \"vm\" or \"me@vm\". Put ssh's options in its own config.");
pattern!(PathThere, refuses r"^\s*(\$|~([^/]|$))", |text| not_expanded(text));
pattern!(VariableName, takes r"^[^=\x00]+$",
    |_| "is not a variable's name. A name is not empty, and has no `=`.");
pattern!(HostName, refuses r"^local$|^$|[^A-Za-z0-9_-]", |name| match name {
    LOCAL_HOST => "cannot be a host's name, since it means this machine.",
    _ => "is not a host's name. Use letters, digits, `-` and `_`.",
});
// A team is what an issue's key can start with and still have room for any number: as a map's key, and as a value.
pattern!(TeamKey, takes r"^\s*[A-Za-z0-9][A-Za-z0-9_.-]{0,108}$",
    |_| "is not a team's key. Use what its issues' keys start with, such as ENG.");
pattern!(Team, takes r"^\s*[A-Za-z0-9][A-Za-z0-9_.-]{0,108}\s*$",
    |text| format!("cannot be {text:?}, because issue keys start with it. Use a few ASCII letters or digits, such as \"ENG\"."));

pub fn not_expanded(path: &str) -> String {
    format!("is {path:?}, but only ~/ is expanded. Use that, or the full path.")
}

/// Whether it may be the name of a runtime or a collar.
pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// The keys of a map that takes only these.
pub trait Among {
    const KEYS: &[&str];
}

impl<K: Among> Rule for K {
    fn check(key: &str) -> Result<()> {
        if K::KEYS.contains(&key) {
            Ok(())
        } else {
            Err(Problem::Unknown { key: key.to_owned(), known: K::KEYS })
        }
    }

    fn schema() -> Value {
        json!({"enum": K::KEYS})
    }
}
