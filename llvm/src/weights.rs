//! Branch weights, of which only the lopsided ones are kept.

use crate::body::Body;
use gisel::text::Scanner;
use rustc_hash::FxHashMap;

/// How many times heavier one side must be.
const LOPSIDED: u64 = 20;

/// The expected value of the condition, for the number of each such node from `start` on.
fn gather(start: Scanner) -> FxHashMap<u64, bool> {
    let node = |at: usize| {
        let line = memchr::memrchr2(b'\n', b'\r', &start.text()[at.saturating_sub(32)..at])? + at.saturating_sub(32);
        let mut s = start.at(line);
        let number = s.eat(b'!').then(|| s.small_number())??;
        let mut weights = Vec::new();
        s = s.at(at + "\"branch_weights\"".len());
        while s.eat(b',') {
            if s.eat(b'!') {
                drop(s.string().ok()?)
            } else {
                weights.push((s.word(), s.number::<i64>().ok()? as u32).1)
            }
        }
        let [yes, no] = <[u32; 2]>::try_from(weights).ok()?.map(u64::from);
        (yes.max(no) > LOPSIDED * yes.min(no)).then_some((number, yes > no))
    };
    memchr::memmem::find_iter(start.rest(), b"\"branch_weights\"").filter_map(|at| node(start.offset() + at)).collect()
}

impl Body<'_, '_> {
    /// What the attachments that are next expect of a branch's condition.
    #[inline]
    pub fn expectation(&self) -> Option<bool> {
        let mut s = self.s;
        while s.eat(b',') && s.eat(b'!') {
            let (name, number) = (s.word(), s.eat(b'!').then(|| s.small_number())??);
            if name == b"prof" {
                return self.m.weights.get_or_init(|| gather(self.m.text.at(self.m.metadata))).get(&number).copied();
            }
        }
        None
    }
}
