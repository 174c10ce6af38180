//! What memory is known to hold.
//!
//! Each load and store is remembered under its place. A later load of that place searches the writes on the paths in
//! between, up to a fixed number, for one that could have changed it. A load with no such forerunner costs one lookup.

use super::Walk;
use crate::analysis::memory::{Object, Origin, Place, constant_data, writes_memory};
use crate::dsl::Field;
use crate::generic::*;
use crate::lists::{Lists, refill};
use crate::optimize::log::deed;
use crate::{
    Align, BigUint, Block, Builder, Data, Definition, FlowGraph, Function, Inst, Module, Passes, Type, Value, emit,
};
use rustc_hash::FxHashMap;

/// How many blocks and writes one search may pass.
const MAX_STEPS: usize = 96;
/// A constant with more addresses in it than this is not searched.
const MAX_RELOCATIONS: usize = 256;

/// A place in the code: a block, and how many of its writes have run.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    writes: usize,
}

/// At `point`, a place held `value`.
#[derive(Clone, Copy)]
struct Content {
    value: Value,
    point: Point,
    /// What was known of the place before.
    previous: Option<u32>,
}

#[derive(Default)]
pub struct Memory {
    /// The instructions of each block that write.
    writes: Lists<Inst>,
    contents: Vec<Content>,
    latest: FxHashMap<(Origin, i64), Option<u32>>,
    /// How many writes of the current block the walk has passed.
    passed: usize,
    /// For each block, the number of the last search that has come to it.
    marks: Vec<u32>,
    searches: u32,
    pending: Vec<Block>,
}

/// Empties `map`. That takes as long as the map has room, so it gives up what a much larger function has left.
pub fn clear_for<K: Eq + std::hash::Hash, V>(map: &mut FxHashMap<K, V>, function: &Function) {
    map.clear();
    if map.capacity() > 64 * function.inst_count().max(64) {
        map.shrink_to(function.inst_count());
    }
}

impl Memory {
    pub fn index(&mut self, function: &Function, flow: &FlowGraph) {
        self.writes.clear();
        for block in (0..function.block_count() as u32).map(Block) {
            let insts = function.insts(block).filter(|&inst| writes_memory(function, inst));
            self.writes.items.extend(insts);
            self.writes.end_list();
        }
        self.contents.clear();
        clear_for(&mut self.latest, function);
        refill(&mut self.marks, flow.cfg.block_count(), 0);
        self.searches = 0;
    }

    pub fn enter(&mut self) {
        self.passed = 0;
    }

    fn remember(&mut self, flow: &FlowGraph, block: Block, place: Place, value: Value) {
        let latest = self.latest.entry((place.base, place.offset)).or_default();
        let previous = dominating(&self.contents, latest, flow, block);
        *latest = Some(self.contents.len() as u32);
        self.contents.push(Content { value, point: Point { block, writes: self.passed }, previous });
    }

    fn recall(&mut self, flow: &FlowGraph, block: Block, place: Place) -> Option<Content> {
        let latest = self.latest.get_mut(&(place.base, place.offset))?;
        dominating(&self.contents, latest, flow, block).map(|at| self.contents[at as usize])
    }

    /// Whether no path from `start` to the current point of `block` has a write that `is_harmful`.
    fn is_clear(&mut self, flow: &FlowGraph, start: Point, block: Block, is_harmful: impl Fn(Inst) -> bool) -> bool {
        let Memory { writes, marks, searches, pending, passed, .. } = self;
        let mut steps = 0;
        let mut passes = |insts: &[Inst], edges: usize| {
            steps += insts.len() + edges;
            steps <= MAX_STEPS && !insts.iter().rev().any(|&inst| is_harmful(inst))
        };
        if start.block == block {
            return passes(&writes.of(block.0)[start.writes..*passed], 0);
        }
        if !passes(&writes.of(block.0)[..*passed], flow.predecessors(block).len())
            || !passes(&writes.of(start.block.0)[start.writes..], 0)
        {
            return false;
        }
        *searches += 1;
        marks[start.block.index()] = *searches;
        pending.clear();
        pending.extend(flow.predecessors(block));
        while let Some(between) = pending.pop() {
            if std::mem::replace(&mut marks[between.index()], *searches) != *searches {
                if !passes(writes.of(between.0), flow.predecessors(between).len()) {
                    return false;
                }
                pending.extend(flow.predecessors(between));
            }
        }
        true
    }
}

/// Drops from the front of a list of contents those that do not dominate `block`, and gives the first that is left.
#[inline]
fn dominating(contents: &[Content], latest: &mut Option<u32>, flow: &FlowGraph, block: Block) -> Option<u32> {
    while let Some(own) = latest.map(|at| &contents[at as usize]).filter(|own| !flow.dominates(own.point.block, block))
    {
        *latest = own.previous;
    }
    *latest
}

