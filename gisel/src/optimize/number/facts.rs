//! What the branches and the checks that dominate a block have found out about values.

use super::ranges;
use crate::IntPredicate::{self, Eq, Ne};
use crate::dsl::Field;
use crate::generic::*;
use crate::lists::refill;
use crate::{Block, Constant, Definition, FlowGraph, Function, Inst, Linkage, Module, SymbolId, Type, Value};

/// How many of the latest facts about a value are consulted.
const MAX_FACTS: usize = 6;
/// How many `and`s and `or`s deep a condition is taken apart.
const DEPTH: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Value(Value),
    Number(i64),
}

impl Bound {
    fn of(function: &Function, value: Value) -> Bound {
        let number = function.small_constant(value).filter(|_| function.ty(value).bits() <= i64::BITS);
        number.map_or(Bound::Value(value), Bound::Number)
    }
}

/// A value compares so with `bound` from some point of `block` on, and in all the blocks that this dominates.
#[derive(Clone, Copy)]
struct Fact {
    block: Block,
    predicate: IntPredicate,
    bound: Bound,
    /// The fact before it about the same value.
    previous: Option<u32>,
}

/// The cases of a switch that lead to a block.
#[derive(Clone, Copy, PartialEq)]
enum Cases {
    None,
    One(i64),
    Several,
}

#[derive(Default)]
pub struct Facts {
    all: Vec<Fact>,
    /// The latest fact about each value.
    latest: Vec<Option<u32>>,
    cases: Vec<Cases>,
}

impl Facts {
    pub fn clear(&mut self, function: &Function) {
        self.all.clear();
        self.latest.clear();
        refill(&mut self.cases, function.block_count(), Cases::None);
    }

    /// Notes the cases of `switch`, for when the walk comes to their blocks.
    pub fn pass_switch(&mut self, function: &Function, switch: Inst) {
        let (_, default, cases) = G_SWITCH::operands(function, switch, false);
        self.cases[default.index()] = Cases::Several;
        for case in cases.of(function).chunks(2) {
            let known = &mut self.cases[Block::read(case[1]).index()];
            let key = Constant::read(case[0]).small().filter(|_| *known == Cases::None);
            *known = key.map_or(Cases::Several, Cases::One);
        }
    }

    /// Learns what it takes to get to `block`, whose only way in is `from`.
    pub fn enter(&mut self, function: &Function, flow: &FlowGraph, from: Block, block: Block) {
        let Some(last) = function.last(from) else { return };
        if function.opcode(last) == G_BRCOND {
            let (condition, yes, _) = G_BRCOND::operands(function, last, false);
            self.assume(function, flow, block, condition, yes == block);
        } else if let Cases::One(key) = self.cases[block.index()]
            && function.opcode(last) == G_SWITCH
            && let value = Value::read(function.operands(last)[0])
            && function.ty(value).bits() <= i64::BITS
        {
            self.add(flow, block, value, Eq, Bound::Number(key));
        }
    }

    /// Learns that `condition` has the value `truth` from here on.
    pub fn assume(&mut self, function: &Function, flow: &FlowGraph, block: Block, condition: Value, truth: bool) {
        self.take_apart(function, flow, block, (condition, truth), DEPTH);
    }

    fn take_apart(&mut self, function: &Function, flow: &FlowGraph, block: Block, known: (Value, bool), depth: u32) {
        let (condition, truth) = known;
        let Some(inst) = function.definition(condition) else { return };
        let opcode = function.opcode(inst);
        if opcode == G_ICMP {
            let (predicate, x, y) = G_ICMP::operands(function, inst, false);
            let predicate = if truth { predicate } else { predicate.inverse() };
            let bound = Bound::of(function, y);
            self.add(flow, block, x, predicate, bound);
            if bound == Bound::Value(y) {
                self.add(flow, block, y, predicate.swapped(), Bound::Value(x));
            }
            return;
        }
        self.add(flow, block, condition, if truth { Ne } else { Eq }, Bound::Number(0));
        let operand = |at: usize| Value::read(function.operands(inst)[at]);
        let is = |at: usize, truth: bool| function.small_constant(operand(at)) == Some(-i64::from(truth));
        let sides = match truth {
            _ if depth == 0 => return,
            _ if opcode == if truth { G_AND } else { G_OR } => [0, 1],
            true if opcode == G_SELECT && is(2, false) => [0, 1],
            false if opcode == G_SELECT && is(1, true) => [0, 2],
            _ if opcode == G_XOR && is(1, true) => {
                return self.take_apart(function, flow, block, (operand(0), !truth), depth - 1);
            }
            _ => return,
        };
        for side in sides {
            self.take_apart(function, flow, block, (operand(side), truth), depth - 1);
        }
    }

