//! The pages that are made from the keys. `UPDATE_EXPECT=1 cargo test` rewrites them.

use expect_test::expect_file;

use crate::config::Config;
use crate::config::keys::{Key, Shape, TOP_LEVEL};

const HEAD: &str = "# Config keys\n\nThis page is made from the table that coli itself reads. \
[Configuration](configuration.md) has the files and the rules, and\n[`schemas/config.json`](schemas/config.json) is for editors.\n\n\
| Key | Default | Meaning |\n|---|---|---|\n";

fn rows(prefix: &str, shape: Shape) -> String {
    let row = |Key { name, shape, default, meaning }: &Key| {
        let path = if prefix.is_empty() { (*name).to_owned() } else { format!("{prefix}.{name}") };
        format!("| `{path}` | {default} | {meaning} |\n{}", rows(&path, *shape))
    };
    match shape {
        Shape::Fields(keys) => keys.iter().map(row).collect(),
        Shape::List(item) => rows(&format!("{prefix}[]"), *item),
        Shape::Named(value) => rows(&format!("{prefix}.NAME"), *value),
        Shape::Either(shapes) => shapes.iter().map(|shape| rows(prefix, *shape)).collect(),
        _ => String::new(),
    }
}

#[test]
fn the_reference_and_the_schema_are_current() {
    expect_file!["../../../../docs/config-keys.md"]
        .assert_eq(&format!("{HEAD}{}", rows("", Shape::Fields(TOP_LEVEL))));
    expect_file!["../../../../docs/schemas/config.json"].assert_eq(&format!("{:#}\n", Config::json_schema()));
}
