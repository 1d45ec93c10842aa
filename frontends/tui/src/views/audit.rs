//! `:audit`: the end of the audit log.

use coli_client::present::housekeeping;
use coli_protocol::{AuditEntry, AuditKind, AuditVerdict, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::{Cx, Severity};
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls};
use crate::{text, theme};

#[derive(Default)]
pub struct Audit {
    entries: Vec<AuditEntry>,
    pager: Pager,
}

impl Fixed for Audit {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["v"], "verify", "Check the whole log's chain of hashes", |_, cx| {
            cx.ask(command::VerifyAudit::new(), Self::show_verdict)
        }),
        bind(&["r"], "read again", "Read the log again", |audit, cx| audit.enter(cx)),
    ];

    fn open(_: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { pager: Pager::following(), ..Self::default() })
    }
}

impl Audit {
    fn show_verdict(&mut self, verdict: AuditVerdict, cx: &mut Cx<'_>) {
        let severity = if verdict.first_altered.is_some() { Severity::Error } else { Severity::Done };
        cx.flash(severity, housekeeping::audit_verdict(&verdict));
    }
}

impl View for Audit {
    fn crumb(&self) -> String {
        "audit".to_owned()
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::Audit::new(), |view: &mut Self, reply, _| {
            view.entries = reply.audit;
        });
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn on_filter(&mut self, _: &mut Cx<'_>) {
        self.pager = Pager::following();
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        if self.entries.is_empty() {
            return cx.paint_empty(area, buffer, "No command has been given yet.");
        }
        self.pager.draw(area, buffer, |width| {
            let rows = self.entries.iter().filter_map(|entry| {
                let details: String =
                    entry.details.iter().map(|(name, value)| format!("  {name}={value}")).collect();
                let words = format!("{}{details}", entry.action);
                let kind = entry.kind.to_string();
                let lead = format!("{:>4} {} {kind:8}", entry.number, cx.time(entry.at, "%m-%d %H:%M:%S"));
                let style = if entry.kind == AuditKind::Failure { theme::BAD } else { theme::PLAIN };
                cx.filter
                    .keeps(&[&kind, &words])
                    .then(|| text::hang(text::row(theme::QUIET, lead), style, &words, width))
            });
            rows.flatten().collect()
        });
    }
}
