//! What posting a review would send, and the key that sends it.

use coli_client::present::{Text, review};
use coli_protocol::{ReviewPreview, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::{Cx, Effect, Severity};
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls};

pub struct Preview {
    post: command::PostReview,
    preview: ReviewPreview,
    pager: Pager,
}

impl Preview {
    pub fn new(post: command::PostReview, preview: ReviewPreview) -> Self {
        Self { post, preview, pager: Pager::default() }
    }

    fn post(&mut self, cx: &mut Cx<'_>) {
        let verdict = self.preview.payload.verdict;
        let discard_unsent = self.preview.unsent_review;
        let question = match discard_unsent {
            Some(_) => format!("Delete your unsent review there, and post this as {verdict}?"),
            None => review::post_question(&self.post.key, verdict),
        };
        let shown = Some(self.preview.hash.clone());
        let post = self.post.clone().shown(shown).discard_unsent(discard_unsent);
        cx.confirm(question, move |cx| {
            cx.then(post, move |_, cx| {
                cx.effects.push(Effect::Back);
                cx.flash(Severity::Done, format!("Posted as {verdict}."));
            });
        });
    }
}

impl Fixed for Preview {
    const KEYS: &'static [Binding<Handler<Self>>] =
        &[bind(&["p", "enter"], "post", "Post exactly this", Self::post)];
}

impl View for Preview {
    fn crumb(&self) -> String {
        "preview".to_owned()
    }

    /// A preview is not worth coming back to.
    fn place(&self) -> String {
        String::new()
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Cx<'_>) {
        self.pager.show(area, buffer, || {
            Text::paragraphs([review::caveats(&self.preview), review::payload(&self.preview)])
        });
    }
}
