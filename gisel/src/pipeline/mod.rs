//! The driver: takes each function through the stages, on as many threads as it is given.
//!
//! A worker reads one body at a time into the same memory, and takes it through the [`stages`]. Only the bodies that the
//! inliner may need are kept, in a compact form, until the [`whole`] module has been read. Results are put in the order of
//! their symbols, so the output does not depend on the threads.

mod calls;
mod reach;
mod stages;
mod whole;

pub(crate) use stages::Worker;

use crate::native::Splitting;
use crate::trace::Trace;
use crate::{Definition, Module, Passes, Program, Result, Stage, SymbolId, Target, Timings, Traits, verify};
use rayon::prelude::*;
use stages::Progress;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// A module with at most this many functions and instructions is small, and leaves its memory to the thread's next one.
const FEW_FUNCTIONS: usize = 8;
const FEW_INSTRUCTIONS: usize = 1 << 17;

/// Compiles programs for one target.
pub struct Compiler<'a, T: ?Sized> {
    target: &'a T,
    pub(crate) optimize: bool,
    passes: Option<Passes>,
    pub(crate) discards_data: bool,
    threads: usize,
    start_after: Stage,
    pub(crate) splitting: Splitting,
    pub(crate) writes_dwarf: bool,
    timings: Option<&'a Timings>,
    progress: Option<&'a AtomicUsize>,
    trace: Option<&'a (dyn Fn(Trace) + Sync)>,
}

impl<T: ?Sized> Clone for Compiler<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Compiler<'_, T> {}

/// What has become of the symbols of a program.
pub(crate) struct Compiled<R> {
    /// They are in the order of their symbols.
    pub functions: Vec<(SymbolId, R)>,
    /// The definitions that nothing needs.
    pub dead: Vec<SymbolId>,
    /// The functions that have been copied into others.
    pub inlined: Vec<SymbolId>,
}

thread_local! {
    /// The memory of this thread's last small compile. For a JIT, getting it anew would cost as much as the work.
    static IDLE: Cell<Option<Box<Worker>>> = const { Cell::new(None) };
}

impl<'a, T: Target + ?Sized> Compiler<'a, T> {
    /// A compiler that does not optimize and runs on the calling thread.
    pub fn new(target: &'a T) -> Self {
        Compiler {
            target,
            optimize: false,
            passes: None,
            discards_data: false,
            threads: 1,
            start_after: Stage::Read,
            splitting: Splitting::default(),
            writes_dwarf: true,
            timings: None,
            progress: None,
            trace: None,
        }
    }

    /// Whether to spend more time on faster code, as `-O2` does.
    pub fn optimize(self, optimize: bool) -> Self {
        Compiler { optimize, ..self }
    }

    /// Runs just `passes` when it optimizes, and also on the functions that another optimizer has seen.
    pub fn passes(self, passes: Passes) -> Self {
        Compiler { passes: Some(passes), ..self }
    }

    /// Compiles up to `threads` functions at once, in the current rayon pool.
    pub fn threads(self, threads: usize) -> Self {
        Compiler { threads: threads.max(1), ..self }
    }

    /// Takes the input to have been through `stage` already, whatever it says of itself.
    pub fn start_after(self, start_after: Stage) -> Self {
        Compiler { start_after, ..self }
    }

    /// Adds the time of each step to `timings`.
    pub fn timed(self, timings: &'a Timings) -> Self {
        Compiler { timings: Some(timings), ..self }
    }

    /// Adds one to `count` for each function that is done, for another thread to show.
    pub fn counted(self, count: &'a AtomicUsize) -> Self {
        Compiler { progress: Some(count), ..self }
    }

    /// Calls `trace` after each stage of each function, with the rules that fired.
    pub fn traced(self, trace: &'a (dyn Fn(Trace) + Sync)) -> Self {
        Compiler { trace: Some(trace), ..self }
    }

