//! Constant folding, of values and of branches.

use super::clean_up;
use super::edit::incoming;
use crate::dsl::{Field, Properties};
use crate::generic::*;
use crate::interpret::{Datum, Interpreter, Round, Status, float};
use crate::{Attributes, Block, Builder, Constant, Flags, FlowGraph, Function, Inst, Module, Operand, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The size of the widest constant that is folded. Some meanings work bit by bit, which takes the square of the width.
const FOLDED_BITS: u32 = 1024;

/// Whether [`fold_constants`] may change the control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branches {
    /// Every edge stays.
    Keep,
    /// A branch on a constant becomes a jump.
    Fold,
}

/// Replaces the results that constants decide, and operations with a neutral operand. It then [cleans up](clean_up),
/// and tells whether a branch has gone, after which another call may find more.
///
/// It makes only constants and jumps, and in place of a multiply-add one of its halves, so legal code stays legal.
pub fn fold_constants(function: &mut Function, branches: Branches) -> bool {
    let flow = FlowGraph::new(function);
    let mut b = Builder::new(function);
    let mut folder = Folder::default();
    let mut results = Vec::new();
    let mut has_cut = false;
    for &block in flow.order() {
        let mut next = b.function.first(block);
        while let Some(inst) = next {
            next = b.function.next(inst);
            b.function.resolve_operands(inst);
            b.before(block, inst);
            results.clear();
            if let Some(taken) = only_successor(b.function, inst).filter(|_| branches == Branches::Fold) {
                b.br(taken);
                b.function.remove(block, inst);
                flow.successors(block).filter(|&to| to != taken).for_each(|to| forget_edge(b.function, block, to));
                has_cut = true;
                continue;
            } else if folder.fold(&mut b, inst, &mut results).is_none() {
                let Some(same) = decided(&mut b, inst) else { continue };
                results.push(same);
            }
            b.function.remove(block, inst);
            for (at, &new) in b.function.result_range(inst).zip(&results) {
                b.function.replace(Value::read(b.function.pool[at]), new);
            }
        }
    }
    function.apply_replacements();
    clean_up(function);
    has_cut
}

/// Where `inst` goes, if it is a branch on a constant.
pub(super) fn only_successor(function: &Function, inst: Inst) -> Option<Block> {
    let opcode = function.opcode(inst);
    if opcode == G_BRCOND {
        let (condition, yes, no) = G_BRCOND::operands(function, inst, false);
        return Some(if function.small_constant(condition)? != 0 { yes } else { no });
    } else if opcode != G_SWITCH {
        return None;
    }
    Some(case_for(function, inst, function.small_constant(Value::read(function.operands(inst)[0]))?))
}

/// Where `switch` goes for `key`.
pub(super) fn case_for(function: &Function, switch: Inst, key: i64) -> Block {
    let (_, default, cases) = G_SWITCH::operands(function, switch, false);
    let case = cases.of(function).chunks(2).find(|case| Constant::read(case[0]).small() == Some(key));
    case.map_or(default, |case| Block::read(case[1]))
}

fn forget_edge(function: &mut Function, from: Block, to: Block) {
    for phi in function.phis(to).collect::<Vec<_>>() {
        let others = incoming(function, phi).filter(|pair| pair.1 != from);
        let kept: Vec<Operand> = others.flat_map(|(value, from)| [value.into(), Operand::Block(from)]).collect();
        function.set_operands(phi, &kept);
    }
}

/// The result of `inst`, if a constant among its operands decides it or makes it simpler.
fn decided(b: &mut Builder, inst: Inst) -> Option<Value> {
    let function = b.function();
    let (opcode, flags) = (function.opcode(inst), function.flags(inst));
    let is_int = |x: Value, number: i64| function.splat_constant(x) == Some(number);
    let is_float = |x: Value, number: f64| {
        let ty = function.ty(x);
        let unused = 64 - ty.bits().min(64);
        let bits = || (float::from_f64(ty, number) as i64) << unused >> unused;
        !ty.is_vector() && ty.bits() <= 64 && function.small_constant(x).is_some_and(|known| known == bits())
    };
    let is_fast =
        flags.contains(Flags::NNAN | Flags::NINF | Flags::NSZ | Flags::REASSOC) && !flags.contains(Flags::STRICT);
    match *function.operands(inst) {
        [Operand::Value(condition), Operand::Value(yes), Operand::Value(no)] if opcode == G_SELECT => {
            [(-1, yes), (0, no)].into_iter().find(|arm| is_int(condition, arm.0)).map(|arm| arm.1)
        }
        [Operand::Value(x), Operand::Value(y), Operand::Value(z)] if opcode == G_FMULADD && is_fast => {
            let other_factor = [(x, y), (y, x)].into_iter().find(|pair| is_float(pair.0, 1.0)).map(|pair| pair.1);
            if is_float(x, 0.0) || is_float(y, 0.0) {
                return Some(z);
            }
            let (half, operands) = match other_factor {
                Some(factor) if is_float(z, 0.0) => return Some(factor),
                Some(factor) => (G_FADD, [factor, z]),
                None if is_float(z, 0.0) => (G_FMUL, [x, y]),
                None => return None,
            };
            b.set_flags(flags);
            let [result] = b.build(half, [b.ty(x)], &operands.map(Operand::Value));
            b.set_flags(Flags::empty());
            Some(result)
        }
        [Operand::Value(first), Operand::Value(second)] => {
            let orders = [(first, second), (second, first)];
            let count = 1 + usize::from(opcode.is(Properties::COMMUTATIVE));
            orders.into_iter().take(count).find_map(|(x, y)| match opcode {
                _ if [G_ADD, G_SUB, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR].contains(&opcode) && is_int(y, 0) => Some(x),
                _ if [G_MUL, G_AND].contains(&opcode) && is_int(y, 0) => Some(y),
                _ if [G_MUL, G_UDIV].contains(&opcode) && is_int(y, 1) || opcode == G_AND && is_int(y, -1) => Some(x),
                _ if !is_fast => None,
                _ if [G_FADD, G_FSUB].contains(&opcode) && is_float(y, 0.0) => Some(x),
                _ if [G_FMUL, G_FDIV].contains(&opcode) && is_float(y, 1.0) => Some(x),
                _ => (opcode == G_FMUL && is_float(y, 0.0)).then_some(y),
            })
        }
        _ => None,
    }
}

