//! A small GraphQL executor, with no schema.
//!
//! An object is JSON with a `__typename`. A field that it has is read from it, and any other is asked
//! of the [`Resolver`], so objects can refer to each other by id. An array is served as a connection
//! where the query selects `nodes`, `pageInfo` or `totalCount` on it.

use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection, TypeCondition};
use serde_json::{Map, Value, json};

type Document = ast::Document<'static, String>;
type SelectionSet = ast::SelectionSet<'static, String>;
type Field = ast::Field<'static, String>;

/// A double's state, as a graph.
pub trait Resolver {
    /// The field of `object`, whose type is `on`. The roots are `Query` and `Mutation`. An argument
    /// whose variable was not sent is absent from `args`, and one that was sent as null is null.
    fn resolve(&mut self, on: &str, object: &Value, field: &str, args: &Value) -> Result<Value, Error>;

    /// How many nodes a connection gives, for the `first` or `last` that was asked for.
    fn page_size(&self, asked: Option<u64>) -> Result<u64, Error>;

    /// Whether a fragment on an interface or a union applies to an object of this type.
    fn implements(&self, _concrete: &str, _interface: &str) -> bool {
        false
    }
}

/// An item of `errors`, less its `path`.
#[derive(Debug, Clone)]
pub enum Error {
    /// The field is null, and the rest of the data stands.
    Field(Value),
    /// All of `data` is null.
    Whole(Value),
}

impl Error {
    pub fn unknown_field(on: &str, field: &str) -> Self {
        Self::Whole(json!({
            "message": format!("Field '{field}' doesn't exist on type '{on}'"),
            "extensions": {"code": "undefinedField", "typeName": on, "fieldName": field},
        }))
    }
}

/// Runs a request's body, and gives the reply's.
pub fn execute(resolver: &mut dyn Resolver, body: &Value) -> Value {
    let document = parse(body);
    let Some((document, (root, selection))) = document.as_ref().and_then(|d| Some((d, operation(d, body)?)))
    else {
        return json!({"errors": [{"message": "The query does not parse, or lacks that operation."}]});
    };
    let mut run = Run { resolver, document, variables: &body["variables"], path: vec![], errors: vec![] };
    let data = run.complete(json!({"__typename": root}), selection).unwrap_or_default();
    if run.errors.is_empty() { json!({"data": data}) } else { json!({"data": data, "errors": run.errors}) }
}

pub(crate) fn is_mutation(body: &Value) -> bool {
    parse(body).is_some_and(|document| operation(&document, body).is_some_and(|(root, _)| root == "Mutation"))
}

pub(crate) fn selects(body: &Value, name: &str) -> bool {
    fn within(document: &Document, selection: &SelectionSet, name: &str) -> bool {
        selection.items.iter().any(|item| match item {
            Selection::Field(field) => field.name == name || within(document, &field.selection_set, name),
            Selection::InlineFragment(inline) => within(document, &inline.selection_set, name),
            Selection::FragmentSpread(spread) => {
                within(document, &fragment(document, &spread.fragment_name).selection_set, name)
            }
        })
    }
    parse(body).is_some_and(|document| {
        operation(&document, body).is_some_and(|(_, selection)| within(&document, selection, name))
    })
}

/// As Linear counts it: a tenth for a property and one for an object, times each connection's `first`.
pub(crate) fn complexity(body: &Value) -> f64 {
    fn cost(document: &Document, selection: &SelectionSet, variables: &Value) -> f64 {
        let of = |inner| cost(document, inner, variables);
        let costs = selection.items.iter().map(|item| match item {
            Selection::InlineFragment(it) => of(&it.selection_set),
            Selection::FragmentSpread(it) => of(&fragment(document, &it.fragment_name).selection_set),
            Selection::Field(field) if field.selection_set.items.is_empty() => 0.1,
            Selection::Field(field) if field.name == "pageInfo" => 0.0,
            Selection::Field(field) => match field.arguments.iter().find(|(name, _)| name == "first") {
                Some((_, ast::Value::Int(size))) => {
                    size.as_i64().unwrap_or(50) as f64 * of(&field.selection_set)
                }
                Some((_, ast::Value::Variable(name))) => {
                    variables[name].as_f64().unwrap_or(50.0) * of(&field.selection_set)
                }
                _ => 1.0 + of(&field.selection_set),
            },
        });
        costs.sum()
    }
    let whole = |document| Some(cost(&document, operation(&document, body)?.1, &body["variables"]));
    parse(body).and_then(whole).unwrap_or_default()
}

fn parse(body: &Value) -> Option<Document> {
    Some(ast::parse_query::<String>(body["query"].as_str()?).ok()?.into_static())
}

fn operation<'a>(document: &'a Document, body: &Value) -> Option<(&'static str, &'a SelectionSet)> {
    let wanted = body["operationName"].as_str();
    document.definitions.iter().find_map(|definition| {
        let (root, name, selection) = match definition {
            Definition::Operation(OperationDefinition::Query(it)) => ("Query", &it.name, &it.selection_set),
            Definition::Operation(OperationDefinition::Mutation(it)) => {
                ("Mutation", &it.name, &it.selection_set)
            }
            Definition::Operation(OperationDefinition::SelectionSet(it)) => ("Query", &None, it),
            _ => return None,
        };
        (wanted.is_none() || wanted == name.as_deref()).then_some((root, selection))
    })
}

