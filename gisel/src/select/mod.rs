//! The driver of the selector's generated decision trees.
//!
//! The walk goes from uses to definitions. A machine instruction demands the values that it reads, and an instruction
//! that nothing demands is dropped, which removes both dead code and whatever a pattern has folded. Constants and
//! addresses are rebuilt ahead of each sequence that needs them in a register.

mod features;
pub(crate) mod fuse;
mod made;
mod nearest;
mod registers;
pub(crate) mod trial;

use crate::analysis::cfg::Cfg;
use crate::dsl::{Field, Properties, Results};
use crate::generic::{G_COPY, G_LOAD, G_PHI, G_PTR_ADD, G_STORE};
use crate::trace::{Cause, Firing};
use crate::{
    Attributes, Block, Builder, Error, Flags, Function, Inst, Location, Module, Opcode, Operand, Result, SelectRules,
    Tables, Type, Value, dsl,
};
use std::any::Any;
use std::cell::RefCell;

/// How many tables may call each other before patterns stop looking through values.
const MAX_DEPTH: u32 = 6;

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Epochs rise at the start of each block and after each instruction that has effects.
    epoch: u32,
    count: u8,
    demanded: bool,
    /// Whether its definition is in a block.
    is_placed: bool,
    /// Whether it has a use other than as an address, and whether that is a phi.
    escapes: bool,
    feeds_phi: bool,
}

/// The selector's memory, kept from function to function.
#[derive(Default)]
pub(crate) struct State {
    usage: Vec<Usage>,
    /// The first epoch of each block, and the epoch of its terminator.
    epochs: Vec<(u32, u32)>,
    phis: Vec<(Block, Inst)>,
    results: Vec<Value>,
    /// The instructions that stand for volatile or strict ones, in the order of their numbers.
    pinned: Vec<Inst>,
    memo: RefCell<Option<(Inst, Box<dyn Any + Send>)>>,
}

/// What the right side of a rule works with: a builder that stands at the instruction being selected.
pub struct Selector<'a> {
    builder: Builder<'a>,
    module: &'a Module,
    tables: &'a Tables,
    checks_banks: bool,
    state: &'a mut State,
    trace: Option<&'a mut Vec<Firing>>,
    root: Inst,
    epochs: (u32, u32),
    depth: u32,
}

impl<'a> std::ops::Deref for Selector<'a> {
    type Target = Builder<'a>;

    #[inline]
    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl std::ops::DerefMut for Selector<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

pub(crate) fn run(
    module: &Module,
    function: &mut Function,
    tables: &Tables,
    cfg: &Cfg,
    state: &mut State,
    trace: Option<&mut Vec<Firing>>,
) -> Result<()> {
    cfg.clear_unreachable(function);
    state.count_uses(function);
    let mut selector = Selector {
        builder: Builder::new(function),
        module,
        tables,
        checks_banks: cfg!(debug_assertions) || trace.is_some() || tables.has_plugin_rules,
        state,
        trace,
        root: Inst(0),
        epochs: (0, 0),
        depth: 0,
    };
    selector.prepare_phis();
    let unreachable = (0..cfg.block_count() as u32).map(Block).filter(|&block| !cfg.is_reachable(block));
    unreachable.chain(cfg.post_order().iter().copied()).try_for_each(|block| selector.block(block))?;
    function.fault.take().map_or(Ok(()), Err)
}

/// Selects the legal instructions of `block` that stand at `location`, and their constants. The rest stay generic.
pub(crate) fn run_at(
    module: &Module,
    function: &mut Function,
    tables: &Tables,
    block: Block,
    location: Location,
) -> Result<Vec<Firing>> {
    let state = &mut State::default();
    let mut firings = Vec::new();
    let mut done = None;
    state.count_uses(function);
    let epochs = state.epochs[block.index()];
    let trace = Some(&mut firings);
    let mut builder = Builder::new(function);
    builder.block = block;
    let mut s = Selector { builder, module, tables, checks_banks: true, state, trace, root: Inst(0), epochs, depth: 0 };
    while let Some(inst) = s.function.before(block, done) {
        s.epochs.1 -= u32::from(s.function.has_effects(inst));
        let opcode = s.function.opcode(inst);
        let is_legal = opcode.is(Properties::FLOATING)
            || match tables.decide(s.function, inst) {
                Some(own) => matches!(own.action, dsl::Action::Legal | dsl::Action::Pass(_)),
                // An opcode that the legalizer does not know may come from a later pass of the target.
                None => tables.steps(opcode).next().is_none(),
            };
        if s.function.location(inst) != location {
            done = Some(inst);
        } else if is_legal {
            done = s.select(block, inst, done)?;
        } else {
            s.demand_operands(inst, block, Some(inst));
            done = Some(inst);
        }
    }
    function.fault.take().map_or(Ok(firings), Err)
}

impl Selector<'_> {
    /// What `analyse` gives, from one call for the current instruction. This is for a fact that the guards of many rules
    /// ask for, and each such fact needs a type of its own.
    pub fn once<T: Copy + Send + 'static>(&self, analyse: impl FnOnce() -> T) -> T {
        if let Some((inst, known)) = &*self.state.memo.borrow()
            && let Some(&known) = known.downcast_ref().filter(|_| *inst == self.root)
        {
            return known;
        }
        let found = analyse();
        self.state.memo.replace(Some((self.root, Box::new(found))));
        found
    }
}

