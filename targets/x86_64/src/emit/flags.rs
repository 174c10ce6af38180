//! The condition flags, which no stage tracks: whether they are yet to be read, and whether they are set already.

use super::Encoder;
use crate::instructions::*;
use crate::registers::*;
use gisel::dsl::Field;
use gisel::{Inst, Opcode, Operand};

/// How many moves are searched for a reader of the flags. Past that, the flags count as live.
const MAX_MOVES: usize = 24;

/// Whether the condition flags are yet to be read. Only moves come between a rule's setting and reading them.
pub fn are_live(e: &Encoder) -> bool {
    let later = std::iter::successors(e.function.next(e.inst()), |&inst| e.function.next(inst));
    let next = later.map(|inst| e.function.opcode(inst)).take(MAX_MOVES).find(|&opcode| !is_move(opcode));
    // The row of a plugin does not show whether it reads them.
    next.is_none_or(|opcode| reads_flags(opcode) || e.plugins.encoder(opcode).is_some())
}

/// The instructions ahead of the current one in its block, the nearest first.
fn earlier<'a>(e: &Encoder<'a>) -> impl Iterator<Item = Inst> + use<'a> {
    let function = e.function;
    std::iter::successors(function.previous(e.inst()), |&inst| function.previous(inst)).take(MAX_MOVES)
}

/// Runs `compare`, which only reads registers, unless the flags are still those of the same instruction. Each of
/// several selects on one condition has a compare of its own.
#[inline]
pub fn unless_repeated(e: &mut Encoder, compare: impl FnOnce(&mut Encoder)) {
    if !is_repeated(e) {
        compare(e);
    }
}

fn is_repeated(e: &Encoder) -> bool {
    const READERS: [Opcode; 3] = [Cmov32rr::OPCODE, Cmov64rr::OPCODE, Set::OPCODE];
    let function = e.function;
    let (opcode, operands) = (function.opcode(e.inst()), function.operands(e.inst()));
    let keeps_flags = |&inst: &Inst| {
        // A zero may be made by `xor`.
        let own = function.opcode(inst);
        (READERS.contains(&own) || is_move(own) && own != MovImm::OPCODE)
            && !function.results(inst).iter().any(|result| operands.contains(result))
    };
    let setter = earlier(e).find(|inst| !keeps_flags(inst));
    setter.is_some_and(|inst| function.opcode(inst) == opcode && function.operands(inst) == operands)
}

/// Runs `test`, unless only the zero flag is wanted and the instruction before has set it from all `bits` of `a`.
pub fn unless_tested(e: &mut Encoder, a: Gpr, bits: u32, test: impl FnOnce(&mut Encoder)) {
    let function = e.function;
    let is_zero_test = |reader| {
        [Jcc::OPCODE, Set::OPCODE].contains(&function.opcode(reader))
            && matches!(Cond::read(function.operands(reader)[0]), Cond::E | Cond::Ne)
    };
    let sets = |inst| {
        let setters: &[Opcode] = match bits {
            32 => &[
                And32rr::OPCODE,
                And32ri::OPCODE,
                Or32rr::OPCODE,
                Xor32rr::OPCODE,
                Sub32rr::OPCODE,
                Sum32ri::OPCODE,
                Sum32rr::OPCODE,
            ],
            64 => &[
                And64rr::OPCODE,
                And64ri::OPCODE,
                Or64rr::OPCODE,
                Xor64rr::OPCODE,
                Sub64rr::OPCODE,
                Sum64ri::OPCODE,
                Sum64rr::OPCODE,
            ],
            _ => &[],
        };
        let own = Operand::Value(a.value());
        setters.contains(&function.opcode(inst)) && function.results(inst) == [own] && function.operands(inst)[0] == own
    };
    if !(function.next(e.inst()).is_some_and(is_zero_test) && function.previous(e.inst()).is_some_and(sets)) {
        test(e);
    }
}

/// Runs `set`, unless the flag still has the carry that `setb` has copied from it, as in a chain of `adc`.
pub fn unless_carried(e: &mut Encoder, carry: Gpr, set: impl FnOnce(&mut Encoder)) {
    let function = e.function;
    let writes = |inst| function.results(inst).contains(&Operand::Value(carry.value()));
    let source = earlier(e).find(|&inst| writes(inst) || !is_move(function.opcode(inst)));
    let copies_flag = |inst| function.opcode(inst) == Set::OPCODE && Cond::read(function.operands(inst)[0]) == Cond::B;
    if !source.is_some_and(|inst| writes(inst) && copies_flag(inst)) {
        set(e);
    }
}
