//! The accesses of each slot and private variable, and whether anything else reaches it.

use super::PromotionPolicy;
use crate::analysis::memory::is_copy;
use crate::dsl::Field;
use crate::generic::*;
use crate::lists::refill;
use crate::{Block, Flags, FlowGraph, Function, Inst, Operand, SymbolId, Type, Value};
use rustc_hash::FxHashMap;

/// No object is this large, and sums of such offsets and the sizes of types cannot overflow.
const MAX_OFFSET: u64 = 1 << 62;
/// The size of the largest copy or fill that is taken apart.
const MAX_COPY: u32 = 256;

/// An address in an object.
#[derive(Clone, Copy)]
pub struct Place {
    pub object: u32,
    pub offset: i64,
}

/// The slots come first, under their own numbers.
#[derive(Clone, Copy)]
pub struct Object {
    /// The private variable that it is.
    pub symbol: Option<SymbolId>,
    /// Until the cells are known, whether it can be.
    pub is_promoted: bool,
}

/// A load, a store, a copy or a fill, with those of its addresses that lie in objects.
#[derive(Clone, Copy)]
pub struct Access {
    pub block: Block,
    pub inst: Inst,
    pub to: Option<Place>,
    pub from: Option<Place>,
    pub size: u32,
    /// That of a load or a store.
    pub ty: Option<Type>,
}

#[derive(Default)]
pub struct Survey {
    pub objects: Vec<Object>,
    /// They are in the preorder of the dominator tree.
    pub accesses: Vec<Access>,
    /// Where each value points.
    places: Vec<Option<Place>>,
    private: FxHashMap<SymbolId, u32>,
}

impl Survey {
    pub fn compute(&mut self, function: &Function, flow: &FlowGraph, policy: &impl PromotionPolicy) {
        refill(&mut self.objects, function.slots().len(), Object { symbol: None, is_promoted: true });
        refill(&mut self.places, function.value_count(), None);
        self.accesses.clear();
        self.private.clear();
        for inst in (0..function.inst_count() as u32).map(Inst) {
            self.note_start(function, inst, policy);
        }
        for &block in flow.preorder() {
            for inst in function.insts(block) {
                self.note_uses(function, block, inst, policy);
            }
        }
        // The operands of a phi may be defined later in the walk.
        for phi in flow.preorder().iter().flat_map(|&block| function.phis(block)) {
            function.used_values(phi).for_each(|value| self.let_escape(value));
        }
    }

    #[inline]
    fn note_start(&mut self, function: &Function, inst: Inst, policy: &impl PromotionPolicy) {
        let opcode = function.opcode(inst);
        let place = if opcode == G_FRAME_INDEX {
            Place { object: G_FRAME_INDEX::operands(function, inst, false).0.0, offset: 0 }
        } else if opcode == G_GLOBAL_VALUE
            && let (symbol, offset) = G_GLOBAL_VALUE::operands(function, inst, false)
            && policy.private_variable(symbol).is_some()
        {
            let object = *self.private.entry(symbol).or_insert(self.objects.len() as u32);
            self.objects.extend(
                (object as usize == self.objects.len()).then_some(Object { symbol: Some(symbol), is_promoted: true }),
            );
            Place { object, offset }
        } else {
            return;
        };
        self.places[function.result(inst).index()] = Some(place);
    }

    #[inline]
    fn place(&self, operand: Operand) -> Option<Place> {
        self.places[operand.value()?.index()]
    }

    #[inline]
    fn let_escape(&mut self, address: Value) {
        if let Some(place) = self.places[address.index()] {
            self.objects[place.object as usize].is_promoted = false;
        }
    }

    #[inline]
    fn note_uses(&mut self, function: &Function, block: Block, inst: Inst, policy: &impl PromotionPolicy) {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        let mut has_places = false;
        let mut must_stay = policy.keeps_volatile() && function.flags(inst).contains(Flags::VOLATILE);
        for &operand in operands {
            if let Some(place) = self.place(operand) {
                has_places = true;
                must_stay |= place.offset.unsigned_abs() > MAX_OFFSET;
            } else if let Operand::Symbol(id) = operand
                && let Some(&object) = self.private.get(&id)
            {
                self.objects[object as usize].is_promoted = false;
            }
        }
        if !has_places {
            return;
        }
        let value = |at: usize| Value::read(operands[at]);
        let typed = |ty: Type| Access { block, inst, to: None, from: None, size: ty.bytes(), ty: Some(ty) };
        let small_size =
            || function.count_constant(value(2)).filter(|&size| size <= MAX_COPY && policy.splits_copies());
        let access = match opcode {
            _ if must_stay => None,
            _ if opcode == G_LOAD => {
                Some(Access { from: self.place(operands[0]), ..typed(function.ty(function.result(inst))) })
            }
            _ if opcode == G_STORE => {
                self.let_escape(value(0));
                self.place(operands[1]).map(|to| Access { to: Some(to), ..typed(function.ty(value(0))) })
            }
            _ if is_copy(opcode) || opcode == G_MEMSET && function.small_constant(value(1)).is_some() => {
                let [to, from] = [0, 1].map(|at| self.place(operands[at]));
                small_size().map(|size| Access { block, inst, to, from, size, ty: None })
            }
            _ if let Some(step) = step(function, inst, policy) => {
                let moved = |from: Place| Place { offset: from.offset.wrapping_add(step), ..from };
                self.places[function.result(inst).index()] = self.place(operands[0]).map(moved);
                return;
            }
            _ => None,
        };
        match access {
            Some(access) => self.accesses.push(access),
            None => function.used_values(inst).for_each(|value| self.let_escape(value)),
        }
    }

    /// `place`, if its object is promoted.
    #[inline]
    pub fn promoted(&self, place: Option<Place>) -> Option<Place> {
        place.filter(|own| self.objects[own.object as usize].is_promoted)
    }
}

/// How far the result of `inst` is from the address that is its first operand, if that is a constant.
#[inline]
fn step(function: &Function, inst: Inst, policy: &impl PromotionPolicy) -> Option<i64> {
    let opcode = function.opcode(inst);
    if opcode == G_PTR_ADD {
        policy.constant_offset(function, Value::read(function.operands(inst)[1]))
    } else {
        (opcode == G_ADDRSPACE_CAST || opcode == G_FREEZE).then_some(0)
    }
}
