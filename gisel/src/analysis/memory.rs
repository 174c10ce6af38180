//! Which accesses may reach the same bytes.
//!
//! An address is a base and a constant offset, and lies in the object that its chain of `G_PTR_ADD`s starts from. Two
//! places are apart if they have one base and their ranges are, or if their objects differ. Types play no part.

use crate::dsl::{Field, Properties};
use crate::generic::*;
use crate::lists::refill;
use crate::{Data, Definition, Flags, Function, Inst, Module, Slot, SymbolId, Traits, Value};

/// How many additions are looked through.
const MAX_STEPS: usize = 12;
/// The size of a place whose end is not known.
const UNBOUNDED: u64 = 1 << 62;

/// What an address is measured from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Slot(Slot),
    Symbol(SymbolId),
    Value(Value),
}

/// What an address points into.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Object {
    Slot(Slot),
    Symbol(SymbolId),
    /// Anything that was there before the function started.
    Parameter,
    /// Anything but a slot whose address stays among its own accesses.
    Escaped,
    Any,
}

/// A range of bytes.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub object: Object,
    pub base: Origin,
    pub offset: i64,
    pub size: u64,
}

impl Place {
    pub fn new(function: &Function, address: Value, size: u64) -> Place {
        let mut address = function.resolve(address);
        let mut place = Place { object: Object::Any, base: Origin::Value(address), offset: 0, size };
        let mut is_exact = true;
        for _ in 0..MAX_STEPS {
            let Some(inst) = function.definition(address) else { break };
            let (opcode, operands) = (function.opcode(inst), function.operands(inst));
            if opcode == G_PTR_ADD {
                address = function.resolve(Value::read(operands[0]));
                match function.small_constant(Value::read(operands[1])).filter(|_| is_exact) {
                    Some(step) => place = Place { base: Origin::Value(address), ..place.moved(step) },
                    None => is_exact = false,
                }
                continue;
            }
            let (object, start) = match opcode {
                _ if opcode == G_FRAME_INDEX => {
                    let slot = Slot::read(operands[0]);
                    (Object::Slot(slot), Some((Origin::Slot(slot), 0)))
                }
                _ if opcode == G_GLOBAL_VALUE => {
                    let symbol = SymbolId::read(operands[0]);
                    (Object::Symbol(symbol), Some((Origin::Symbol(symbol), i64::read(operands[1]))))
                }
                _ if opcode == G_ENTRY => (Object::Parameter, None),
                _ if opcode == G_INTTOPTR => (Object::Any, None),
                _ => (Object::Escaped, None),
            };
            return match start.filter(|_| is_exact) {
                Some((base, offset)) => Place { object, base, ..place.moved(offset) },
                None => Place { object, ..place },
            };
        }
        place
    }

    pub fn moved(self, bytes: i64) -> Place {
        Place { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// What `inst` writes, if it is a plain store, copy or fill.
    #[inline]
    pub fn written_by(function: &Function, inst: Inst) -> Option<Place> {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        if function.flags(inst).contains(Flags::VOLATILE) {
            None
        } else if opcode == G_STORE {
            Some(Place::new(function, Value::read(operands[1]), function.ty(Value::read(operands[0])).bytes().into()))
        } else {
            (is_copy(opcode) || opcode == G_MEMSET).then(|| Place::transferred(function, inst, 0))
        }
    }

    /// What `inst` reads, if it is a plain load or copy.
    #[inline]
    pub fn read_by(function: &Function, inst: Inst) -> Option<Place> {
        let opcode = function.opcode(inst);
        if function.flags(inst).contains(Flags::VOLATILE) {
            None
        } else if opcode == G_LOAD {
            let size = function.ty(function.result(inst)).bytes().into();
            Some(Place::new(function, Value::read(function.operands(inst)[0]), size))
        } else {
            is_copy(opcode).then(|| Place::transferred(function, inst, 1))
        }
    }

    fn transferred(function: &Function, inst: Inst, position: usize) -> Place {
        let operands = function.operands(inst);
        let size = function.count_constant(Value::read(operands[2])).map_or(UNBOUNDED, u64::from);
        Place::new(function, Value::read(operands[position]), size)
    }

    /// How far into this place `inner` starts, if that is known to lie wholly within it.
    pub fn offset_of(self, inner: Place) -> Option<u64> {
        let start = inner.offset.wrapping_sub(self.offset) as u64;
        let is_within = self.size != UNBOUNDED && start <= self.size && inner.size <= self.size - start;
        (self.base == inner.base && is_within).then_some(start)
    }

    /// The size of the slot or the variable that the base is the start of.
    pub fn object_size(self, module: &Module, function: &Function) -> Option<u64> {
        match self.base {
            Origin::Slot(slot) => Some(function.slots()[slot.index()].ty.size),
            Origin::Symbol(id) => definitive_data(module, id).map(|data| data.ty.size),
            Origin::Value(_) => None,
        }
    }

    /// Whether a load of it can never fault.
    pub fn is_dereferenceable(self, module: &Module, function: &Function) -> bool {
        self.object_size(module, function)
            .is_some_and(|size| Place { offset: 0, size, ..self }.offset_of(self).is_some())
    }
}

/// Whether `opcode` is a block copy that may become any code.
pub(crate) fn is_copy(opcode: crate::Opcode) -> bool {
    opcode == G_MEMCPY || opcode == G_MEMMOVE
}

fn definitive_data(module: &Module, id: SymbolId) -> Option<&Data> {
    let Definition::Data(data) = &module[id].definition else { return None };
    (module.is_definitive(id) && !module[id].thread_local).then_some(data)
}

/// The contents of `id`, if nothing ever changes them.
pub(crate) fn constant_data(module: &Module, id: SymbolId) -> Option<&Data> {
    definitive_data(module, id).filter(|data| data.constant && !module[id].traits.contains(Traits::USED))
}

/// Whether `inst` may change what a later load gives.
#[inline]
pub(crate) fn writes_memory(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    // What a volatile load waits for may come with other changes.
    opcode.is(Properties::WRITES) && !opcode.is(Properties::SPARES_MEMORY)
        || function.flags(inst).contains(Flags::VOLATILE)
}

/// What a function does with a slot. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Exposure {
    Written,
    Read,
    /// Its address goes to something other than a plain access.
    Escaped,
}

/// The alias facts of one function.
#[derive(Default)]
pub(crate) struct Aliases {
    exposures: Vec<Exposure>,
    /// The slot that each value points into.
    slots: Vec<Option<Slot>>,
}

impl Aliases {
    /// `order` has the reachable blocks, each after those that dominate it.
    pub fn compute(&mut self, function: &Function, order: &[crate::Block]) {
        let has_slots = function.slots().iter().any(|slot| slot.ty.size > 0);
        refill(
            &mut self.exposures,
            function.slots().len(),
            if has_slots { Exposure::Written } else { Exposure::Escaped },
        );
        if !has_slots {
            return;
        }
        refill(&mut self.slots, function.value_count(), None);
        for (value, slot) in slot_addresses(function) {
            self.slots[value.index()] = Some(slot);
        }
        for inst in order.iter().flat_map(|&block| function.insts(block)) {
            self.note_uses(function, inst);
        }
        // The operands of a phi may be defined later in the walk.
        for phi in order.iter().flat_map(|&block| function.phis(block)) {
            self.note_uses(function, phi);
        }
    }

