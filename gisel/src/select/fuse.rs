//! Turns pairs of selected instructions into the [variants](crate::dsl::Variants) that their rows declare.
//!
//! A load or a broadcast becomes the address operand of its one user. An operation whose one user only selects its
//! lanes takes that user's mask. The first of a pair moves down to the second, so no effect may lie between them.

use super::State;
use crate::analysis::cfg::Cfg;
use crate::dsl::{Field, Properties};
use crate::generic::G_COPY;
use crate::{Address, Attributes, Base, Block, Function, Inst, Operand, Tables, Value};

struct Fuser<'a> {
    function: &'a mut Function,
    features: u64,
    uses: Vec<u8>,
    /// The definition of each value that the walk has passed, with its epoch. Epochs rise at each block and each
    /// effect.
    definitions: Vec<(u32, Inst)>,
    epoch: u32,
    block: Block,
    /// Whether the block may be in a loop, where a constant is better kept in a register.
    is_in_loop: bool,
}

pub(crate) fn run(function: &mut Function, tables: &Tables, cfg: &Cfg, state: &State) {
    function.attributes |= Attributes::RELAXED;
    if !function.may_have(Properties::FOLDS | Properties::MASKED) {
        return;
    }
    drop_copies(function);
    let (uses, definitions) = (count_uses(function), vec![(0, Inst(0)); function.value_count()]);
    let features = tables.features;
    let mut fuser =
        Fuser { function, features, uses, definitions, epoch: 0, block: Function::ENTRY, is_in_loop: false };
    for (block, is_in_loop) in blocks_with_loops(fuser.function, cfg) {
        fuser.block = block;
        fuser.is_in_loop = is_in_loop;
        fuser.epoch += 1;
        let mut next = fuser.function.first(block);
        while let Some(inst) = next {
            next = fuser.function.next(inst);
            fuser.instruction(inst, state.pinned.binary_search_by_key(&inst.0, |own| own.0).is_ok());
        }
    }
}

/// Removes the copies within a bank, which would hide a value's user from its definition.
fn drop_copies(function: &mut Function) {
    let mut has_dropped = false;
    for block in function.blocks().collect::<Vec<_>>() {
        let mut next = function.first(block);
        while let Some(inst) = next {
            next = function.next(inst);
            if function.opcode(inst) == G_COPY
                && let (result, source) = (function.result(inst), Value::read(function.operands(inst)[0]))
                && function.bank(result).map(std::ptr::from_ref) == function.bank(source).map(std::ptr::from_ref)
            {
                function.replace(result, source);
                function.remove(block, inst);
                has_dropped = true;
            }
        }
    }
    if has_dropped {
        function.apply_replacements();
    }
}

fn count_uses(function: &Function) -> Vec<u8> {
    let mut uses = vec![0u8; function.value_count()];
    for operand in function.blocks().flat_map(|block| function.insts(block)).flat_map(|inst| function.operands(inst)) {
        operand.each_value(|value| uses[value.index()] = uses[value.index()].saturating_add(1));
    }
    uses
}

/// Each reachable block, and whether it lies between the ends of a back edge in post-order.
fn blocks_with_loops(function: &Function, cfg: &Cfg) -> Vec<(Block, bool)> {
    let mut ranks = vec![0; function.block_count()];
    for (rank, block) in cfg.post_order().iter().enumerate() {
        ranks[block.index()] = rank;
    }
    let mut last_header = None;
    let with_loop = |(rank, &block): (usize, &Block)| {
        let successors = function.last(block).into_iter().flat_map(|last| function.operands(last));
        last_header = last_header.max(successors.filter_map(|own| Some(ranks[own.block()?.index()])).max());
        (block, last_header >= Some(rank))
    };
    cfg.post_order().iter().enumerate().map(with_loop).collect()
}

impl Fuser<'_> {
    fn instruction(&mut self, inst: Inst, is_pinned: bool) {
        if !is_pinned {
            self.absorb_operation(inst);
            self.absorb_load(inst);
        }
        if is_pinned || self.function.has_effects(inst) {
            self.epoch += 1;
        } else if let [Operand::Value(result)] = *self.function.results(inst) {
            self.definitions[result.index()] = (self.epoch, inst);
        }
    }

    /// The definition of `operand`, if it may move to its one user.
    fn movable(&self, operand: Operand) -> Option<Inst> {
        let Operand::Value(value) = operand else { return None };
        let (epoch, inst) = self.definitions[value.index()];
        (epoch == self.epoch && self.uses[value.index()] == 1).then_some(inst)
    }

    /// Makes `select` the masked form of the operation that it takes its lanes from.
    fn absorb_operation(&mut self, select: Inst) -> Option<()> {
        let function = &*self.function;
        let lane = function.opcode(select).declaration().variants.selects;
        let ([mask, yes, no @ ..], 1..) = (function.operands(select), lane) else { return None };
        let operation = self.movable(*yes)?;
        let (opcode, operands) = (function.opcode(operation), function.operands(operation));
        let size = |inst| function.bank(function.result(inst)).map(|bank| bank.widest.bytes());
        // A result that stays tied can only keep the lanes of its own operand.
        let tied = function.tied(operation).map(|at| operands[at]);
        let fits = opcode.is(Properties::MASKED)
            && opcode.declaration().variants.masked == lane
            && opcode.is_extended(self.features)
            && operands.len() == opcode.operand_count()
            && size(operation) == size(select)
            && tied.zip(no.first()).is_none_or(|(tied, &no)| tied == no);
        if !fits {
            return None;
        }
        let operands = [operands, &[*mask], no].concat();
        self.function.remove(self.block, operation);
        self.function.set_opcode(select, opcode);
        self.function.set_operands(select, &operands);
        Some(())
    }

    fn absorb_load(&mut self, user: Inst) -> Option<()> {
        let opcode = self.function.opcode(user);
        let at = self.function.memory_operand(opcode)?;
        let range = self.function.operand_range(user);
        let other = (at == 1 && opcode.is(Properties::COMMUTATIVE)).then_some(0);
        let in_register = self.function.pool[range.start + at].value().is_some();
        let mut positions = [at].into_iter().chain(other).filter(|_| in_register);
        let (position, (load, address)) = positions.find_map(|own| Some((own, self.address_for(user, own)?)))?;
        self.function.pool.swap(range.start + position, range.start + at);
        self.function.pool[range.start + at] = Operand::Address(address);
        self.function.remove(self.block, load);
        Some(())
    }

    /// The load that defines an operand of `user`, and the address that can take its place.
    fn address_for(&self, user: Inst, position: usize) -> Option<(Inst, Address)> {
        let function = &*self.function;
        let load = self.movable(function.operands(user)[position])?;
        let &[Operand::Address(address)] = function.operands(load) else { return None };
        let [own, wanted] = [load, user].map(|inst| function.opcode(inst).declaration().variants);
        if self.is_in_loop && matches!(address.base(), Base::Literal(_)) {
            None
        } else if own.loads >= wanted.memory?.1 {
            Some((load, address))
        } else {
            let is_extended = function.opcode(user).is_extended(self.features);
            (own.splats > 0 && own.splats == wanted.broadcast && is_extended).then_some((load, address.broadcast()))
        }
    }
}
