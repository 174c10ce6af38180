//! Operands that must be valid addresses, whatever tree of additions the pattern asks for.
//!
//! The pointer at the bottom of such a tree is set to a cell's address less the tree's offset, so that any offset
//! lands on the cell. A slot or a symbol cannot move, so a pattern that has one gets small offsets.

use super::{Generator, Variety};
use crate::instance::Role;
use gisel::dsl::{FieldKind, Properties};
use gisel::generic::*;
use gisel::inspect::{Pattern, Shape};
use gisel::*;

/// The size of what a pointer points to, and of a slot or a variable.
const ARENA: u32 = 64;
const PLACE: i64 = 32;

/// The module in which instances live.
pub struct Symbols {
    pub module: Module,
    pub(super) callee: SymbolId,
    /// A variable that code reaches directly, one that it may not, and a thread's own.
    variables: [SymbolId; 3],
}

pub fn symbols() -> Result<Symbols> {
    let mut module = Module::new();
    let mut function = Function::new(&[Type::I64], &[Type::I64]);
    let b = &mut Builder::new(&mut function);
    emit!(b, ret(&[not(parameter(0))]));
    let callee = module.define("gisel_callee", function)?;
    let data = || Data::new(DataType::array(Type::I64.into(), PLACE as u64 / 8), Vec::new());
    let [near, far, own] = ["gisel_near", "gisel_far", "gisel_own"].map(|name| module.define_data(name, data()));
    let variables = [near?, far?, own?];
    module[variables[0]].linkage = Linkage::Internal;
    module[variables[2]].thread_local = true;
    Ok(Symbols { module, callee, variables })
}

#[derive(Default)]
pub struct State {
    pub is_tame: bool,
    pub wants_base: bool,
    base: Option<Value>,
    addresses: Vec<Value>,
    /// Each slot or variable, with the offset of the cell that it is a copy of.
    places: Vec<(Value, usize)>,
}

pub fn note_places(generator: &mut Generator) {
    fn has_place(pattern: &Pattern) -> bool {
        let Shape::Instruction(name, operands) = &pattern.shape else { return false };
        [G_FRAME_INDEX, G_GLOBAL_VALUE, G_THREAD_LOCAL].iter().any(|own| own.name() == *name)
            || operands.iter().any(has_place)
    }
    generator.memory.is_tame = has_place(generator.request.pattern);
}

