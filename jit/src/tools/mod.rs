//! Shows JIT code to debuggers and profilers.

pub mod debugger;
pub mod perf;

/// Which of them a linker serves.
#[derive(Clone, Copy, Default)]
pub struct Tools {
    pub debugger: bool,
    pub perf_map: bool,
}
