//! How long each step of the pipeline takes.

use crate::Function;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const STEPS: [&str; 12] = [
    "read", "verify", "optimize", "inline", "combine", "legalize", "banks", "select", "allocate", "encode", "lay out",
    "dwarf",
];

/// The time that each step has taken, summed over threads.
#[derive(Default)]
pub struct Timings {
    nanoseconds: [AtomicU64; STEPS.len()],
    instructions: AtomicU64,
}

impl Timings {
    /// Each step's name and time, in order.
    pub fn steps(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        STEPS.into_iter().zip(self.nanoseconds.iter().map(|time| Duration::from_nanos(time.load(Relaxed))))
    }

    /// How many gMIR instructions were read, constants and addresses left out.
    pub fn instructions(&self) -> u64 {
        self.instructions.load(Relaxed)
    }

    pub(crate) fn count(&self, function: &Function) {
        self.instructions.fetch_add(function.blocks().map(|block| function.insts(block).count() as u64).sum(), Relaxed);
    }

    pub(crate) fn add(&self, step: &str, start: Instant) {
        let index = STEPS.iter().position(|&name| name == step).expect("every step is listed");
        self.nanoseconds[index].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    }
}
