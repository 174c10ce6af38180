//! One access to one root, as the opcodes that name a variable and a place in it.

use super::texels::texel_access;
use super::{Place, Recovery, Root};
use crate::layout::{self, Doubt, Layout, Piece};
use crate::opcodes::*;
use crate::{Resource, ResourceKind, Storage, Sum, bindings, interface};
use gisel::IntPredicate::Eq;
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::*;
use std::rc::Rc;

/// What an access reaches.
struct Target {
    variable: SymbolId,
    /// The member of a cbuffer that the IR names, and where that starts.
    member: Option<(SymbolId, i64)>,
    /// The layout of that member or of the variable's elements, if the IR's offsets are not the final ones.
    layout: Option<Rc<Layout>>,
}

impl Recovery<'_> {
    fn target(&mut self, function: &Function, root: usize) -> Result<Target> {
        let variable = match &self.roots[root] {
            Root::Slot(slot) if let Some(&id) = self.locals.get(slot) => id,
            Root::Slot(slot) => {
                let name = bindings::unused_name(self.module, "local");
                let id = Storage::Local.declare(self.module, &name, function.slots()[slot.index()].ty.clone())?;
                *self.locals.entry(*slot).or_insert(id)
            }
            Root::Handle(request) => self.bindings.declare(self.module, request)?,
            &Root::Global(id) if let Some(holder) = bindings::holder(self.module, id) => {
                let unbound =
                    || self.module[id].error(Error::invalid, "is in a cbuffer that this entry point does not bind");
                let cbuffer = self.cbuffers.get(&holder).ok_or_else(unbound)?;
                let variable = self.bindings.declare(self.module, cbuffer)?;
                let (start, layout) = self.bindings.member(variable, holder, &self.module[id])?;
                return Ok(Target { variable, member: Some((id, start)), layout: Some(layout) });
            }
            &Root::Global(id) => id,
        };
        Ok(Target { variable, member: None, layout: self.bindings.layout(self.module, variable)? })
    }

    /// Whether `index` may differ between lanes. One that joins the indices of several pointers may.
    fn is_nonuniform(&self, index: Value) -> bool {
        self.joined_indices.contains(&index) || self.nonuniform.contains(index)
    }

    pub(super) fn access_root(
        &mut self,
        b: &mut Builder,
        (inst, position): (Inst, usize),
        root: usize,
        place: &Place,
        is_loose: bool,
    ) -> Result<Vec<Value>> {
        let target = self.target(b.function(), root)?;
        let id = target.variable;
        let mut sum = place.sum.clone();
        let (opcode, [ty, _]) = (b.function().opcode(inst), b.function().type_parameters(inst));
        let storage = Storage::of(&self.module[id])?;
        let zero = b.int(Type::I32, 0);
        let resource = if let Storage::Resource(resource) = storage { Some(resource) } else { None };
        let which = place.which.unwrap_or(zero);
        if let Some(mut resource) = resource.filter(|resource| resource.count != 1 && self.is_nonuniform(which)) {
            resource.nonuniform = true;
            Storage::Resource(resource).assign(&mut self.module[id]);
        }
        if IMAGES.contains(&opcode) {
            return Ok(with_descriptor(b, inst, position, id, which));
        }
        let symbol = &self.module[id];
        let kind = resource.map(|resource| resource.kind);
        let refuse =
            |problem: &str| Err(Error::unsupported(format!("`{}` {problem}", String::from_utf8_lossy(symbol.name()))));
        let data = interface::data(symbol)?;
        let only_reads = opcode == G_LOAD || opcode == G_BUFFER_LENGTH;
        let inner = match (storage, kind, &data.ty.shape) {
            (_, Some(ResourceKind::Texture | ResourceKind::Sampler), _) => return refuse("has no address"),
            (Storage::Resource(Resource { writable: false, .. }) | Storage::Push, ..) if !only_reads => {
                return refuse("is not writable");
            }
            (_, Some(ResourceKind::Structured | ResourceKind::Typed), Shape::Array(element, _))
                if (1..1 << 31).contains(&element.size) =>
            {
                Some(element)
            }
            (_, Some(ResourceKind::Structured | ResourceKind::Typed), _) => {
                return refuse("needs the type [0 x element]");
            }
            (_, None | Some(ResourceKind::Uniform), _) if opcode == G_BUFFER_LENGTH || opcode == G_UPDATE_COUNTER => {
                return refuse("is no buffer");
            }
            (Storage::Local | Storage::Private, ..) if opcode != G_LOAD && opcode != G_STORE => {
                return refuse("belongs to one invocation, so it has no atomics");
            }
            _ => None,
        };
        if let Some(layout) = target.layout.as_ref().filter(|_| opcode != G_BUFFER_LENGTH && opcode != G_UPDATE_COUNTER)
        {
            if inner.is_some() && is_loose {
                return refuse("is laid out by HLSL's rules, so it can only be reached element by element");
            }
            let pieces = match target.pieces(self.module, b, layout, place, ty) {
                Ok(pieces) => pieces,
                Err(error) if opcode == G_LOAD => {
                    self.doubt = Some(error.at(b.function().location(inst)));
                    return Ok(vec![b.undefined(ty)]);
                }
                Err(error) => return Err(error),
            };
            let at = (id, which, place.element.unwrap_or(zero));
            match &pieces[..] {
                _ if opcode == G_LOAD || opcode == G_STORE => {
                    return Ok(piecewise_access(b, inst, &pieces, at, inner.map_or(0, |inner| inner.size)));
                }
                [only] if only.bytes == ty.bytes().into() => sum = only.to.clone(),
                _ => return refuse("has no field that holds all of this atomic access"),
            }
        }
        let (element, offset) = match inner.map(|inner| inner.size as i64) {
            Some(_) if !is_loose => (place.element.unwrap_or(zero), sum.value(b)),
            Some(size) => {
                let moved = sum.quotient(b, size);
                (place.element.map_or(moved, |element| b.add(element, moved)), sum.remainder(b, size))
            }
            None => {
                sum.terms.extend(place.element.map(|bytes| (bytes, 1)));
                (zero, sum.value(b))
            }
        };
        let operands = b.function().operands(inst).to_vec();
        let value = |at: usize| Value::read(operands[at]);
        let last = operands[operands.len() - 1];
        if opcode == G_BUFFER_LENGTH {
            return Ok(vec![b.length(id, which)]);
        } else if opcode == G_UPDATE_COUNTER {
            let delta = i64::read(last);
            if !matches!(&self.roots[root], Root::Handle(request) if request.is_counter()) {
                return Ok(vec![MemoryOps::count(b, id, which, delta)]);
            }
            let old = emit!(b, update(AtomicOp::Add, id, which, 0, 0, int(Type::I32, delta), Ordering::Relaxed));
            return Ok(vec![if delta < 0 { b.add(old, delta) } else { old }]);
        }
        if kind == Some(ResourceKind::Typed) {
            let Some(&Shape::Value(texel)) = inner.map(|inner| &inner.shape) else {
                return refuse("needs a scalar or a vector as its element");
            };
            if opcode == G_LOAD || opcode == G_STORE {
                b.set_flags(b.function().flags(inst) & Flags::VOLATILE);
                return texel_access(b, (opcode == G_STORE).then(|| value(0)), ty, texel, (id, which, element, offset));
            } else if texel != ty || !ty.is_int() {
                return refuse("only has atomics if its element is one integer");
            }
        }
        if opcode == G_LOAD || opcode == G_STORE {
            let align = Align::read(last).max(sum.alignment(b.function()).at(inner.map_or(0, |inner| inner.size)));
            b.set_flags(b.function().flags(inst) & Flags::VOLATILE);
            let results = match opcode == G_LOAD {
                true => vec![b.read(ty, id, which, element, offset, align)],
                false => {
                    b.write(value(0), id, which, element, offset, align);
                    Vec::new()
                }
            };
            b.set_flags(Flags::empty());
            return Ok(results);
        }
        let ordering = Ordering::read(last);
        if opcode == G_ATOMIC_CMPXCHG {
            let old = b.exchange(id, which, element, offset, value(1), value(2), ordering);
            return Ok(vec![old, b.icmp(Eq, old, value(1))]);
        }
        let (op, operand) = if opcode == G_ATOMIC_LOAD {
            (AtomicOp::Or, b.int(ty.as_int(), 0))
        } else if opcode == G_ATOMIC_STORE {
            (AtomicOp::Xchg, b.to_bits(value(0)))
        } else {
            (AtomicOp::read(operands[0]), b.to_bits(value(2)))
        };
        Ok(vec![emit!(b, reinterpret(ty, update(op, id, which, element, offset, operand, ordering)))])
    }
}

