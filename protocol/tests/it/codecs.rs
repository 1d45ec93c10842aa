//! Everything survives both codecs, and nothing that arrives can crash a reader.

use std::any::type_name;
use std::collections::BTreeSet;

use bincode::config::standard;
use bincode::error::{AllowedEnumVariants, DecodeError};
use bincode::{Decode, Encode};
use coli_protocol::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::records::key;
use crate::variants;

const CODECS: [Codec; 2] = [Codec::Json, Codec::Bincode];

fn payload<T: serde::Serialize + Encode>(codec: Codec, value: &T) -> Vec<u8> {
    let mut frames = Frames::with_limit(MAX_RESPONSE_BYTES);
    frames.switch_to(codec);
    frames.push(&codec.encode(value).unwrap());
    let payload = frames.next_payload().unwrap().unwrap();
    assert!(frames.next_payload().is_none());
    payload
}

fn request(command: impl Into<Command>) -> Request {
    Request::new(RequestId::default(), command.into())
}

/// These enums cannot be matched exhaustively from outside their crate. But bincode starts a value
/// with its variant's number, and says how many variants there are when it meets a wrong one.
fn assert_every_variant_is_in<T: Encode + Decode<()>>(samples: &[T]) {
    let wrong = bincode::encode_to_vec(u32::MAX, standard()).unwrap();
    let Err(DecodeError::UnexpectedVariant { allowed: &AllowedEnumVariants::Range { min, max }, .. }) =
        bincode::decode_from_slice::<T, _>(&wrong, standard())
    else {
        panic!("{} is not a plain enum", type_name::<T>());
    };
    let number = |sample| u32::from(bincode::encode_to_vec(sample, standard()).unwrap()[0]);
    let sampled: BTreeSet<u32> = samples.iter().map(number).collect();
    let forgotten: Vec<u32> = (min..=max).filter(|number| !sampled.contains(number)).collect();
    assert!(
        forgotten.is_empty(),
        "variants.rs lacks variants {forgotten:?} (from 0) of {}",
        type_name::<T>()
    );
}

#[test]
fn no_variant_is_left_out_of_the_samples() {
    assert_every_variant_is_in(&variants::outcomes());
    assert_every_variant_is_in(&variants::task_changes());
    assert_every_variant_is_in(&variants::session_changes());
    assert_every_variant_is_in(&variants::owners());
    assert_every_variant_is_in(&variants::proposed());
    assert_every_variant_is_in(&variants::proposal_states());
    assert_every_variant_is_in(&variants::proposal_changes());
    assert_every_variant_is_in(&variants::schedule_changes());
    assert_every_variant_is_in(&variants::health_changes());
    assert_every_variant_is_in(&variants::changes());
    assert_every_variant_is_in(&variants::responses());
}

/// An idempotency key is stored with a hash of these very bytes.
#[test]
fn commands_and_outcomes_are_written_as_they_always_were() {
    for (line, command) in variants::COMMANDS.lines().zip(variants::commands()) {
        assert_eq!(serde_json::to_string(&command).unwrap(), line);
    }
    for (line, outcome) in variants::OUTCOMES.lines().zip(variants::outcomes()) {
        assert_eq!(serde_json::to_string(&outcome).unwrap(), line);
    }
}

#[test]
fn every_request_survives_both_codecs() {
    for command in variants::commands() {
        let mut keyed = Request::new(RequestId::from(7), command.clone());
        keyed.idempotency_key = Some("import-17".into());
        for request in [request(command), keyed] {
            for codec in CODECS {
                assert_eq!(
                    codec.decode_request(&payload(codec, &request)).as_ref(),
                    Ok(&request),
                    "{codec:?}"
                );
            }
        }
    }
}

#[test]
fn every_response_survives_both_codecs() {
    for response in variants::responses() {
        for codec in CODECS {
            assert_eq!(codec.decode::<Response>(&payload(codec, &response)).unwrap(), response, "{codec:?}");
        }
    }
}

#[test]
fn bincode_needs_the_same_fingerprint() {
    let mut hello = ClientHello::default();
    assert_eq!(Codec::for_client(&hello), Codec::Bincode);
    for fingerprint in [None, Some("another".to_owned())] {
        hello.fingerprint = fingerprint;
        assert_eq!(Codec::for_client(&hello), Codec::Json);
    }
}

#[test]
fn the_longest_text_fits_in_a_request_however_it_is_escaped() {
    let send = command::Send::new(Recipient::All, "\0".repeat(MAX_TEXT_BYTES), true);
    assert!(payload(Codec::Json, &request(send)).len() <= MAX_REQUEST_BYTES);
}

#[test]
fn a_hostile_bincode_length_is_an_error() {
    // The payload ends with the length of the empty text.
    let mut start = payload(Codec::Bincode, &request(command::GetProject::new(String::new())));
    assert_eq!(start.pop(), Some(0));
    for length in [1, 1 << 20, 1 << 40, u64::MAX] {
        let hostile = [start.clone(), bincode::encode_to_vec(length, standard()).unwrap()].concat();
        assert_eq!(Codec::Bincode.decode_request(&hostile).unwrap_err().error.code, ErrorCode::BadRequest);
        assert!(Codec::Bincode.decode::<Vec<Task>>(&hostile[start.len()..]).is_err());
    }
}

#[test]
fn bincode_refuses_the_values_that_json_refuses() {
    for codec in CODECS {
        assert_eq!(codec.decode::<IssueKey>(&payload(codec, &"LOC-1")).unwrap(), key("LOC-1"));
        assert!(codec.decode::<IssueKey>(&payload(codec, &"../../x-1")).is_err(), "{codec:?}");
        assert!(codec.decode::<Priority>(&payload(codec, &4_u8)).is_ok());
        assert!(codec.decode::<Priority>(&payload(codec, &5_u8)).is_err(), "{codec:?}");
    }
}

proptest! {
    #[test]
    fn a_request_that_is_cut_short_is_an_error(
        command in select(variants::commands()),
        codec in select(CODECS.to_vec()),
        cut: Index,
    ) {
        let whole = payload(codec, &request(command));
        prop_assert!(codec.decode_request(&whole[..cut.index(whole.len())]).is_err());
    }
}
