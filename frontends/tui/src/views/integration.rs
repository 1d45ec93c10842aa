//! `:integrate`: what joining some tasks would merge, and the key that does it.

use coli_client::present::layout::warnings;
use coli_client::present::{Text, Tone, integration};
use coli_protocol::{Integration, IssueKey, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{TaskView, named_task};
use crate::cx::{Cx, Effect, Severity};
use crate::keys::{Binding, bind};
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls};

pub struct IntegrationView {
    keys: Vec<IssueKey>,
    preview: Option<Integration>,
    pager: Pager,
}

impl IntegrationView {
    pub fn new(keys: Vec<IssueKey>) -> Self {
        Self { keys, preview: None, pager: Pager::default() }
    }

    fn apply(&mut self, cx: &mut Cx<'_>) {
        let Some((hash, resolve)) =
            self.preview.as_ref().and_then(|it| Some((it.hash.clone()?, it.has_conflicts())))
        else {
            return cx.flash(Severity::Note, "There is no preview that can be applied.");
        };
        let question = if resolve {
            "Merge exactly this, with an agent for the conflicts?"
        } else {
            "Merge exactly this, and offer it as one draft?"
        };
        let integrate = command::Integrate::new(self.keys.clone(), hash).resolve(resolve);
        cx.confirm(question, |cx| {
            cx.then(integrate, |reply::Key { key, .. }, cx| {
                cx.effects.push(Effect::Back);
                cx.open(TaskView::new(key));
            });
        });
    }
}

impl Fixed for IntegrationView {
    const ARGUMENT: Argument = Argument::Name;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["A"], "apply", "Apply exactly this preview", Self::apply),
        bind(&["r"], "again", "Preview it again", Self::enter),
    ];

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        let keys = argument
            .split([' ', ','])
            .filter(|key| !key.is_empty())
            .map(|key| named_task(key, cx))
            .collect::<Result<Vec<_>, _>>()?;
        if keys.is_empty() {
            Err("Give the tasks' keys after the view's name.".to_owned())
        } else {
            Ok(Self::new(keys))
        }
    }
}

impl View for IntegrationView {
    fn crumb(&self) -> String {
        "integrate".to_owned()
    }

    fn place(&self) -> String {
        format!("integrate {}", Vec::from_iter(self.keys.iter().map(IssueKey::as_str)).join(" "))
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::PreviewIntegration::new(self.keys.clone()), |view: &mut Self, reply, _| {
            view.preview = Some(reply.integration);
        });
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        match &self.preview {
            Some(preview) => self.pager.show(area, buffer, || text(preview)),
            None => cx.paint_empty(area, buffer, ""),
        }
    }
}

fn text(preview: &Integration) -> Text {
    let seal = preview.hash.as_ref().map(|hash| Tone::Quiet.of(format!("Sealed {hash:.12}")));
    Text::paragraphs([warnings(Tone::Bad, &preview.problems), integration::sources(preview), seal.into()])
}
