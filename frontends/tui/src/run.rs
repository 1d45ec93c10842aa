//! The loop: waits for a key, a delta or a tick, and draws at most once for a burst of them.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use coli_client::present;
use coli_client::{Client, Event, Ticket};
use coli_protocol::{Timestamp, command};
use futures::StreamExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use crate::app::{App, Awaited, Output};
use crate::cx::{Cx, LoopAction, Severity};
use crate::screen::Screen;
use crate::{Desktop, Exit, Options, frame};

const FRAME_GAP: Duration = Duration::from_millis(16);

/// Runs the interface until the operator leaves it. The terminal is as it was when this returns.
pub async fn run(mut client: Client, options: Options, desktop: &dyn Desktop) -> io::Result<Exit> {
    client.subscribe(None).await.map_err(io::Error::other)?;
    let mut cx = context(&client, &options)?;
    let mut app = App::new(&mut cx);
    let outputs = app.settle(&mut cx).into();
    let mut looping = Loop { app, client, options, awaited: Vec::new(), outputs };
    let exit = looping.run(desktop).await;
    desktop.remember(&looping.app.place());
    exit
}

struct Loop {
    app: App,
    client: Client,
    options: Options,
    awaited: Vec<(Ticket, Awaited)>,
    outputs: VecDeque<Output>,
}

impl Loop {
    async fn run(&mut self, desktop: &dyn Desktop) -> io::Result<Exit> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hangup = signal(SignalKind::hangup())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut quit = signal(SignalKind::quit())?;
        let mut screen = Screen::take()?;
        // As if the last frame were long ago, so that the first one waits for nothing.
        let mut drawn_at = Instant::now().checked_sub(FRAME_GAP).unwrap_or_else(Instant::now);
        let mut draw_at = Some(drawn_at);
        loop {
            while let Some(output) = self.outputs.pop_front() {
                match output {
                    Output::Send(command, awaited) => {
                        self.awaited.push((self.client.send(command, None), awaited))
                    }
                    Output::LoopAction(LoopAction::Exit(exit)) => return Ok(exit),
                    Output::LoopAction(LoopAction::Redraw) => screen.forget(),
                    Output::LoopAction(LoopAction::Notify { title, body }) => desktop.notify(&title, &body),
                    Output::LoopAction(action) => {
                        drop(screen);
                        self.hand_over(action, desktop).await?;
                        // A Ctrl-C that was meant for the other program is not ours to act on.
                        interrupt = signal(SignalKind::interrupt())?;
                        quit = signal(SignalKind::quit())?;
                        screen = Screen::take()?;
                    }
                }
            }
            tokio::select! {
                biased;
                _ = terminate.recv() => return Ok(Exit::Quit),
                _ = hangup.recv() => return Ok(Exit::Quit),
                _ = interrupt.recv() => return Ok(Exit::Quit),
                _ = quit.recv() => return Ok(Exit::Quit),
                () = sleep_until(draw_at.unwrap_or(drawn_at)), if draw_at.is_some() => {
                    self.step(App::on_frame)?;
                    let mut cx = context(&self.client, &self.options)?;
                    self.app.flash.take_if(|flash| flash.until.is_some_and(|until| until <= cx.now));
                    screen.draw(|area, buffer| frame::draw(&mut self.app, area, buffer, &mut cx))?;
                    drawn_at = Instant::now();
                    draw_at = self.next_tick(&cx).map(|wait| drawn_at + wait);
                    continue;
                }
                event = screen.events.next() => match event {
                    Some(event) => self.step(|app, cx| event.map(|event| app.on_event(event, cx)))??,
                    None => return Ok(Exit::Quit),
                },
                event = self.client.next() => self.on_client_event(event.map_err(io::Error::other)?)?,
            }
            draw_at = Some(drawn_at + FRAME_GAP);
        }
    }

    /// Time alone changes the screen only while a session runs or a flash shows.
    fn next_tick(&self, cx: &Cx<'_>) -> Option<Duration> {
        let flash = self.app.flash.as_ref().and_then(|flash| flash.until).map(|until| until.since(cx.now));
        let clock =
            (self.app.is_connected && cx.state.sessions().next().is_some()).then_some(self.options.tick);
        flash.into_iter().chain(clock).min().map(|wait| wait.max(FRAME_GAP))
    }

    fn on_client_event(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Update(update) => self.step(|app, cx| app.on_update(&update, cx)),
            Event::Lost => self.step(|app, cx| app.on_connection(false, cx)),
            Event::Reconnected => self.step(|app, cx| app.on_connection(true, cx)),
            Event::Reply(ticket, result) => {
                let awaited = self.awaited.extract_if(.., |(own, _)| *own == ticket).next();
                awaited.map_or(Ok(()), |(_, awaited)| self.step(|app, cx| app.on_reply(awaited, result, cx)))
            }
        }
    }

    async fn hand_over(&mut self, action: LoopAction, desktop: &dyn Desktop) -> io::Result<()> {
        let result = match action {
            LoopAction::Shell(worktree, variables) => desktop.shell(&worktree, &variables).await,
            LoopAction::Coli(args) => desktop.run_coli(&args).await,
            LoopAction::Attach { attachment, detach, then } => {
                let result = desktop.attach(&attachment).await;
                // Past the check for a connection: the conversation stays held until this has been sent.
                let then =
                    Box::new(|result: Result<_, coli_protocol::Error>, cx: &mut Cx<'_>| match result {
                        Ok(_) => then(cx),
                        Err(refusal) => cx.flash(Severity::Error, refusal.message),
                    });
                self.outputs.push_back(Output::Send(*detach, Awaited::Then(then)));
                result
            }
            LoopAction::EditText(text) => match desktop.edit_text(&text).await {
                Ok(edited) => {
                    self.app.form.iter_mut().for_each(|form| form.replace_text(&edited));
                    Ok(())
                }
                Err(words) => Err(words),
            },
            LoopAction::EditConfig => match desktop.edit_config().await {
                Ok(()) => {
                    Ok(self.step(|_, cx| cx.order(command::ReloadConfig::new(), present::daemon::RELOADED))?)
                }
                failed => failed,
            },
            LoopAction::Notify { .. } | LoopAction::Redraw | LoopAction::Exit(_) => Ok(()),
        };
        result.or_else(|words| self.step(|_, cx| cx.flash(Severity::Error, words)))
    }

    fn step<T>(&mut self, act: impl FnOnce(&mut App, &mut Cx<'_>) -> T) -> io::Result<T> {
        let mut cx = context(&self.client, &self.options)?;
        let result = act(&mut self.app, &mut cx);
        self.outputs.extend(self.app.settle(&mut cx));
        Ok(result)
    }
}

fn context<'a>(client: &'a Client, options: &'a Options) -> io::Result<Cx<'a>> {
    let mirror = client.mirror().ok_or_else(|| io::Error::other("the daemon has sent no snapshot"))?;
    Ok(Cx::new(mirror.state(), options, Timestamp::now()))
}
