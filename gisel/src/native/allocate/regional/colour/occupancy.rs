//! Which registers are in use at each position. This stands in for an interference graph.

use crate::RegisterSet;
use crate::lists::refill;
use crate::native::allocate::regional::live::Span;
use std::ops::Range;

/// The number of positions that share a summary, so that a long span costs one step for each so many.
pub const CHUNK: usize = 32;

#[derive(Clone, Copy, Default)]
struct Summary {
    /// The registers that are in use at some position of the chunk.
    somewhere: RegisterSet,
    /// The registers that are in use at all its positions, and that its cells leave out.
    everywhere: RegisterSet,
}

/// A set of registers for each position.
#[derive(Default)]
pub struct Occupancy {
    cells: Vec<RegisterSet>,
    chunks: Vec<Summary>,
}

/// Each chunk that `span` touches, with the cells that it has there.
#[inline]
fn parts(span: Span) -> impl Iterator<Item = (usize, Range<usize>)> {
    let start = span.start as usize;
    let end = span.end as usize;
    (start / CHUNK..end.div_ceil(CHUNK)).map(move |at| (at, start.max(at * CHUNK)..end.min((at + 1) * CHUNK)))
}

#[inline]
fn union(cells: &[RegisterSet]) -> RegisterSet {
    cells.iter().fold(RegisterSet::EMPTY, |all, &cell| all | cell)
}

impl Occupancy {
    pub fn reset(&mut self, positions: usize) {
        refill(&mut self.cells, positions.next_multiple_of(CHUNK), RegisterSet::EMPTY);
        refill(&mut self.chunks, positions.div_ceil(CHUNK), Summary::default());
    }

    /// The registers that are in use at `position`. Past the last chunk, that is all of them.
    #[inline]
    pub fn at(&self, position: u32) -> RegisterSet {
        match self.cells.get(position as usize) {
            Some(&cell) => cell | self.chunks[position as usize / CHUNK].everywhere,
            None => RegisterSet::ALL,
        }
    }

    /// The registers that are in use anywhere in `span`.
    #[inline]
    pub fn within(&self, span: Span) -> RegisterSet {
        let mut all = RegisterSet::EMPTY;
        for (at, cells) in parts(span) {
            let summary = self.chunks[at];
            if cells.len() == CHUNK || (summary.somewhere - all).is_empty() {
                all |= summary.somewhere;
            } else {
                all |= summary.everywhere | union(&self.cells[cells]);
            }
        }
        all
    }

    #[inline]
    pub fn add(&mut self, span: Span, registers: RegisterSet) {
        for (at, cells) in parts(span) {
            self.chunks[at].somewhere |= registers;
            if cells.len() == CHUNK {
                self.chunks[at].everywhere |= registers;
            } else {
                for cell in &mut self.cells[cells] {
                    *cell |= registers;
                }
            }
        }
    }

    /// Frees every register in `span`.
    pub fn clear(&mut self, span: Span) {
        for (at, cells) in parts(span) {
            let chunk = at * CHUNK..(at + 1) * CHUNK;
            let everywhere = self.chunks[at].everywhere;
            for cell in &mut self.cells[chunk.clone()] {
                *cell |= everywhere;
            }
            self.cells[cells].fill(RegisterSet::EMPTY);
            self.chunks[at] = Summary { somewhere: union(&self.cells[chunk]), everywhere: RegisterSet::EMPTY };
        }
    }
}
