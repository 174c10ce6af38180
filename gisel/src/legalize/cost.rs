//! What an operation costs, found by legalizing one instance of it.

use crate::analysis::cfg::Cfg;
use crate::dsl::{Action, Declaration, FieldKind, Properties, Step, TypeRule};
use crate::generic::*;
use crate::{Builder, Function, Inst, Location, Module, Opcode, Operand, Tables, Type, emit, verify_function};

/// How a target computes an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cost {
    /// It is legal as it stands.
    Native,
    /// It becomes this many legal instructions.
    Expanded(u32),
    /// It becomes this many calls, and perhaps other instructions.
    Libcall(u32),
    /// It cannot be compiled, or the opcode has no instance with these types and plain operands.
    Unsupported,
}

/// How a target takes an opcode at one type, as `gisel coverage` shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// It is legal as it stands.
    Native,
    /// It is done in a wider type, or in more lanes.
    Widened,
    /// It becomes other instructions.
    Expanded,
    /// It calls a routine.
    Libcall,
    /// It cannot be compiled.
    Unsupported,
}

/// The second type parameters that are tried when only the first is given.
pub(crate) fn seconds(ty: Type) -> impl Iterator<Item = Type> {
    let candidates =
        [ty, Type::I32, Type::F32, Type::PTR, Type::I8, Type::I64, Type::F64, Type::I1, Type::F16, Type::I128];
    let shaped = candidates.into_iter().flat_map(move |second| [ty.with_element(second), second]);
    shaped.chain([ty.as_int(), Type::I32.vector(4)])
}

/// Whatever the instruction becomes inherits its location, which tells it from what makes its operands.
fn marked() -> Location {
    Location::at(0)
}

/// Whether the instances of `opcode` need nothing but values and immediates.
fn is_plain(opcode: Opcode) -> bool {
    let Declaration { results, operands, .. } = opcode.declaration();
    let is_plain = |field: &(&str, FieldKind)| matches!(field.1, FieldKind::Value(_) | FieldKind::Immediate(_));
    results.repeated.is_empty()
        && operands.fixed.iter().chain(operands.repeated).all(is_plain)
        && !opcode.is(Properties::TERMINATOR | Properties::FLOATING)
}

/// A valid function with one instance of `opcode`.
fn probe(opcode: Opcode, types: [Type; 2]) -> Option<(Function, Inst)> {
    let Declaration { results, operands, .. } = opcode.declaration();
    let mut function = Function::new(&[], &[]);
    let mut b = Builder::new(&mut function);
    let takes_vectors = matches!(operands.repeated, [(_, FieldKind::Value(TypeRule::Parameter(1)))]);
    let count =
        if takes_vectors { types[0].total_bits().div_ceil(types[1].total_bits().max(1)) } else { types[0].lanes() };
    let operand = |field: &(&str, FieldKind)| match field.1 {
        FieldKind::Value(rule) => emit!(b, freeze(undefined(rule.apply(types)))).into(),
        _ => Operand::Immediate(1),
    };
    let operands: Vec<Operand> =
        operands.fixed.iter().chain((0..count).flat_map(|_| operands.repeated)).map(operand).collect();
    let typed =
        |field: &(&str, FieldKind)| if let FieldKind::Value(rule) = field.1 { Some(rule.apply(types)) } else { None };
    b.set_location(marked());
    b.build_many(opcode, &results.fixed.iter().filter_map(typed).collect::<Vec<_>>(), &operands);
    let inst = b.function.last(Function::ENTRY).filter(|_| is_plain(opcode))?;
    b.set_location(Location::UNKNOWN);
    b.ret(&[]);
    verify_function(&Module::new(), &function).ok().map(|()| (function, inst))
}

impl Tables {
    /// What `opcode` costs with the given type parameters, outside strict code. An immediate is taken to be 1.
    pub fn cost(&self, opcode: Opcode, types: [Type; 2]) -> Cost {
        probe(opcode, types).map_or(Cost::Unsupported, |(function, inst)| self.measure(function, inst))
    }

    /// How `opcode` is compiled when `ty` is its first type parameter, or `None` if it cannot be. The second is the
    /// first that fits, of `ty` itself and some common types. An opcode with no parameter has the token type.
    pub fn support(&self, opcode: Opcode, ty: Type) -> Option<Support> {
        let declaration = opcode.declaration();
        if !declaration.parameters.first().map_or(ty == Type::TOKEN, |first| first.class.contains(ty)) {
            return None;
        } else if !is_plain(opcode) {
            return Some(self.support_by_steps(opcode, ty));
        }
        let (function, inst) = seconds(ty).find_map(|second| probe(opcode, [ty, second]))?;
        let first = self.decide(&function, inst).map(|decision| decision.action);
        Some(match self.measure(function, inst) {
            Cost::Native => Support::Native,
            Cost::Expanded(_) if matches!(first, Some(Action::Widen(..) | Action::More)) => Support::Widened,
            Cost::Expanded(_) => Support::Expanded,
            Cost::Libcall(_) => Support::Libcall,
            Cost::Unsupported => Support::Unsupported,
        })
    }

    /// For an opcode that needs blocks, symbols or arguments, which only a program has.
    fn support_by_steps(&self, opcode: Opcode, ty: Type) -> Support {
        let declaration = opcode.declaration();
        let has_bank = ty == Type::TOKEN || self.bank(ty).is_some();
        let is_legal = |action| matches!(action, Action::Legal | Action::Pass(_));
        let lists = |step: &Step| seconds(ty).any(|second| step.accepts([ty, second]));
        let mut steps = self.steps(opcode).filter(|own| own.step.is_some_and(lists)).map(|own| own.action);
        let is_selected = self.row(opcode).is_some_and(|row| !row.select.is_empty());
        match steps.find(|&action| has_bank || !is_legal(action)) {
            Some(action) if is_legal(action) => Support::Native,
            Some(Action::Unsupported) => Support::Unsupported,
            Some(Action::Widen(..)) => Support::Widened,
            Some(_) => Support::Expanded,
            None if opcode.is(Properties::FLOATING) && is_selected && has_bank => Support::Native,
            None if is_selected && opcode.is(Properties::FLOATING) => Support::Expanded,
            None if declaration.lower.is_some() || declaration.split.is_some() && !has_bank => Support::Expanded,
            None => Support::Unsupported,
        }
    }

    fn measure(&self, mut function: Function, original: Inst) -> Cost {
        let mut cfg = Cfg::default();
        cfg.compute(&function);
        // With a trace, the legalizer stops at a cycle of rules.
        if super::run(&mut function, self, &mut cfg, None, &mut Default::default(), Some(&mut Vec::new())).is_err() {
            return Cost::Unsupported;
        }
        let insts = || {
            function
                .blocks()
                .flat_map(|block| function.insts(block))
                .filter(|&inst| function.location(inst) == marked())
        };
        match insts().filter(|&inst| function.opcode(inst) == G_CALL).count() as u32 {
            0 if insts().next() == Some(original) => Cost::Native,
            0 => Cost::Expanded(insts().count() as u32),
            calls => Cost::Libcall(calls),
        }
    }
}
