//! Register allocation: from selected SSA to instructions on physical registers and stack slots.
//!
//! There are two allocators. [`local`] makes one pass over each block, and serves `-O0`. [`regional`] colours the whole
//! function, and serves `-O2` unless it declines a function. Both end in a forward walk that keeps track of the
//! [`registers`], satisfies each instruction's [`constraints`], and inserts [`moves`] ahead of it.

mod constraints;
mod local;
mod moves;
mod regional;
mod registers;
mod watch;

use crate::analysis::cfg::Cfg;
use crate::{Function, Result, Tables};

/// The memory of both allocators, kept from function to function.
#[derive(Default)]
pub(crate) struct Allocator {
    local: local::State,
    regional: regional::State,
}

impl Allocator {
    /// Gives the values of `function`, whose CFG is `cfg`, their registers and slots.
    pub fn run(&mut self, function: &mut Function, tables: &Tables, cfg: &mut Cfg, optimize: bool) -> Result<()> {
        let phis = watch::start(function);
        if optimize && regional::run(function, tables, cfg, &phis, &mut self.regional)? {
            return Ok(());
        }
        local::run(function, tables, cfg, &phis, &mut self.local)
    }
}