fn fragment<'a>(document: &'a Document, name: &str) -> &'a ast::FragmentDefinition<'static, String> {
    let found = document.definitions.iter().find_map(|definition| match definition {
        Definition::Fragment(fragment) if fragment.name == name => Some(fragment),
        _ => None,
    });
    found.unwrap_or_else(|| panic!("the query has no fragment {name}"))
}

struct Run<'a> {
    resolver: &'a mut dyn Resolver,
    document: &'a Document,
    variables: &'a Value,
    path: Vec<Value>,
    errors: Vec<Value>,
}

/// In these methods, `None` means that all of the data is lost.
impl<'a> Run<'a> {
    fn complete(&mut self, value: Value, selection: &'a SelectionSet) -> Option<Value> {
        match value {
            Value::Array(items) => (items.into_iter().enumerate())
                .map(|(index, item)| self.at(index.into(), |run| run.complete(item, selection)))
                .collect(),
            Value::Object(_) if !selection.items.is_empty() => {
                let on = value["__typename"].as_str().unwrap_or_default();
                let mut answer = Map::new();
                for field in self.fields(on, selection) {
                    let name = field.alias.as_ref().unwrap_or(&field.name);
                    let found = self.at(name.as_str().into(), |run| run.field(on, &value, field))?;
                    merge(answer.entry(name).or_insert(Value::Null), found);
                }
                Some(answer.into())
            }
            leaf => Some(leaf),
        }
    }

    fn at(&mut self, step: Value, work: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Value> {
        self.path.push(step);
        let value = work(self);
        self.path.pop();
        value
    }

    /// The fields that apply to an object of type `on`, with fragments spread.
    fn fields(&self, on: &str, selection: &'a SelectionSet) -> Vec<&'a Field> {
        let spread = |condition: Option<&TypeCondition<'static, String>>, inner| match condition {
            Some(TypeCondition::On(name))
                if !on.is_empty() && name != on && !self.resolver.implements(on, name) =>
            {
                Vec::new()
            }
            _ => self.fields(on, inner),
        };
        (selection.items.iter())
            .flat_map(|item| match item {
                Selection::Field(field) => vec![field],
                Selection::InlineFragment(it) => spread(it.type_condition.as_ref(), &it.selection_set),
                Selection::FragmentSpread(it) => {
                    let fragment = fragment(self.document, &it.fragment_name);
                    spread(Some(&fragment.type_condition), &fragment.selection_set)
                }
            })
            .collect()
    }

    fn field(&mut self, on: &str, object: &Value, field: &'a Field) -> Option<Value> {
        let (mut error, data) = match self.value(on, object, field) {
            Ok(value) => return self.complete(value, &field.selection_set),
            Err(Error::Field(error)) => (error, Some(Value::Null)),
            Err(Error::Whole(error)) => (error, None),
        };
        error["path"] = self.path.clone().into();
        self.errors.push(error);
        data
    }

    fn value(&mut self, on: &str, object: &Value, field: &'a Field) -> Result<Value, Error> {
        let args = self.object(field.arguments.iter().map(|(name, value)| (name, value)));
        let value = match object.get(&field.name) {
            Some(value) => value.clone(),
            None => self.resolver.resolve(on, object, &field.name, &args)?,
        };
        let pages = |field: &&Field| ["nodes", "pageInfo", "totalCount"].contains(&field.name.as_str());
        match value {
            Value::Array(all) if self.fields("", &field.selection_set).iter().any(pages) => {
                let size = self.resolver.page_size(args["first"].as_u64().or(args["last"].as_u64()))?;
                Ok(page(&all, size as usize, &args))
            }
            value => Ok(value),
        }
    }

    fn object<'v>(
        &self,
        pairs: impl Iterator<Item = (&'v String, &'v ast::Value<'static, String>)>,
    ) -> Value {
        pairs.filter_map(|(name, value)| Some((name.clone(), self.input(value)?))).collect()
    }

    fn input(&self, value: &ast::Value<'static, String>) -> Option<Value> {
        Some(match value {
            ast::Value::Variable(name) => self.variables.get(name)?.clone(),
            ast::Value::Int(number) => number.as_i64().into(),
            ast::Value::Float(number) => (*number).into(),
            ast::Value::String(text) | ast::Value::Enum(text) => text.as_str().into(),
            ast::Value::Boolean(flag) => (*flag).into(),
            ast::Value::Null => Value::Null,
            ast::Value::List(items) => items.iter().filter_map(|item| self.input(item)).collect(),
            ast::Value::Object(fields) => self.object(fields.iter()),
        })
    }
}

/// A field may be selected twice, with different fields beneath it.
fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(into), Value::Object(more)) => {
            more.into_iter().for_each(|(name, value)| merge(into.entry(name).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(more)) => {
            into.iter_mut().zip(more).for_each(|(into, more)| merge(into, more));
        }
        (into, more) => *into = more,
    }
}

/// A cursor is an offset.
fn page(all: &[Value], size: usize, args: &Value) -> Value {
    let offset = |name: &str| Some(args[name].as_str()?.parse::<usize>().ok()?.min(all.len()));
    let (low, high) = (offset("after").unwrap_or(0), offset("before").unwrap_or(all.len()));
    let (start, end) = match args["last"].is_null() {
        true => (low, high.min(low + size)),
        false => (low.max(high.saturating_sub(size)), high),
    };
    let cursor = |offset: usize| (start < end).then(|| offset.to_string());
    json!({
        "nodes": all[start..end],
        "totalCount": all.len(),
        "pageInfo": {
            "hasNextPage": end < all.len(),
            "hasPreviousPage": start > 0,
            "startCursor": cursor(start),
            "endCursor": cursor(end),
        },
    })
}
