//! The files of a git directory that are lists, to which both a lender and its replica may add lines.

use std::collections::{BTreeSet, HashSet};

use super::digest;

/// A person writes these two.
pub(super) const PATTERN_LISTS: [&str; 2] = ["info/attributes", "info/exclude"];

/// The digest of each line.
pub(super) type Lines = BTreeSet<String>;

pub(super) fn digests(file: &[u8]) -> Lines {
    lines_of(file).map(|line| digest(&[line])).collect()
}

pub(super) fn own<'a>(file: &'a [u8], lent: &Lines) -> impl Iterator<Item = &'a [u8]> {
    lines_of(file).filter(|line| !lent.contains(&digest(&[line])))
}

/// The file, with what the lender has `now` in place of what was `lent`. A line that has been added or removed here
/// stays so.
pub(super) fn renewed(file: &[u8], lent: &Lines, now: &[u8]) -> Vec<u8> {
    let (here, lenders) =
        (HashSet::<&[u8]>::from_iter(lines_of(file)), HashSet::<&[u8]>::from_iter(lines_of(now)));
    let following = lines_of(now).filter(|line| here.contains(line) || !lent.contains(&digest(&[line])));
    let added = own(file, lent).filter(|line| !lenders.contains(line));
    following.chain(added).flat_map(|line| [line, b"\n"].concat()).collect()
}

fn lines_of(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    file.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty())
}

#[test]
fn only_a_line_that_is_as_it_was_lent_follows() {
    let lent = digests(b"kept\nremoved\nwithdrawn\n");
    let renewed = renewed(b"top\nkept\nwithdrawn\n\nboth\nend", &lent, b"new\nkept\nremoved\nboth");
    assert_eq!(String::from_utf8_lossy(&renewed), "new\nkept\nboth\ntop\nend\n");
}
