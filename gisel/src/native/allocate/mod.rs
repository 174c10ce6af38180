//! Register allocation.

mod local;
mod regional;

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
        if optimize && regional::run(function, tables, cfg, &mut self.regional)? {
            return Ok(());
        }
        local::run(function, &mut self.local)
    }
}