    #[inline(always)]
    fn note_uses(&mut self, function: &Function, inst: Inst) {
        let opcode = function.opcode(inst);
        for (position, operand) in function.operands(inst).iter().enumerate() {
            let Some(slot) = operand.value().and_then(|value| self.slots[value.index()]) else { continue };
            let exposure = match position {
                _ if function.flags(inst).contains(Flags::VOLATILE) => Exposure::Escaped,
                0 if opcode == G_PTR_ADD => {
                    self.slots[function.result(inst).index()] = Some(slot);
                    continue;
                }
                _ if opcode == G_ICMP => continue,
                0 if opcode == G_LOAD => Exposure::Read,
                1 if is_copy(opcode) => Exposure::Read,
                0 if is_copy(opcode) || opcode == G_MEMSET => Exposure::Written,
                1 if opcode == G_STORE => Exposure::Written,
                _ => Exposure::Escaped,
            };
            if exposure > self.exposures[slot.index()] {
                self.exposures[slot.index()] = exposure;
            }
        }
    }

    /// Whether the address of some slot goes only to its own accesses.
    pub fn has_private_slot(&self, function: &Function) -> bool {
        self.exposures
            .iter()
            .zip(function.slots())
            .any(|(&exposure, slot)| exposure < Exposure::Escaped && slot.ty.size > 0)
    }

    pub fn exposure(&self, object: Object) -> Exposure {
        match object {
            Object::Slot(slot) => self.exposures.get(slot.index()).copied().unwrap_or(Exposure::Escaped),
            _ => Exposure::Escaped,
        }
    }

    pub fn may_overlap(&self, module: &Module, one: Place, other: Place) -> bool {
        if one.base == other.base {
            let distance = other.offset.wrapping_sub(one.offset) as u64;
            return distance < one.size || distance.wrapping_neg() < other.size;
        }
        // Two imports may be names of one variable, and so may an alias and its target.
        let is_own = |id: SymbolId| definitive_data(module, id).is_some();
        let is_alias = |id: SymbolId| matches!(module[id].definition, Definition::Alias(..));
        match (one.object, other.object) {
            (Object::Any, _) | (_, Object::Any) => true,
            (Object::Slot(x), Object::Slot(y)) => x == y,
            (slot @ Object::Slot(_), rest) | (rest, slot @ Object::Slot(_)) => {
                rest == Object::Escaped && self.exposure(slot) == Exposure::Escaped
            }
            (Object::Symbol(x), Object::Symbol(y)) => x == y || is_alias(x) || is_alias(y) || !(is_own(x) || is_own(y)),
            _ => true,
        }
    }

    /// Whether `write`, which [writes memory](writes_memory), may change `place`.
    pub fn may_change(&self, module: &Module, function: &Function, write: Inst, place: Place) -> bool {
        if let Some(written) = Place::written_by(function, write) {
            return self.may_overlap(module, written, place);
        }
        let only_reads = |callee: SymbolId| module[callee].traits.contains(Traits::READONLY);
        self.exposure(place.object) == Exposure::Escaped
            && !(function.opcode(write) == G_CALL && function.named_callee(write).is_some_and(only_reads))
    }
}

/// The result and the slot of each `G_FRAME_INDEX` that `function` has had.
pub(crate) fn slot_addresses(function: &Function) -> impl Iterator<Item = (Value, Slot)> {
    let insts = (0..function.inst_count() as u32).map(Inst).filter(|&inst| function.opcode(inst) == G_FRAME_INDEX);
    insts.map(|inst| (function.result(inst), Slot::read(function.operands(inst)[0])))
}
