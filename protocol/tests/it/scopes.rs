//! Write scopes compare by path component, however they were spelt.

use coli_protocol::Scope;

use crate::records::scope;

#[test]
fn scopes_overlap_by_component() {
    let cases = [
        ("src/a", "src/ab", None),
        ("src/a", "src/a/b.rs", Some("src/a/b.rs")),
        ("./src//a/", "src/a", Some("src/a")),
        (".", "db", Some("db")),
        ("src/a", "lib/src/a", None),
    ];
    for (one, other, overlap) in cases {
        let (one, other) = (scope(&["docs/x", one]), scope(&[other]));
        assert_eq!([one.overlap(&other), other.overlap(&one)], [overlap; 2], "{one} and {other}");
    }
    assert_eq!(scope(&[]).overlap(&scope(&["."])), None);
    assert_eq!(
        ["src/a", "src/a/b", "src/ab"].map(|file| scope(&["src/a"]).allows(file)),
        [true, true, false]
    );
}

#[test]
fn a_path_outside_the_repository_is_refused_with_the_reason() {
    for (path, reason) in [
        ("../x", "not inside"),
        ("a/../../x", "not inside"),
        ("/etc", "not inside"),
        ("~/x", "not inside"),
        (".git/hooks", "git's own"),
        ("src/*.rs", "pattern"),
        ("a\\b", "backslash"),
        (" ", "empty"),
    ] {
        let refusal = Scope::try_from(vec![path.to_owned()]).unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
}
