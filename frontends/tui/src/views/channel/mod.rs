//! `:chan`: the channels between agents, or the posts of one as they come.

mod list;

use coli_client::present::{Text, channel};
use coli_protocol::{ChannelName, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::{Cx, Severity};
use crate::forms::{Field, Form};
use crate::keys::{Binding, bind};
use crate::text::{self, Row};
use crate::theme;
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{List, Pager, Scrolls};

const OFF: &str =
    "Coordination is off. Set `experimental` to true and `experiments` to [\"coordination\"] in :config.";

#[derive(Default)]
pub struct Channels {
    /// Absent for the list of them all.
    open: Option<ChannelName>,
    list: List<ChannelName>,
    pager: Pager,
    is_off: bool,
}

impl Channels {
    pub fn showing(name: ChannelName) -> Self {
        Self { open: Some(name), pager: Pager::following(), ..Self::default() }
    }

    fn open_or_write(&mut self, cx: &mut Cx<'_>) {
        match (&self.open, self.list.selected()) {
            (None, Some(name)) => cx.open(Self::showing(name.clone())),
            _ => self.write(cx),
        }
    }

    fn write(&mut self, cx: &mut Cx<'_>) {
        match self.open.as_ref().or(self.list.selected()).cloned() {
            _ if self.is_off => cx.flash(Severity::Note, OFF),
            Some(name) => cx.form(form(name)),
            None => {}
        }
    }

    fn draw_posts(&mut self, name: &ChannelName, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let posts = cx.state.channel(name).map_or(&[][..], |channel| &channel.posts);
        if posts.is_empty() {
            return text::paint_sentence(buffer, area, &channel::no_posts(name));
        }
        let kept = posts.iter().filter(|post| cx.filter.keeps(&[&post.text, &post.from.to_string()]));
        self.pager.show(area, buffer, || Text::lines(kept.map(|post| channel::post(post, cx.clock()))));
    }
}

impl Fixed for Channels {
    const ARGUMENT: Argument = Argument::OptionalName;
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["enter"], "open/post", "Show the channel, and in it, write a post", Self::open_or_write),
        bind(&["M"], "post", "Write a post for every member", Self::write),
    ];

    fn open(name: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(if name.is_empty() { Self::default() } else { Self::showing(ChannelName::new(name)) })
    }
}

impl View for Channels {
    fn crumb(&self) -> String {
        self.open.as_ref().map_or("channels".to_owned(), ToString::to_string)
    }

    fn place(&self) -> String {
        format!("chan {}", self.open.as_ref().map_or("", ChannelName::as_str))
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::GetConfig::new(), |view: &mut Self, reply, _| {
            view.is_off = reply.experiments.iter().all(|it| it != channel::EXPERIMENT);
        });
        if let Some(channel) = self.open.clone() {
            cx.ask(command::GetChannel::new(channel), |view: &mut Self, reply, _| {
                view.open = Some(reply.channel.name);
            });
        }
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let mut kept = Vec::from_iter(cx.state.channels().filter(|it| cx.filter.keeps(&[it.name.as_str()])));
        kept.sort_by_key(|channel| std::cmp::Reverse(channel.last_active_at()));
        self.list.set(kept.iter().map(|channel| channel.name.clone()).collect());
        self.pager.invalidate();
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        if self.open.is_some() { &mut self.pager } else { &mut self.list }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let width = area.width.saturating_sub(2);
        let foot = match &self.open {
            _ if self.is_off => text::hang(Row::from(" "), theme::ATTENTION, OFF, width),
            Some(_) => {
                vec![text::row(theme::QUIET, " │ enter writes a post, which running members get at once")]
            }
            None => list::leases(cx),
        };
        let above = Rect {
            height: area.height.saturating_sub(text::columns(foot.len())).max(area.height / 2),
            ..area
        };
        text::paint_all(buffer, text::below(area, above.height), &foot);
        match self.open.clone() {
            Some(name) => self.draw_posts(&name, above, buffer, cx),
            None => list::draw(&mut self.list, above, buffer, cx),
        }
    }
}

fn form(name: ChannelName) -> Form {
    let field = Field::text("For every member. It wakes nobody", "", 4);
    Form::of_text(format!("Post in {name}"), field, "Posted.", move |text| {
        command::PostToChannel::new(name.clone(), text)
    })
}
