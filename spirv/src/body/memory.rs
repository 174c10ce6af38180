//! Variables, access chains, loads and stores. A pointer is an address, and a composite is moved leaf by leaf.

use super::{Body, Leaves, Local, Pointer};
use crate::module::Item;
use crate::types::{Kind, Layout, MAX_LEAVES, MatrixLayout, Ty, in_memory};
use crate::words::Instruction;
use gisel::IntPredicate::Ne;
use gisel::{Align, Error, Flags, Result, Type, Value, emit};
use gisel_shader::opcodes::HandleOps;
use rspirv::spirv::{MemoryAccess, Op, StorageClass};
use std::rc::Rc;

/// The accesses that other invocations may see at once, which must not be merged or kept in a cache.
const SHARED_ACCESS: MemoryAccess =
    MemoryAccess::VOLATILE.union(MemoryAccess::MAKE_POINTER_AVAILABLE).union(MemoryAccess::MAKE_POINTER_VISIBLE);

/// What a pointer leads to.
#[derive(Clone)]
pub struct Place {
    pub ty: Rc<Ty>,
    pub class: StorageClass,
    pub address: Value,
    layout: Layout,
    pub pointer: Pointer,
}

fn volatility(own: &Instruction, at: usize) -> Flags {
    let access = MemoryAccess::from_bits_retain(own.word(at).unwrap_or(0));
    if access.intersects(SHARED_ACCESS) { Flags::VOLATILE } else { Flags::empty() }
}

