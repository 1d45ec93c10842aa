//! Reading a GraphQL connection to its end.

use std::collections::HashSet;

use super::failing;
use crate::Result;

/// A walk through a connection's pages.
pub(crate) struct Pages {
    service: &'static str,
    after: Option<String>,
    seen: HashSet<String>,
    more: bool,
}

impl Pages {
    pub fn new(service: &'static str) -> Self {
        Self { service, after: None, seen: HashSet::new(), more: true }
    }

    pub fn more(&self) -> bool {
        self.more
    }

    pub fn after(&self) -> Option<String> {
        self.after.clone()
    }

    /// Takes a page's `pageInfo`. A cursor that leads nowhere fails the walk, and never cuts it short.
    pub fn turn(&mut self, has_next_page: bool, end_cursor: Option<String>) -> Result<()> {
        self.more = has_next_page;
        if has_next_page {
            let fresh = end_cursor.filter(|cursor| self.seen.insert(cursor.clone()));
            self.after = Some(fresh.ok_or_else(|| failing(self.service, "lost its place in a list"))?);
        }
        Ok(())
    }
}

/// The `nodes` of each page of a connection. `$page` asks `$service` for the page that follows the cursor `$after`.
macro_rules! all_pages {
    ($service:expr, |$after:ident| $page:expr) => {{
        let mut pages = $crate::http::Pages::new($service);
        let mut nodes = Vec::new();
        while pages.more() {
            let $after = pages.after();
            let page = $page;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            nodes.push(page.nodes);
        }
        nodes
    }};
}
pub(crate) use all_pages;
