//! Carries the values that debug information watches across allocation, which leaves only registers and slots.
//!
//! Ahead of allocation it notes which instruction defines each. The allocator then says where each phi arrives. From
//! those facts, the writer of debug information follows the values through the finished code.

use crate::debug::{Arrival, Definition, Op};
use crate::generic::{G_COPY, G_PHI};
use crate::{Block, Function, Location, Operand, Value};
use rustc_hash::FxHashMap;

/// How many copies in a row are looked through.
const MAX_COPIES: usize = 16;

/// The watched phis, each with its block and its number.
#[derive(Default)]
pub struct Phis(FxHashMap<Value, (Block, u32)>);

/// Notes the definitions of the watched values of `function`. A copy is the same value as its operand.
pub fn start(function: &mut Function) -> Phis {
    let mut phis = Phis::default();
    let Some(mut body) = function.debug.take_if(|body| !body.watched.is_empty()) else { return phis };
    let insts = || function.blocks().flat_map(|block| function.insts(block).map(move |inst| (block, inst)));
    let copies = insts().filter(|&(_, inst)| function.opcode(inst) == G_COPY);
    let sources: FxHashMap<Value, Option<Value>> =
        copies.map(|(_, copy)| (function.result(copy), function.operands(copy)[0].value())).collect();
    let original = |value| {
        let chain = std::iter::successors(Some(function.resolve(value)), |own| *sources.get(own)?);
        chain.take(MAX_COPIES).last().unwrap_or(value)
    };

    // Several watched values may have become one, and a register can stand for only one.
    let mut numbers: FxHashMap<Value, u32> = FxHashMap::default();
    let mut replacements = Vec::with_capacity(body.watched.len());
    for index in 0..body.watched.len() {
        let own = body.watched[index];
        body.watched[index].operand = None;
        replacements.push(match own.operand {
            Some(Operand::Immediate(number)) => Op::Number(number as u64),
            Some(Operand::Value(value)) if let Some(number) = function.watched_number(value) => {
                Op::Number(number as u64)
            }
            Some(Operand::Value(value)) => {
                let first = *numbers.entry(original(value)).or_insert(index as u32);
                let bytes = &mut body.watched[first as usize].bytes;
                *bytes = own.bytes.max(*bytes);
                Op::Watched(first)
            }
            _ => Op::Watched(index as u32),
        });
    }
    for op in body.bindings.iter_mut().flat_map(|binding| &mut binding.ops) {
        if let Op::Watched(number) = *op {
            *op = replacements.get(number as usize).copied().unwrap_or(*op);
        }
    }

    for (block, inst) in insts() {
        for (result, operand) in (0..).zip(function.results(inst)) {
            let Some((&value, &watched)) = operand.value().and_then(|own| numbers.get_key_value(&own)) else {
                continue;
            };
            if function.opcode(inst) == G_PHI {
                phis.0.insert(value, (block, watched));
            } else {
                body.definitions.push(Definition { inst, result, watched });
            }
        }
    }
    body.definitions.sort_unstable();
    body.first_spill_slot = function.slots().len() as u32;
    function.debug = Some(body);
    phis
}

impl Phis {
    /// Notes where each phi is at the start of its block, if `place` knows.
    pub fn arrive(&self, function: &mut Function, place: impl Fn(Value, Block) -> Option<Operand>) {
        let Some(body) = &mut function.debug else { return };
        let arrival = |(&phi, &(block, watched))| Some(Arrival { block, place: place(phi, block)?, watched });
        body.arrivals.extend(self.0.iter().filter_map(arrival));
        body.arrivals.sort_unstable_by_key(|own| (own.block, own.watched));
    }
}

/// Forgets what was true of `tails`, which are the blocks that other paths have come to share.
pub fn forget_merged(function: &mut Function, tails: &[Block]) {
    let Some(mut body) = function.debug.take() else { return };
    let mut is_merged = vec![false; function.block_count()];
    for &tail in tails {
        is_merged[tail.index()] = true;
    }
    let merged = function.blocks().filter(|block| is_merged[block.index()]);
    for inst in merged.flat_map(|block| function.insts(block)).collect::<Vec<_>>() {
        function.set_location(inst, Location::UNKNOWN);
    }
    body.arrivals.retain(|own| !is_merged[own.block.index()]);
    body.definitions.retain(|own| function.location(own.inst) != Location::UNKNOWN);
    function.debug = Some(body);
}
