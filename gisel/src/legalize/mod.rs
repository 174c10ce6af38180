//! The legalizer: rewrites a function until the target's tables call every instruction legal.
//!
//! Blocks are walked so that definitions come before uses. An illegal instruction is replaced in place by new generic
//! instructions, and the walk goes on with the first of them, so nothing recurses.
//!
//! A value whose type is in no bank never survives. Its definition records its [`parts`], and the few opcodes that
//! move bits between types ([`split`]) read those, so there are no merges and unmerges to clean up afterwards.

mod actions;
mod calls;
mod carriers;
mod cost;
mod decide;
pub(crate) mod implied;
mod libcall;
mod memory;
mod parts;
mod refusal;
mod split;
mod trace;

pub(crate) use cost::seconds;
pub use cost::{Cost, Support};
pub use decide::{Decision, Query};

use crate::analysis::cfg::Cfg;
use crate::dsl::{Action, Field};
use crate::ir::edits::Edits;
use crate::trace::Firing;
use crate::verify::{self, Worklist};
use crate::{Block, Builder, Error, Flags, Function, Inst, Location, Result, Tables, Type, Value};
use std::cell::Cell;

/// The size that any function may grow to, which the later stages handle within 1 GiB.
const GROWTH: usize = 3 << 18;
/// How many times its own size a large function may grow to.
const GROWTH_FACTOR: usize = 16;
/// How many operands or parts take the memory of an instruction, in the stages that follow.
const OPERANDS_PER_INSTRUCTION: usize = 16;

/// The legalizer's memory, kept from function to function.
#[derive(Default)]
pub(crate) struct State {
    parts: parts::Parts,
    blocks: Vec<Block>,
    results: Vec<Value>,

    /// The phis that were split, each with the phis that replace it.
    phis: Vec<(Inst, Vec<Value>)>,
}

struct Legalizer<'a> {
    b: Builder<'a>,
    tables: &'a Tables,
    state: &'a mut State,
    /// The memory that receives the function's results, if its caller provides some.
    return_slot: Option<Value>,
    /// The type that was last taken apart, with its layout.
    last_layout: Cell<(Type, Option<(Type, u32)>)>,
    trace: Option<&'a mut Vec<Firing>>,
    /// The greatest [`size`] that the function may reach.
    limit: usize,
}

/// The instructions that `function` has had, with an allowance for long lists of operands.
fn size(function: &Function, state: &State) -> usize {
    function.inst_count() + (function.pool.len() + state.parts.size()) / OPERANDS_PER_INSTRUCTION
}

/// Legalizes `function`, whose CFG is `cfg`, and keeps that current.
///
/// With a `worklist`, it takes the instructions that are not on it to be legal.
pub(crate) fn run(
    function: &mut Function,
    tables: &Tables,
    cfg: &mut Cfg,
    worklist: Option<&Worklist>,
    state: &mut State,
    trace: Option<&mut Vec<Firing>>,
) -> Result<()> {
    cfg.clear_unreachable(function);
    function.has_replaced = false;
    state.parts.clear();
    state.phis.clear();
    state.blocks.clear();
    state.blocks.extend(cfg.post_order());
    let limit = (GROWTH_FACTOR * size(function, state)).clamp(GROWTH, verify::MAX_VALUES);
    let mut legalizer = Legalizer {
        b: builder(function, tables),
        tables,
        state,
        return_slot: None,
        last_layout: Cell::new((Type::INVALID, None)),
        trace,
        limit,
    };
    while let Some(block) = legalizer.state.blocks.pop() {
        legalizer.block(block, worklist.and_then(|all| all.of(block)))?;
    }
    legalizer.complete_phis()?;
    if legalizer.b.function.has_replaced {
        legalizer.b.function.apply_replacements();
    }
    legalizer.note_legal();
    Edits::apply(function);
    if function.block_count() != cfg.block_count() {
        cfg.compute(function);
    }
    function.fault.take().map_or(Ok(()), Err)
}

fn builder<'f>(function: &'f mut Function, tables: &Tables) -> Builder<'f> {
    Builder { long_double: tables.long_double, ..Builder::new(function) }
}