impl Walk<'_> {
    /// Takes note of `inst`, which has effects. Tells whether it was a store that changes nothing, and is gone.
    pub(super) fn pass_write(&mut self, inst: Inst) -> bool {
        let function = &*self.combiner.builder.function;
        if !writes_memory(function, inst) {
            return false;
        }
        self.state.memory.passed += 1;
        if function.opcode(inst) != G_STORE || !self.passes.contains(Passes::FORWARD) {
            return false;
        }
        let Some(place) = Place::written_by(function, inst) else { return false };
        let value = Value::read(function.operands(inst)[0]);
        if function.is_undefined(value) {
            return self.remove(inst, deed!(FORWARD, "it stores no particular value"));
        }
        self.state.memory.remember(self.flow, self.block, place, value);
        false
    }

    pub(super) fn forward_load(&mut self, load: Inst) -> bool {
        let b = &mut self.combiner.builder;
        let Some(place) = Place::read_by(b.function, load) else { return false };
        let (result, first) = (b.function.result(load), b.function.inst_count());
        let (ty, address) = (b.ty(result), Value::read(b.function.operands(load)[0]));
        b.before(self.block, load);
        let known = self.held(place, ty).or_else(|| self.load_either(address, ty));
        // A place that is known now is found with a shorter search from here.
        let is_whole =
            |&value: &Value| self.combiner.function.definition(value).is_some_and(|inst| inst.index() < first);
        let latest = known.map_or(Some(result), |value| Some(value).filter(is_whole));
        if let Some(value) = latest {
            self.state.memory.remember(self.flow, self.block, place, value);
        }
        let Some(value) = known else { return false };
        self.function().replace(result, value);
        self.give_way(load, deed!(FORWARD, "what memory holds here is known"), first)
    }

    /// The value of type `ty` that `place` holds now.
    fn held(&mut self, place: Place, ty: Type) -> Option<Value> {
        let Walk { module, flow, aliases, block, .. } = *self;
        let b = &mut self.combiner.builder;
        let constant = if let Object::Symbol(id) = place.object { constant_data(module, id) } else { None };
        if let Some(data) = constant.filter(|_| place.is_dereferenceable(module, b.function)) {
            return read_constant(b, module, data, place, ty);
        }
        let Content { value, point, .. } = self.state.memory.recall(flow, block, place)?;
        let (value, function) = (b.function.resolve(value), &*b.function);
        let is_harmful = |write| constant.is_none() && aliases.may_change(module, function, write, place);
        let is_held = can_read_as(function.ty(value), ty) && self.state.memory.is_clear(flow, point, block, is_harmful);
        is_held.then(|| {
            if b.ty(value).total_bits() > ty.total_bits() { b.trunc(ty, value) } else { b.reinterpret(ty, value) }
        })
    }

    /// A load through a select of two addresses, as a select of two loads. The address of a slot then escapes no more.
    fn load_either(&mut self, address: Value, ty: Type) -> Option<Value> {
        let select = self.combiner.fold(address, G_SELECT)?;
        let (condition, yes, no) = G_SELECT::operands(self.combiner.function, select, false);
        let [yes, no] = [yes, no].map(|address| {
            let place = Place::new(self.combiner.function, address, ty.bytes().into());
            let is_safe = place.is_dereferenceable(self.module, self.combiner.function);
            if is_safe { Some(Err(address)) } else { self.held(place, ty).map(Ok) }
        });
        let b = &mut self.combiner.builder;
        let [yes, no] = [yes?, no?].map(|side| side.unwrap_or_else(|address| b.load(ty, address, Align::ONE)));
        Some(b.select(condition, yes, no))
    }
}

/// Whether a load of `ty` gets its bits from a value of the type `held` alone, by at most a conversion.
fn can_read_as(held: Type, ty: Type) -> bool {
    let is_plain = |ty: Type| ty.bits().is_multiple_of(8) && (!ty.is_pointer() || ty == Type::PTR);
    let is_prefix = [held, ty].iter().all(|own| own.is_int() && !own.is_vector()) && held.bits() > ty.bits();
    held == ty || is_plain(held) && is_plain(ty) && (is_prefix || held.total_bits() == ty.total_bits())
}

/// What a load of `ty` from `place` gives, which lies within the constant `data`.
fn read_constant(b: &mut Builder, module: &Module, data: &Data, place: Place, ty: Type) -> Option<Value> {
    let start = place.offset as u64;
    let relocations = Some(&data.relocations).filter(|all| all.len() <= MAX_RELOCATIONS)?;
    let Some(address) =
        relocations.iter().find(|own| own.offset < start + place.size && start < own.offset + u64::from(own.size))
    else {
        let bytes = data.bytes.get(start as usize..).unwrap_or_default();
        return Some(b.bits(ty, &BigUint::from_bytes_le(&bytes[..bytes.len().min(place.size as usize)])));
    };
    let target = &module[address.symbol];
    let is_whole = (address.offset, u64::from(address.size)) == (start, place.size) && ty == Type::PTR;
    let is_plain = address.minus.is_none() && !target.thread_local && !matches!(target.definition, Definition::Label);
    (is_whole && is_plain).then(|| emit!(b, offset(address_of(address.symbol), address.addend)))
}
