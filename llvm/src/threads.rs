//! Shares the work on a large module's symbols, if the caller is in a rayon pool. It never starts a thread.

use rayon::prelude::*;

/// Less text than this is read sooner than another thread wakes up.
const WORTHWHILE: usize = 1 << 21;

#[derive(Clone, Copy)]
pub struct Threads {
    pub are_several: bool,
}

impl Threads {
    pub fn for_text(text: &[u8]) -> Threads {
        Threads { are_several: text.len() >= WORTHWHILE && rayon::current_thread_index().is_some() }
    }

    pub fn join<A: Send, B: Send>(self, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
        if self.are_several { rayon::join(a, b) } else { (a(), b()) }
    }

    pub fn map<T: Sync, R: Send>(self, items: &[T], each: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
        if self.are_several {
            items.par_iter().with_min_len(32).map(each).collect()
        } else {
            items.iter().map(each).collect()
        }
    }
}
