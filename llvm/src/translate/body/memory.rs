//! The instructions that compute addresses and access memory.

use super::{Body, Call, Local};
use crate::translate::types::{self, Leaf, Ty};
use gisel::generic::{G_MEMCPY, G_MEMCPY_INLINE, G_MEMMOVE, G_MEMSET, G_MEMSET_INLINE};
use gisel::lower::transfer;
use gisel::{
    Align, Builder, DataType, Error, Flags, Function, IntPredicate, Location, Opcode, Result, Shape, Type, Value, emit,
};

/// The most bytes that a move in a segment may have. A longer copy goes a byte at a time.
const MAX_KNOWN_SIZE: i64 = 1 << 16;

/// An index of `getelementptr`. A parser that sees a plain number need not make a value of it.
#[derive(Clone, Copy)]
pub enum Index {
    Number(i64),
    Value(Value),
}

/// A `getelementptr`, which takes its indices one at a time. The constant ones are summed into one offset.
pub struct ElementAddress<'a> {
    address: Value,
    offset: i64,
    /// The type that the indices so far have reached, unless that is a lane.
    current: Option<&'a DataType>,
    is_first: bool,
}

impl<'a> ElementAddress<'a> {
    #[inline]
    pub fn new(source: &'a DataType, base: Value) -> ElementAddress<'a> {
        ElementAddress { address: base, offset: 0, current: Some(source), is_first: true }
    }
}

impl Body<'_> {
    /// Applies the next index, whose type is `ty`.
    #[inline(always)]
    pub fn add_index(&mut self, element: &mut ElementAddress, ty: Type, index: Index, at: Location) -> Result<()> {
        let index = match index {
            Index::Value(value) if !ty.is_vector() => {
                self.b.function().small_constant(value).map_or(index, Index::Number)
            }
            _ => index,
        };
        let no_member = || Error::invalid("this index names no member").at(at);
        let outer = element.current.filter(|_| ty.is_int()).ok_or_else(no_member)?;
        if ty.is_vector() && !self.ty(element.address).is_vector() {
            element.address = self.b.splat(ty.with_element(self.ty(element.address)), element.address);
        }
        let is_first = std::mem::take(&mut element.is_first);
        let (stride, inner) = match &outer.shape {
            _ if is_first => (outer.size, Some(outer)),
            Shape::Array(inner, _) => (inner.size, Some(&**inner)),
            Shape::Value(vector) if vector.is_vector() => (vector.element().bytes().into(), None),
            _ => {
                let number = self.field_number(index).ok_or_else(no_member)?;
                let (offset, field) = types::member(outer, number as u64).ok_or_else(no_member)?;
                element.offset = element.offset.wrapping_add(offset as i64);
                element.current = Some(field);
                return Ok(());
            }
        };
        element.current = inner;
        match index {
            Index::Number(number) => element.offset = element.offset.wrapping_add(number.wrapping_mul(stride as i64)),
            Index::Value(index) => element.address = self.add_scaled(element.address, index, stride),
        }
        Ok(())
    }

    /// A vector that indexes a struct names the same field in each lane.
    #[inline]
    fn field_number(&mut self, index: Index) -> Option<i64> {
        match index {
            Index::Number(number) => Some(number),
            Index::Value(vector) => {
                let lane = self.b.lane(vector, 0);
                self.b.function().small_constant(lane)
            }
        }
    }

    fn add_scaled(&mut self, address: Value, index: Value, stride: u64) -> Value {
        let b = &mut self.b;
        let wide = b.ty(address).as_int();
        let index = if b.ty(index).is_vector() {
            b.resize(wide, index, true)
        } else {
            emit!(b, splat(wide, resize(wide.element(), index, true)))
        };
        match stride {
            0 => address,
            1 => b.ptr_add(address, index),
            _ if stride.is_power_of_two() => emit!(b, ptr_add(address, shl(index, stride.ilog2()))),
            _ => emit!(b, ptr_add(address, mul(index, stride as i64))),
        }
    }

    /// The address that all the indices lead to.
    #[inline(always)]
    pub fn element_address(&mut self, element: ElementAddress, at: Location) -> Result<Value> {
        let ty = self.ty(element.address);
        if !ty.is_pointer() {
            return Err(Error::invalid("the base is no pointer").at(at));
        }
        if element.offset == 0 {
            return Ok(element.address);
        }
        let offset = self.int(ty.as_int(), element.offset);
        Ok(self.b.ptr_add(element.address, offset))
    }

    /// An allocation of known size in the entry block is a slot of the frame. Any other moves the stack pointer.
    #[inline]
    pub fn alloca(&mut self, element: DataType, count: Option<Value>, align: Option<Align>) -> Value {
        let b = &mut self.b;
        let align = align.unwrap_or(element.align);
        let known_count = match count {
            Some(count) => b.function().constant_bits(count).and_then(|bits| u64::try_from(bits).ok()),
            None => Some(1),
        };
        if let Some(count) = known_count
            && b.current_block() == Function::ENTRY
        {
            let ty = if count == 1 { element } else { DataType::array(element, count) };
            let slot = b.function_mut().add_slot(ty, align);
            return b.frame_index(self.translator.layout.pointer(), slot);
        }
        let size = element.size as i64;
        match count {
            Some(count) => emit!(b, dyn_stackalloc(mul(resize(Type::I64, count, false), size), align)),
            None => emit!(b, dyn_stackalloc(int(Type::I64, size), align)),
        }
    }

