//! What the operator's typing means as an answer.

use coli_protocol::ErrorCode;

use crate::records::{question, question_set};

const STORES: &[&str] = &["SQLite", "Postgres", "Écrit, à la main"];

#[test]
fn an_answer_is_a_label_a_number_or_free_text() {
    let (single, multiple) = (question(STORES, false), question(STORES, true));
    let (numbers, open) = (question(&["2", "4", "8"], false), question(&[], false));
    let cases = [
        (&single, "2", "Postgres"),
        (&single, " sqlite\r\n", "SQLite"),
        (&single, "écrit, À LA MAIN", "Écrit, à la main"),
        (&single, "Neither, use files", "Neither, use files"),
        (&single, "0", "0"),
        (&single, "4", "4"),
        (&single, "+1", "+1"),
        (&single, "1,2", "1,2"),
        (&multiple, "2, sqlite", "Postgres, SQLite"),
        (&multiple, "Écrit, à la main", "Écrit, à la main"),
        (&multiple, "1, but later", "1, but later"),
        (&numbers, "2", "2"),
        (&numbers, "3", "8"),
        (&open, "1", "1"),
    ];
    for (question, typed, expected) in cases {
        assert_eq!(question.resolve(typed).unwrap(), expected, "{typed:?}");
    }
}

#[test]
fn a_set_takes_one_answer_for_each_question_and_no_empty_one() {
    let set = question_set(vec![question(STORES, false), question(&["Yes", "No"], false)]);
    let resolve =
        |typed: &[&str]| set.resolve(&typed.iter().map(|text| text.to_string()).collect::<Vec<_>>());
    assert_eq!(resolve(&["1", "2"]).unwrap(), ["SQLite", "No"]);
    for typed in [&[][..], &["1"], &["1", "2", "3"], &["1", " "]] {
        assert_eq!(resolve(typed).unwrap_err().code, ErrorCode::BadRequest, "{typed:?}");
    }
}
