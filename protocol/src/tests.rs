//! What holds for every entry of the table of commands.

use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{Call, Codec, Command, Frames, MAX_REQUEST_BYTES, Outcome, Request, command, reply};

/// A value of a parameter's type: the first of these that it can be read from.
pub fn sample<T: DeserializeOwned>() -> T {
    let record = json!({
        "type": "issue", "title": "T", "name": "N", "description": "D", "blocked_by": [],
        "file": "a", "from": 1, "to": 2, "severity": "nit", "comment": "C",
    });
    let values =
        [json!("LOC-1"), json!(7), json!(true), json!("issue"), json!("approve"), json!("at_risk"), record];
    let mut candidates = values.into_iter().flat_map(|value| [value.clone(), json!([value])]);
    let found = candidates.find_map(|value| serde_json::from_value(value).ok());
    found.unwrap_or_else(|| panic!("no sample is a {}", std::any::type_name::<T>()))
}

fn names(which: impl Fn(&Command) -> bool) -> String {
    let commands = Command::samples().into_iter().filter(which);
    Vec::from_iter(commands.map(|command| json!(command)["type"].as_str().unwrap().to_owned())).join(" ")
}

#[test]
fn every_command_survives_both_codecs() {
    for command in Command::samples() {
        let request = Request { id: 7.into(), idempotency_key: Some("import-17".into()), command };
        for codec in [Codec::Json, Codec::Bincode] {
            let mut frames = Frames::with_limit(MAX_REQUEST_BYTES);
            frames.switch_to(codec);
            frames.push(&codec.encode(&request).unwrap());
            assert_eq!(codec.decode_request(&frames.next_payload().unwrap().unwrap()).as_ref(), Ok(&request));
        }
    }
}

#[test]
fn few_commands_go_ahead_of_their_records() {
    assert_eq!(names(Command::only_publishes), "dispatch answer send cancel resume edit pause unpause");
    assert_eq!(names(Command::frees_a_full_disk), "remove_worktree shutdown");
    assert_eq!(names(|it| !it.is_query() && !it.heeds_its_key()), "backup reload_config shutdown");
}

#[test]
fn the_manual_lists_the_quick_commands() {
    let manual = include_str!("../../docs/protocol.md").replace(['`', ','], "").replace('\n', " ");
    let quick = names(|command| !command.waits());
    assert!(manual.contains(&format!("  {quick}  ")), "{quick}");
}

#[test]
fn a_reply_of_another_shape_is_an_error_unless_none_was_expected() {
    let diff = || Outcome::from(reply::Diff::new("+a".into()));
    assert_eq!(command::Diff::reply_from(diff()).unwrap().diff, "+a");
    assert_eq!(command::Cancel::reply_from(diff()), Ok(reply::Done {}));
    assert!(command::GetTask::reply_from(diff()).is_err());
    assert!(command::RemoveWorktree::reply_from(diff()).is_err());
    assert_eq!(command::RemoveWorktree::reply_from(reply::Done {}.into()), Ok(None));
}
