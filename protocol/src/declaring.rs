//! What every type on the wire has in common. A type takes one of these as `#[apply(…)]`.
//!
//! An enum whose variants have fields spells its attributes out, as bincode cannot derive those from inside a macro.

/// A type that goes through both codecs, is in the schemas, and may grow.
macro_rules! wire {
    ($item:item) => {
        #[derive(
            Debug,
            Clone,
            PartialEq,
            Eq,
            serde::Serialize,
            serde::Deserialize,
            bincode::Encode,
            bincode::Decode,
        )]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        $item
    };
}

/// A struct on the wire that is made with a builder.
macro_rules! record {
    ($item:item) => {
        wire! {
            #[derive(bon::Builder)]
            #[builder(on(String, into))]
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
