//! Pointer recovery: each access through a pointer becomes an access to a named variable, at a place in it.
//!
//! A pointer is a root and some integers. Pointers that phis and selects join form a class, whose integers get phis
//! and selects of their own. If a class has several roots, one more integer says which, and its accesses branch on it.

mod access;
mod texels;

use crate::bindings::{Bindings, Request};
use crate::dependence::Dependents;
use crate::growth::{self, MAX_GROWTH};
use crate::opcodes::*;
use crate::sum::gcd;
use crate::{Sum, is_for_direct3d};
use gisel::IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt};
use gisel::dsl::Field;
use gisel::generic::*;
use gisel::optimize::clean_up;
use gisel::optimize::edit::{instructions, rewrite};
use gisel::*;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most terms that a pointer carries before they are added up.
const MAX_TERMS: usize = 6;
/// About how many instructions an access takes for each variable that its pointer may reach.
const CASE_SIZE: u64 = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Root {
    Slot(Slot),
    Global(SymbolId),
    Handle(Request),
}

#[derive(Clone, Copy, Default)]
enum Origin {
    /// A null or an undefined pointer.
    #[default]
    Nowhere,
    Root(usize),
    /// The phi or select of this number.
    Join(usize),
}

#[derive(Clone, Default)]
struct Place {
    origin: Origin,
    /// Which of an array of resources.
    which: Option<Value>,
    /// The element of a buffer that `sum` stays inside.
    element: Option<Value>,
    sum: Sum,
    /// Whether a term of `sum` may lead from one field of a struct to another.
    roams: bool,
}

/// What the pointers that flow into one class have in common.
#[derive(Clone, Default)]
struct Class {
    roots: BTreeSet<usize>,
    may_be_null: bool,
    has_which: bool,
    has_element: bool,
    /// Whether some are not tied to one element.
    is_loose: bool,
    /// What divides all their offsets.
    step: i64,
}

/// A phi or a select of pointers.
struct Join {
    block: Block,
    inst: Inst,
    class: usize,
    /// Its root, resource, element and offset in steps, where they vary.
    parts: [Option<Value>; 4],
}

struct Recovery<'a> {
    module: &'a mut Module,
    bindings: &'a mut Bindings,
    roots: Vec<Root>,
    numbers: FxHashMap<Root, usize>,
    places: FxHashMap<Value, Place>,
    joins: Vec<Join>,
    classes: Vec<Class>,
    locals: FxHashMap<Slot, SymbolId>,
    /// The handle that each cbuffer's variable is given.
    cbuffers: FxHashMap<SymbolId, Request>,
    nonuniform: Dependents,
    /// The results of the phis and selects that pick among the resources of an array.
    joined_indices: FxHashSet<Value>,
    /// How many instructions the branches on roots have added.
    growth: u64,
    /// The error for the first load whose place is in doubt, which is often the cause of the others.
    doubt: Option<Error>,
}

pub fn recover(module: &mut Module, bindings: &mut Bindings, function: &mut Function) -> Result<()> {
    clean_up(function);
    let nonuniform = Dependents::of_nonuniform(function);
    let mut recovery = Recovery {
        module,
        bindings,
        roots: Vec::new(),
        numbers: FxHashMap::default(),
        places: FxHashMap::default(),
        joins: Vec::new(),
        classes: Vec::new(),
        locals: FxHashMap::default(),
        cbuffers: FxHashMap::default(),
        nonuniform,
        joined_indices: FxHashSet::default(),
        growth: 0,
        doubt: None,
    };
    let flow = FlowGraph::new(function);
    let mut b = Builder::new(function);
    for &block in flow.order() {
        for inst in b.function().insts(block).collect::<Vec<_>>() {
            b.before(block, inst);
            recovery.trace(&mut b, inst).map_err(|error| error.at(b.function().location(inst)))?;
        }
    }
    recovery.join(&mut b)?;
    rewrite(function, |b, inst| recovery.access(b, inst))?;
    rewrite(function, |b, inst| recovery.sampler(b, inst))?;
    if let Some(error) = recovery.doubt {
        return Err(error);
    }
    clean_up(function);
    for (_, inst) in instructions(function).into_iter().rev().filter(|own| !IMAGES.contains(&function.opcode(own.1))) {
        if function
            .operands(inst)
            .iter()
            .filter_map(|operand| operand.value())
            .any(|value| function.ty(value).is_pointer())
        {
            let message = format!("a shader cannot use a pointer in {}", function.opcode(inst));
            return Err(Error::unsupported(message).at(function.location(inst)));
        }
    }
    Ok(())
}

