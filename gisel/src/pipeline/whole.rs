//! `-O2` on a module in which one function may be inlined into another.
//!
//! 1. Each function that is needed is read, roughly simplified and kept. One that the optimizer passes over goes straight on to
//!    its result, so a module that is optimized already is never all in memory.
//! 2. The kept functions take in their callees, level by level. One that cannot be inlined itself goes on to its result.
//! 3. So do the others, if they are still needed.
//!
//! What becomes of a function depends only on the finished levels below it, and so not on the threads.

use super::calls::{Calls, Uses};
use super::reach::{Reach, add_names, add_references};
use super::stages::Progress;
use super::{Compiled, Compiler, Worker, in_order};
use crate::optimize::policy::{Callee, Growth, Summary, indirect_calls};
use crate::{Function, Module, Program, Result, Signature, Stage, SymbolId, Tables, Target};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// The size that inlining may copy in any module, and how many times the module's own size it may copy besides.
const BASE_BUDGET: usize = 500_000;
const BUDGET_FACTOR: usize = 16;
/// The most that one function may take in.
const MAX_ALLOWANCE: usize = 200_000;
/// What it may take in beyond the callees that it names, for those that it turns out to call.
const SPARE_ALLOWANCE: usize = 200;
/// How often a function is searched for calls, if inlining keeps bringing some that could not be inlined where they were.
const MAX_SEARCHES: usize = 4;

/// A function that waits for its callees or its callers.
struct Kept {
    function: Function,
    signature: Option<Signature>,
    tables: Arc<Tables>,
    summary: Summary,
    /// Whether value numbering would find no more.
    is_clean: bool,
}

/// What has been read of a symbol.
enum Body<R> {
    Kept(Box<Kept>),
    /// Its result, and the symbols that it refers to.
    Done(Result<R>, Vec<SymbolId>),
}

impl<R> Body<R> {
    fn kept(&self) -> Option<&Kept> {
        if let Body::Kept(kept) = self { Some(kept) } else { None }
    }

    /// The symbols that it calls, and those that it may use in other ways.
    fn references(&self) -> [&[SymbolId]; 2] {
        match self {
            Body::Kept(kept) => [&kept.summary.callees, &kept.summary.others],
            Body::Done(_, references) => [&[], references],
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The functions that have been reached and not yet read. The largest goes first, so that the threads end together.
struct Frontier<'m> {
    reach: Reach<'m>,
    ready: BinaryHeap<(usize, Reverse<SymbolId>)>,
    /// How many threads are at a function, which may lead to more.
    busy: usize,
}

/// A thread's hold on one function of the frontier.
struct Claim<'a, 'm>(&'a Mutex<Frontier<'m>>, &'a Condvar, SymbolId);

impl<'a, 'm> Claim<'a, 'm> {
    /// Waits until there is a function, or until there will be none.
    fn next(frontier: &'a Mutex<Frontier<'m>>, change: &'a Condvar) -> Option<Self> {
        let must_wait = |own: &mut Frontier| own.ready.is_empty() && own.busy > 0;
        let mut own = change.wait_while(lock(frontier), must_wait).unwrap_or_else(PoisonError::into_inner);
        let (_, Reverse(id)) = own.ready.pop()?;
        own.busy += 1;
        Some(Claim(frontier, change, id))
    }
}

impl Drop for Claim<'_, '_> {
    fn drop(&mut self) {
        let mut own = lock(self.0);
        own.busy -= 1;
        self.1.notify_all();
    }
}

/// What the three steps share.
struct Job<'a, T: ?Sized, P, F> {
    compiler: &'a Compiler<'a, T>,
    program: &'a P,
    module: &'a Module,
    until: Stage,
    finish: F,
    /// The memory of the threads that are between two steps.
    workers: Mutex<Vec<Worker>>,
}

impl<T: Target + ?Sized> Compiler<'_, T> {
    pub(super) fn whole_module<R: Send + Sync>(
        &self,
        program: &impl Program,
        until: Stage,
        finish: impl Fn(&mut Worker) -> Result<R> + Sync,
    ) -> Result<Compiled<R>> {
        let module = program.module();
        let job = Job { compiler: self, program, module, until, finish, workers: Mutex::new(vec![*Worker::idle()]) };
        let (mut bodies, reach) = job.read()?;
        let (inlined, dead) = match bodies.iter().flatten().any(|body| body.kept().is_some()) {
            true => (job.inline(&mut bodies, &reach.is_anchored), job.dead(&bodies)),
            false => (Vec::new(), reach.rest().collect()),
        };
        dead.iter().for_each(|id| bodies[id.index()] = None);
        let functions = job.complete(bodies)?;
        if let Some(worker) = lock(&job.workers).pop() {
            Box::new(worker).retire(functions.len() + dead.len());
        }
        Ok(Compiled { functions, dead, inlined })
    }
}

impl<'a, T: Target + ?Sized, P: Program, R: Send + Sync, F: Fn(&mut Worker) -> Result<R> + Sync> Job<'a, T, P, F> {
    /// Runs `work` on up to one thread for each of so many `items`.
    fn with_workers<I: Send>(&self, items: usize, work: impl Fn(&mut Worker) -> Vec<I> + Sync) -> Vec<I> {
        self.compiler.on_threads(items, || {
            let spare = lock(&self.workers).pop();
            let mut worker = spare.unwrap_or_default();
            let results = work(&mut worker);
            lock(&self.workers).push(worker);
            results
        })
    }

