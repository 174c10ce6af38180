//! A line on the terminal, once a compile has run for a second.

use gisel::Module;
use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_secs(1);
const REFRESH_INTERVAL: Duration = Duration::from_millis(200);

pub struct Progress<'a> {
    pub module: &'a Module,
    /// How many of its functions have been compiled.
    pub done: &'a AtomicUsize,
    pub start: Instant,
}

impl Progress<'_> {
    pub fn show<R>(self, work: impl FnOnce() -> R) -> R {
        let Progress { module, done, start } = self;
        if !stderr().is_terminal() {
            return work();
        }
        let (running, ended) = mpsc::channel::<()>();
        let show = move || {
            let total = module.symbols().filter(|(_, symbol)| symbol.is_function()).count();
            let mut wait = DELAY.saturating_sub(start.elapsed());
            let mut width = 0;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let line = format!(
                    "compiling: {} of {total} functions, {} s",
                    done.load(Relaxed).min(total),
                    start.elapsed().as_secs()
                );
                write!(stderr(), "\r{line}").ok();
                wait = REFRESH_INTERVAL;
                width = line.len();
            }
            if width > 0 {
                write!(stderr(), "\r{:width$}\r", "").ok();
            }
        };
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, show).ok();
            let result = work();
            // Closing the channel ends the other thread.
            drop(running);
            result
        })
    }
}
