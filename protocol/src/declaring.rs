//! What every type on the wire has in common. A type takes one of these as `#[apply(…)]`.
//!
//! An enum whose variants have fields derives bincode's traits itself, as bincode cannot do that from inside a macro.

/// A type that goes through JSON, is in the schemas, and may grow.
macro_rules! json_type {
    ($item:item) => {
        #[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        $item
    };
}

/// A type that goes through both codecs.
macro_rules! wire {
    ($item:item) => {
        json_type! {
            #[derive(bincode::Encode, bincode::Decode)]
            $item
        }
    };
}

/// An enum whose JSON names the variant in `type`.
macro_rules! tagged {
    ($item:item) => {
        json_type! {
            #[serde(tag = "type", rename_all = "snake_case")]
            $item
        }
    };
}

/// A struct on the wire that is small enough to be made with `new`.
macro_rules! small_record {
    ($item:item) => {
        wire! {
            #[derive(derive_new::new)]
            $item
        }
    };
}

/// A type that wraps one value, and is only that value on the wire.
macro_rules! scalar {
    ($item:item) => {
        #[derive(
            Debug,
            Clone,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            serde::Serialize,
            serde::Deserialize,
            bincode::Encode,
            bincode::Decode,
        )]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(transparent)]
        $item
    };
}

/// A struct on the wire that is made with a builder. A list that is not given is empty.
macro_rules! record {
    ($item:item) => {
        wire! {
            #[derive(bon::Builder)]
            #[builder(on(String, into), on(PathBuf, into), on(Vec<_>, default))]
            $item
        }
    };
}

/// An enum on the wire whose variants have no fields.
macro_rules! choice {
    ($item:item) => {
        wire! {
            #[derive(Copy, Hash)]
            #[serde(rename_all = "snake_case")]
            $item
        }
    };
}

/// A choice that is displayed as it is spelt in JSON.
macro_rules! keyword {
    ($item:item) => {
        choice! {
            #[derive(strum::Display)]
            #[strum(serialize_all = "snake_case")]
            $item
        }
    };
}

/// What `#[serde(try_from = "String", into = "String")]` needs, from the type's `FromStr` and `Display`.
macro_rules! as_text {
    ($type:ty) => {
        impl TryFrom<String> for $type {
            type Error = <Self as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }
    };
}
