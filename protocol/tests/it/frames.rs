//! Frames come out the same however their bytes arrive.

use coli_protocol::{Codec, CodecError, Frames};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

const LIMIT: usize = 8;

/// A payload, or `None` for a frame that was too long.
type Frame = Option<Vec<u8>>;

fn take(frames: &mut Frames) -> Vec<Frame> {
    let frame = |payload| match payload {
        Err(CodecError::TooLong { limit: LIMIT }) => None,
        payload => Some(payload.unwrap()),
    };
    std::iter::from_fn(|| frames.next_payload()).map(frame).collect()
}

/// Reads a whole stream, in chunks whose sizes repeat.
fn read(codec: Codec, mut stream: &[u8], sizes: &[usize]) -> Vec<Frame> {
    let mut frames = Frames::with_limit(LIMIT);
    frames.switch_to(codec);
    let mut seen = Vec::new();
    let mut sizes = sizes.iter().cycle();
    while !stream.is_empty() {
        let (chunk, rest) = stream.split_at(stream.len().min(*sizes.next().unwrap()));
        frames.push(chunk);
        seen.extend(take(&mut frames));
        stream = rest;
    }
    frames.finish();
    seen.extend(take(&mut frames));
    seen
}

fn sized(payload: &[u8]) -> Vec<u8> {
    [&u32::try_from(payload.len()).unwrap().to_be_bytes(), payload].concat()
}

fn within_limit(payload: &[u8]) -> Frame {
    (payload.len() <= LIMIT).then(|| payload.to_vec())
}

#[test]
fn lines_are_read_as_people_and_programs_write_them() {
    let cases: [(&str, &[Option<u32>]); 8] = [
        ("1\n2\n", &[Some(1), Some(2)]),
        ("1\r\n2\r\n", &[Some(1), Some(2)]),
        ("\n1\n \t\r\n\n2\n\n", &[Some(1), Some(2)]),
        ("1\n2", &[Some(1), Some(2)]),
        ("", &[]),
        ("12345678\n123456789\n3\n", &[Some(12_345_678), None, Some(3)]),
        ("1\n1234567890123456789012345678901234567890", &[Some(1), None]),
        ("                    \n1\n", &[None, Some(1)]),
    ];
    for (stream, expected) in cases {
        for size in [1, 3, 100] {
            let frames = read(Codec::Json, stream.as_bytes(), &[size]).into_iter();
            let numbers: Vec<Option<u32>> =
                frames.map(|frame| Some(Codec::Json.decode(&frame?).unwrap())).collect();
            assert_eq!(numbers, expected, "{stream:?} in chunks of {size}");
        }
    }
}

#[test]
fn a_long_frame_is_refused_before_its_end_and_only_once() {
    let long = [b'x'; 100];
    let streams = [
        (Codec::Json, [&long[..], b"\nok\n"].concat(), LIMIT + 1),
        (Codec::Bincode, [sized(&long), sized(b"ok")].concat(), size_of::<u32>()),
    ];
    for (codec, stream, enough) in streams {
        let mut frames = Frames::with_limit(LIMIT);
        frames.switch_to(codec);
        frames.push(&stream[..enough]);
        assert_eq!(take(&mut frames), [None]);
        frames.push(&stream[enough..]);
        assert_eq!(take(&mut frames), [Some(b"ok".to_vec())]);
    }
}

#[test]
fn the_largest_length_is_refused_and_half_a_frame_is_no_frame() {
    assert_eq!(read(Codec::Bincode, &[0xFF; 64], &[5]), [None]);
    assert_eq!(read(Codec::Bincode, &sized(b"whole")[..6], &[1]), []);
}

#[test]
fn bytes_that_arrive_with_the_hello_are_read_in_the_new_codec() {
    let mut frames = Frames::with_limit(LIMIT);
    frames.push(&[b"hello\n".to_vec(), sized(b"a\nb")].concat());
    assert_eq!(frames.next_payload().unwrap().unwrap(), b"hello");
    frames.switch_to(Codec::Bincode);
    assert_eq!(take(&mut frames), [Some(b"a\nb".to_vec())]);
}

proptest! {
    #[test]
    fn lines_do_not_depend_on_the_chunks(
        lines in vec(vec(select(b"a   \r".to_vec()), 0..2 * LIMIT), 0..8),
        sizes in vec(1..30_usize, 1..6),
    ) {
        let is_blank = |frame: &Frame| frame.as_ref().is_some_and(|line| line.trim_ascii().is_empty());
        let expected: Vec<Frame> = lines.iter().map(|line| within_limit(line)).filter(|frame| !is_blank(frame)).collect();
        prop_assert_eq!(read(Codec::Json, &lines.join(&b'\n'), &sizes), expected);
    }

    #[test]
    fn sized_frames_do_not_depend_on_the_chunks(
        payloads in vec(vec(any::<u8>(), 0..2 * LIMIT), 0..8),
        sizes in vec(1..30_usize, 1..6),
    ) {
        let stream: Vec<u8> = payloads.iter().flat_map(|payload| sized(payload)).collect();
        let expected: Vec<Frame> = payloads.iter().map(|payload| within_limit(payload)).collect();
        prop_assert_eq!(read(Codec::Bincode, &stream, &sizes), expected);
    }
}

#[test]
fn a_frame_is_the_same_written_whole_or_piece_by_piece() {
    for (codec, response) in
        crate::variants::responses().iter().flat_map(|it| [(Codec::Json, it), (Codec::Bincode, it)])
    {
        let mut pieces = Vec::new();
        codec.encode_into(response, &mut pieces).unwrap();
        assert_eq!(pieces, codec.encode(response).unwrap());
    }
}
