//! The deserializer of a [`Document`]. It differs from `serde_json`'s in four ways:
//!
//! - Its errors are [`Problem`]s, which quote no value.
//! - A struct's field that is `null` is left out, and so gets its default.
//! - An enum whose variants are named after shapes, such as `Text` and `Map`, is read by its value's shape.
//! - A `LocalPath` starts at the file that it is written in.

use std::iter::once;
use std::os::unix::ffi::OsStringExt;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error, IntoDeserializer, Unexpected, Visitor};
use serde_json::{Map, Value};

use super::{Document, Problem};
use crate::form::As;
use crate::form::text::{Filled, Trimmed};

/// The variant for any shape that has none of its own.
const OTHER: &str = "Other";

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub document: &'a Document,
    /// The top-level key that `value` is under, unless it is the whole document.
    pub top: Option<&'a str>,
    pub value: &'a Value,
}

impl<'a> Reader<'a> {
    fn entries(self, map: &'a Map<String, Value>) -> impl Iterator<Item = (&'a str, Self)> {
        map.iter()
            .map(move |(key, value)| (key.as_str(), Self { top: self.top.or(Some(key)), value, ..self }))
    }

    fn shape(self) -> (&'static str, Unexpected<'a>) {
        match self.value {
            Value::Null => (OTHER, Unexpected::Unit),
            Value::Bool(flag) => ("Flag", Unexpected::Bool(*flag)),
            Value::Number(number) if number.is_f64() => (OTHER, Unexpected::Other("number")),
            Value::Number(_) => ("Integer", Unexpected::Other("number")),
            Value::String(text) => ("Text", Unexpected::Str(text)),
            Value::Array(_) => ("List", Unexpected::Seq),
            Value::Object(_) => ("Map", Unexpected::Map),
        }
    }
}

impl IntoDeserializer<'_, Problem> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(natural), _) => visitor.visit_u64(natural),
                (_, Some(negative)) => visitor.visit_i64(negative),
                _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.iter().map(|value| Self { value, ..self })))
            }
            Value::Object(map) => visitor.visit_map(MapDeserializer::new(self.entries(map))),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let map = self.value.as_object().ok_or_else(|| Problem::invalid_type(self.shape().1, &visitor))?;
        let set = self.entries(map).filter(|(key, it)| !it.value.is_null() || !fields.contains(key));
        visitor.visit_map(MapDeserializer::new(set))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        // The choices that an operator types start in lower case.
        if variants.iter().all(|name| name.starts_with(char::is_lowercase)) {
            return visitor.visit_enum(As::<Trimmed>::deserialize(self)?.into_deserializer());
        }
        let (shape, found) = self.shape();
        match [shape, OTHER].into_iter().find(|name| variants.contains(name)) {
            Some(variant) => {
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(once((variant, self)))))
            }
            None => Err(Problem::invalid_type(found, &visitor)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let ("LocalPath", Some(top)) = (name, self.top) else { return visitor.visit_newtype_struct(self) };
        let path = self.document.resolve(top, &As::<Filled>::deserialize(self)?)?;
        visitor.visit_newtype_struct(path.into_os_string().into_vec().into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map identifier ignored_any
    }
}
