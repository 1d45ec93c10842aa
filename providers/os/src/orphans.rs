//! Keeping hold of the descendants whose parents have ended.

use std::io;

/// Runs `work` in a process that adopts its orphaned descendants, so that one which has cleared its
/// environment and left its session is still found. Call it from the main thread.
#[cfg(target_os = "linux")]
pub fn adopting_orphans<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    use std::thread;
    use std::time::Duration;

    use rustix::process::{WaitOptions, getpid, set_child_subreaper, wait};

    /// `__WNOTHREAD`. Orphans go to the main thread, so with this it never takes a child of `work`'s.
    const OWN_THREAD_ONLY: WaitOptions = WaitOptions::from_bits_retain(0x2000_0000);
    const REAP_INTERVAL: Duration = Duration::from_millis(500);

    set_child_subreaper(Some(getpid()))?;
    let (running, ended) = std::sync::mpsc::channel::<()>();
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, move || {
            let _running = running;
            work()
        })?;
        while ended.recv_timeout(REAP_INTERVAL) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
            while let Ok(Some(_)) = wait(WaitOptions::NOHANG | OWN_THREAD_ONLY) {}
        }
        Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Runs `work`. Only Linux lets a process adopt orphans.
#[cfg(not(target_os = "linux"))]
pub fn adopting_orphans<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    Ok(work())
}