/// Takes the one step `action` for `inst`.
pub(crate) fn step(function: &mut Function, tables: &Tables, block: Block, inst: Inst, action: Action) -> Result<()> {
    let state = &mut State::default();
    let mut legalizer = Legalizer {
        b: builder(function, tables),
        tables,
        state,
        return_slot: None,
        last_layout: Cell::new((Type::INVALID, None)),
        trace: None,
        limit: usize::MAX,
    };
    legalizer.take_out(block, inst);
    if !legalizer.apply(action, inst) {
        return Err(legalizer.refusal(inst));
    }
    function.apply_replacements();
    Edits::apply(function);
    function.fault.take().map_or(Ok(()), Err)
}

impl Legalizer<'_> {
    fn block(&mut self, block: Block, worklist: Option<&[Inst]>) -> Result<()> {
        let mut pending = worklist.map(<[Inst]>::iter);
        let mut done = None;
        loop {
            let function = &mut *self.b.function;
            let inst = match &mut pending {
                Some(rest) => {
                    let Some(&inst) = rest.next() else { return Ok(()) };
                    done = function.previous(inst);
                    inst
                }
                None => {
                    let Some(inst) = function.after(block, done) else { return Ok(()) };
                    inst
                }
            };
            if function.has_replaced {
                function.resolve_operands(inst);
            }
            if self.tables.is_known_legal(function.opcode(inst), function.type_parameters(inst))
                || !self.rewrite(block, inst)?
            {
                done = Some(inst);
            } else {
                // The rest of the block may have moved to another, so from here on the walk follows the links.
                pending = None;
            }
        }
    }

    /// Takes one step for `inst`, and tells whether that replaced it.
    #[inline(never)]
    fn rewrite(&mut self, block: Block, inst: Inst) -> Result<bool> {
        let function = &mut *self.b.function;
        let query = Query::new(self.tables, function, inst);
        let split = function.opcode(inst).declaration().split.filter(|_| !query.has_register_types());
        let decision = query.decide();
        let action = decision.map(|decision| decision.action);
        match action {
            Some(Action::Legal) => return Ok(false),
            Some(Action::Pass(_)) if calls::is_settled(&query, self.return_slot) => return Ok(false),
            _ => {}
        }
        let following = function.next_block(block);
        let location = function.location(inst);
        let made = function.inst_count();

        self.take_out(block, inst);
        let is_split = split.is_some_and(|split| split::apply(self, split, inst));
        if !is_split && !action.is_some_and(|action| self.apply(action, inst)) {
            return Err(self.refusal(inst).at(location));
        }
        if self.trace.is_some() {
            self.note(inst, decision.filter(|_| !is_split), made).map_err(|error| error.at(location))?;
        }

        let function = &mut *self.b.function;
        let added = std::iter::successors(function.next_block(block), |&new| function.next_block(new));
        let first = self.state.blocks.len();
        self.state.blocks.extend(added.take_while(|&new| Some(new) != following));
        self.state.blocks[first..].reverse();
        self.check_size(0, location)?;
        self.b.function.fault.take().map_or(Ok(true), Err)
    }

    /// Fails if the function, with `planned` instructions more, is past its limit.
    fn check_size(&self, planned: usize, location: Location) -> Result<()> {
        if size(self.b.function, self.state) + planned < self.limit {
            return Ok(());
        }
        let message = format!("legalizing this function takes more than {} instructions", self.limit);
        let help = "split the function, or use a loop in place of very wide integers and very long vectors";
        Err(Error::unsupported(message).at(location).with_help(help))
    }

    /// Removes `inst`, and leaves the builder in its place.
    #[inline]
    fn take_out(&mut self, block: Block, inst: Inst) {
        let function = &mut *self.b.function;
        self.b.block = block;
        self.b.before = function.next(inst);
        self.b.location = function.location(inst);
        self.b.flags = function.flags(inst) & (Flags::STRICT | Flags::VOLATILE);
        function.remove(block, inst);
    }

    /// Makes `values` stand for the results of `inst`.
    fn conclude(&mut self, inst: Inst, values: &[Value]) -> bool {
        let function = &mut *self.b.function;
        let results = function.result_range(inst);
        let fits = |(at, &new): (usize, &Value)| function.ty(Value::read(function.pool[at])) == function.ty(new);
        if results.len() != values.len() || !results.clone().zip(values).all(fits) {
            let message = format!("the expansion of {} gives results of the wrong types", function.opcode(inst));
            self.b.fail(Error::invalid(message));
            return true;
        }
        for (at, &new) in results.zip(values) {
            function.replace(Value::read(function.pool[at]), new);
        }
        true
    }
}
