//! A replica's entries in the operator's `config.toml`.

use std::io;

use toml_edit::{DocumentMut, Item, Table, TomlError};

/// Trust in a project is kept under its path, and trust in a hook under `PATH/.codex/FILE:PLACE`.
const TABLES: [&[&str]; 2] = [&["projects"], &["hooks", "state"]];

/// Marks a copy. That goes when the original does, unlike an answer that the operator gave in the worktree.
const LENT: &str = " # lent by coli";

/// The file's new text, or `None` if it is up to date.
pub fn revise(
    text: &str,
    lender: &str,
    replica: &str,
    is_gone: impl Fn(&str) -> bool,
) -> io::Result<Option<String>> {
    let mut config = parse(text)?;
    for path in TABLES {
        if let Some(table) = path.iter().try_fold(config.as_table_mut(), |table, key| table_at(table, key)) {
            lend(table, lender, replica, &is_gone);
        }
    }
    let revised = config.to_string();
    let meaning = |text: &str| text.parse::<toml::Table>().map_err(|it| io::Error::other(it.message()));
    Ok((meaning(&revised)? != meaning(text)?).then_some(revised))
}

/// Its error does not quote the line, which may hold a secret.
pub fn parse(text: &str) -> io::Result<DocumentMut> {
    text.parse().map_err(|error: TomlError| io::Error::other(format!("invalid TOML: {}", error.message())))
}

fn lend(table: &mut Table, lender: &str, replica: &str, is_gone: impl Fn(&str) -> bool) {
    let copy = |(key, item): (&str, &Item)| {
        let rest = key.strip_prefix(lender).filter(|_| project_of(key) == lender)?;
        let values = item.as_table_like()?.iter().filter_map(|(key, it)| Some((key, it.as_value()?.clone())));
        let mut copy = Table::from_iter(values);
        copy.decor_mut().set_suffix(LENT);
        Some((format!("{replica}{rest}"), copy))
    };
    let copies: Vec<_> = table.iter().filter_map(copy).collect();
    table.retain(|key, item| {
        let is_earlier_copy = project_of(key) == replica && is_copy(item);
        !is_earlier_copy && !is_gone(project_of(key))
    });
    for (key, copy) in copies {
        table.insert(&key, Item::Table(copy));
    }
}

fn project_of(key: &str) -> &str {
    let hook = ["/.codex/hooks.json:", "/.codex/config.toml:"].iter().find_map(|it| key.rsplit_once(it));
    hook.map_or(key, |(project, _)| project)
}

fn is_copy(item: &Item) -> bool {
    item.as_table().and_then(|table| table.decor().suffix()?.as_str()) == Some(LENT)
}

/// An inline table is spelt out, since it could hold no comment.
fn table_at<'a>(parent: &'a mut Table, key: &str) -> Option<&'a mut Table> {
    let item = parent.get_mut(key)?;
    if let Some(inline) = item.as_inline_table() {
        *item = Item::Table(inline.clone().into_table());
    }
    item.as_table_mut()
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    fn revised(text: &str) -> Option<String> {
        super::revise(text, "/lender", "/replica", |path| path == "/gone").unwrap()
    }

    #[test]
    fn a_replica_has_what_its_lender_has_now() {
        let before = r#"# Mine.
[projects."/lender"]
trust_level = "trusted"

[projects."/lender/below"]
trust_level = "untrusted"

[projects."/gone"]
trust_level = "trusted"

[hooks.state."/lender/.codex/hooks.json:stop:0:0"]
trusted_hash = "a"
"#;
        let after = revised(before).unwrap();
        expect![[r##"
            # Mine.
            [projects."/lender"]
            trust_level = "trusted"

            [projects."/lender/below"]
            trust_level = "untrusted"

            [projects."/replica"] # lent by coli
            trust_level = "trusted"

            [hooks.state."/lender/.codex/hooks.json:stop:0:0"]
            trusted_hash = "a"

            [hooks.state."/replica/.codex/hooks.json:stop:0:0"] # lent by coli
            trusted_hash = "a"
        "##]]
        .assert_eq(&after);
        assert_eq!(revised(&after), None);
        assert!(!revised(&after.replace("/lender", "/other")).unwrap().contains("/replica"));
    }

    #[test]
    fn an_answer_given_in_the_replica_is_kept() {
        assert_eq!(revised("[projects.'/replica']\ntrust_level = 'trusted'\n"), None);
    }

    #[test]
    fn any_spelling_of_a_table_is_understood() {
        let spellings = [
            "projects = { '/lender' = { trust_level = 'untrusted' } }\nmodel = 'm'\n",
            "projects.'/lender'.trust_level = 'untrusted'\nmodel = 'm'\n",
        ];
        for text in spellings {
            let after: toml::Table = revised(text).unwrap().parse().unwrap();
            assert_eq!(after["projects"]["/replica"], after["projects"]["/lender"]);
            assert_eq!(after["model"].as_str(), Some("m"));
        }
    }
}
