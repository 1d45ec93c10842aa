//! Feeds a parser damaged copies of good input, and shrinks one that makes its check panic.
//!
//! A test that uses this has a name that starts with `fuzz_`, by which `.ci/fuzz` runs it for longer.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// What tends to break a parser: delimiters, wide characters, escapes, and numbers at their limits.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\r\n", "\0", "\t", " ", "\"", "'", "`", "\\", "/", "..", "~", "-", "=", ":", "@", "#", ",", "$(",
    "(", ")", "[", "]", "{", "}", "<<", "é", "日", "🎌", "\u{feff}", "\u{202e}", "\x1b[2J", "\u{9b}",
    "0", "-1", "1e999", "0.5", "4294967296", "18446744073709551615", "null", "[]", "{}",
];

#[derive(Debug, Clone)]
enum Damage {
    Insert(&'static str),
    Flip(u8),
    Remove(usize),
    CutOff,
    /// Replaces the run of letters and digits that is there, so that the syntax around it holds.
    Reword(&'static str),
    /// Inserts so many bytes from some place in some sample.
    Splice(Index, Index, usize),
}

/// Runs `check` on the samples, and then on damaged copies of them.
pub fn bytes(samples: &[impl AsRef<[u8]>], check: impl Fn(&[u8])) {
    let samples: Vec<&[u8]> = samples.iter().map(AsRef::as_ref).collect();
    samples.iter().for_each(|sample| check(sample));
    let damage = prop_oneof![
        3 => select(PIECES).prop_map(Damage::Insert),
        4 => select(PIECES).prop_map(Damage::Reword),
        1 => (1..=u8::MAX).prop_map(Damage::Flip),
        2 => (1..20_usize).prop_map(Damage::Remove),
        1 => Just(Damage::CutOff),
        2 => (any::<Index>(), any::<Index>(), 1..80_usize).prop_map(|(of, at, length)| Damage::Splice(of, at, length)),
    ];
    let inputs = (any::<Index>(), vec((any::<Index>(), damage), 1..5)).prop_map(|(sample, damages)| {
        let mut input = sample.get(&samples).to_vec();
        damages.iter().for_each(|(place, damage)| damage.apply(&mut input, *place, &samples));
        input
    });
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        check(&input);
        Ok(())
    });
    match outcome {
        Err(proptest::test_runner::TestError::Fail(why, input)) => {
            panic!("{why}\non \"{}\"", input.escape_ascii())
        }
        other => other.expect("no input is rejected"),
    }
}

/// Like [`bytes`], for a parser of text.
pub fn text(samples: &[impl AsRef<[u8]>], check: impl Fn(&str)) {
    bytes(samples, |input| check(&String::from_utf8_lossy(input)));
}

impl Damage {
    fn apply(&self, input: &mut Vec<u8>, place: Index, samples: &[&[u8]]) {
        let at = place.index(input.len() + 1);
        let (length, new): (usize, Vec<u8>) = match self {
            Self::Insert(piece) => (0, piece.bytes().collect()),
            Self::Flip(bits) => (1, input.get(at).map(|byte| byte ^ bits).into_iter().collect()),
            Self::Remove(length) => (*length, Vec::new()),
            Self::CutOff => (input.len(), Vec::new()),
            Self::Reword(piece) => {
                let start =
                    input[..at].iter().rposition(|byte| !byte.is_ascii_alphanumeric()).map_or(0, |it| it + 1);
                let length = input[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
                return drop(input.splice(start..start + length, piece.bytes()));
            }
            Self::Splice(of, from, length) => {
                let sample = of.get(samples);
                (0, sample.iter().copied().skip(from.index(sample.len() + 1)).take(*length).collect())
            }
        };
        input.splice(at..input.len().min(at + length), new);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic = "char boundary"]
    fn it_finds_a_slice_through_a_character() {
        super::text(&["key=value"], |text| {
            drop(text.find('=').map(|at| text[at.saturating_sub(1)..].to_owned()))
        });
    }
}