    /// The target that it compiles for.
    pub fn target(&self) -> &'a T {
        self.target
    }

    /// The module as it is after `stage`.
    pub fn run_until(&self, program: &impl Program, stage: Stage) -> Result<Module> {
        let mut module = program.module().clone();
        let compiled = self.each_function(program, stage, |worker| Ok(worker.function.clone()))?;
        for (id, function) in compiled.functions {
            module[id].definition = Definition::Function(Box::new(function));
        }
        module.discard(&compiled.dead);
        Ok(module)
    }

    pub(crate) fn time<R>(&self, step: &str, work: impl FnOnce() -> R) -> R {
        let start = self.timings.map(|timings| (timings, Instant::now()));
        let result = work();
        if let Some((timings, start)) = start {
            timings.add(step, start);
        }
        result
    }

    pub(crate) fn each_function<R: Send + Sync>(
        &self,
        program: &impl Program,
        until: Stage,
        finish: impl Fn(&mut Worker) -> Result<R> + Sync,
    ) -> Result<Compiled<R>> {
        let module = program.module();
        verify::symbols(module)?;
        let ids: Vec<SymbolId> =
            module.symbols().filter(|(_, symbol)| symbol.is_function()).map(|(id, _)| id).collect();
        let inlines =
            self.optimize && until > Stage::Read && self.passes.is_none_or(|own| own.contains(Passes::INLINE));
        if inlines && (ids.len() > 1 || module.symbols().any(|(_, symbol)| symbol.traits.contains(Traits::AVAILABLE))) {
            return self.whole_module(program, until, finish);
        }
        Ok(Compiled { functions: self.one_by_one(program, ids, until, finish)?, dead: Vec::new(), inlined: Vec::new() })
    }

    /// Takes each of the functions `ids` from its input to its result, and keeps no body.
    fn one_by_one<R: Send>(
        &self,
        program: &impl Program,
        mut ids: Vec<SymbolId>,
        until: Stage,
        finish: impl Fn(&mut Worker) -> Result<R> + Sync,
    ) -> Result<Vec<(SymbolId, R)>> {
        if self.threads > 1 {
            ids.sort_by_cached_key(|&id| std::cmp::Reverse(program.size(id)));
        }
        // Only the functions after one that has failed are left out, so the first error in the module is always found.
        let next = AtomicUsize::new(0);
        let failed = AtomicUsize::new(usize::MAX);
        let done = self.on_threads(ids.len(), || {
            let mut worker = Worker::idle();
            let mut read = program.bodies();
            let mut done = Vec::new();
            while let Some(&id) = ids.get(next.fetch_add(1, Relaxed)) {
                if id.index() > failed.load(Relaxed) {
                    continue;
                }
                let result = self.admit(program, &mut read, id, &mut worker, until);
                let result =
                    result.and_then(|()| self.advance(program.module(), id, &mut worker, until, Progress::Admitted));
                let result = self.conclude(program.module(), id, &mut worker, result, &finish);
                if result.is_err() {
                    failed.fetch_min(id.index(), Relaxed);
                }
                done.push((id, result));
            }
            if done.iter().all(|entry| entry.1.is_ok()) {
                worker.retire(ids.len());
            }
            done
        });
        in_order(done)
    }

    /// Runs `work` on as many threads as there are, but on no more than there are `items`, and joins what it gives.
    fn on_threads<I: Send>(&self, items: usize, work: impl Fn() -> Vec<I> + Sync) -> Vec<I> {
        match self.threads.min(items) {
            0 | 1 => work(),
            threads => (0..threads).into_par_iter().flat_map_iter(|_| work()).collect(),
        }
    }
}

/// The results in the order of their symbols, or else the first error among them.
fn in_order<R>(mut done: Vec<(SymbolId, Result<R>)>) -> Result<Vec<(SymbolId, R)>> {
    done.sort_by_cached_key(|entry| entry.0);
    done.into_iter().map(|(id, result)| Ok((id, result?))).collect()
}

impl Worker {
    fn idle() -> Box<Worker> {
        IDLE.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    /// Leaves its memory to the thread's next module, if this one with its count of `functions` was small.
    fn retire(mut self: Box<Worker>, functions: usize) {
        if functions <= FEW_FUNCTIONS && self.largest.max(self.function.inst_count()) < FEW_INSTRUCTIONS {
            self.tables = None;
            IDLE.try_with(|idle| idle.set(Some(self))).ok();
        }
    }
}
