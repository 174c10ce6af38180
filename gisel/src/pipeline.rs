//! The driver: takes each function through the stages, on as many threads as it is given.
//!
//! A worker reads one body at a time into the same memory, so a module's IR is never all in memory at once. Functions
//! share nothing that they could change, and results are put in the order of their symbols, so the output does not
//! depend on the threads.

use crate::native::{self, Splitting};
use crate::optimize::{combine, tidy};
use crate::trace::Trace;
use crate::verify::Verifier;
use crate::{
    Attributes, Definition, Function, Module, Program, Result, Signature, Stage, SymbolId, Tables, Target, Timings,
    banks, legalize, prepare, select, verify,
};
use rayon::prelude::*;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// A module with at most this many functions and instructions is small, and leaves its memory to the thread's next one.
const FEW_FUNCTIONS: usize = 8;
const FEW_INSTRUCTIONS: usize = 1 << 17;

/// Compiles programs for one target.
pub struct Compiler<'a, T: ?Sized> {
    target: &'a T,
    pub(crate) optimize: bool,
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

/// One thread's memory.
#[derive(Default)]
pub(crate) struct Worker {
    pub function: Function,
    /// The signature that it was read with.
    pub signature: Option<Signature>,
    verifier: Verifier,
    legalizer: legalize::State,
    selector: select::State,
    pub native: native::Workspace,
    pub tables: Option<(Option<Arc<str>>, Arc<Tables>)>,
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
        for (id, function) in self.each_function(program, stage, |worker| Ok(worker.function.clone()))? {
            module[id].definition = Definition::Function(Box::new(function));
        }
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

    pub(crate) fn each_function<R: Send>(
        &self,
        program: &impl Program,
        until: Stage,
        finish: impl Fn(&mut Worker) -> Result<R> + Sync,
    ) -> Result<Vec<(SymbolId, R)>> {
        let module = program.module();
        verify::symbols(module)?;
        let mut ids: Vec<SymbolId> =
            module.symbols().filter(|(_, symbol)| symbol.is_function()).map(|(id, _)| id).collect();
        if self.threads > 1 {
            ids.sort_by_cached_key(|&id| std::cmp::Reverse(program.size(id)));
        }
        // Only the functions after one that has failed are left out, so the first error in the module is always found.
        let next = AtomicUsize::new(0);
        let failed = AtomicUsize::new(usize::MAX);
        let is_small = ids.len() <= FEW_FUNCTIONS;
        let work = |_| {
            let mut worker = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_default();
            let mut read = program.bodies();
            let mut done = Vec::new();
            while let Some(&id) = ids.get(next.fetch_add(1, Relaxed)) {
                if id.index() > failed.load(Relaxed) {
                    continue;
                }
                worker.function.clear();
                let result = self.time("read", || read(id, &mut worker.function));
                let result = result
                    .and_then(|()| self.stages(program, id, &mut worker, until))
                    .and_then(|()| finish(&mut worker));
                if let Some(count) = self.progress {
                    count.fetch_add(1, Relaxed);
                }
                if result.is_err() {
                    failed.fetch_min(id.index(), Relaxed);
                }
                done.push((id, result.map_err(|error| error.at(module[id].location).in_function(module[id].name()))));
            }
            if is_small && worker.function.inst_count() < FEW_INSTRUCTIONS && done.iter().all(|entry| entry.1.is_ok()) {
                worker.tables = None;
                IDLE.try_with(|idle| idle.set(Some(worker))).ok();
            }
            done
        };
        let mut done = match self.threads.min(ids.len()) {
            0 | 1 => work(0),
            threads => (0..threads).into_par_iter().flat_map_iter(work).collect(),
        };
        done.sort_by_cached_key(|entry| entry.0);
        done.into_iter().map(|(id, result)| Ok((id, result?))).collect()
    }

    fn stages(&self, program: &impl Program, symbol: SymbolId, worker: &mut Worker, until: Stage) -> Result<()> {
        let module = program.module();
        let Worker { function, signature, verifier, legalizer, selector, native, tables } = worker;
        let tables: &Tables = match tables {
            Some((features, tables)) if *features == function.features => tables,
            _ => {
                verifier.forget_legal();
                let fresh = self.target.tables(function.features.as_deref().unwrap_or(""))?;
                &tables.insert((function.features.clone(), fresh)).1
            }
        };
        if let Some(timings) = self.timings {
            timings.count(function);
        }
        let is_verified =
            program.is_verified(symbol) && self.start_after <= function.stage && function.labels.is_empty();
        function.stage = function.stage.max(self.start_after);
        *signature = function.signature();
        if function.attributes.contains(Attributes::SEGMENTS) && function.stage < Stage::Legalize && until > Stage::Read
        {
            verifier.function(module, function)?;
            (tables.flatten_segments)(function)?;
            function.attributes -= Attributes::SEGMENTS;
        }
        if function.stage == Stage::Banks {
            banks::assign(function, tables);
        }
        let is_prepared = until > Stage::Read && prepare::is_needed(function);
        let is_screened = !is_verified && !is_prepared && !self.optimize && self.trace.is_none();
        if is_verified {
            verifier.cfg.compute(function);
        } else {
            let is_legal = |opcode, types| tables.is_known_legal(opcode, types);
            self.time("verify", || verifier.screen(module, function, is_screened.then_some(&is_legal)))?;
        }
        match function.stage {
            Stage::Legalize | Stage::Banks => banks::check_legal(function, tables)?,
            Stage::Select | Stage::Allocate if tables.keeps_types() => banks::check_selected(function, tables)?,
            Stage::Select | Stage::Allocate => tables.check_addresses(function)?,
            _ => {}
        }
        if function.stage >= Stage::Select {
            tables.check_features(function)?;
        }
        let cfg = &mut verifier.cfg;
        if is_prepared {
            self.time("combine", || prepare::run(function, cfg))?;
        }
        let worklist = is_screened.then_some(&verifier.worklist);

        for &stage in Stage::ALL.iter().take(until as usize + 1).skip(function.stage as usize + 1) {
            let mut firings = Vec::new();
            let trace = self.trace.map(|_| &mut firings);
            let outcome = match stage {
                Stage::Combine if self.optimize => {
                    self.time("combine", || combine::run(function, tables, cfg, trace));
                    Ok(())
                }
                Stage::Read | Stage::Combine => Ok(()),
                Stage::Legalize => self.time("legalize", || {
                    legalize::run(function, tables, cfg, worklist, legalizer, trace)?;
                    if self.optimize {
                        tidy::run(function, tables, cfg);
                    }
                    Ok(())
                }),
                Stage::Banks => {
                    self.time("banks", || banks::assign(function, tables));
                    Ok(())
                }
                Stage::Select => self.time("select", || {
                    (tables.plan_frame)(function, tables);
                    select::run(module, function, tables, cfg, selector, trace)?;
                    if self.optimize && tables.has_variants {
                        select::fuse::run(function, tables, cfg, selector);
                    }
                    Ok(())
                }),
                Stage::Allocate => self.time("allocate", || native.allocate(function, tables, cfg, self.optimize)),
            };
            if let Some(trace) = self.trace {
                trace(Trace { module, symbol, function, stage, firings: &firings });
            }
            outcome?;
            function.stage = stage;
        }
        Ok(())
    }
}
