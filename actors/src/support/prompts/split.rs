//! The sub-issues that an agent proposes. An item is only ever blocked by earlier ones, so the items can be filed
//! in order.

use coli_protocol::SplitItem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{MAX_LIST_ITEMS, MAX_PROSE_CHARS, MAX_TITLE_CHARS};
use crate::support::text::{clip, one_line};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ProposedIssue {
    title: String,
    /// Complete by itself: its reader has not seen your investigation.
    #[serde(default)]
    description: String,
    /// The sub-issues that must land first, by their place in this list, counted from 1.
    #[serde(default)]
    blocked_by: Vec<u32>,
}

pub fn proposed_split(issues: &[ProposedIssue]) -> Vec<SplitItem> {
    let items = issues.iter().take(MAX_LIST_ITEMS).map(|item| {
        SplitItem::builder()
            .title(clip(&one_line(&item.title), MAX_TITLE_CHARS))
            .description(clip(&item.description, MAX_PROSE_CHARS))
            .blocked_by(item.blocked_by.clone())
            .build()
    });
    in_filing_order(&Vec::from_iter(items))
}

/// Puts each item after its blockers. A reference to no item, or one that closes a cycle, is dropped.
fn in_filing_order(items: &[SplitItem]) -> Vec<SplitItem> {
    let mut left: Vec<u32> = (1..).take(items.len()).collect();
    let mut order = Vec::new();
    while !left.is_empty() {
        let is_free =
            |number: &u32| blockers_of(items, *number).iter().all(|it| it == number || !left.contains(it));
        order.push(left.remove(left.iter().position(is_free).unwrap_or_default()));
    }
    select(items, &order)
}

/// Leaves out the items with these numbers. What they waited for, their dependants now wait for.
pub fn without(items: &[SplitItem], dropped: &[u32]) -> Vec<SplitItem> {
    let mut items = items.to_vec();
    for place in 0..items.len() {
        let through = items[place].blocked_by.iter().filter(|number| dropped.contains(number));
        let inherited: Vec<u32> = through.flat_map(|number| blockers_of(&items, *number)).copied().collect();
        items[place].blocked_by.extend(inherited);
    }
    let kept: Vec<u32> = (1..).take(items.len()).filter(|number| !dropped.contains(number)).collect();
    select(&items, &kept)
}

fn item(items: &[SplitItem], number: u32) -> Option<&SplitItem> {
    items.get((number as usize).checked_sub(1)?)
}

fn blockers_of(items: &[SplitItem], number: u32) -> &[u32] {
    item(items, number).map_or(&[], |item| &item.blocked_by)
}

/// The items with these numbers, in this order and numbered afresh.
fn select(items: &[SplitItem], numbers: &[u32]) -> Vec<SplitItem> {
    let renumbered = |(place, number): (usize, &u32)| {
        let mut item = item(items, *number)?.clone();
        let earlier = numbers[..place].iter().zip(1..);
        item.blocked_by =
            earlier.filter(|(old, _)| item.blocked_by.contains(old)).map(|(_, new)| new).collect();
        Some(item)
    };
    numbers.iter().enumerate().filter_map(renumbered).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(items: &[(&str, &[u32])]) -> Vec<SplitItem> {
        let item = |(title, blocked_by): &(&str, &[u32])| {
            SplitItem::builder().title(*title).blocked_by(blocked_by.to_vec()).build()
        };
        items.iter().map(item).collect()
    }

    #[test]
    fn an_item_moves_behind_a_later_blocker() {
        let ordered = in_filing_order(&plan(&[("ui", &[3]), ("docs", &[]), ("api", &[])]));
        assert_eq!(ordered, plan(&[("docs", &[]), ("api", &[]), ("ui", &[2])]));
    }

    #[test]
    fn impossible_references_go() {
        let ordered = in_filing_order(&plan(&[("a", &[2, 0]), ("b", &[1, 2, 9])]));
        assert_eq!(ordered, plan(&[("a", &[]), ("b", &[1])]));
    }

    #[test]
    fn a_chain_holds_across_dropped_items() {
        let chain = plan(&[("a", &[]), ("b", &[1]), ("c", &[2]), ("d", &[3])]);
        assert_eq!(without(&chain, &[2, 3]), plan(&[("a", &[]), ("d", &[1])]));
        assert_eq!(without(&chain, &[1]), plan(&[("b", &[]), ("c", &[1]), ("d", &[2])]));
    }
}