impl Body<'_, '_, '_, '_> {
    pub(super) fn memory(&mut self, own: &Instruction) -> Result<bool> {
        match own.op {
            Op::Variable => self.local_variable(own)?,
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => self.chain(own)?,
            Op::Load => {
                let place = self.place(own.word(0)?)?;
                let leaves = self.load(&place, volatility(own, 1))?;
                return self.define(own, leaves);
            }
            Op::Store => {
                let [pointer, value] = own.words()?;
                if self.r.table(pointer).is_none() {
                    let (place, leaves) = (self.place(pointer)?, self.leaves(value)?);
                    self.store(&place, &leaves, volatility(own, 2))?;
                }
            }
            Op::CopyMemory => {
                let [to, from] = own.words()?;
                let (to, from) = (self.place(to)?, self.place(from)?);
                let leaves = self.load(&from, volatility(own, 2))?;
                self.store(&to, &leaves, volatility(own, 2))?;
            }
            Op::ArrayLength => return self.length(own),
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn place(&mut self, id: u32) -> Result<Place> {
        let local = self.local(id)?;
        let Kind::Pointer { class, ref pointee } = local.ty.kind else {
            return Err(Error::invalid(format!("%{id} is not a pointer")));
        };
        let layout = if let Pointer::Matrix(matrix) = local.pointer {
            Layout::Explicit(Some(matrix))
        } else {
            Layout::of(class)
        };
        Ok(Place { ty: pointee.clone(), class, address: local.leaves[0], layout, pointer: local.pointer })
    }

    /// The pointer that the global variable `own` is.
    pub(super) fn variable(&mut self, own: &Instruction) -> Result<Rc<Local>> {
        let ty = self.r.ty(own.ty)?;
        let (class, contents) = self.r.contents(own)?;
        let is_port = matches!(class, StorageClass::Input | StorageClass::Output);
        let (address, pointer) = if let Some(slot) = self.computed_builtin(own, &contents)? {
            // It is computed again at each use, since this block may not dominate the next.
            return Ok(Rc::new(Local { ty, leaves: [slot][..].into(), pointer: Pointer::Plain }));
        } else if is_port && matches!(contents.kind, Kind::Struct(_)) {
            (self.b.undefined(Type::PTR), Pointer::Block(own.id))
        } else {
            self.address(own, class, None)?
        };
        let local = Rc::new(Local { ty, leaves: [address][..].into(), pointer });
        self.r.locals.insert(own.id, local.clone());
        Ok(local)
    }

    fn address(&mut self, own: &Instruction, class: StorageClass, member: Option<usize>) -> Result<(Value, Pointer)> {
        let symbol = self.r.variable(own, member)?;
        let pointer = if class == StorageClass::Input {
            Pointer::Input(symbol, self.b.int(Type::I64, 0))
        } else {
            Pointer::Plain
        };
        Ok((self.b.address_of(symbol), pointer))
    }

    fn local_variable(&mut self, own: &Instruction) -> Result<()> {
        let (class, contents) = self.r.contents(own)?;
        if class != StorageClass::Function {
            return Err(Error::invalid("a variable in a function has the storage class Function"));
        } else if self.r.table(own.id).is_some() {
            return self.variable(own).map(drop);
        }
        self.r.spend(contents.parts)?;
        let slot = self.b.stack_slot(contents.data_type()?);
        self.define(own, [slot])?;
        own.operands.get(1).map_or(Ok(()), |&initializer| self.store_value(own.id, initializer))
    }

    pub(super) fn store_value(&mut self, pointer: u32, value: u32) -> Result<()> {
        let (place, leaves) = (self.place(pointer)?, self.leaves(value)?);
        self.store(&place, &leaves, Flags::empty())
    }

    fn chain(&mut self, own: &Instruction) -> Result<()> {
        let base = own.word(0)?;
        let mut place = self.place(base)?;
        let mut indices = own.rest(1);
        if own.op == Op::PtrAccessChain {
            let ty = self.local(base)?.ty.id;
            let stride = self.r.annotations.get(ty).array_stride.map_or(place.ty.size, u64::from);
            let offset = self.scaled(own.word(1)?, stride)?;
            place = self.advanced(place, offset);
            indices = own.rest(2);
        }
        for &index in indices {
            place = match place.ty.kind {
                _ if matches!(place.pointer, Pointer::Texel) => return Err(Error::invalid("a texel has no parts")),
                Kind::Struct(_) => {
                    let member = self.r.number(index)?;
                    self.member(&place, member as usize)?
                }
                _ if self.is_array_of_resources(&place) => {
                    let mut which = self.integer(index, Type::I32, true)?;
                    if [own.id, index].iter().any(|id| self.r.survey.nonuniform.contains(id)) {
                        which = self.b.nonuniform(which);
                    }
                    Place {
                        ty: place.ty.sequence()?.0.clone(),
                        address: self.b.resource_at(place.address, which),
                        ..place
                    }
                }
                _ => {
                    let (element, _, stride) = place.ty.elements(place.layout)?;
                    let element = element.clone();
                    let offset = self.scaled(index, stride)?;
                    Place { ty: element, ..self.advanced(place, offset) }
                }
            };
        }
        let ty = self.r.ty(own.ty)?;
        let is_alike = |pointee: &Ty| pointee.size == place.ty.size && pointee.leaves == place.ty.leaves;
        if !matches!(&ty.kind, Kind::Pointer { class, pointee } if *class == place.class && is_alike(pointee)) {
            return Err(Error::invalid("the indices do not lead to the type of the result"));
        }
        let pointer = match (place.layout, &place.ty.kind) {
            (Layout::Explicit(Some(matrix)), Kind::Matrix { .. } | Kind::Array { .. })
            | (Layout::Explicit(Some(matrix @ MatrixLayout { row_major: true, .. })), Kind::Vector { .. }) => {
                Pointer::Matrix(matrix)
            }
            (Layout::Explicit(_), _) => Pointer::Plain,
            _ => place.pointer,
        };
        let leaves = if matches!(pointer, Pointer::Texel) {
            self.local(base)?.leaves.clone()
        } else {
            [place.address][..].into()
        };
        self.r.locals.insert(own.id, Rc::new(Local { ty, leaves, pointer }));
        Ok(())
    }

    fn is_array_of_resources(&self, place: &Place) -> bool {
        let Kind::Array { element, .. } = &place.ty.kind else { return false };
        let decorations = self.r.annotations.get(element.id);
        match place.class {
            StorageClass::UniformConstant => true,
            StorageClass::Uniform | StorageClass::StorageBuffer => decorations.block || decorations.buffer_block,
            _ => false,
        }
    }

    /// The offset of element `index`, where they are `stride` bytes apart.
    fn scaled(&mut self, index: u32, stride: u64) -> Result<Value> {
        let index = self.integer(index, Type::I32, true)?;
        let b = &mut self.b;
        Ok(match b.function().small_constant(index) {
            Some(known) => b.int(Type::I64, known.wrapping_mul(stride as i64)),
            None => emit!(b, mul(sext(Type::I64, index), stride as i64)),
        })
    }

    fn advanced(&mut self, place: Place, offset: Value) -> Place {
        if self.b.function().small_constant(offset) == Some(0) {
            return place;
        }
        let pointer = match place.pointer {
            Pointer::Input(symbol, before) => Pointer::Input(symbol, self.b.add(before, offset)),
            other => other,
        };
        Place { address: self.b.ptr_add(place.address, offset), pointer, ..place }
    }

    fn member(&mut self, place: &Place, member: usize) -> Result<Place> {
        let field = if let Kind::Struct(fields) = &place.ty.kind { fields.get(member) } else { None };
        let field = field.ok_or_else(|| Error::invalid(format!("the type %{} has no member {member}", place.ty.id)))?;
        if let Pointer::Block(id) = place.pointer
            && let &Item::Variable(own) = self.r.item(id)?
        {
            let (address, pointer) = self.address(own, place.class, Some(member))?;
            return Ok(Place { ty: field.ty.clone(), address, pointer, ..place.clone() });
        }
        let (offset, layout) = field.place(place.layout)?;
        let offset = self.b.int(Type::I64, offset as i64);
        Ok(Place { ty: field.ty.clone(), layout, ..self.advanced(place.clone(), offset) })
    }

    /// Calls `visit` with the place of each scalar, vector, pointer, image and sampler in `place`, in order.
    fn each_part(&mut self, place: &Place, visit: &mut impl FnMut(&mut Self, &Place) -> Result<()>) -> Result<()> {
        match &place.ty.kind {
            _ if place.ty.leaves == 0 => {}
            Kind::Struct(fields) => {
                self.r.spend(fields.len() as u32)?;
                for member in 0..fields.len() {
                    let inner = self.member(place, member)?;
                    self.each_part(&inner, visit)?;
                }
            }
            Kind::Array { element, count, .. } if self.is_array_of_resources(place) => {
                for which in 0..*count {
                    let address = self.b.resource_at(place.address, which);
                    self.each_part(&Place { ty: element.clone(), address, ..place.clone() }, visit)?;
                }
            }
            Kind::Array { .. } | Kind::Matrix { .. } => {
                let (element, count, stride) = place.ty.elements(place.layout)?;
                self.r.spend(count)?;
                for at in 0..u64::from(count) {
                    let address = self.b.offset(place.address, (at * stride) as i64);
                    self.each_part(&Place { ty: element.clone(), address, ..place.clone() }, visit)?;
                }
            }
            _ => visit(self, place)?,
        }
        Ok(())
    }

    /// The types and the addresses of the accesses that the part at `place` takes. A column of a row-major matrix takes
    /// one for each lane.
    fn pieces(&mut self, place: &Place) -> Result<Vec<(Type, Value)>> {
        let (ty, count, stride) = match (&place.ty.kind, place.layout) {
            (&Kind::Vector { ty, .. }, Layout::Explicit(Some(MatrixLayout { stride, row_major: true }))) => {
                (ty.element(), ty.lanes(), stride)
            }
            // A builtin is the one boolean that is not a word.
            (&Kind::Scalar { ty, .. }, _) if matches!(place.pointer, Pointer::Input(..)) => (ty, 1, 0),
            (&(Kind::Scalar { ty, .. } | Kind::Vector { ty, .. }), _) => (in_memory(ty), 1, 0),
            _ => (Type::PTR, place.ty.leaves, Type::PTR.bytes()),
        };
        Ok((0..count).map(|at| (ty, self.b.offset(place.address, i64::from(at) * i64::from(stride)))).collect())
    }

    fn check_movable(place: &Place) -> Result<()> {
        match place.pointer {
            Pointer::Texel => Err(Error::invalid("only atomics go through a pointer to a texel")),
            _ if place.ty.leaves > MAX_LEAVES => place.ty.leaf_types().map(drop),
            _ => Ok(()),
        }
    }

    pub(super) fn load(&mut self, place: &Place, flags: Flags) -> Result<Leaves> {
        Body::check_movable(place)?;
        let mut leaves = Leaves::new();
        self.each_part(place, &mut |this, part| {
            if part.class == StorageClass::UniformConstant {
                leaves.extend((0..part.ty.leaves).map(|_| part.address));
                return Ok(());
            }
            let pieces = this.pieces(part)?;
            let b = &mut this.b;
            b.set_flags(flags);
            let values: Leaves =
                pieces.into_iter().map(|(ty, address)| b.load(ty, address, Align::of(ty.element()))).collect();
            b.set_flags(Flags::empty());
            match (part.ty.value(), &values[..]) {
                (Ok(ty), &[word]) if b.ty(word) != ty => leaves.push(b.icmp(Ne, word, 0)),
                (Ok(_), [_, _, ..]) => leaves.push(b.build_vector(&values)),
                _ => leaves.extend(values),
            }
            Ok(())
        })?;
        Ok(leaves)
    }

    pub(super) fn store(&mut self, place: &Place, leaves: &[Value], flags: Flags) -> Result<()> {
        Body::check_movable(place)?;
        self.check_leaves(&place.ty, leaves)?;
        if matches!(place.class, StorageClass::Input | StorageClass::UniformConstant) {
            return Err(Error::invalid(format!("a variable of the class {:?} cannot be written", place.class)));
        }
        let mut rest = leaves;
        self.each_part(place, &mut |this, part| {
            let own = rest.split_off(..part.ty.leaves as usize).unwrap_or_default();
            let pieces = this.pieces(part)?;
            let b = &mut this.b;
            let values = if pieces.len() > own.len() { b.lanes(own[0]) } else { own.to_vec() };
            for ((ty, address), value) in pieces.into_iter().zip(values) {
                let value = if b.ty(value) == ty { value } else { b.zext(ty, value) };
                b.set_flags(flags);
                b.store(value, address, Align::of(ty.element()));
                b.set_flags(Flags::empty());
            }
            Ok(())
        })
    }

    fn length(&mut self, own: &Instruction) -> Result<bool> {
        let [block, member] = own.words()?;
        let place = self.place(block)?;
        let array = self.member(&place, member as usize)?;
        let (Kind::Struct(fields), Ok((_, 0, stride @ 1..))) = (&place.ty.kind, array.ty.elements(array.layout)) else {
            return Err(Error::invalid("this member is no array that runs to the end of its buffer"));
        };
        let start = fields[member as usize].place(place.layout)?.0;
        let b = &mut self.b;
        let count = emit!(b, udiv(sub(buffer_length(place.address), start as u32), stride as u32));
        self.define(own, [count])
    }
}
