//! The gets and the sets that take the place of each access.

use super::PromotionPolicy;
use super::accesses::{Access, Place, Survey};
use super::cells::Cells;
use crate::dsl::Field;
use crate::optimize::assemble;
use crate::optimize::log::{Log, deed};
use crate::optimize::ssa::Construction;
use crate::{Align, BigUint, Builder, Function, Inst, Type, Value, emit};
use smallvec::SmallVec;

/// Values, each with its offset in an access.
type Pieces = SmallVec<[(i64, Value); 8]>;

struct Rewriter<'a> {
    b: Builder<'a>,
    cells: &'a Cells,
    construction: &'a mut Construction,
}

pub fn run(
    function: &mut Function,
    survey: &Survey,
    cells: &Cells,
    policy: &impl PromotionPolicy,
    construction: &mut Construction,
    log: &mut Log,
) {
    let properties = function.properties;
    let mut rewriter = Rewriter { b: Builder::new(function), cells, construction };
    rewriter.initialize(survey, policy);
    for &access in &survey.accesses {
        let access = Access { to: survey.promoted(access.to), from: survey.promoted(access.from), ..access };
        if access.to.is_some() || access.from.is_some() {
            rewriter.replace(access);
            log.note(rewriter.b.function, access.inst, deed!(PROMOTE, "its slot has become values"));
        }
    }
    function.properties -= crate::dsl::Properties::VARIABLE - properties;
}

impl Rewriter<'_> {
    /// Gives the cells of each private variable their first contents, at the start of the function.
    fn initialize(&mut self, survey: &Survey, policy: &impl PromotionPolicy) {
        let Some(second) = self.b.function.insts(Function::ENTRY).nth(1) else { return };
        self.b.before(Function::ENTRY, second);
        for (variable, cell) in self.cells.all.iter().enumerate() {
            let Some(id) = survey.objects[cell.object as usize].symbol else { continue };
            let own =
                policy.private_variable(id).and_then(|bytes| bytes.get(cell.offset as usize..)).unwrap_or_default();
            let value = self.b.bits(cell.ty, &BigUint::from_bytes_le(&own[..own.len().min(cell.ty.bytes() as usize)]));
            self.set(variable, value);
        }
    }

    #[inline]
    fn replace(&mut self, access: Access) {
        let Access { block, inst, to, from, size, ty } = access;
        let operand = |b: &Builder, at: usize| Value::read(b.function.operands(inst)[at]);
        if let Some((place, ty)) = to.or(from).zip(ty)
            && let variable = self.cells.within(place, size).start
            && self.cells.all[variable].ty == ty
        {
            return self.construction.note(block, inst, variable as u32, to.map(|_| operand(&self.b, 0)));
        }
        self.b.before(block, inst);
        let pieces = from.map(|from| self.read(from, size));
        match (to, pieces, ty) {
            (None, Some(pieces), Some(ty)) => {
                let value = assemble(&mut self.b, ty, 0, &pieces);
                self.b.function.replace(self.b.function.result(inst), value);
            }
            (None, Some(pieces), None) => {
                let address = operand(&self.b, 0);
                let b = &mut self.b;
                for (at, value) in pieces {
                    emit!(b, store(value, offset(address, at), Align::ONE));
                }
            }
            (Some(to), Some(pieces), _) => self.write(to, size, |b, at, ty| assemble(b, ty, at, &pieces)),
            (Some(to), None, Some(_)) => {
                let whole = [(0, operand(&self.b, 0))];
                self.write(to, size, |b, at, ty| assemble(b, ty, at, &whole));
            }
            (Some(to), None, None) => {
                let source = operand(&self.b, 1);
                self.write(to, size, |b, at, ty| transferred(b, source, at, ty));
            }
            (None, None, _) => {}
        }
        self.b.function.remove(block, inst);
    }

    fn read(&mut self, from: Place, size: u32) -> Pieces {
        let get = |variable: usize| {
            let cell = self.cells.all[variable];
            let value = self.b.get(cell.ty, variable as u32);
            self.construction.note(self.b.block, last_made(&self.b), variable as u32, None);
            (cell.offset - from.offset, value)
        };
        self.cells.within(from, size).map(get).collect()
    }

    /// Sets the cells in `size` bytes from `to`. `part` gives the value for an offset in those and a type.
    fn write(&mut self, to: Place, size: u32, mut part: impl FnMut(&mut Builder, i64, Type) -> Value) {
        for variable in self.cells.within(to, size) {
            let cell = self.cells.all[variable];
            let value = part(&mut self.b, cell.offset - to.offset, cell.ty);
            self.set(variable, value);
        }
    }

    fn set(&mut self, variable: usize, value: Value) {
        self.b.set(value, variable as u32);
        self.construction.note(self.b.block, last_made(&self.b), variable as u32, Some(value));
    }
}

fn last_made(b: &Builder) -> Inst {
    Inst(b.function.inst_count() as u32 - 1)
}

/// A part of what a copy from the address `source` writes, or a fill with the constant byte `source`.
fn transferred(b: &mut Builder, source: Value, at: i64, ty: Type) -> Value {
    match b.function.small_constant(source).filter(|_| !b.ty(source).is_pointer()) {
        Some(0) => b.int(ty, 0),
        Some(byte) => b.bits(ty, &BigUint::from_bytes_le(&vec![byte as u8; ty.bytes() as usize])),
        None => emit!(b, load(ty, offset(source, at), Align::ONE)),
    }
}
