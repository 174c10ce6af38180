//! The small changes to the instructions that a rule has made.

use gisel::dsl::{FieldKind, Properties};
use gisel::*;
use std::fmt;

/// How many opcodes near an instruction's own are tried, and how many that fit become mutants.
const NEIGHBOURS: usize = 12;
const SIBLINGS: usize = 2;
/// A long list of operands is only changed at its start.
const OPERANDS: usize = 6;

/// A change to one of the instructions with `opcode`, which is the same on every instance of the rule.
#[derive(Clone, Copy, PartialEq)]
pub struct Edit {
    opcode: Opcode,
    ordinal: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Swap(usize, usize),
    Sibling(Opcode),
    /// A step of one in an immediate, an offset or a constant.
    Step(usize, i8),
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Edit { opcode, ordinal, kind } = *self;
        let inst = if ordinal == 0 { opcode.to_string() } else { format!("{opcode} number {}", ordinal + 1) };
        match kind {
            Kind::Swap(first, second) => write!(f, "operands {} and {} of {inst} swapped", first + 1, second + 1),
            Kind::Sibling(other) => write!(f, "{other} for {inst}"),
            Kind::Step(at, step) => write!(f, "operand {} of {inst} moved by {step:+}", at + 1),
        }
    }
}

impl Edit {
    pub fn moves_a_constant(&self) -> bool {
        matches!(self.kind, Kind::Step(..))
    }

    /// Changes one of `made`, and tells whether there is one that it applies to.
    pub fn apply(&self, function: &mut Function, made: &[Inst]) -> bool {
        let mut alike = made.iter().filter(|&&inst| function.opcode(inst) == self.opcode);
        let Some(&inst) = alike.nth(self.ordinal) else { return false };
        let Some(operands) = self.operands(function, inst) else { return false };
        let opcode = if let Kind::Sibling(other) = self.kind { other } else { self.opcode };
        let is_change = opcode != self.opcode || operands != function.operands(inst);
        function.overwrite(inst, opcode, &operands);
        is_change
    }

    fn operands(&self, function: &mut Function, inst: Inst) -> Option<Vec<Operand>> {
        let mut operands = function.operands(inst).to_vec();
        match self.kind {
            Kind::Sibling(_) => {}
            Kind::Step(at, step) => operands[at] = stepped(function, *operands.get(at)?, step)?,
            Kind::Swap(first, second) => match [*operands.get(first)?, *operands.get(second)?] {
                [Operand::Block(_), Operand::Block(_)] => operands.swap(first, second),
                [one, other] => {
                    let [x, y] = [one.value()?, other.value()?];
                    operands[first].map_values(|_| y);
                    operands[second].map_values(|_| x);
                }
            },
        }
        Some(operands)
    }
}

fn stepped(function: &mut Function, operand: Operand, step: i8) -> Option<Operand> {
    Some(match operand {
        Operand::Immediate(number) => Operand::Immediate(number.wrapping_add(step.into())),
        Operand::Address(address) => Operand::Address(address.plus(step.into())),
        _ => {
            let value = operand.value()?;
            let ty = function.ty(value);
            let modulus = BigUint::from(1u8) << ty.total_bits();
            let step = if step > 0 { BigUint::from(1u8) } else { &modulus - 1u8 };
            let bits = (function.constant_bits(value)? + step) % modulus;
            Builder::new(function).bits(ty, &bits).into()
        }
    })
}

/// The opcodes in the order in which they are declared.
pub struct Siblings(Vec<Opcode>);

impl Siblings {
    pub fn new(vocabulary: &Vocabulary) -> Siblings {
        let has_meaning = |opcode: &Opcode| match opcode.is(Properties::MACHINE) {
            true => opcode.declaration().meaning.is_some(),
            false => !opcode.is(Properties::OPAQUE),
        };
        let mut all: Vec<Opcode> = vocabulary.opcodes().filter(has_meaning).collect();
        all.sort_by_key(|opcode| (opcode.declaration().source.file, opcode.declaration().source.line, opcode.name()));
        Siblings(all)
    }

    /// Those with the same kinds of fields as `opcode`, which need no more features, nearest first.
    fn of(&self, opcode: Opcode) -> impl Iterator<Item = Opcode> {
        let is_alike = |other: &&Opcode| {
            other.is(Properties::MACHINE) == opcode.is(Properties::MACHINE)
                && other.needs() & !opcode.needs() == 0
                && shape(**other) == shape(opcode)
        };
        let mut alike: Vec<(usize, Opcode)> = self.0.iter().filter(is_alike).copied().enumerate().collect();
        let home = alike.iter().position(|own| own.1 == opcode).unwrap_or_default();
        alike.sort_by_key(|own| own.0.abs_diff(home));
        alike.into_iter().map(|own| own.1).filter(move |&own| own != opcode).take(NEIGHBOURS)
    }

    /// The edits of `made[at]` that leave a `function` which `is_valid` accepts. The others would not get past the build
    /// or the verifier, and say nothing about the checker.
    pub fn edits(
        &self,
        function: &Function,
        made: &[Inst],
        at: usize,
        is_valid: &dyn Fn(Function) -> bool,
    ) -> Vec<Edit> {
        let opcode = function.opcode(made[at]);
        let ordinal = made[..at].iter().filter(|&&inst| function.opcode(inst) == opcode).count();
        let viable = |kind: Kind| {
            let edit = Edit { opcode, ordinal, kind };
            let mut function = function.clone();
            (edit.apply(&mut function, made) && is_valid(function)).then_some(edit)
        };
        let count = function.operands(made[at]).len().min(OPERANDS);
        let pairs = (0..count).flat_map(|second| (0..second).map(move |first| (first, second)));
        let swaps = pairs.filter(|&pair| pair != (0, 1) || !opcode.is(Properties::COMMUTATIVE));
        let swaps = swaps.map(|(first, second)| Kind::Swap(first, second));
        let steps = (0..count).flat_map(|at| [1, -1].map(|step| Kind::Step(at, step)));
        let siblings = self.of(opcode).map(Kind::Sibling).filter_map(viable).take(SIBLINGS);
        swaps.chain(steps).filter_map(viable).chain(siblings).collect()
    }
}

/// The kinds of its results and operands, with the bank of each register.
fn shape(opcode: Opcode) -> impl PartialEq {
    let kind = |field: &(&str, FieldKind)| {
        let bank = if let FieldKind::Register(bank) = field.1 { Some(std::ptr::from_ref(bank)) } else { None };
        (std::mem::discriminant(&field.1), bank)
    };
    let declaration = opcode.declaration();
    let lists = [&declaration.results, &declaration.operands].map(|own| [own.fixed, own.repeated]);
    lists.map(|own| own.map(|fields| fields.iter().map(kind).collect::<Vec<_>>()))
}
