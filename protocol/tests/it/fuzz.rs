//! Whatever arrives is read or refused, and what is read can be passed on.

use std::path::{Component, Path};

use coli_protocol::{Codec, Frames, IssueKey, Mirror, Request, Response, Snapshot, Version};

use crate::records::{question, state};
use crate::variants::{commands, responses};

fn payloads(codec: Codec, stream: &[u8]) -> Vec<Vec<u8>> {
    let mut frames = Frames::with_limit(1 << 16);
    frames.switch_to(codec);
    frames.push(stream);
    frames.finish();
    std::iter::from_fn(|| frames.next_payload()).flatten().collect()
}

#[test]
fn fuzz_requests() {
    for codec in [Codec::Json, Codec::Bincode] {
        let frame = |command| codec.encode(&Request::new(7.into(), command)).unwrap();
        coli_fuzz::bytes(&Vec::from_iter(commands().into_iter().map(frame)), |stream| {
            for request in payloads(codec, stream).iter().filter_map(|it| codec.decode_request(it).ok()) {
                // Its command is stored as JSON, and read back after a restart.
                let stored = serde_json::to_vec(&request.command).unwrap();
                assert_eq!(serde_json::from_slice(&stored).ok(), Some(request.command));
            }
        });
    }
}

#[test]
fn fuzz_responses() {
    let before = Mirror::from(Snapshot::new(Version(0), state()));
    let line = |response| Codec::Json.encode(&response).unwrap();
    coli_fuzz::bytes(&Vec::from_iter(responses().into_iter().map(line)), |line| {
        if let Ok(Response::Delta(delta)) = Codec::Json.decode(line) {
            let mut state = before.state().clone();
            assert!(state.apply(&delta.change).is_ok() || state == *before.state());
        }
    });
}

#[test]
fn fuzz_issue_keys() {
    coli_fuzz::text(&["LOC-1", "my_app.js-27", "a-b-3"], |text| {
        if let Ok(key) = text.parse::<IssueKey>() {
            let parts: Vec<_> = Path::new(key.as_str()).components().collect();
            assert!(matches!(parts[..], [Component::Normal(_)]) && !key.as_str().starts_with('-'));
            assert!(key.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)));
        }
    });
}

#[test]
fn fuzz_answers() {
    coli_fuzz::text(&["1", "2, 3", "sqlite", "Postgres, my own words"], |typed| {
        for multi_select in [false, true] {
            let answer = question(&["Postgres", "SQLite", "Both, please"], multi_select).resolve(typed);
            assert!(answer.ok().is_none_or(|answer| !answer.trim().is_empty()));
        }
    });
}
