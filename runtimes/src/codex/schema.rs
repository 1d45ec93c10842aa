//! The dialect of JSON Schema that OpenAI's strict output takes.

use serde_json::Value;

/// Every property is required, no other is allowed, and none has a default.
pub fn strict(mut schema: Value) -> Value {
    tighten(&mut schema);
    schema
}

fn tighten(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| !["$schema", "default"].contains(&keyword.as_str()));
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.values_mut().for_each(tighten);
        let required = properties.keys().cloned().collect();
        keywords
            .extend([("required".to_owned(), required), ("additionalProperties".to_owned(), false.into())]);
    }
    keywords.get_mut("items").into_iter().for_each(tighten);
    keywords.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten().for_each(tighten);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn nested_objects_are_closed_and_a_property_may_be_called_default() {
        let item = json!({"properties": {"default": {"type": "string", "default": ""}}});
        let closed = json!({"properties": {"default": {"type": "string"}}, "required": ["default"], "additionalProperties": false});
        assert_eq!(
            super::strict(json!({"properties": {"list": {"items": item, "default": []}}})),
            json!({"properties": {"list": {"items": closed}}, "required": ["list"], "additionalProperties": false})
        );
    }
}
