//! Shares the work on one large module, if the caller is in a rayon pool. It never starts a thread.

use rayon::prelude::*;

/// The fewest items that one thread takes at a time.
const BATCH: usize = 32;

/// The threads that a piece of work may use.
#[derive(Clone, Copy)]
pub struct Threads {
    /// Whether there is more than the calling one.
    pub are_several: bool,
}

impl Threads {
    /// The threads of the current pool if the work `is_large` enough to wake them, and otherwise the calling one.
    pub fn when(is_large: bool) -> Threads {
        Threads { are_several: is_large && rayon::current_thread_index().is_some() }
    }

    /// Runs `a` and `b`.
    pub fn join<A: Send, B: Send>(self, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
        if self.are_several { rayon::join(a, b) } else { (a(), b()) }
    }

    /// Runs `each` on `items`, and gives the results in their order.
    pub fn map<T: Sync, R: Send>(self, items: &[T], each: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
        if self.are_several {
            items.par_iter().with_min_len(BATCH).map(each).collect()
        } else {
            items.iter().map(each).collect()
        }
    }
}
