//! Issue keys.

use std::collections::{BTreeSet, HashSet};

use coli_protocol::{IssueKey, Recipient};

use crate::records::key;

#[test]
fn a_key_keeps_its_spelling_and_has_two_parts() {
    let cases = [
        ("LOC-1", "LOC", "1"),
        ("app-7", "app", "7"),
        (" ENG-12\r\n", "ENG", "12"),
        ("my-app_v2.js-30", "my-app_v2.js", "30"),
        ("3d-4", "3d", "4"),
    ];
    for (text, prefix, number) in cases {
        let key = key(text);
        assert_eq!((key.as_str(), key.prefix(), key.number()), (text.trim(), prefix, number));
    }
}

#[test]
fn keys_that_differ_in_case_are_one_key() {
    let spellings = ["LOC-1", "loc-1", "Loc-1"].map(key);
    assert_eq!(spellings[0], spellings[1]);
    assert_eq!(spellings.iter().collect::<HashSet<_>>().len(), 1);
    assert_eq!(spellings.iter().collect::<BTreeSet<_>>().len(), 1);
    assert_ne!(key("LOC-1"), key("LOC-01"));
}

#[test]
fn keys_sort_by_prefix_and_then_by_number() {
    let sorted =
        ["app-7", "ENG-2", "loc-1", "LOC-2", "loc-10", "LOC-99999999999999999999999", "LOCAL-1"].map(key);
    for (place, earlier) in sorted.iter().enumerate() {
        for later in &sorted[place + 1..] {
            assert!(earlier.cmp(later).is_lt() && later.cmp(earlier).is_gt(), "{earlier} {later}");
        }
    }
}

#[test]
fn what_could_be_a_path_an_option_or_a_sentence_is_not_a_key() {
    let long = format!("{}-1", "A".repeat(10_000));
    let refused = [
        "",
        "LOC",
        "LOC-",
        "-1",
        "12",
        "LOC-1a",
        "LOC-1.5",
        "LOC 1",
        "Fix LOC-1",
        "--force-1",
        "../x-1",
        "a/b-1",
        ".git-1",
        "É-1",
        "LOC-١",
        "L\0C-1",
        &long,
    ];
    for text in refused {
        let message = text.parse::<IssueKey>().unwrap_err().to_string();
        assert!(message.ends_with("a key looks like LOC-1") && message.len() < 200, "{message}");
    }
}

#[test]
fn a_recipient_is_a_key_or_everyone() {
    assert_eq!("@ALL".parse(), Ok(Recipient::All));
    assert_eq!("loc-1".parse(), Ok(Recipient::Task(key("LOC-1"))));
    assert!("@some".parse::<Recipient>().is_err());
}

#[test]
fn a_review_is_named_by_its_pull_request_or_its_address() {
    let read = |text: &str| text.parse::<coli_protocol::ReviewKey>().map(String::from).ok();
    for text in [
        " Acme/App#7 ",
        "https://github.com/acme/app/pull/7",
        "https://ghe.example/acme/app/pull/7/files#diff-1",
        "github.com/acme/app/pull/7?w=1",
    ] {
        assert_eq!(read(text).as_deref(), Some("acme/app#7"), "{text}");
    }
    assert_eq!(read("LOC-1").as_deref(), Some("LOC-1"));
    for text in [
        "7",
        "#7",
        "app#7",
        "acme/app",
        "acme/app#0",
        "acme/app/7",
        "../..#7",
        "a b/c#7",
        "https://github.com/acme/app/issues/7",
    ] {
        assert_eq!(read(text), None, "{text}");
    }
}