impl State {
    fn count_uses(&mut self, function: &Function) {
        self.usage.clear();
        self.usage.resize(function.value_count(), Usage::default());
        self.epochs.resize(function.block_count(), (0, 0));
        self.phis.clear();
        self.pinned.clear();
        self.memo.take();
        let mut epoch = 1;
        for block in function.blocks() {
            let first = epoch;
            for inst in function.insts(block) {
                let opcode = function.opcode(inst);
                let (results, operands) = function.fields(inst);
                let address = if opcode == G_LOAD || opcode == G_PTR_ADD {
                    0
                } else if opcode == G_STORE {
                    1
                } else {
                    usize::MAX
                };
                for (at, operand) in operands.iter().enumerate() {
                    let Some(value) = operand.value() else { continue };
                    let usage = &mut self.usage[value.index()];
                    usage.count = usage.count.saturating_add(1);
                    usage.escapes |= at != address;
                }
                if let [result] = results {
                    let usage = &mut self.usage[Value::read(*result).index()];
                    usage.epoch = epoch;
                    usage.is_placed = true;
                }
                if opcode == G_PHI {
                    self.phis.push((block, inst));
                    let values = operands.iter().filter_map(|operand| operand.value());
                    for value in values {
                        self.usage[value.index()].feeds_phi = true;
                    }
                }
                epoch += u32::from(function.has_effects(inst));
            }
            self.epochs[block.index()] = (first, epoch);
        }
    }

    /// Demands `value`, and tells whether its definition is known to be in a block.
    #[inline(always)]
    fn demand_placed(&mut self, value: Value) -> bool {
        let Some(usage) = self.usage.get_mut(value.index()) else { return false };
        usage.demanded = true;
        usage.is_placed
    }

    #[inline]
    fn is_demanded(&self, value: Value) -> bool {
        // The walk only meets a value that is newer than the table if it has rebuilt it for a use.
        self.usage.get(value.index()).is_none_or(|usage| usage.demanded)
    }
}