/// An instruction on small constants: its opcode's index, its flags, its type parameters and its operands.
type Question = (usize, Flags, [Type; 2], SmallVec<[i64; 3]>);

/// The interpreter as a folder. It remembers the answers for small integers, since the same few questions recur.
#[derive(Default)]
pub(crate) struct Folder {
    answers: FxHashMap<Question, i64>,
}

impl Folder {
    const MAX_ANSWERS: usize = 1 << 12;

    /// Folds an instruction whose operands are constants, unless its result could depend on the FP environment.
    #[inline]
    pub(super) fn fold(&mut self, b: &mut Builder, inst: Inst, folded: &mut Vec<Value>) -> Option<()> {
        let function = b.function();
        let opcode = function.opcode(inst);
        let is_constant =
            |value| function.defining_opcode(value).is_some_and(|own| own == G_CONSTANT || own == G_FCONSTANT);
        let impure = Properties::READS | Properties::WRITES | Properties::TERMINATOR | Properties::OPAQUE;
        if opcode.is(impure) || opcode == G_PHI || !function.used_values(inst).all(is_constant) {
            return None;
        }
        self.recall_or_evaluate(b, inst, folded)
    }

    #[inline(never)]
    fn recall_or_evaluate(&mut self, b: &mut Builder, inst: Inst, folded: &mut Vec<Value>) -> Option<()> {
        let question = question(b.function, inst);
        if let Some(&answer) = question.as_ref().and_then(|own| self.answers.get(own)) {
            folded.push(b.int(b.ty(b.function.result(inst)), answer));
            return Some(());
        }
        evaluate(b, inst, folded)?;
        if self.answers.len() == Self::MAX_ANSWERS {
            self.answers.clear();
        }
        self.answers.extend(question.zip(folded.last().and_then(|&result| b.function.small_constant(result))));
        Some(())
    }
}

fn question(function: &Function, inst: Inst) -> Option<Question> {
    let (opcode, types) = (function.opcode(inst), function.type_parameters(inst));
    let is_plain = function.results(inst).len() == 1 && types.iter().all(|ty| !ty.is_float() && !ty.is_vector());
    let number = |&operand: &Operand| match operand {
        Operand::Immediate(number) => Some(number),
        _ => function.small_constant(operand.value()?),
    };
    let numbers = function.operands(inst).iter().map(number).collect::<Option<_>>()?;
    (is_plain && !opcode.is(Properties::STRICT)).then(|| (opcode.index(), function.flags(inst), types, numbers))
}

fn evaluate(b: &mut Builder, inst: Inst, folded: &mut Vec<Value>) -> Option<()> {
    let function = b.function();
    let strict = function.flags(inst).contains(Flags::STRICT);
    let may_flush = function.opcode(inst).is(Properties::STRICT) && function.attributes.contains(Attributes::DAZ);
    if may_flush || function.used_values(inst).next().is_none() {
        return None;
    }
    let mut all = function.results(inst).iter().chain(function.operands(inst)).filter_map(|own| own.value());
    if all.any(|value| function.ty(value).total_bits() > FOLDED_BITS) {
        return None;
    }
    let module = Module::new();
    let mut interpreter = Interpreter::new(&module);
    let results = interpreter.fold(function, inst).ok()?;
    let mut depends_on = |rounding| {
        interpreter.rounding = rounding;
        interpreter.fold(function, inst).ok().as_ref() != Some(&results) || interpreter.status != Status::OK
    };
    if strict && [Round::TowardNegative, Round::TowardPositive].into_iter().any(&mut depends_on) {
        return None;
    }
    let typed = |(&result, datum): (&Operand, Datum)| {
        let ty = function.ty(Value::read(result));
        Some((ty, datum.bits(ty)?))
    };
    let constants: Vec<_> = function.results(inst).iter().zip(results).map(typed).collect::<Option<_>>()?;
    folded.extend(constants.iter().map(|(ty, bits)| b.bits(*ty, bits)));
    Some(())
}