    /// Runs `work` on each of `items`, which are started in their order.
    fn each<I: Send, O: Send>(&self, items: Vec<I>, work: impl Fn(&mut Worker, I) -> O + Sync) -> Vec<O> {
        let (count, queue) = (items.len(), Mutex::new(items.into_iter()));
        self.with_workers(count, |worker| {
            std::iter::from_fn(|| lock(&queue).next()).map(|item| work(worker, item)).collect()
        })
    }

    /// Reads the functions that are needed, by symbol. The others are only verified.
    fn read(&self) -> Result<(Vec<Option<Body<R>>>, Reach<'a>)> {
        let Job { compiler, program, module, .. } = *self;
        let mut ready = BinaryHeap::new();
        let reach = Reach::new(module, compiler.discards_data, |id| ready.push((program.size(id), Reverse(id))));
        let (frontier, change) = (Mutex::new(Frontier { reach, ready, busy: 0 }), Condvar::new());
        let mut done = self.with_workers(module.symbols().len(), |worker| {
            let mut read = program.bodies();
            let mut done = Vec::new();
            while let Some(claim) = Claim::next(&frontier, &change) {
                let id = claim.2;
                let admitted = compiler.admit(program, &mut read, id, worker, self.until);
                let announce = |references: &[SymbolId]| {
                    let Frontier { reach, ready, .. } = &mut *lock(&frontier);
                    reach.extend(references, |id| ready.push((program.size(id), Reverse(id))));
                };
                done.push((id, self.start(id, worker, admitted, announce)));
            }
            done
        });
        let reach = frontier.into_inner().unwrap_or_else(PoisonError::into_inner).reach;
        let unneeded: Vec<SymbolId> = reach.rest().filter(|&id| module[id].is_function()).collect();
        let (count, unneeded) = (unneeded.len(), Mutex::new(unneeded.into_iter()));
        done.extend(self.with_workers(count, |worker| {
            let mut read = program.bodies();
            let verify = |id| {
                let admitted = compiler.admit(program, &mut read, id, worker, Stage::Read);
                (id, compiler.conclude(module, id, worker, admitted, |_| Ok(None)))
            };
            std::iter::from_fn(|| lock(&unneeded).next()).map(verify).collect()
        }));
        let mut bodies: Vec<_> = module.symbols().map(|_| None).collect();
        for (id, body) in in_order(done)? {
            bodies[id.index()] = body;
        }
        Ok((bodies, reach))
    }