impl Selector<'_> {
    /// Demands the operands of phis in advance, since the walk reaches a loop's last block before its first.
    fn prepare_phis(&mut self) {
        for index in 0..self.state.phis.len() {
            let (block, phi) = self.state.phis[index];
            if self.state.usage[self.function.result(phi).index()].count == 0 {
                self.builder.function.remove(block, phi);
                continue;
            }
            for at in self.function.operand_range(phi).step_by(2) {
                let value = Value::read(self.function.pool[at]);
                let from = Block::read(self.function.pool[at + 1]);
                self.builder.function.pool[at] = self.demand(value, from, self.function.last(from)).into();
            }
        }
    }

    /// The value to read for `value`. A floating one is rebuilt ahead of `before`.
    #[inline(always)]
    fn demand(&mut self, value: Value, block: Block, before: Option<Inst>) -> Value {
        if self.state.demand_placed(value) { value } else { self.rebuild(value, block, before) }
    }

    fn rebuild(&mut self, value: Value, block: Block, before: Option<Inst>) -> Value {
        let function = &mut *self.builder.function;
        let Some(floating) = function.floating(value) else { return value };
        let start = function.pool.len();
        let ty = function.ty(value);
        let copy = function.add_value_in(ty, function.bank(value).or_else(|| self.tables.bank(ty)));
        function.pool.push(copy.into());
        for at in function.operand_range(floating) {
            function.pool.push(function.pool[at]);
        }
        let location = before.map_or(Location::UNKNOWN, |user| function.location(user));
        function.claim(start, 1, location);
        function.append(function.opcode(floating), Flags::empty(), (start, 1), location, Some((block, before)));
        copy
    }

    fn block(&mut self, block: Block) -> Result<()> {
        self.builder.block = block;
        self.epochs = self.state.epochs[block.index()];
        let mut done = None;
        while let Some(inst) = self.function.before(block, done) {
            let function = &mut *self.builder.function;
            let has_effects = function.has_effects(inst);
            self.epochs.1 -= u32::from(has_effects);
            if function.opcode(inst) == G_PHI {
                break;
            } else if has_effects
                || match *function.results(inst) {
                    [Operand::Value(result)] => self.state.is_demanded(result),
                    ref all => all.iter().any(|&result| self.state.is_demanded(Value::read(result))),
                }
            {
                done = self.select(block, inst, done).map_err(|error| error.at(self.function.location(inst)))?;
            } else {
                function.remove(block, inst);
            }
        }
        Ok(())
    }

    /// Replaces `inst`, which `next` follows, and returns the first instruction that needs no more work.
    #[inline]
    fn select(&mut self, block: Block, inst: Inst, next: Option<Inst>) -> Result<Option<Inst>> {
        let function = &mut *self.builder.function;
        let opcode = function.opcode(inst);
        let previous = function.previous(inst);
        let first_operand = function.pool.len();
        let first_value = function.value_count();
        let first_inst = function.inst_count();
        self.root = inst;
        self.builder.before = next;
        self.builder.location = function.location(inst);
        self.builder.flags = function.flags(inst) & Flags::LIKELY;
        function.remove(block, inst);
        self.state.results.clear();

        let sets = self.tables.row(opcode).map_or(&[][..], |row| &row.select);
        let Some((set, rule)) = sets.iter().find_map(|set| Some((set, (set.run)(self, inst)?))) else {
            return Err(self.refusal(inst));
        };

        if !self.state.results.is_empty() && !self.rename_last(inst, first_inst, first_value) {
            self.rename(inst, first_operand, first_value);
        }
        let first = self.function.after(block, previous);
        let last_inst = self.function.inst_count();
        if self.function.flags(inst).intersects(Flags::VOLATILE | Flags::STRICT) {
            self.state.pinned.extend((first_inst as u32..last_inst as u32).map(Inst));
        }
        for made in (first_inst as u32..last_inst as u32).map(Inst) {
            if self.doubts(made)
                && let Some(error) = self.misfit(made, &set.rules[rule].source)
            {
                return Err(error);
            }
            let mut are_placed = true;
            for operand in self.builder.function.operands(made) {
                operand.each_value(|value| are_placed &= self.state.demand_placed(value));
            }
            if !are_placed {
                self.demand_operands(made, block, first);
            }
        }
        if let Some(trace) = &mut self.trace {
            let rule = &set.rules[rule];
            let cause = if rule.custom { Cause::Custom } else { Cause::Rule };
            trace.push(Firing::new(self.builder.function, inst, &rule.source, cause, first_inst));
        }
        Ok(first)
    }

    #[cold]
    fn refusal(&self, inst: Inst) -> Error {
        let types = self.function.type_parameters(inst).into_iter().filter(|&ty| ty != Type::TOKEN);
        let (opcode, types): (_, String) = (self.function.opcode(inst), types.map(|ty| format!(" {ty}")).collect());
        let error = Error::unsupported(format!("no rule of {} selects this {opcode}{types}", self.tables.target));
        error.with_help(nearest::nearest_rules(self.tables, self.function, inst))
    }

    /// Demands what `inst` reads. Floating values are rebuilt ahead of `before`.
    #[inline(never)]
    fn demand_operands(&mut self, inst: Inst, block: Block, before: Option<Inst>) {
        for at in self.function.operand_range(inst) {
            let mut operand = self.function.pool[at];
            operand.map_values(|value| self.demand(value, block, before));
            self.builder.function.pool[at] = operand;
        }
    }

    /// Gives the one result of `inst` to the last instruction that its rule made, if that is where it comes from.
    #[inline]
    fn rename_last(&mut self, inst: Inst, first_inst: usize, first_value: usize) -> bool {
        let function = &mut *self.builder.function;
        let (last, &[given]) = (Inst(function.inst_count() as u32 - 1), &self.state.results[..]) else { return false };
        let (results, own) = (function.result_range(last), function.result_range(inst));
        let is_direct = last.index() >= first_inst
            && given.index() >= first_value
            && results.len() == 1
            && own.len() == 1
            && function.opcode(last).is(Properties::MACHINE)
            && function.pool[results.start] == given.into();
        if is_direct {
            function.pool[results.start] = Value::read(function.pool[own.start]).into();
        }
        is_direct
    }

    /// Renames the results that the rule for `inst` made. One that it passed on from an operand needs a copy.
    #[inline(never)]
    fn rename(&mut self, inst: Inst, first_operand: usize, first_value: usize) {
        let mut renames = [(Value(u32::MAX), Value(0)); 2];
        for (index, at) in self.function.result_range(inst).enumerate().take(self.state.results.len()) {
            let result = Value::read(self.function.pool[at]);
            let given = self.state.results[index];
            if index < renames.len() && given.index() >= first_value && self.function.floating(given).is_none() {
                renames[index] = (given, result);
            } else {
                self.builder.push(G_COPY, &[result.into()], &[given.into()]);
            }
        }
        for operand in &mut self.builder.function.pool[first_operand..] {
            operand.map_values(|value| renames.iter().find(|pair| pair.0 == value).map_or(value, |pair| pair.1));
        }
    }
}

