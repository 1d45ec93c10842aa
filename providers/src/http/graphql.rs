//! A GraphQL reply. `graphql_client`'s own drops `errors[].type`, where GitHub puts an error's kind.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Reply, failing};
use crate::Result;

/// Declares the operations of each file, with what their variables derive. A variable that is `None` is left out,
/// since null clears a field.
macro_rules! operations {
    ($schema:tt, $variables:tt; $($file:tt: $($name:ident),+;)+) => {$($(
        #[derive(graphql_client::GraphQLQuery)]
        #[graphql(
            schema_path = $schema,
            query_path = $file,
            variables_derives = $variables,
            response_derives = "Debug, Clone, PartialEq",
            fragments_other_variant = "true",
            skip_serializing_none
        )]
        pub struct $name;
    )+)+};
}
pub(crate) use operations;

/// The data stays untyped until the errors have been judged, as partial data may not fit its type.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Envelope {
    pub data: Value,
    pub errors: Vec<GraphqlError>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct GraphqlError {
    pub message: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// An array of field names and indices, or null.
    pub path: Value,
    pub extensions: Value,
}

impl Envelope {
    /// Reads a reply of any status. A body that is not GraphQL has neither data nor errors.
    pub fn of(reply: &Reply) -> Self {
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    pub fn decode<T: DeserializeOwned>(self, service: &str) -> Result<T> {
        serde_json::from_value(self.data).map_err(|cause| {
            tracing::warn!(service, %cause, "a reply does not fit its query");
            failing(service, "sent an incomplete reply")
        })
    }
}

impl GraphqlError {
    pub fn extension(&self, name: &str) -> Option<&str> {
        self.extensions[name].as_str()
    }
}
