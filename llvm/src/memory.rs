//! The instructions that compute addresses and access memory.

use crate::attributes::alignment;
use crate::body::{Body, Local};
use crate::types::{self, Ty};
use gisel::*;

impl Body<'_, '_> {
    /// Takes what follows `getelementptr` and its flags. Constant indices are summed into one offset.
    pub fn element_address(&mut self) -> Result<Value> {
        let (m, start, ty) = (self.m, self.s, self.ty()?);
        let (source, mut address) = (m.types.sized(&ty, &start)?, self.next_typed()?);
        let (mut offset, mut current, mut first) = (0i64, Some(&*source), true);
        while self.more() {
            self.s.keyword("inrange");
            let (at, ty) = (self.s, self.value_type()?);
            let mut digits = self.s;
            let index = match digits
                .small_number()
                .filter(|&number| ty.is_int() && !ty.is_vector() && number >> (ty.bits().min(64) - 1) == 0)
            {
                Some(number) => Ok((self.s = digits, number as i64).1),
                None => self
                    .value(ty)
                    .map(|value| self.b.function().small_constant(value).filter(|_| !ty.is_vector()).ok_or(value))?,
            };
            let no_member = || at.error("this index names no member");
            let outer = current.filter(|_| ty.is_int()).ok_or_else(no_member)?;
            if ty.is_vector() && !self.b.ty(address).is_vector() {
                address = self.b.splat(ty.with_element(self.b.ty(address)), address);
            }
            let stride;
            (stride, current) = match &outer.shape {
                _ if std::mem::take(&mut first) => (outer.size, Some(outer)),
                Shape::Array(element, _) => (element.size, Some(&**element)),
                Shape::Value(vector) if vector.is_vector() => (vector.element().bytes().into(), None),
                _ => {
                    let field = index.map_or_else(|splat| self.first_lane(splat), Some);
                    let (at, field) =
                        field.and_then(|field| types::member(outer, field as u64)).ok_or_else(no_member)?;
                    (offset, current) = (offset.wrapping_add(at as i64), Some(field));
                    continue;
                }
            };
            match index {
                Ok(known) => offset = offset.wrapping_add(known.wrapping_mul(stride as i64)),
                Err(index) => address = self.add_scaled(address, index, stride),
            }
        }
        match self.b.ty(address) {
            ty if !ty.is_pointer() => Err(start.error("the base is no pointer")),
            _ if offset == 0 => Ok(address),
            ty => {
                let offset = self.int(ty.as_int(), offset);
                Ok(self.b.ptr_add(address, offset))
            }
        }
    }

    fn first_lane(&mut self, vector: Value) -> Option<i64> {
        let lane = self.b.lane(vector, 0);
        self.b.function().small_constant(lane)
    }

    fn add_scaled(&mut self, address: Value, index: Value, stride: u64) -> Value {
        let b = &mut self.b;
        let (wide, narrow) = (b.ty(address).as_int(), b.ty(index));
        let index = if narrow.is_vector() {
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

    pub fn alloca(&mut self) -> Result<Value> {
        let (m, start, ty) = (self.m, self.s, self.ty()?);
        let element = m.types.sized(&ty, &start)?.into_owned();
        let (mut align, mut count) = (element.align, None);
        while self.more() {
            if self.s.keyword("align") {
                align = alignment(&mut self.s)?;
            } else if self.s.peek_word() == b"addrspace" {
                types::address_space(&mut self.s)?;
            } else {
                count = Some(self.typed()?);
            }
        }
        let b = &mut self.b;
        let known = count.map(|count| b.function().constant_bits(count).and_then(|bits| u64::try_from(bits).ok()));
        let ty = match known {
            _ if b.current_block() != Function::ENTRY => Err(element.size),
            None | Some(Some(1)) => Ok(element),
            Some(Some(count)) => Ok(DataType::array(element, count)),
            Some(None) => Err(element.size),
        };
        Ok(match (ty, count) {
            (Ok(ty), _) => {
                let slot = b.function_mut().add_slot(ty, align);
                b.frame_index(m.types.pointer(0), slot)
            }
            (Err(size), None) => emit!(b, dyn_stackalloc(int(Type::I64, size as i64), align)),
            (Err(size), Some(count)) => {
                emit!(b, dyn_stackalloc(mul(resize(Type::I64, count, false), size as i64), align))
            }
        })
    }

    /// Takes `atomic` and `volatile`.
    #[inline(always)]
    fn access_kind(&mut self) -> (bool, Flags) {
        if !matches!(self.s.peek(), b'a' | b'v') {
            return (false, Flags::empty());
        }
        (self.s.keyword("atomic"), if self.s.keyword("volatile") { Flags::VOLATILE } else { Flags::empty() })
    }

    #[inline(always)]
    fn access_alignment(&mut self) -> Result<Align> {
        if !self.s.phrase(", align ") {
            if !self.more() {
                return Ok(Align::ONE);
            }
            self.s.expect_keyword("align")?;
        }
        alignment(&mut self.s)
    }

    #[inline]
    pub fn load(&mut self) -> Result<Local> {
        let ((atomic, flags), start, ty, address) = (self.access_kind(), self.s, self.ty()?, self.next_typed()?);
        self.b.set_flags(flags);
        match (&ty, ty.aggregate(), atomic) {
            (&Ty::Value(ty), _, false) => {
                let align = self.access_alignment()?;
                Ok(Local::Value(self.b.load(ty, address, align)))
            }
            (&Ty::Value(ty), _, true) => self.atomic_load(ty, address).map(Local::Value),
            (_, Some(aggregate), false) => {
                let (align, leaves, b) = (self.access_alignment()?, self.leaves(aggregate, &start)?, &mut self.b);
                let load = |(at, ty)| emit!(b, load(ty, offset(address, at as i64), align.at(at)));
                let values: Vec<_> = leaves.into_iter().map(load).collect();
                Ok(self.group(&ty, &values))
            }
            _ => Err(start.error("this type cannot be loaded")),
        }
    }

    #[inline]
    pub fn store(&mut self) -> Result<()> {
        let ((atomic, flags), start, ty) = (self.access_kind(), self.s, self.ty()?);
        let (local, address) = (self.operand(&ty)?, self.next_typed()?);
        self.b.set_flags(flags);
        match (local, ty.aggregate(), atomic) {
            (Local::Value(value), _, false) => {
                let align = self.access_alignment()?;
                self.b.store(value, address, align);
            }
            (Local::Value(value), _, true) => self.atomic_store(value, address)?,
            (_, Some(aggregate), false) => {
                let (align, leaves) = (self.access_alignment()?, self.leaves(aggregate, &start)?);
                let (values, b) = (self.values(local), &mut self.b);
                for ((at, _), value) in leaves.into_iter().zip(values) {
                    emit!(b, store(value, offset(address, at as i64), align.at(at)));
                }
            }
            _ => return Err(start.error("this type cannot be stored")),
        }
        Ok(())
    }
}