/// A copy of the access to an image `inst`, whose operand at `position` is resource `which` of `variable`.
fn with_descriptor(b: &mut Builder, inst: Inst, position: usize, variable: SymbolId, which: Value) -> Vec<Value> {
    let mut operands = b.function().operands(inst).to_vec();
    let types: Vec<Type> = b.function().results(inst).iter().map(|&result| b.ty(Value::read(result))).collect();
    operands[position] = b.descriptor(variable, which).into();
    b.set_flags(b.function().flags(inst) & Flags::VOLATILE);
    let results = b.build_many(b.function().opcode(inst), &types, &operands);
    b.set_flags(Flags::empty());
    results
}

impl Target {
    /// The pieces of the `ty` at `place`, by this target's `layout`.
    fn pieces(&self, module: &Module, b: &mut Builder, layout: &Layout, place: &Place, ty: Type) -> Result<Vec<Piece>> {
        let (named, start) = self.member.unwrap_or((self.variable, 0));
        if self.member.is_some() && layout.stays && !place.sum.terms.is_empty() {
            return Ok(vec![Piece::whole(ty.bytes().into(), place.sum.plus(start))]);
        }
        let refuse = |doubt: Doubt| doubt.error(&String::from_utf8_lossy(module[named].name()));
        let mut pieces = layout.pieces(b, &place.sum, ty.bytes().into(), place.roams).map_err(refuse)?;
        // clang copies the padding of other buffers, but never that of a cbuffer.
        if self.member.is_some() && pieces.first().is_none_or(|first| first.start != 0) {
            return Err(refuse(Doubt::Padding));
        }
        for piece in pieces.iter_mut() {
            piece.to = piece.to.plus(start);
        }
        Ok(pieces)
    }
}

/// Does the load or the store `inst` in `pieces` of an element of `stride` bytes. The IR's alignment no longer holds.
fn piecewise_access(
    b: &mut Builder,
    inst: Inst,
    pieces: &[Piece],
    (id, which, element): (SymbolId, Value, Value),
    stride: u64,
) -> Vec<Value> {
    let place = |b: &mut Builder, to: &Sum| (to.value(b), to.alignment(b.function()).at(stride));
    let [ty, _] = b.function().type_parameters(inst);
    let first = Value::read(b.function().operands(inst)[0]);
    b.set_flags(b.function().flags(inst) & Flags::VOLATILE);
    let mut results = Vec::new();
    if b.function().opcode(inst) == G_LOAD {
        results.push(layout::read(b, ty, pieces, |b, part, to| {
            let (offset, align) = place(b, to);
            b.read(part, id, which, element, offset, align)
        }));
    } else {
        layout::write(b, first, pieces, |b, part, to| {
            let (offset, align) = place(b, to);
            b.write(part, id, which, element, offset, align);
        });
    }
    b.set_flags(Flags::empty());
    results
}