    /// Keeps or completes the function `id`, which has just been `admitted`. It gives `announce` what that refers to.
    fn start(
        &self,
        id: SymbolId,
        worker: &mut Worker,
        admitted: Result<()>,
        announce: impl Fn(&[SymbolId]),
    ) -> Result<Option<Body<R>>> {
        let Job { compiler, module, .. } = *self;
        if admitted.is_ok() && compiler.passes_for(&worker.function).has_optimizer() {
            let tables = compiler.tables_of(worker)?;
            let mut context = compiler.context(module, &tables, &worker.function);
            let is_clean = compiler.time("optimize", || {
                worker.optimizer.start(&mut worker.function, &mut worker.verifier.cfg);
                worker.optimizer.simplify_roughly(&mut worker.function, &mut context)
            });
            compiler.settle(id, worker, &mut context);
            let (function, signature) = (worker.function.clone(), worker.signature.take());
            let body = Body::Kept(Box::new(Kept {
                summary: self.summarize(&function, 0),
                function,
                signature,
                tables,
                is_clean,
            }));
            body.references().into_iter().for_each(announce);
            return Ok(Some(body));
        } else if !module[id].is_function() {
            // A copy for inlining that cannot be read, or is not wanted, leaves an import.
            return Ok(None);
        }
        let mut references = Vec::new();
        let outcome = admitted.and_then(|()| {
            add_references(module, &worker.function, &mut references);
            announce(&references);
            compiler.advance(module, id, worker, self.until, Progress::Admitted)
        });
        Ok(Some(Body::Done(Ok(compiler.conclude(module, id, worker, outcome, &self.finish)?), references)))
    }

    fn summarize(&self, function: &Function, depth: u32) -> Summary {
        let mut summary = self.compiler.time("inline", || Summary::of(function, depth));
        add_names(self.module, function, &mut summary.others);
        summary
    }

    /// Inlines calls throughout `bodies`, and gives the functions that it has copied.
    fn inline(&self, bodies: &mut [Option<Body<R>>], is_anchored: &[bool]) -> Vec<SymbolId> {
        let summaries: Vec<_> = bodies.iter().map(|body| Some(&body.as_ref()?.kept()?.summary)).collect();
        let references = bodies.iter().flatten().map(Body::references);
        let calls = Calls::new(self.module, &summaries, references.clone(), is_anchored);
        let mut uses = Uses::new(is_anchored);
        references.for_each(|own| uses.add(own));
        let mut budget = BASE_BUDGET + BUDGET_FACTOR * summaries.iter().flatten().map(|own| own.size).sum::<usize>();
        let mut inlined = Vec::new();
        for level in calls.levels() {
            let size =
                |id: &SymbolId| bodies[id.index()].as_ref().and_then(Body::kept).map_or(0, |own| own.summary.size);
            let mut grant = |id: &SymbolId| {
                let allowance = (2 * calls.candidates(*id).map(|own| size(&own)).sum::<usize>() + SPARE_ALLOWANCE)
                    .min(MAX_ALLOWANCE)
                    .min(budget);
                budget -= allowance;
                allowance
            };
            let allowances: Vec<usize> = level.iter().map(&mut grant).collect();
            let take = |(&id, allowance): (&SymbolId, usize)| match bodies[id.index()].take() {
                Some(Body::Kept(kept)) => Some((id, kept, Growth { allowance, ..Growth::default() })),
                _ => None,
            };
            let callers: Vec<_> = level.iter().zip(allowances).filter_map(take).collect();
            let ready = |id: SymbolId| {
                let own = bodies[id.index()].as_ref()?.kept().filter(|_| calls.is_below(id, level[0]))?;
                Some(Callee {
                    function: &own.function,
                    tables: &own.tables,
                    summary: &own.summary,
                    has_one_call: calls.has_one_call(id),
                })
            };
            let grown = self.each(callers, |worker, (id, kept, mut growth)| {
                let former = [&kept.summary.callees[..], &kept.summary.others].concat();
                (id, self.grow(id, kept, calls.has_one_call(id), worker, &mut growth, ready), growth, former)
            });
            let mut released = Vec::new();
            for (id, body, growth, former) in grown {
                uses.add(body.references());
                bodies[id.index()] = Some(body);
                budget += growth.allowance;
                inlined.extend(growth.inlined);
                released.extend(former);
            }
            // A body goes as soon as nothing needs it, which keeps the peak of memory low.
            while let Some(id) = released.pop() {
                if let Some(body) = bodies[id.index()].take_if(|_| uses.release(id)) {
                    released.extend(body.references().concat());
                }
            }
        }
        inlined.sort_unstable();
        inlined.dedup();
        inlined
    }

