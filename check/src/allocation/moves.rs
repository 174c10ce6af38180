//! The instructions that allocation may add or drop, which are known by their declarations.

use gisel::dsl::Properties;
use gisel::generic::G_COPY;
use gisel::{Bank, Base, Function, Inst, Opcode, Operand, Tables, Value};

/// An opcode whose first field gets the low `bits` of its second.
struct Move {
    opcode: Opcode,
    bits: u32,
}

/// The copies, loads and stores of a function's banks.
#[derive(Default)]
pub struct Moves(Vec<Move>);

impl Moves {
    pub fn new(tables: &Tables, function: &Function) -> Moves {
        let insts = || function.blocks().flat_map(|block| function.insts(block));
        let results = insts().flat_map(|inst| function.results(inst)).filter_map(|result| result.value());
        let mut banks: Vec<&Bank> = Vec::new();
        let of_target = tables.register_types().filter_map(|ty| tables.bank(ty));
        for bank in of_target.chain(results.filter_map(|value| function.bank(value))) {
            if !banks.iter().any(|&known| std::ptr::eq(known, bank)) {
                banks.push(bank);
            }
        }
        let mut moves = Moves::default();
        for bank in &banks {
            for opcode in bank.moves() {
                moves.add(opcode, bank.widest().total_bits());
            }
        }
        // An instruction whose memory form is a reload only copies, though perhaps from another bank.
        for opcode in insts().map(|inst| function.opcode(inst)) {
            if let Some((_, form)) = opcode.declaration().folded
                && let Some(bits) = moves.bits(form)
            {
                moves.add(opcode, bits);
            }
        }
        moves
    }

    fn add(&mut self, opcode: Opcode, bits: u32) {
        match self.0.iter_mut().find(|known| known.opcode == opcode) {
            Some(known) => known.bits = known.bits.max(bits),
            None => self.0.push(Move { opcode, bits }),
        }
    }

    /// How many bits `opcode` moves, if it is a move.
    pub fn bits(&self, opcode: Opcode) -> Option<u32> {
        self.0.iter().find(|known| known.opcode == opcode).map(|known| known.bits)
    }

    /// The value that `inst` of the original copies, if that is all it does, and the most bits that it passes on.
    pub fn copied(&self, function: &Function, inst: Inst) -> Option<(Value, u32)> {
        let opcode = function.opcode(inst);
        let bits = if opcode == G_COPY { u32::MAX } else { self.bits(opcode)? };
        let ([_], [source]) = (function.results(inst), function.operands(inst)) else { return None };
        Some((source.value()?, bits))
    }
}

/// Whether `inst` gives the same one result wherever it runs: it is `cheap` and reads no register, or it only reads a
/// literal. The slots from `first_spill_slot` on stand for registers.
pub fn is_constant(function: &Function, inst: Inst, first_spill_slot: usize) -> bool {
    let is_invariant = |operand: &Operand| match operand {
        Operand::Address(address) => match address.base() {
            _ if address.index().is_some() => false,
            Base::Value(_) => false,
            Base::Slot(slot) => slot.index() < first_spill_slot,
            _ => true,
        },
        other => other.value().is_none(),
    };
    let opcode = function.opcode(inst);
    let operands = function.operands(inst);
    let reads_literal = matches!(operands, [Operand::Address(address)] if matches!(address.base(), Base::Literal(_)));
    (opcode.is(Properties::CHEAP) || reads_literal)
        && !opcode.is(Properties::WRITES | Properties::TERMINATOR)
        && function.results(inst).len() == 1
        && operands.iter().all(is_invariant)
}
