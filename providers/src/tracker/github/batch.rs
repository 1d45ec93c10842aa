//! Many issues by number in one request. GitHub has no filter for that, so each gets an aliased field.

use std::collections::HashMap;
use std::sync::OnceLock;

use graphql_client::{GraphQLQuery, QueryBody};
use serde::{Deserialize, Serialize};

use super::graphql::list::Core;
use super::graphql::{Numbered, numbered};
use crate::github::RepoName;

pub(super) const MAX_BATCH: usize = 100;

/// The parts of [`Numbered`] that are repeated.
const REPEATED: [&str; 2] = ["$n0: Int!", "i0: issue(number: $n0) { ...Core }"];

#[derive(Serialize)]
pub(super) struct Batch {
    owner: String,
    name: String,
    #[serde(flatten)]
    numbers: HashMap<String, i32>,
}

#[derive(Deserialize)]
pub(super) struct Found {
    /// By alias.
    pub repository: Option<HashMap<String, Option<Core>>>,
}

impl Batch {
    /// Takes from one to [`MAX_BATCH`] numbers.
    pub fn new(repo: &RepoName, numbers: &[i32]) -> Self {
        let numbers = numbers.iter().enumerate().map(|(slot, number)| (format!("n{slot}"), *number));
        let (owner, name) = repo.owner_and_name();
        Self { owner, name, numbers: numbers.collect() }
    }
}

impl GraphQLQuery for Batch {
    type Variables = Self;
    type ResponseData = Found;

    fn build_query(variables: Self) -> QueryBody<Self> {
        // A query's text has to be static.
        static BY_SIZE: [OnceLock<String>; MAX_BATCH + 1] = [const { OnceLock::new() }; _];
        let one = Numbered::build_query(numbered::Variables::default());
        let size = variables.numbers.len();
        let query = BY_SIZE[size].get_or_init(|| {
            REPEATED.iter().fold(one.query.to_owned(), |query, part| {
                let slots: Vec<String> = (0..size).map(|slot| part.replace('0', &slot.to_string())).collect();
                query.replace(part, &slots.join(" "))
            })
        });
        QueryBody { variables, query, operation_name: one.operation_name }
    }
}
