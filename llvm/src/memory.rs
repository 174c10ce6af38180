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
                Shape::Value(vector) if vector.is_vector() => (m.types.layout_of(vector.element()).size, None),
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

    /// Takes a scope and an ordering. A fence that only concerns its own thread needs no instruction, so it is relaxed.
    fn scoped_ordering(&mut self, is_fence: bool) -> Result<Ordering> {
        let mut scope = Default::default();
        if self.s.keyword("syncscope") {
            self.s.expect(b'(')?;
            scope = self.s.string()?;
            self.s.expect(b')')?;
        }
        if self.m.types.is_shader {
            self.shader_scope(&scope)?;
        }
        let ordering = self.ordering()?;
        Ok(if is_fence && *scope == *b"singlethread" { Ordering::Relaxed } else { ordering })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let start = self.s;
        match self.s.word() {
            b"unordered" | b"monotonic" => Ok(Ordering::Relaxed),
            b"acquire" => Ok(Ordering::Acquire),
            b"release" => Ok(Ordering::Release),
            b"acq_rel" => Ok(Ordering::AcqRel),
            b"seq_cst" => Ok(Ordering::SeqCst),
            _ => Err(start.expected("an ordering")),
        }
    }

    #[inline]
    pub fn load(&mut self) -> Result<Local> {
        let ((atomic, flags), start, ty, address) = (self.access_kind(), self.s, self.ty()?, self.next_typed()?);
        let (ordering, align) = (atomic.then(|| self.scoped_ordering(false)).transpose()?, self.access_alignment()?);
        self.b.set_flags(flags);
        let b = &mut self.b;
        match (&ty, ty.aggregate(), ordering) {
            (Ty::Value(ty), _, None) => Ok(Local::Value(b.load(*ty, address, align))),
            (Ty::Value(ty), _, Some(ordering)) => Ok(Local::Value(b.atomic_load(*ty, address, ordering))),
            (_, Some(aggregate), None) => {
                let leaves = types::leaves(aggregate, &start)?.into_iter();
                let values: Vec<_> =
                    leaves.map(|(at, ty)| emit!(b, load(ty, offset(address, at as i64), align.at(at)))).collect();
                Ok(self.group(&ty, &values))
            }
            _ => Err(start.error("this type cannot be loaded")),
        }
    }

    #[inline]
    pub fn store(&mut self) -> Result<()> {
        let ((atomic, flags), start, ty) = (self.access_kind(), self.s, self.ty()?);
        let (local, address) = (self.operand(&ty)?, self.next_typed()?);
        let (ordering, align) = (atomic.then(|| self.scoped_ordering(false)).transpose()?, self.access_alignment()?);
        self.b.set_flags(flags);
        match (local, ty.aggregate(), ordering) {
            (Local::Value(value), _, None) => self.b.store(value, address, align),
            (Local::Value(value), _, Some(ordering)) => self.b.atomic_store(value, address, ordering),
            (_, Some(aggregate), None) => {
                let (values, b) = (self.values(local), &mut self.b);
                for ((at, _), value) in types::leaves(aggregate, &start)?.into_iter().zip(values) {
                    emit!(b, store(value, offset(address, at as i64), align.at(at)));
                }
            }
            _ => return Err(start.error("this type cannot be stored")),
        }
        Ok(())
    }

    pub fn atomic(&mut self, word: &[u8]) -> Result<Local> {
        self.s.keyword("weak");
        self.s.keyword("volatile");
        let local = if word == b"fence" {
            return self.scoped_ordering(true).map(|ordering| (self.b.fence(ordering), Local::Nothing).1);
        } else if word == b"cmpxchg" {
            let (address, expected, new) = (self.typed()?, self.next_typed()?, self.next_typed()?);
            let ordering = match (self.scoped_ordering(false)?, self.ordering()?) {
                (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
                (success, failure) => success.max(failure),
            };
            let (old, written) = self.b.atomic_cmpxchg(address, expected, new, ordering);
            self.group_leaves(&[old, written])
        } else {
            let (start, name) =
                (self.s, self.s.word().iter().copied().filter(|&byte| byte != b'_').collect::<Vec<u8>>());
            let op = AtomicOp::named(&name).ok_or_else(|| start.expected("an atomic operation"))?;
            let (address, value, ordering) = (self.typed()?, self.next_typed()?, self.scoped_ordering(false)?);
            Local::Value(self.b.atomicrmw(op, address, value, ordering))
        };
        self.access_alignment().map(|_| local)
    }
}
