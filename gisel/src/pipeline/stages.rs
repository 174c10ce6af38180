//! The way of one function through the stages.

use super::Compiler;
use crate::optimize::combine::{self, Repertoire};
use crate::optimize::{Context, Log, Optimizer, drop_queries, tidy};
use crate::trace::{Firing, Trace};
use crate::verify::Verifier;
use crate::{
    Attributes, BodyReader, Error, Function, Module, Passes, Program, Result, Signature, Stage, SymbolId, Tables,
    Target, banks, legalize, native, prepare, select,
};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A function that has had no more instructions than this is not compacted unless it is kept.
const FEW_TO_COMPACT: usize = 512;

/// One thread's memory.
#[derive(Default)]
pub(crate) struct Worker {
    pub function: Function,
    /// The signature that it was read with.
    pub signature: Option<Signature>,
    pub(super) verifier: Verifier,
    /// Whether the verifier has listed the instructions that the legalizer must look at.
    is_screened: bool,
    pub(super) optimizer: Optimizer,
    legalizer: legalize::State,
    selector: select::State,
    pub native: native::Workspace,
    pub tables: Option<(Option<Arc<str>>, Arc<Tables>)>,
    /// The most instructions that a function has been read with.
    pub(super) largest: usize,
}

/// How far the function of a worker has come.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    /// It is verified, and the verifier has its CFG.
    Admitted,
    /// It is simplified and compact, and no CFG is known.
    Simplified,
}