    /// Inlines the callees of the function `id`, and simplifies it. It stays `kept` only if it may be inlined in turn.
    fn grow<'k>(
        &self,
        id: SymbolId,
        mut kept: Box<Kept>,
        has_one_call: bool,
        worker: &mut Worker,
        growth: &mut Growth,
        ready: impl Fn(SymbolId) -> Option<Callee<'k>>,
    ) -> Body<R> {
        let Job { compiler, module, .. } = *self;
        let tables = kept.tables.clone();
        let mut context = compiler.context(module, &tables, &kept.function);
        // What a small function took in for nothing would keep it from being inlined, or be copied with it.
        let is_copied = !has_one_call && kept.summary.is_small(module, id);
        let mut is_as_kept = true;
        worker.function.copy_from(&kept.function);
        for search in 0..MAX_SEARCHES {
            // A call that has come with an inlined body is no longer the only one.
            let may_be_only = search == 0 && !is_copied;
            let callee = |id| ready(id).map(|own| Callee { has_one_call: own.has_one_call && may_be_only, ..own });
            let Worker { function, optimizer, .. } = worker;
            let has_inlined =
                compiler.time("inline", || optimizer.inline(function, &mut context, (&kept.summary, growth), callee));
            let indirect = if has_inlined { indirect_calls(function) } else { 0 };
            if !has_inlined && search > 0
                || !compiler
                    .time("optimize", || optimizer.simplify(function, &mut context, kept.is_clean && !has_inlined))
            {
                break;
            }
            compiler.settle(id, worker, &mut context);
            kept.summary = self.summarize(&worker.function, growth.depth);
            is_as_kept = false;
            let has_new_callees = indirect > 0 && indirect_calls(&worker.function) < indirect;
            if !std::mem::take(&mut growth.has_upgraded_calls) && !has_new_callees {
                break;
            }
        }
        if !module[id].is_function() || kept.summary.is_candidate(module, id, has_one_call) {
            if !is_as_kept {
                kept.function = worker.function.clone();
            }
            return Body::Kept(kept);
        }
        let references = [&kept.summary.callees[..], &kept.summary.others].concat();
        Body::Done(self.finish(id, *kept, worker), references)
    }

    /// The result of the function `id`, which `worker` has, and which has been `kept`.
    fn finish(&self, id: SymbolId, kept: Kept, worker: &mut Worker) -> Result<R> {
        let Job { compiler, module, .. } = *self;
        worker.signature = kept.signature;
        drop(kept.function);
        let outcome = compiler.advance(module, id, worker, self.until, Progress::Simplified);
        compiler.conclude(module, id, worker, outcome, &self.finish)
    }

    /// The definitions that nothing needs any more.
    fn dead(&self, bodies: &[Option<Body<R>>]) -> Vec<SymbolId> {
        let mut pending = Vec::new();
        let mut reach = Reach::new(self.module, self.compiler.discards_data, |id| pending.push(id));
        while let Some(id) = pending.pop() {
            for references in
                bodies[id.index()].iter().filter(|_| self.module[id].is_function()).flat_map(Body::references)
            {
                reach.extend(references, |id| pending.push(id));
            }
        }
        reach.rest().collect()
    }

    /// The results of all `bodies`.
    fn complete(&self, bodies: Vec<Option<Body<R>>>) -> Result<Vec<(SymbolId, R)>> {
        let mut done = Vec::new();
        let mut waiting = Vec::new();
        for ((id, symbol), body) in self.module.symbols().zip(bodies) {
            match body {
                Some(Body::Done(result, _)) => done.push((id, result)),
                Some(Body::Kept(kept)) if symbol.is_function() => waiting.push((id, kept)),
                _ => {}
            }
        }
        waiting.sort_by_key(|(_, kept)| Reverse(kept.summary.size));
        done.extend(self.each(waiting, |worker, (id, kept)| {
            worker.function.copy_from(&kept.function);
            (id, self.finish(id, *kept, worker))
        }));
        in_order(done)
    }
}