impl Generator<'_> {
    /// The operand `name` of `opcode`, if it is an address, a size or an index that may not be just anything.
    pub(super) fn access(
        &mut self,
        opcode: Opcode,
        name: &str,
        pattern: &Pattern,
        ty: Type,
        accessed: Type,
        variety: Variety,
    ) -> Option<Option<Value>> {
        let is_access = opcode.is(Properties::READS | Properties::WRITES) && self.request.has_buffer;
        let accessed = if accessed == Type::TOKEN || opcode.has_operand("size") { Type::I64 } else { accessed };
        let limited = |this: &mut Self, limit: i32| {
            this.sample("a size or an index");
            let x = this.unknown(ty, name);
            this.ahead(|this| this.b.and(x, limit))
        };
        // Nothing aligns a slot, a variable or a sum for an atomic access of two words.
        let needs_cell = opcode.has_operand("ordering") && accessed.bits() > 64;
        Some(match name {
            "address" if needs_cell && !matches!(pattern.shape, Shape::Any) => None,
            "address" | "base" | "to" | "from" if is_access => {
                self.address(pattern, ty, accessed, variety, name == "address")
            }
            "addresses" if is_access => {
                let lanes = (0..ty.lanes())
                    .map(|_| self.address(pattern, Type::PTR, accessed.element(), Variety::Unknowns, false));
                lanes.collect::<Option<Vec<_>>>().map(|lanes| self.ahead(|this| this.b.build_vector(&lanes)))
            }
            "size" if variety > Variety::Unknowns && self.random.bool() => {
                let size = *self.instance.numbers.push_mut(self.random.i64(0..=ARENA.into()));
                Some(self.b.int(ty, size))
            }
            "indices" if is_access => Some(limited(self, 3)),
            "size" => Some(limited(self, 63)),
            "index" if opcode.is(Properties::TERMINATOR) => Some(limited(self, 1)),
            _ => return None,
        })
    }

    fn address(
        &mut self,
        pattern: &Pattern,
        ty: Type,
        accessed: Type,
        variety: Variety,
        may_repeat: bool,
    ) -> Option<Value> {
        let is_free = matches!(pattern.shape, Shape::Any);
        if may_repeat
            && is_free
            && variety > Variety::Unknowns
            && !self.memory.addresses.is_empty()
            && self.random.bool()
        {
            return self.memory.addresses.last().copied();
        }
        if !is_free && self.plan.as_ref().is_some_and(|plan| !plan.is_runnable) {
            return self.value(pattern, ty, "address", variety);
        }
        let outer_wants_base = std::mem::replace(&mut self.memory.wants_base, true);
        let outer_base = self.memory.base.take();
        // An offset is computed twice, so it is made of nothing that could be poison or change.
        let address = self.value(pattern, ty, "address", variety.min(Variety::Constants));
        let base = self.memory.base;
        self.memory.wants_base = outer_wants_base;
        self.memory.base = outer_base;
        let address = address.filter(|_| ty == Type::PTR)?;
        if let Some(base) = base {
            let name = format!("*{}", pattern.name.unwrap_or("address"));
            self.ahead(|this| {
                let mut start = this.cell(&name, Role::Memory, accessed, ARENA.max(accessed.bytes()) as usize);
                if let Some(offset) = this.offset_of(address) {
                    let back = this.b.neg(offset);
                    start = this.b.ptr_add(start, back);
                }
                this.b.push(G_FREEZE, &[base.into()], &[start.into()]);
            });
        }
        self.memory.addresses.push(address);
        Some(address)
    }

    /// The pointer at the bottom of an address, which is defined once the whole tree is known.
    pub(super) fn base(&mut self, ty: Type) -> Value {
        self.memory.wants_base = false;
        *self.memory.base.insert(self.b.function_mut().add_value(ty))
    }

    /// What the additions in `address` come to, computed apart so that the pattern's values gain no uses.
    fn offset_of(&mut self, address: Value) -> Option<Value> {
        let function = self.b.function();
        let inst = function.definition(address).filter(|&inst| function.opcode(inst) == G_PTR_ADD)?;
        let (base, offset) = G_PTR_ADD::operands(function, inst, false);
        let own = self.copy(offset);
        Some(self.offset_of(base).map_or(own, |more| self.b.add(own, more)))
    }

    fn copy(&mut self, value: Value) -> Value {
        let function = self.b.function();
        let Some(inst) = function.definition(value).filter(|_| self.inner.contains(&value)) else { return value };
        let opcode = function.opcode(inst);
        let ty = function.ty(value);
        let mut operands = function.operands(inst).to_vec();
        for operand in operands.iter_mut() {
            operand.map_values(|own| self.copy(own));
        }
        self.b.build(opcode, [ty], &operands)[0]
    }

    /// A slot or a symbol, which starts as a copy of a cell.
    pub(super) fn place(&mut self, opcode: Opcode, kind: FieldKind) -> Option<Operand> {
        self.sample("its slot or its symbol");
        let choice = if opcode == G_THREAD_LOCAL { 2 } else { self.random.usize(..2) };
        self.instance.numbers.push(choice as i64);
        let (operand, opcode) = match kind {
            FieldKind::Slot => {
                let ty = DataType::array(Type::I8.into(), PLACE as u64);
                let align = Align::new([8, 64][choice])?;
                (Operand::Slot(self.b.function_mut().add_slot(ty, align)), G_FRAME_INDEX)
            }
            FieldKind::Symbol if !self.memory.is_tame => return Some(Operand::Symbol(self.request.symbols.callee)),
            FieldKind::Symbol => (Operand::Symbol(self.request.symbols.variables[choice]), opcode),
            _ => return None,
        };
        if self.request.has_buffer {
            self.ahead(|this| {
                let operands = [operand, Operand::Immediate(0)];
                let [place] = this.b.build(opcode, [Type::PTR], &operands[..opcode.operand_count()]);
                let place = this.b.freeze(place);
                let cell = this.cell("the variable", Role::Memory, Type::int(8 * PLACE as u32), PLACE as usize);
                this.memory.places.push((place, this.instance.size - PLACE as usize));
                this.transfer(place, cell);
            });
        }
        Some(operand)
    }

    fn transfer(&mut self, to: Value, from: Value) {
        let b = &mut self.b;
        for at in (0..PLACE).step_by(8) {
            emit!(b, store(load(Type::I64, offset(from, at), Align::ONE), offset(to, at), Align::ONE));
        }
    }

    pub(super) fn write_back(&mut self) {
        for (place, offset) in self.memory.places.clone() {
            let cell = self.address_in_buffer(offset);
            self.transfer(cell, place);
        }
    }
}
