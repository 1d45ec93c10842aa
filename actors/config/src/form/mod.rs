//! Forms: how a value may be written, what it then means, and how it is shown.
//!
//! A field names its form, as in `#[serde(with = "As::<Option<Filled>>")]`, and keeps a plain type.

pub mod names;
pub mod numbers;
pub mod per_kind;
pub mod text;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use self::names::{Key, Rule};
use crate::reading::Problem;

pub type Result<T> = std::result::Result<T, Problem>;

pub trait Form {
    type Written: DeserializeOwned + JsonSchema;
    type Value: Serialize;

    fn read(written: Self::Written) -> Result<Self::Value>;

    /// What `read` demands, as keywords that go over the schema of `Written`.
    fn limits() -> Value {
        json!({})
    }

    fn show(value: &Self::Value) -> Value {
        without_nulls(json!(value))
    }
}

pub fn without_nulls(mut value: Value) -> Value {
    if let Some(entries) = value.as_object_mut() {
        entries.retain(|_, entry| !entry.is_null());
    }
    value
}

/// A value that was read in the form `F`.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(bound = "")]
pub struct As<F: Form>(pub F::Value);

/// The pair that `#[serde(with)]` calls.
impl<F: Form> As<F> {
    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<F::Value, D::Error> {
        F::read(F::Written::deserialize(from)?).map_err(Problem::raise)
    }

    pub fn serialize<S: Serializer>(value: &F::Value, to: S) -> std::result::Result<S::Ok, S::Error> {
        F::show(value).serialize(to)
    }
}

impl<'de, F: Form> Deserialize<'de> for As<F> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        Self::deserialize(from).map(Self)
    }
}

impl<F: Form> JsonSchema for As<F> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<F>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = F::Written::json_schema(generator);
        if let Value::Object(limits) = F::limits() {
            schema.ensure_object().extend(limits);
        }
        schema
    }
}

/// A type that derives its own reading.
pub struct Plain<T>(PhantomData<T>);

impl<T: DeserializeOwned + Serialize + JsonSchema> Form for Plain<T> {
    type Written = T;
    type Value = T;

    fn read(written: T) -> Result<T> {
        Ok(written)
    }
}

/// A key that may be left out.
impl<F: Form> Form for Option<F> {
    type Written = As<F>;
    type Value = Option<F::Value>;

    fn read(As(value): As<F>) -> Result<Self::Value> {
        Ok(Some(value))
    }

    fn show(value: &Self::Value) -> Value {
        value.as_ref().map_or(Value::Null, F::show)
    }
}

/// A key for which an empty value, or zero, is the same as none.
pub struct Blankable<F>(PhantomData<F>);

impl<F: Form<Value: Default + PartialEq>> Form for Blankable<F> {
    type Written = As<F>;
    type Value = Option<F::Value>;

    fn read(As(value): As<F>) -> Result<Self::Value> {
        Ok(if value == F::Value::default() { None } else { Some(value) })
    }
}

impl<F: Form> Form for Vec<F> {
    type Written = Vec<As<F>>;
    type Value = Vec<F::Value>;

    fn read(items: Self::Written) -> Result<Self::Value> {
        Ok(items.into_iter().map(|As(item)| item).collect())
    }

    fn show(items: &Self::Value) -> Value {
        items.iter().map(F::show).collect()
    }
}

/// A list of texts, of which one alone needs no brackets.
#[derive(Deserialize, JsonSchema)]
#[serde(bound = "", expecting = "text or a list of texts")]
#[schemars(untagged, bound = "", rename = "OneOrMore")]
pub enum OneOrMore<F: Form> {
    Text(As<F>),
    List(As<Vec<F>>),
}

impl<F: Form> Form for OneOrMore<F> {
    type Written = Self;
    type Value = Vec<F::Value>;

    fn read(written: Self) -> Result<Self::Value> {
        Ok(match written {
            Self::Text(As(item)) => vec![item],
            Self::List(As(items)) => items,
        })
    }
}

/// A map whose keys keep the rule `R`.
impl<R: Rule + Ord, F: Form> Form for BTreeMap<R, F> {
    type Written = BTreeMap<As<Key<R>>, As<F>>;
    type Value = BTreeMap<String, F::Value>;

    fn read(entries: Self::Written) -> Result<Self::Value> {
        Ok(entries.into_iter().map(|(As(key), As(value))| (key, value)).collect())
    }

    fn limits() -> Value {
        json!({"propertyNames": R::schema()})
    }

    fn show(entries: &Self::Value) -> Value {
        entries.iter().map(|(key, value)| (key, F::show(value))).collect()
    }
}