/// What rules may ask.
impl<'a> Selector<'a> {
    /// The module of the function.
    #[inline]
    pub fn module(&self) -> &'a Module {
        self.module
    }

    /// The instruction being selected.
    #[inline]
    pub fn inst(&self) -> Inst {
        self.root
    }

    /// Whether the CPU has all the features in `bits`.
    #[inline]
    pub fn has(&self, bits: u64) -> bool {
        self.tables.features & bits == bits
    }

    /// The definition of `value`, if it has `opcode` and may be done as part of the instruction being selected:
    /// nothing else needs it, it is in the same block, and no effect lies between a load and its user.
    #[inline(always)]
    pub fn fold(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        let inst = self.function.definition(value).filter(|&inst| self.function.opcode(inst) == opcode)?;
        self.fold_definition(value, inst, opcode)
    }

    #[inline(never)]
    fn fold_definition(&self, value: Value, inst: Inst, opcode: Opcode) -> Option<Inst> {
        if inst == self.root || opcode.is(Properties::FLOATING) {
            return Some(inst);
        }
        let usage = self.state.usage.get(value.index())?;
        let earliest = if opcode.is(Properties::READS) { self.epochs.1 } else { self.epochs.0 };
        let is_near = (earliest..=self.epochs.1).contains(&usage.epoch) && self.depth < MAX_DEPTH;
        (is_near && usage.count == 1 && !usage.demanded && !self.function.has_effects(inst)).then_some(inst)
    }

    /// Like [`Selector::fold`] for an operation that is free to repeat, such as part of an address: it only has to be
    /// pure.
    #[inline]
    pub fn fold_shared(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        let inst = self.function.definition(value).filter(|&inst| self.function.opcode(inst) == opcode)?;
        (opcode.is(Properties::FLOATING) || self.may_repeat(inst, opcode)).then_some(inst)
    }

    #[inline(never)]
    fn may_repeat(&self, inst: Inst, opcode: Opcode) -> bool {
        let is_pure = !opcode.is(Properties::READS)
            && !self.function.has_effects(inst)
            && self.function.result_range(inst).len() == 1;
        // Repeating it after a safepoint would keep its operands, which may be references, in registers there.
        let crosses_safepoint = || {
            let usage = self.state.usage.get(self.function.result(inst).index());
            self.function.attributes.contains(Attributes::STACK_MAPS)
                && usage.is_some_and(|own| own.epoch != self.epochs.1)
        };
        is_pure && self.depth < MAX_DEPTH && !crosses_safepoint() || inst == self.root
    }

    /// Whether `pointer` is computed in this block and only serves as an address, so that every use can fold it.
    #[inline]
    pub fn is_only_addressed(&self, pointer: Value) -> bool {
        let is_near = |usage: &Usage| (self.epochs.0..=self.epochs.1).contains(&usage.epoch);
        self.state.usage.get(pointer.index()).is_some_and(|usage| is_near(usage) && !usage.escapes && !usage.demanded)
    }

    /// Whether a phi uses `value`, which then needs a register whatever is folded.
    #[inline]
    pub fn feeds_phi(&self, value: Value) -> bool {
        self.state.usage.get(value.index()).is_some_and(|usage| usage.feeds_phi)
    }

    #[doc(hidden)]
    #[inline]
    pub fn enter(&mut self, sets: &'static &[SelectRules], set: usize, rule: usize) {
        self.depth += 1;
        if self.trace.is_some() {
            self.note(sets, set, rule);
        }
    }

    #[cold]
    fn note(&mut self, sets: &'static [SelectRules], set: usize, rule: usize) {
        let source = &sets[set].rules[rule].source;
        let function = &*self.builder.function;
        let firing = Firing::new(function, self.root, source, Cause::Table, function.inst_count());
        if let Some(trace) = &mut self.trace {
            trace.push(firing);
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    #[doc(hidden)]
    #[inline]
    pub fn conclude(&mut self, results: impl Results) {
        results.append_to(&mut self.state.results);
    }
}
