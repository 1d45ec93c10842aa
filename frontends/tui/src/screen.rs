//! The terminal, taken over and given back, also after a panic.

use std::io::{self, BufWriter, Stdout};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EventStream};
use crossterm::style::Print;
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use ratatui::backend::{Backend, ClearType, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;

/// Clicks and the wheel, in SGR form. crossterm's own command also reports every move of the pointer.
const REPORT_CLICKS: &str = "\x1b[?1000h\x1b[?1006h";

/// There is one terminal for the process, and a panic hook can be given nothing else.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Dropping it gives the terminal back.
pub struct Screen {
    pub events: EventStream,
    backend: CrosstermBackend<BufWriter<Stdout>>,
    shown: Buffer,
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                give_back();
                report(panic);
            }));
        });
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let mut screen = Self { events: EventStream::new(), backend, shown: Buffer::default() };
        execute!(
            screen.backend,
            EnterAlternateScreen,
            EnableBracketedPaste,
            Print(REPORT_CLICKS),
            cursor::Hide
        )?;
        Ok(screen)
    }

    /// Has the next frame paint everything.
    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    /// Writes the cells that have changed. If none has, it writes nothing at all.
    pub fn draw(&mut self, paint: impl FnOnce(Rect, &mut Buffer)) -> io::Result<()> {
        let area = Rect::from((ratatui::layout::Position::ORIGIN, self.backend.size()?));
        let mut next = Buffer::empty(area);
        paint(area, &mut next);
        if next == self.shown {
            return Ok(());
        }
        queue!(self.backend, BeginSynchronizedUpdate)?;
        if self.shown.area != area {
            self.backend.clear_region(ClearType::All)?;
            self.shown = Buffer::empty(area);
        }
        self.wipe_doubtful_lines(&next)?;
        self.backend.draw(self.shown.diff(&next).into_iter())?;
        self.shown = next;
        execute!(self.backend, EndSynchronizedUpdate)
    }

    /// Terminals disagree on the width of joined emoji and flags, so nobody knows which cells one has
    /// covered. A line that changes with one in it is painted whole.
    fn wipe_doubtful_lines(&mut self, next: &Buffer) -> io::Result<()> {
        let width = usize::from(next.area.width).max(1);
        let is_cluster = |cell: &Cell| cell.symbol().chars().nth(1).is_some();
        for ((old, new), y) in self.shown.content.chunks_mut(width).zip(next.content.chunks(width)).zip(0..) {
            if old != new && old.iter().chain(new).any(is_cluster) {
                queue!(
                    self.backend,
                    cursor::MoveTo(0, y),
                    terminal::Clear(terminal::ClearType::CurrentLine)
                )?;
                old.fill(Cell::EMPTY);
            }
        }
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // These fail only when the terminal is gone, and then there is nowhere to say so.
        execute!(
            io::stdout(),
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        )
        .ok();
        terminal::disable_raw_mode().ok();
    }
}
