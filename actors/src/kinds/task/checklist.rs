//! The subtask checklist, which an agent keeps as Markdown in its worktree.

use coli_protocol::Subtask;

use crate::support::text::{clip, one_line};

const MAX_ITEMS: usize = 100;
const MAX_ITEM_CHARS: usize = 200;

pub fn parse(markdown: &str) -> Vec<Subtask> {
    markdown.trim_start_matches('\u{feff}').lines().filter_map(item).take(MAX_ITEMS).collect()
}

fn item(line: &str) -> Option<Subtask> {
    let is_marker = |c: char| c.is_whitespace() || c.is_ascii_digit() || "-*+.)".contains(c);
    let (mark, text) = line.trim_start_matches(is_marker).strip_prefix('[')?.split_once(']')?;
    let done = match mark.trim() {
        "" => false,
        "x" | "X" => true,
        _ => return None,
    };
    Some(Subtask::new(clip(&one_line(text), MAX_ITEM_CHARS), done)).filter(|item| !item.text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_checklist_however_it_is_written() {
        let expected = [Subtask::new("Parse the flag", true), Subtask::new("Test [it]", false)];
        for markdown in [
            "- [x] Parse the flag\n- [ ] Test [it]\n",
            "\u{feff}* [X]  Parse the flag \r\n  + [] Test [it]",
            "# Plan\n\n1. [x] Parse the flag\nSome prose.\n- [a link](url)\n- [ ]\n2) [ ] Test\t[it]\n",
        ] {
            assert_eq!(parse(markdown), expected, "{markdown:?}");
        }
    }

    #[test]
    fn fuzz_checklists() {
        coli_fuzz::text(&["# Plan\n1. [x] Parse the flag\n  - [ ] Test [it]\n"], |markdown| {
            assert!(
                parse(markdown)
                    .iter()
                    .all(|item| !item.text.is_empty() && !item.text.contains(char::is_control))
            );
        });
    }
}