    /// A load of `ty`, which stands `at` a place. Its `flags` say whether it is volatile.
    #[inline(always)]
    pub fn load(&mut self, flags: Flags, ty: &Ty, address: Value, align: Align, at: Location) -> Result<Local> {
        match *ty {
            Ty::Value(ty) => Ok(Local::Value(self.with_flags(flags, |b| b.load(ty, address, align)))),
            _ => self.load_aggregate(flags, ty, address, align, at),
        }
    }

    fn load_aggregate(&mut self, flags: Flags, ty: &Ty, address: Value, align: Align, at: Location) -> Result<Local> {
        let aggregate = ty.aggregate().ok_or_else(|| cannot_be("loaded", at))?;
        let mut values = Vec::new();
        for Leaf { offset: at, ty } in self.leaves(aggregate, at)? {
            values.push(self.with_flags(flags, |b| emit!(b, load(ty, offset(address, at as i64), align.at(at)))));
        }
        Ok(self.aggregate(&values))
    }

    /// A store of `stored`, whose type `ty` stands `at` a place. Its `flags` say whether it is volatile.
    #[inline(always)]
    pub fn store(
        &mut self,
        flags: Flags,
        ty: &Ty,
        stored: Local,
        address: Value,
        align: Align,
        at: Location,
    ) -> Result<()> {
        let Local::Value(value) = stored else { return self.store_aggregate(flags, ty, stored, address, align, at) };
        self.with_flags(flags, |b| b.store(value, address, align));
        Ok(())
    }

    fn store_aggregate(
        &mut self,
        flags: Flags,
        ty: &Ty,
        stored: Local,
        address: Value,
        align: Align,
        at: Location,
    ) -> Result<()> {
        let aggregate = ty.aggregate().ok_or_else(|| cannot_be("stored", at))?;
        for (leaf, value) in self.leaves(aggregate, at)?.into_iter().zip(self.values(stored)) {
            self.with_flags(flags, |b| {
                emit!(b, store(value, offset(address, leaf.offset as i64), align.at(leaf.offset)))
            });
        }
        Ok(())
    }
}

/// Copies from the address `source`, or fills with the byte `source`.
fn transfer(b: &mut Builder, to: Value, source: Value, size: Value) {
    if let Some(0..=MAX_KNOWN_SIZE) = b.function().small_constant(size) {
        return transfer::in_units(b, to, source, size, Type::I64);
    }
    let (size, start) = (b.resize(Type::I64, size, false), b.int(Type::I64, 0));
    let has_bytes = b.icmp(IntPredicate::Ne, size, start);
    b.replace_if(has_bytes, [], |b| {
        b.repeat(&[start], |b, at| {
            let is_copy = b.ty(source).is_pointer();
            let byte = if is_copy { emit!(b, load(Type::I8, ptr_add(source, at[0]), Align::ONE)) } else { source };
            emit!(b, store(byte, ptr_add(to, at[0]), Align::ONE));
            let next = b.add(at[0], 1);
            (b.icmp(IntPredicate::Ne, next, size), vec![next])
        });
        []
    });
}

impl Body<'_> {
    /// Builds a copy or a fill in a segment as plain accesses, since no routine could do it. Tells whether `opcode` is
    /// one.
    pub(super) fn segment_transfer(&mut self, opcode: Opcode, call: &Call) -> bool {
        let [(to, _), (mut source, _), (size, _)] = call.arguments[..] else { return false };
        let is_fill = opcode == G_MEMSET || opcode == G_MEMSET_INLINE;
        let has_source = if is_fill { self.ty(source) == Type::I8 } else { self.ty(source).is_pointer() };
        let is_scalar = call.arguments.iter().all(|own| !self.ty(own.0).is_vector());
        // The bases of two segments are not known, so a move goes through the frame.
        let moved = self
            .b
            .function()
            .small_constant(size)
            .filter(|size| opcode == G_MEMMOVE && (0..=MAX_KNOWN_SIZE).contains(size));
        let is_transfer = is_fill || opcode == G_MEMCPY || opcode == G_MEMCPY_INLINE || moved.is_some();
        if !(is_transfer && has_source && is_scalar && self.ty(to).is_pointer() && self.ty(size).is_int()) {
            return false;
        }
        self.in_several_blocks(|b| {
            if let Some(bytes) = moved {
                let slot = b.stack_slot(DataType::array(Type::I8.into(), bytes as u64));
                transfer(b, slot, source, size);
                source = slot;
            }
            transfer(b, to, source, size);
        });
        true
    }

    /// Runs `build`, which may cut the block in two. A stand-in for the rest makes that a split, which the phis after it
    /// follow.
    pub(super) fn in_several_blocks<T>(&mut self, build: impl FnOnce(&mut Builder) -> T) -> T {
        self.b.unreachable();
        let block = self.b.current_block();
        let rest = self.b.function().last(block).unwrap_or_default();
        self.b.before(block, rest);
        let built = build(&mut self.b);
        let tail = self.b.current_block();
        self.b.function_mut().remove(tail, rest);
        self.b.switch_to(tail);
        self.has_splits = true;
        built
    }
}

pub(super) fn cannot_be(accessed: &str, at: Location) -> Error {
    Error::invalid(format!("this type cannot be {accessed}")).at(at)
}