fn lost(function: &Function, pointer: Value) -> Error {
    let maker = function.definition(pointer).map_or("nothing".into(), |inst| function.opcode(inst).to_string());
    Error::unsupported(format!("a shader cannot use this pointer, which comes from {maker}")).with_help(
        "pointers and resources can be offset, selected and passed, but not kept in arrays or made from integers",
    )
}

impl Recovery<'_> {
    fn root(&mut self, root: Root, offset: i64) -> Place {
        let number = *self.numbers.entry(root).or_insert_with_key(|root| {
            self.roots.push(root.clone());
            self.roots.len() - 1
        });
        Place { origin: Origin::Root(number), sum: Sum::default().plus(offset), ..Place::default() }
    }

    fn place(&mut self, function: &Function, pointer: Value) -> Result<Place> {
        match function.floating(pointer).map(|inst| function.operands(inst)) {
            Some(&[Operand::Slot(slot)]) => Ok(self.root(Root::Slot(slot), 0)),
            Some(&[Operand::Symbol(id), Operand::Immediate(offset)]) => Ok(self.root(Root::Global(id), offset)),
            Some([] | [Operand::Immediate(0)]) => Ok(Place::default()),
            _ => self.places.get(&pointer).cloned().ok_or_else(|| lost(function, pointer)),
        }
    }

    fn request(&self, place: &Place) -> Option<&Request> {
        match place.origin {
            Origin::Root(root) if let Root::Handle(request) = &self.roots[root] => Some(request),
            _ => None,
        }
    }

    /// Notes where the result of `inst` points.
    fn trace(&mut self, b: &mut Builder, inst: Inst) -> Result<()> {
        let function = b.function();
        let (opcode, [ty, _]) = (function.opcode(inst), function.type_parameters(inst));
        let value = |at: usize| Value::read(function.operands(inst)[at]);
        let is_counter = opcode == G_COUNTER_HANDLE || opcode == G_IMPLICIT_COUNTER_HANDLE;
        let place = if ty.is_vector() {
            return Ok(());
        } else if opcode == G_STORE && ty.is_pointer() {
            let handle = self.place(function, value(0))?;
            let holder = self.place(function, value(1))?;
            if let (Some(request), Origin::Root(root)) = (self.request(&handle).cloned(), holder.origin)
                && let Root::Global(id) = self.roots[root]
                && self.bindings.holders.contains(&id)
            {
                self.cbuffers.insert(id, request);
                let block = b.current_block();
                b.function_mut().remove(block, inst);
            }
            return Ok(());
        } else if opcode == G_PTR_ADD {
            let mut place = self.place(function, value(0))?;
            let more = Sum::of(function, value(1));
            place.sum = place.sum.plus(more.constant);
            place.sum.terms.extend(more.terms);
            if place.sum.terms.len() > MAX_TERMS {
                let step = place.sum.step();
                let terms = std::mem::take(&mut place.sum.terms);
                place.sum.add_term(Sum { constant: 0, terms }.quotient(b, step), step);
                place.roams = true;
            }
            place
        } else if opcode == G_ADDRSPACE_CAST || opcode == G_FREEZE && ty.is_pointer() {
            self.place(function, value(0))?
        } else if opcode == G_ROAMING {
            Place { roams: true, ..self.place(function, value(0))? }
        } else if opcode == G_RESOURCE_AT {
            Place { which: Some(value(1)), ..self.place(function, value(0))? }
        } else if opcode == G_ELEMENT_POINTER {
            Place { element: Some(value(1)), ..self.place(function, value(0))? }
        } else if opcode == G_HANDLE || opcode == G_IMPLICIT_HANDLE {
            let root = Root::Handle(Request::of(self.module, function, inst, None)?);
            Place {
                which: Some(value(4)).filter(|&index| function.small_constant(index) != Some(0)),
                ..self.root(root, 0)
            }
        } else if is_counter && is_for_direct3d(self.module) {
            // There a counter is a part of its buffer.
            self.place(function, value(1))?
        } else if is_counter {
            let buffer = self.place(function, value(1))?;
            let own = self.request(&buffer).ok_or_else(|| lost(function, value(1)))?;
            let root = Root::Handle(Request::of(self.module, function, inst, Some(own))?);
            Place { which: buffer.which, ..self.root(root, 0) }
        } else if (opcode == G_PHI || opcode == G_SELECT) && ty.is_pointer() {
            self.joins.push(Join { block: b.current_block(), inst, class: 0, parts: [None; 4] });
            Place { origin: Origin::Join(self.joins.len() - 1), ..Place::default() }
        } else {
            return Ok(());
        };
        self.places.insert(b.function().result(inst), place);
        Ok(())
    }

    /// Finds the classes, and builds the phis and selects of their integers.
    fn join(&mut self, b: &mut Builder) -> Result<()> {
        let mut sets = UnionFind::<usize>::new(self.joins.len());
        let mut incoming = Vec::new();
        for number in 0..self.joins.len() {
            let function = b.function();
            let inst = self.joins[number].inst;
            let pointers = function.operands(inst).iter().filter_map(|operand| operand.value());
            let places =
                pointers.filter(|&value| function.ty(value).is_pointer()).map(|value| self.place(function, value));
            let places: Vec<Place> =
                places.collect::<Result<_>>().map_err(|error| error.at(function.location(inst)))?;
            for place in &places {
                if let Origin::Join(other) = place.origin {
                    sets.union(number, other);
                }
            }
            incoming.push(places);
        }
        self.classes = vec![Class::default(); self.joins.len()];
        for (number, places) in incoming.iter().enumerate() {
            self.joins[number].class = sets.find_mut(number);
            let class = &mut self.classes[self.joins[number].class];
            for place in places {
                if let Origin::Root(root) = place.origin {
                    class.roots.insert(root);
                    class.is_loose |= place.element.is_none();
                }
                class.may_be_null |= matches!(place.origin, Origin::Nowhere);
                class.has_which |= place.which.is_some();
                class.has_element |= place.element.is_some();
                class.step = gcd(class.step, gcd(place.sum.step(), place.sum.constant));
            }
        }
        for join in &mut self.joins {
            let class = &self.classes[join.class];
            let varies =
                [class.roots.len() > 1 || class.may_be_null, class.has_which, class.has_element, class.step != 0];
            join.parts = varies.map(|varies| varies.then(|| b.function_mut().add_value(Type::I32)));
            self.joined_indices.extend(join.parts[1]);
        }
        for (join, places) in self.joins.iter().zip(incoming) {
            let opcode = b.function().opcode(join.inst);
            let old = b.function().operands(join.inst).to_vec();
            for (part, result) in join.parts.iter().enumerate().filter_map(|(part, result)| Some((part, (*result)?))) {
                let mut operands = old.clone();
                for (index, place) in places.iter().enumerate() {
                    let at = if opcode == G_PHI { 2 * index } else { index + 1 };
                    if opcode == G_PHI {
                        b.reopen(Block::read(old[at + 1]))
                    } else {
                        b.before(join.block, join.inst)
                    }
                    let place = self.complete(place);
                    let value = match part {
                        0 => Some(self.tag(b, &place)),
                        1 => place.which,
                        2 => place.element,
                        _ => Some(place.sum.quotient(b, self.classes[join.class].step)),
                    };
                    operands[at] = value.unwrap_or_else(|| b.int(Type::I32, 0)).into();
                }
                b.before(join.block, join.inst);
                b.push(opcode, &[result.into()], &operands);
            }
        }
        Ok(())
    }

    /// `place` with the integers of the join that it starts from.
    fn complete(&self, place: &Place) -> Place {
        let mut place = place.clone();
        if let Origin::Join(number) = place.origin {
            let Join { class, parts: [_, which, element, offset], .. } = self.joins[number];
            place.which = place.which.or(which);
            place.element = place.element.or(element);
            place.sum.terms.extend(offset.map(|offset| (offset, self.classes[class].step)));
            place.roams |= offset.is_some();
        }
        place
    }

    /// The number of the root of `place`, or −1.
    fn tag(&self, b: &mut Builder, place: &Place) -> Value {
        let root = match place.origin {
            Origin::Join(number) if let Some(tag) = self.joins[number].parts[0] => return tag,
            Origin::Join(number) => self.classes[self.joins[number].class].roots.first().copied(),
            Origin::Root(root) => Some(root),
            Origin::Nowhere => None,
        };
        b.int(Type::I32, root.map_or(-1, |root| root as i64))
    }

    fn compare(&mut self, b: &mut Builder, inst: Inst) -> Result<Value> {
        let (predicate, x, y) = G_ICMP::operands(b.function(), inst, false);
        let places = [self.place(b.function(), x)?, self.place(b.function(), y)?].map(|place| self.complete(&place));
        let [x, y] = places.map(|place| {
            let zero = b.int(Type::I32, 0);
            [place.sum.value(b), place.element.unwrap_or(zero), place.which.unwrap_or(zero), self.tag(b, &place)]
        });
        // An offset may be just below its object, so the order is signed.
        let signed = [Eq, Ne, Sgt, Sge, Slt, Sle][predicate.unsigned() as usize];
        let first = b.icmp(signed, x[0], y[0]);
        Ok((1..4).fold(first, |low, at| emit!(b, select(icmp(Eq, x[at], y[at]), low, icmp(signed, x[at], y[at])))))
    }

    /// Replaces `inst` if it goes through a pointer.
    fn access(&mut self, b: &mut Builder, inst: Inst) -> Result<Option<Vec<Value>>> {
        let function = b.function();
        let opcode = b.function().opcode(inst);
        let [ty, _] = function.type_parameters(inst);
        let position = if [G_LOAD, G_ATOMIC_LOAD, G_ATOMIC_CMPXCHG, G_BUFFER_LENGTH, G_UPDATE_COUNTER].contains(&opcode)
            || opcode != G_DESCRIPTOR && IMAGES.contains(&opcode)
        {
            0
        } else if [G_STORE, G_ATOMIC_STORE, G_ATOMICRMW].contains(&opcode) {
            1
        } else if opcode == G_ICMP && ty.is_pointer() && !ty.is_vector() {
            return self.compare(b, inst).map(|result| Some(vec![result]));
        } else {
            // A shader's atomics and fences reach the whole device, which is the widest scope that it has.
            return Ok((opcode == G_PREFETCH || opcode == G_SYNC_SCOPE).then(Vec::new));
        };
        if ty.is_pointer() {
            let error = Error::unsupported("a shader cannot keep a pointer or a resource in this memory");
            return Err(error.with_help("only variables that are reached at constant offsets can hold them"));
        }
        self.through(b, inst, position)
    }

    /// Replaces `inst` if it has a sampler. An access to an image gets here with its image recovered.
    fn sampler(&mut self, b: &mut Builder, inst: Inst) -> Result<Option<Vec<Value>>> {
        let opcode = b.function().opcode(inst);
        if IMAGES.contains(&opcode) && opcode.has_operand("sampler") { self.through(b, inst, 1) } else { Ok(None) }
    }

    /// Replaces `inst` by one access for each root that its pointer at `position` may have.
    fn through(&mut self, b: &mut Builder, inst: Inst, position: usize) -> Result<Option<Vec<Value>>> {
        let function = b.function();
        let given = self.place(function, Value::read(function.operands(inst)[position]))?;
        let types: Vec<Type> = function.results(inst).iter().map(|&result| function.ty(Value::read(result))).collect();
        let place = self.complete(&given);
        let (roots, is_loose): (Vec<usize>, _) = match place.origin {
            Origin::Nowhere => (Vec::new(), true),
            Origin::Root(root) => (vec![root], place.element.is_none()),
            Origin::Join(number) => {
                let class = &self.classes[self.joins[number].class];
                (class.roots.iter().copied().collect(), class.is_loose && given.element.is_none())
            }
        };
        match roots[..] {
            // An access through a null pointer cannot happen.
            [] => return Ok(Some(types.into_iter().map(|ty| b.undefined(ty)).collect())),
            [root] => return self.access_root(b, (inst, position), root, &place, is_loose).map(Some),
            _ => {}
        }
        self.growth += CASE_SIZE * roots.len() as u64;
        if self.growth > MAX_GROWTH {
            return Err(growth::too_large("branching on the variables that pointers reach"));
        }
        let tag = self.tag(b, &place);
        let tail = b.split();
        let cases: Vec<(i64, Block)> = roots.iter().map(|&root| (root as i64, b.new_block())).collect();
        b.switch(tag, cases[0].1, &cases[1..]);
        let mut incoming = vec![Vec::new(); types.len()];
        for (root, block) in cases {
            b.switch_to(block);
            let results = self.access_root(b, (inst, position), root as usize, &place, is_loose)?;
            for (list, result) in incoming.iter_mut().zip(results) {
                list.push((result, block));
            }
            b.br(tail);
        }
        b.before(tail, inst);
        Ok(Some(types.into_iter().zip(incoming).map(|(ty, incoming)| b.phi(ty, &incoming)).collect()))
    }
}
