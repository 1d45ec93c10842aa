//! The macros that make types of the tables in `command.rs` and `reply.rs`.

/// Makes the `Command` enum, a struct for each command, and a handler trait for each section.
///
/// `#[exhaustive = true]` is for a variant that embedders write as a literal, and that therefore cannot grow.
macro_rules! commands {
    ($(#[$meta:meta])* pub enum Command; $($section:ident: $Handler:ident {$(
        $(#[doc = $doc:literal])+
        $(#[exhaustive = $is_exhaustive:tt])?
        $method:ident: $Name:ident(
            $(
                $(#[doc = $required_doc:literal])*
                $(#[serde $required_serde:tt])?
                $required:ident: $Required:ty
            ),* $(,)?
        ) $({
            $(
                $(#[doc = $optional_doc:literal])*
                $(#[serde $optional_serde:tt])?
                $optional:ident: $Optional:ty
            ),* $(,)?
        })? -> $Reply:ty, $effect:ident, $pace:ident, [$($limit:expr),* $(,)?];
    )*})*) => {
        $(#[$meta])*
        #[allow(missing_docs)]
        #[non_exhaustive]
        pub enum Command {$($(
            $(#[doc = $doc])+
            #[cfg_attr(not(any($($is_exhaustive)?)), non_exhaustive)]
            $Name {
                $($(#[doc = $required_doc])* $(#[serde $required_serde])? $required: $Required,)*
                $($(
                    $(#[doc = $optional_doc])*
                    #[serde(default)]
                    $(#[serde $optional_serde])?
                    $optional: $Optional,
                )*)?
            },
        )*)*}

        impl Command {
            pub(crate) fn traits(&self) -> (crate::call::Effect, crate::call::Pace) {
                match self {
                    $($(Self::$Name { .. } => (crate::call::Effect::$effect, crate::call::Pace::$pace),)*)*
                }
            }

            #[allow(unused_variables)]
            pub(crate) fn check_parameters(&self) -> Result<(), crate::Error> {
                match self {
                    $($(Self::$Name { $($required,)* $($($optional,)*)? } => { $($limit?;)* })*)*
                }
                Ok(())
            }

            /// Every command, with every parameter set.
            #[cfg(test)]
            pub(crate) fn samples() -> Vec<Self> {
                use crate::tests::sample;
                vec![$($(Self::$Name { $($required: sample(),)* $($($optional: sample(),)*)? },)*)*]
            }
        }

        $($(
            $(#[doc = $doc])+
            #[derive(Debug, Clone, PartialEq, Eq)]
            #[allow(missing_docs)]
            #[non_exhaustive]
            pub struct $Name {
                $($(#[doc = $required_doc])* pub $required: $Required,)*
                $($($(#[doc = $optional_doc])* pub $optional: $Optional,)*)?
            }

            #[allow(clippy::new_without_default)]
            impl $Name {
                /// The command, with every optional parameter unset.
                pub fn new($($required: $Required),*) -> Self {
                    Self { $($required,)* $($($optional: Default::default(),)*)? }
                }

                $($(
                    #[doc = concat!("Sets the field `", stringify!($optional), "`.")]
                    #[must_use]
                    pub fn $optional(mut self, $optional: impl Into<$Optional>) -> Self {
                        self.$optional = $optional.into();
                        self
                    }
                )*)?
            }

            impl From<$Name> for Command {
                fn from($Name { $($required,)* $($($optional,)*)? }: $Name) -> Self {
                    Self::$Name { $($required,)* $($($optional,)*)? }
                }
            }

            impl Call for $Name {
                type Reply = $Reply;

                fn reply_from(outcome: crate::Outcome) -> Result<$Reply, crate::Error> {
                    outcome.try_into()
                }
            }
        )*)*

        /// What carries commands out. It is internal to coli, as every new command adds a method.
        #[doc(hidden)]
        pub mod handler {
            use super::*;
            use crate::{Error, OperationId, Outcome};

            $(
                #[async_trait::async_trait]
                pub trait $Handler: Sync {
                    $(async fn $method(&self, id: &OperationId, command: $Name) -> Result<$Reply, Error>;)*
                }
            )*

            pub struct Handlers<'a> {
                $(pub $section: &'a dyn $Handler,)*
            }

            impl Handlers<'_> {
                /// `id` is the same on every attempt at one command, and all that it makes is named by it.
                pub async fn run(&self, id: &OperationId, command: Command) -> Result<Outcome, Error> {
                    match command {$($(
                        Command::$Name { $($required,)* $($($optional,)*)? } => {
                            let command = $Name { $($required,)* $($($optional,)*)? };
                            self.$section.$method(id, command).await.map(Outcome::from)
                        }
                    )*)*}
                }
            }
        }
    };
}

/// Makes the `Outcome` enum of `records` that are declared elsewhere, and of `structs` that it declares.
macro_rules! replies {
    (
        records { $($(#[$record_doc:meta])+ $Variant:ident($Record:ty),)* }
        structs {$(
            $(#[$doc:meta])+
            $Name:ident { $($(#[$field_doc:meta])* $field:ident: $Field:ty),* $(,)? }
        )*}
    ) => {
        $(
            $(#[$doc])+
            #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
            #[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
            #[allow(missing_docs)]
            #[non_exhaustive]
            pub struct $Name {
                $($(#[$field_doc])* pub $field: $Field,)*
            }

            #[doc(hidden)]
            #[allow(clippy::new_without_default)]
            impl $Name {
                pub fn new($($field: $Field),*) -> Self {
                    Self { $($field),* }
                }
            }
        )*
        replies!(enum $($(#[$record_doc])+ $Variant($Record),)* $($(#[$doc])+ $Name($Name),)*);
    };
    (enum $($(#[$doc:meta])+ $Variant:ident($Reply:ty),)*) => {
        /// The reply to any [`Command`](crate::Command). In JSON it is a bare object, told by its fields.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Outcome {
            $($(#[$doc])+ $Variant(Box<$Reply>),)*
            // Any object matches this one, so it stays last.
            /// The command succeeded, and has nothing to give.
            Done(Done),
        }

        $(
            impl From<$Reply> for Outcome {
                fn from(reply: $Reply) -> Self {
                    Self::$Variant(Box::new(reply))
                }
            }

            impl TryFrom<Outcome> for $Reply {
                type Error = Error;

                fn try_from(outcome: Outcome) -> Result<Self, Error> {
                    match outcome {
                        Outcome::$Variant(reply) => Ok(*reply),
                        _ => Err(crate::call::misfit()),
                    }
                }
            }
        )*
    };
}

pub(crate) use {commands, replies};
