//! The forms of numbers: counts, amounts, and times in a unit.

use std::marker::PhantomData;
use std::time::Duration;

use serde_json::{Number, Value, json};

use super::{As, Form, Result};

/// A century: long enough to mean "never", and short enough to add to any clock.
const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);
pub const GB: u64 = 1_000_000_000;

/// A whole number, `LEAST` or more.
pub struct Count<const LEAST: u32>;

impl<const LEAST: u32> Form for Count<LEAST> {
    type Written = Number;
    type Value = u32;

    fn read(written: Number) -> Result<u32> {
        match written.as_f64() {
            Some(number) if number > f64::from(u32::MAX) => {
                Err(format!("must be at most {}.", u32::MAX).into())
            }
            Some(number) if number >= f64::from(LEAST) && number.fract() == 0.0 => Ok(number as u32),
            _ => Err(format!("must be a whole number, {LEAST} or more, not {written}.").into()),
        }
    }

    fn limits() -> Value {
        json!({"type": "integer", "minimum": LEAST, "maximum": u32::MAX})
    }
}

pub struct Percentage;

impl Form for Percentage {
    type Written = As<Count<1>>;
    type Value = u8;

    fn read(As(count): Self::Written) -> Result<u8> {
        match u8::try_from(count) {
            Ok(percent @ ..100) => Ok(percent),
            _ => Err("must be a percentage from 1 to 99.".into()),
        }
    }

    fn limits() -> Value {
        json!({"maximum": 99})
    }
}

/// A number that is not negative, and may have a fraction.
pub struct Amount;

impl Form for Amount {
    type Written = Number;
    type Value = f64;

    fn read(written: Number) -> Result<f64> {
        match written.as_f64() {
            Some(amount) if amount >= 0.0 => Ok(amount),
            _ => Err(format!("must not be negative, and is {written}.").into()),
        }
    }

    fn limits() -> Value {
        json!({"minimum": 0})
    }

    fn show(amount: &f64) -> Value {
        if amount.fract() == 0.0 { json!(*amount as u64) } else { json!(amount) }
    }
}

/// A limit that 0 switches off.
pub struct Limit<F>(PhantomData<F>);

impl<F: Form<Value: Default + PartialEq + Copy>> Form for Limit<F> {
    type Written = As<super::Blankable<F>>;
    type Value = Option<F::Value>;

    fn read(As(limit): Self::Written) -> Result<Self::Value> {
        Ok(limit)
    }

    fn show(limit: &Self::Value) -> Value {
        F::show(&limit.unwrap_or_default())
    }
}

/// Its value is in bytes.
pub struct Gigabytes;

impl Form for Gigabytes {
    type Written = As<Amount>;
    type Value = u64;

    fn read(As(gigabytes): As<Amount>) -> Result<u64> {
        Ok((gigabytes * GB as f64) as u64)
    }

    fn show(bytes: &u64) -> Value {
        Amount::show(&(*bytes as f64 / GB as f64))
    }
}

/// An amount of a unit that is `SECONDS` long.
pub struct Time<const SECONDS: u64>;
pub type Seconds = Time<1>;
pub type Minutes = Time<60>;
pub type Days = Time<{ 24 * 60 * 60 }>;

impl<const SECONDS: u64> Form for Time<SECONDS> {
    type Written = As<Amount>;
    type Value = Duration;

    fn read(As(units): As<Amount>) -> Result<Duration> {
        match Duration::try_from_secs_f64(units * SECONDS as f64) {
            Ok(time) if time <= LONGEST => Ok(time),
            _ => Err(format!("must be at most {}.", LONGEST.as_secs() / SECONDS).into()),
        }
    }

    fn limits() -> Value {
        json!({"maximum": LONGEST.as_secs() / SECONDS})
    }

    fn show(time: &Duration) -> Value {
        Amount::show(&time.div_duration_f64(Duration::from_secs(SECONDS)))
    }
}

pub struct AboveZero<F>(PhantomData<F>);

impl<const SECONDS: u64> Form for AboveZero<Time<SECONDS>> {
    type Written = As<Time<SECONDS>>;
    type Value = Duration;

    fn read(As(time): Self::Written) -> Result<Duration> {
        if time.is_zero() {
            return Err("must be above 0.".into());
        }
        Ok(time)
    }

    /// Up to half a nanosecond is rounded to zero.
    fn limits() -> Value {
        json!({"exclusiveMinimum": 0.5e-9 / SECONDS as f64})
    }

    fn show(time: &Duration) -> Value {
        Time::<SECONDS>::show(time)
    }
}

/// Whole milliseconds, `LEAST` or more.
pub struct Milliseconds<const LEAST: u32>;

impl<const LEAST: u32> Form for Milliseconds<LEAST> {
    type Written = As<Count<LEAST>>;
    type Value = Duration;

    fn read(As(count): Self::Written) -> Result<Duration> {
        Ok(Duration::from_millis(count.into()))
    }

    fn show(time: &Duration) -> Value {
        json!(time.as_millis())
    }
}
