//! Ends a TUI that cannot leave by itself when its terminal has gone.
//!
//! crossterm reads a closed terminal in an endless loop. If the interface's own thread is the one that
//! reads just then, it never sees the hangup, and would burn a processor for ever.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use crate::failure::Exit;

/// Ample for an interface that is not stuck to leave in good order.
const GRACE: Duration = Duration::from_secs(5);

/// It watches, on a thread of its own, until what it gives is dropped.
pub fn watch() -> io::Result<impl Sized> {
    let (guard, dropped) = oneshot::channel::<()>();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let is_stuck = async {
        signal(SignalKind::hangup())?.recv().await;
        tokio::time::sleep(GRACE).await;
        io::Result::Ok(())
    };
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                Ok(()) = is_stuck => std::process::exit(Exit::Failed as i32),
                _ = dropped => {}
            }
        });
    })?;
    Ok(guard)
}
