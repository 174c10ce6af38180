//! What the function before allocation says about its values: which are the same, where they live, and its phis.
//!
//! The result of a copy is known by its source, which is sound in SSA form, and equal constants by the first of them.
//! Allocation may therefore drop a copy, and may make a constant anywhere.

use super::contents::{Contents, Fact};
use super::moves::{Moves, is_constant};
use gisel::generic::G_PHI;
use gisel::{Block, FlowGraph, Function, Inst, Operand, Value};
use rustc_hash::FxHashMap;

/// What a place must hold for a value to be read from it: the low `bits` of `source`.
#[derive(Clone, Copy)]
pub struct Demand {
    pub source: Value,
    pub bits: u32,
}

#[derive(Clone, Copy)]
struct Definition {
    demand: Demand,
    /// A constant has none, since it can be anywhere.
    block: Option<Block>,
}

/// What one edge gives to a phi.
struct PhiInput {
    input: Demand,
    phi: Demand,
}

pub struct Original<'a> {
    function: &'a Function,
    pub flow: FlowGraph,
    definitions: Vec<Option<Definition>>,
    /// The first value that each opcode makes from each list of operands.
    constants: FxHashMap<(usize, &'a [Operand]), Value>,
    /// For each edge, its inputs in the order of their sources.
    phi_inputs: FxHashMap<(Block, Block), Vec<PhiInput>>,
    /// For each block, the sources that are live ahead of its phis, in order.
    live_in: Vec<Vec<Value>>,
}

impl<'a> Original<'a> {
    pub fn new(function: &'a Function, moves: &Moves) -> Original<'a> {
        let mut original = Original {
            function,
            flow: FlowGraph::new(function),
            definitions: vec![None; function.value_count()],
            constants: FxHashMap::default(),
            phi_inputs: FxHashMap::default(),
            live_in: vec![Vec::new(); function.block_count()],
        };
        let order = original.flow.order().to_vec();
        let insts = || order.iter().flat_map(|&block| function.insts(block).map(move |inst| (block, inst)));
        for (block, inst) in insts() {
            original.define(block, inst, moves);
        }
        let mut uses = Vec::new();
        for (block, inst) in insts() {
            original.note_uses(block, inst, &mut uses);
        }
        for inputs in original.phi_inputs.values_mut() {
            inputs.sort_unstable_by_key(|own| own.input.source);
        }
        uses.sort_unstable();
        for (source, block) in uses {
            original.make_live(source, block);
        }
        original
    }

    fn define(&mut self, block: Block, inst: Inst, moves: &Moves) {
        let function = self.function;
        for value in function.results(inst).iter().filter_map(|result| result.value()) {
            let bits = function.ty(value).total_bits();
            let definition = if let Some((source, moved)) = moves.copied(function, inst) {
                // The bits above the type of the source are unspecified, so a wider copy does not need them.
                let Definition { demand, block } = self.definition(source);
                Definition { demand: Demand { bits: demand.bits.min(moved).min(bits), ..demand }, block }
            } else if is_constant(function, inst, function.slots().len()) {
                let key = (function.opcode(inst).index(), function.operands(inst));
                let source = *self.constants.entry(key).or_insert(value);
                Definition { demand: Demand { source, bits }, block: None }
            } else {
                Definition { demand: Demand { source: value, bits }, block: Some(block) }
            };
            self.definitions[value.index()] = Some(definition);
        }
    }

    /// Adds the sources that `inst` reads to `uses`, each with the block that must have it. A phi reads on its edges.
    fn note_uses(&mut self, block: Block, inst: Inst, uses: &mut Vec<(Value, Block)>) {
        let function = self.function;
        if function.opcode(inst) != G_PHI {
            for mut operand in function.operands(inst).iter().copied() {
                operand.map_values(|value| {
                    uses.push((self.demand(value).source, block));
                    value
                });
            }
            return;
        }
        let phi = self.demand(function.result(inst));
        for (value, from) in function.operands(inst).chunks(2).filter_map(|pair| pair[0].value().zip(pair[1].block())) {
            if self.flow.position(from).is_none() {
                continue;
            }
            let input = self.demand(value);
            let inputs = self.phi_inputs.entry((from, block)).or_default();
            if inputs.last().is_none_or(|last| last.phi.source != phi.source) {
                inputs.push(PhiInput { input, phi });
            }
            uses.push((input.source, from));
        }
    }

    /// Makes `source` live from its definition to `block`. The sources come in order, which keeps each list sorted.
    fn make_live(&mut self, source: Value, block: Block) {
        let Some(home) = self.definition(source).block.filter(|&home| home != block) else { return };
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            let live_in = &mut self.live_in[block.index()];
            if block != home && live_in.last() != Some(&source) {
                live_in.push(source);
                pending.extend(self.flow.predecessors(block));
            }
        }
    }

    fn definition(&self, value: Value) -> Definition {
        self.definitions[value.index()].expect("a definition dominates its uses")
    }

    pub fn is_constant(&self, value: Value) -> bool {
        self.definition(value).block.is_none()
    }

    pub fn demand(&self, value: Value) -> Demand {
        self.definition(value).demand
    }

    /// The constant that `inst` of the allocated `function` makes, if the original has it.
    pub fn constant(&self, function: &'a Function, inst: Inst) -> Option<Value> {
        self.constants.get(&(function.opcode(inst).index(), function.operands(inst))).copied()
    }

    /// The contents after the edge between two blocks. A place that holds the input of a phi now holds the phi too.
    ///
    /// The values that are dead there are forgotten. That keeps the state small, and it forgets what an earlier round
    /// of a loop computed, since no value is live ahead of its own definition.
    pub fn cross(&self, from: Block, to: Block, contents: &Contents) -> Contents {
        let inputs = self.phi_inputs.get(&(from, to)).map_or(&[][..], Vec::as_slice);
        let live_in = &self.live_in[to.index()];
        let mut facts = Vec::with_capacity(contents.facts().len());
        for &fact in contents.facts() {
            if self.is_constant(fact.value) || live_in.binary_search(&fact.value).is_ok() {
                facts.push(fact);
            }
            let first = inputs.partition_point(|own| own.input.source < fact.value);
            for PhiInput { input, phi } in inputs[first..].iter().take_while(|own| own.input.source == fact.value) {
                let bits = if fact.bits >= input.bits { phi.bits } else { fact.bits.min(phi.bits) };
                facts.push(Fact { place: fact.place, value: phi.source, bits });
            }
        }
        Contents::new(facts)
    }
}