    fn add(&mut self, flow: &FlowGraph, block: Block, value: Value, predicate: IntPredicate, bound: Bound) {
        let previous = self.latest(flow, block, value);
        self.latest.resize(self.latest.len().max(value.index() + 1), None);
        self.latest[value.index()] = Some(self.all.len() as u32);
        self.all.push(Fact { block, predicate, bound, previous });
    }

    /// The latest fact about `value` that holds in `block`. The walk is done with the later ones.
    #[inline]
    fn latest(&mut self, flow: &FlowGraph, block: Block, value: Value) -> Option<u32> {
        let latest = self.latest.get_mut(value.index())?;
        while let Some(fact) = latest.map(|at| &self.all[at as usize]).filter(|own| !flow.dominates(own.block, block)) {
            *latest = fact.previous;
        }
        *latest
    }

    #[inline]
    fn against(
        &mut self,
        function: &Function,
        flow: &FlowGraph,
        block: Block,
        x: Value,
        asked: (IntPredicate, Bound),
    ) -> Option<bool> {
        let latest = self.latest(flow, block, x).map(|at| self.all[at as usize]);
        let facts = std::iter::successors(latest, |fact| Some(self.all[fact.previous? as usize]));
        facts.take(MAX_FACTS).find_map(|fact| match (fact.bound, asked.1) {
            (Bound::Number(known), Bound::Number(y)) => {
                ranges::between_bounds((fact.predicate, known), (asked.0, y), function.ty(x).bits())
            }
            (known, y) => ranges::between_predicates(fact.predicate, asked.0).filter(|_| known == y),
        })
    }

    /// The outcome of a comparison in `block`, if it is known.
    #[inline]
    pub fn compare(
        &mut self,
        function: &Function,
        flow: &FlowGraph,
        block: Block,
        predicate: IntPredicate,
        x: Value,
        y: Value,
    ) -> Option<bool> {
        self.against(function, flow, block, x, (predicate, Bound::of(function, y)))
    }

    /// The value of `condition` in `block`, if it is a scalar and that is known.
    pub fn truth(&mut self, function: &Function, flow: &FlowGraph, block: Block, condition: Value) -> Option<bool> {
        let inst = function.definition(condition).filter(|_| function.ty(condition) == Type::I1)?;
        if function.opcode(inst) == G_ICMP {
            let (predicate, x, y) = G_ICMP::operands(function, inst, false);
            return self.compare(function, flow, block, predicate, x, y);
        }
        let constant = function.small_constant(condition).map(|number| number != 0);
        constant.or_else(|| self.against(function, flow, block, condition, (Ne, Bound::Number(0))))
    }

    /// The number that `value` is in `block`, if that is known.
    pub fn number(&mut self, flow: &FlowGraph, block: Block, value: Value) -> Option<i64> {
        let latest = self.latest(flow, block, value)?;
        if let Fact { predicate: Eq, bound: Bound::Number(number), .. } = self.all[latest as usize] {
            Some(number)
        } else {
            None
        }
    }
}

/// The outcome of a test of whether the address of a slot or of a symbol is null.
pub fn compare_with_null(
    module: &Module,
    function: &Function,
    predicate: IntPredicate,
    x: Value,
    y: Value,
) -> Option<bool> {
    let address =
        function.floating(x).filter(|_| function.small_constant(y) == Some(0) && function.ty(x) == Type::PTR)?;
    let is_placed = |id: SymbolId| {
        module[id].linkage != Linkage::Weak
            && !matches!(module[id].definition, Definition::Imported | Definition::Alias(..))
    };
    let is_not_null = match function.opcode(address) {
        opcode if opcode == G_GLOBAL_VALUE => {
            matches!(G_GLOBAL_VALUE::operands(function, address, false), (id, 0) if is_placed(id))
        }
        opcode => opcode == G_FRAME_INDEX,
    };
    ranges::between_predicates(Ne, predicate).filter(|_| is_not_null)
}
