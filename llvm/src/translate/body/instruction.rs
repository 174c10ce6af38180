//! The instructions that only compute: arithmetic, comparisons, casts, selects and those on the lanes of vectors.

use super::{Body, Local};
use crate::translate::function::is_intrinsic;
use crate::translate::types::Ty;
use gisel::generic::{G_BITCAST, G_BUILD_VECTOR, G_IMPLICIT_DEF, G_SITOFP, G_UITOFP};
use gisel::{Builder, Error, Flags, FloatPredicate, IntPredicate, Location, Opcode, Result, Type, Value, emit};

/// The most lanes of a vector that is built anew for each insertion.
const MAX_REBUILT_LANES: u32 = 32;

#[derive(Clone, Copy)]
pub enum Cast {
    PointerToInteger,
    IntegerToPointer,
    Bits,
    /// From an integer whose sign bit is clear.
    NaturalToFloat,
    /// One that is exactly this opcode.
    Plain(Opcode),
}

impl Body<'_> {
    /// The opcode that stands for the instruction `name`, such as `add` or `zext`.
    #[inline]
    pub fn opcode(&self, name: &[u8]) -> Option<Opcode> {
        self.translator.opcodes.get(name).copied().filter(|_| !is_intrinsic(name))
    }

    /// The opcode for `or disjoint`. An `or` of values with no bit in common is a sum, which addresses can fold.
    pub fn disjoint_or(&self) -> Option<Opcode> {
        self.opcode(if self.is_shader() { b"or" } else { b"add" })
    }

    /// The cast that is called `name`. It `is_never_negative` if it has the flag `nneg`.
    #[inline]
    pub fn cast_named(&self, name: &[u8], is_never_negative: bool) -> Option<Cast> {
        Some(match name {
            b"ptrtoint" | b"ptrtoaddr" => Cast::PointerToInteger,
            b"inttoptr" => Cast::IntegerToPointer,
            b"bitcast" => Cast::Bits,
            b"uitofp" if is_never_negative => Cast::NaturalToFloat,
            _ => Cast::Plain(self.opcode(name)?),
        })
    }

    #[inline]
    pub fn binary(&mut self, opcode: Opcode, flags: Flags, x: Value, y: Value) -> Value {
        self.with_flags(flags, |b| b.build(opcode, [b.ty(x)], &[x.into(), y.into()])[0])
    }

    pub fn fneg(&mut self, flags: Flags, x: Value) -> Value {
        self.with_flags(flags, |b| b.fneg(x))
    }

    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, x: Value, y: Value) -> Value {
        self.b.icmp(predicate, x, y)
    }

    pub fn fcmp(&mut self, flags: Flags, predicate: FloatPredicate, x: Value, y: Value) -> Value {
        self.with_flags(flags, |b| b.fcmp(predicate, x, y))
    }

    /// Of a cast's flags, only those of fast math are kept.
    #[inline]
    pub fn cast(&mut self, cast: Cast, flags: Flags, x: Value, to: Type) -> Value {
        let from = self.ty(x);
        self.with_flags(flags & Flags::FAST, |b| match cast {
            Cast::PointerToInteger => emit!(b, resize(to, ptrtoint(from.as_int(), x), false)),
            Cast::IntegerToPointer => emit!(b, inttoptr(to, resize(to.as_int(), x, false))),
            Cast::Bits if from == to => x,
            Cast::Bits if from.is_pointer() && to.is_pointer() => b.reinterpret(to, x),
            Cast::Bits => b.build(G_BITCAST, [to], &[x.into()])[0],
            // Most targets convert a signed word more quickly.
            Cast::NaturalToFloat if from.bits() >= 32 => b.build(G_SITOFP, [to], &[x.into()])[0],
            Cast::NaturalToFloat => b.build(G_UITOFP, [to], &[x.into()])[0],
            Cast::Plain(opcode) => b.build(opcode, [to], &[x.into()])[0],
        })
    }

    /// `yes` has the type `ty`, and `no` stands `at` a place.
    pub fn select(
        &mut self,
        flags: Flags,
        condition: Value,
        ty: &Ty,
        yes: Local,
        no: Local,
        at: Location,
    ) -> Result<Local> {
        if let (Local::Value(yes), Local::Value(no)) = (yes, no) {
            return Ok(Local::Value(self.with_flags(flags, |b| select_leaf(b, condition, yes, no))));
        }
        let yes = self.values(yes);
        let no = self.values(no);
        if yes.len() != no.len() {
            return Err(Error::invalid("both sides of a select need the same type").at(at));
        }
        let pairs = yes.into_iter().zip(no);
        let values: Vec<Value> =
            self.with_flags(flags, |b| pairs.map(|(yes, no)| select_leaf(b, condition, yes, no)).collect());
        Ok(self.group(ty, &values))
    }

    pub fn freeze(&mut self, ty: &Ty, local: Local) -> Local {
        let values: Vec<Value> = self.values(local).into_iter().map(|value| self.b.freeze(value)).collect();
        self.group(ty, &values)
    }

    pub fn va_arg(&mut self, list: Value, ty: Type) -> Value {
        self.b.vaarg(ty, list)
    }

    pub fn extract_element(&mut self, vector: Value, index: Value) -> Value {
        self.b.extract_vector_elt(vector, index)
    }

    /// LLVM builds a vector by a chain of insertions, which is one instruction here.
    pub fn insert_element(&mut self, vector: Value, lane: Value, index: Value) -> Value {
        let Some(position) = self.rebuilt_lane(vector, lane, index) else {
            return self.b.insert_vector_elt(vector, lane, index);
        };
        let mut lanes = self.b.lanes(vector);
        lanes[position] = lane;
        let built = self.b.build_vector(&lanes);
        self.scratch.built.push((self.b.current_block(), built));
        built
    }

    /// The lane that an insertion replaces, if the vector is short and its lanes are at hand.
    fn rebuilt_lane(&self, vector: Value, lane: Value, index: Value) -> Option<usize> {
        let function = self.b.function();
        let ty = self.ty(vector);
        let is_built = [G_BUILD_VECTOR, G_IMPLICIT_DEF].contains(&function.opcode(function.definition(vector)?));
        let is_short = ty.is_vector() && ty.lanes() <= MAX_REBUILT_LANES;
        let is_well_typed = self.ty(index).is_int() && self.ty(lane) == ty.element();
        let position = usize::try_from(function.small_constant(index)?).ok()?;
        (is_built && is_short && is_well_typed && position < ty.lanes() as usize && !self.is_shader())
            .then_some(position)
    }

    /// Removes the links of the chains of insertions that nothing reads.
    pub(super) fn drop_unused_vectors(&mut self) {
        let function = self.b.function_mut();
        let mut is_used = vec![false; function.value_count()];
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            for value in function.operands(inst).iter().filter_map(|operand| operand.value()) {
                is_used[value.index()] = true;
            }
        }
        for &(block, vector) in &self.scratch.built {
            if !is_used[vector.index()]
                && let Some(inst) = function.definition(vector)
            {
                function.remove(block, inst);
            }
        }
    }

    /// A lane of `mask` that is negative is undefined.
    pub fn shuffle_vector(&mut self, x: Value, y: Value, mask: &[i32]) -> Value {
        self.b.shuffle_vector(x, y, mask)
    }
}

/// LLVM lets one scalar condition choose between vectors, where gMIR takes one for each lane.
fn select_leaf(b: &mut Builder, condition: Value, yes: Value, no: Value) -> Value {
    if b.ty(condition).is_vector() {
        b.select(condition, yes, no)
    } else {
        emit!(b, select(splat(b.ty(yes), condition), yes, no))
    }
}