impl<T: Target + ?Sized> Compiler<'_, T> {
    /// The tables for the function of `worker`.
    pub(super) fn tables_of(&self, worker: &mut Worker) -> Result<Arc<Tables>> {
        let features = &worker.function.features;
        if let Some((_, tables)) = worker.tables.as_ref().filter(|known| known.0 == *features) {
            return Ok(tables.clone());
        }
        worker.verifier.forget_legal();
        let fresh = self.target.tables(features.as_deref().unwrap_or(""))?;
        worker.tables = Some((features.clone(), fresh.clone()));
        Ok(fresh)
    }

    /// The passes that `function` has yet to go through.
    pub(super) fn passes_for(&self, function: &Function) -> Passes {
        if self.optimize && function.stage == Stage::Read {
            Passes::for_function(self.passes, function)
        } else {
            Passes::empty()
        }
    }

    pub(super) fn context<'a>(&self, module: &'a Module, tables: &'a Tables, function: &Function) -> Context<'a> {
        Context { module, tables, passes: self.passes_for(function), log: Log(self.trace.map(|_| Vec::new())) }
    }

    pub(super) fn report(
        &self,
        module: &Module,
        symbol: SymbolId,
        function: &Function,
        stage: Stage,
        firings: &[Firing],
    ) {
        if let Some(trace) = self.trace {
            trace(Trace { module, symbol, function, stage, firings });
        }
    }

    /// Reports what the optimizer has done to the function of `worker`, and compacts that.
    pub(super) fn settle(&self, symbol: SymbolId, worker: &mut Worker, context: &mut Context) {
        if let Some(firings) = &mut context.log.0 {
            self.report(context.module, symbol, &worker.function, Stage::Combine, firings);
            firings.clear();
        }
        self.time("optimize", || worker.optimizer.compact(&mut worker.function));
    }

    /// Reads and verifies the body of `symbol`, and prepares it for the stages up to `until`.
    pub(super) fn admit(
        &self,
        program: &impl Program,
        read: &mut BodyReader,
        symbol: SymbolId,
        worker: &mut Worker,
        until: Stage,
    ) -> Result<()> {
        let module = program.module();
        worker.function.clear();
        self.time("read", || read(symbol, &mut worker.function))?;
        let tables = &*self.tables_of(worker)?;
        let Worker { function, verifier, is_screened, largest, .. } = worker;
        *largest = function.inst_count().max(*largest);
        if let Some(timings) = self.timings {
            timings.count(function);
        }
        let is_verified =
            program.is_verified(symbol) && self.start_after <= function.stage && function.labels.is_empty();
        function.stage = function.stage.max(self.start_after);
        worker.signature = function.signature();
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
        *is_screened = !is_verified && !is_prepared && !self.optimize && self.trace.is_none();
        if is_verified {
            verifier.cfg.compute(function);
        } else {
            let is_legal = |opcode, types| tables.is_known_legal(opcode, types);
            self.time("verify", || verifier.screen(module, function, is_screened.then_some(&is_legal)))?;
        }
        function.debug.iter().filter(|_| self.optimize).try_for_each(|body| body.check_scopes())?;
        match function.stage {
            Stage::Legalize | Stage::Banks => banks::check_legal(function, tables)?,
            Stage::Select | Stage::Allocate if tables.keeps_types() => banks::check_selected(function, tables)?,
            Stage::Select | Stage::Allocate => tables.check_addresses(function)?,
            _ => {}
        }
        if function.stage >= Stage::Select {
            tables.check_features(function)?;
        }
        if is_prepared {
            self.time("combine", || prepare::run(function, &mut verifier.cfg))?;
        }
        Ok(())
    }

    /// Runs the optimizer's passes that are left, and gives the verifier the CFG.
    fn run_optimizer(&self, symbol: SymbolId, worker: &mut Worker, context: &mut Context, progress: Progress) {
        if progress == Progress::Admitted {
            self.time("optimize", || {
                let Worker { function, verifier, optimizer, .. } = worker;
                optimizer.start(function, &mut verifier.cfg);
                let is_clean = optimizer.simplify_roughly(function, context);
                optimizer.simplify(function, context, is_clean);
            });
        }
        let is_sparse = progress == Progress::Admitted && worker.function.inst_count() > FEW_TO_COMPACT;
        if is_sparse {
            self.settle(symbol, worker, context);
        }
        let Worker { function, verifier, optimizer, .. } = worker;
        self.time("optimize", || {
            if is_sparse || progress == Progress::Simplified {
                optimizer.resume(function);
            }
            optimizer.finish(function, context);
        });
        std::mem::swap(&mut optimizer.flow.cfg, &mut verifier.cfg);
        if cfg!(debug_assertions)
            && let Err(error) = crate::verify_function(context.module, function)
        {
            panic!("the optimizer has damaged `{}`: {error}", context.module[symbol].name().escape_ascii());
        }
    }

    /// Takes the function of `worker` through its stages, up to `until`.
    pub(super) fn advance(
        &self,
        module: &Module,
        symbol: SymbolId,
        worker: &mut Worker,
        until: Stage,
        progress: Progress,
    ) -> Result<()> {
        let tables = &*self.tables_of(worker)?;
        let mut context = self.context(module, tables, &worker.function);
        if until > Stage::Read && context.passes.has_optimizer() {
            self.run_optimizer(symbol, worker, &mut context, progress);
        }
        let Worker { function, verifier, is_screened, optimizer, legalizer, selector, native, .. } = worker;
        let cfg = &mut verifier.cfg;
        if until > Stage::Read && function.stage == Stage::Read && drop_queries(function, &mut context) {
            cfg.compute(function);
            *is_screened = false;
        }
        let worklist = is_screened.then_some(&verifier.worklist);
        let mut firings = context.log.0;
        for &stage in Stage::ALL.iter().take(until as usize + 1).skip(function.stage as usize + 1) {
            let trace = firings.as_mut();
            let outcome = match stage {
                Stage::Combine if context.passes.contains(Passes::COMBINE) => {
                    self.time("combine", || {
                        combine::run(function, tables, cfg, Repertoire::Late, &mut optimizer.folder, trace)
                    });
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
            if let Some(firings) = &mut firings {
                self.report(module, symbol, function, stage, firings);
                firings.clear();
            }
            outcome?;
            function.stage = stage;
        }
        Ok(())
    }

    /// The result for `symbol`, whose stages have had `outcome`.
    pub(super) fn conclude<R>(
        &self,
        module: &Module,
        symbol: SymbolId,
        worker: &mut Worker,
        outcome: Result<()>,
        finish: impl Fn(&mut Worker) -> Result<R>,
    ) -> Result<R> {
        let result = outcome.and_then(|()| finish(worker));
        if let Some(count) = self.progress {
            count.fetch_add(1, Relaxed);
        }
        let place =
            |error: Error| error.relocated(|location| worker.function.origin(location)).at(module[symbol].location);
        result.map_err(|error| place(error).in_function(module[symbol].name()))
    }
}
