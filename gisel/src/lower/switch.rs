//! Switches, as a balanced tree of comparisons with ranges, jump tables and bit tests at its leaves.

use crate::IntPredicate::{Eq, Ne, Slt, Ule};
use crate::dsl::{Field, Rest};
use crate::generic::{G_BRJT, G_UNREACHABLE};
use crate::{Attributes, Block, Builder, Constant, Operand, Type, Value, emit};

/// The fewest ranges that pay for a table.
const TABLE_RANGES: usize = 4;
/// The most entries that a table may have for each range.
const TABLE_SPARSENESS: u64 = 10;

/// The keys from `low` to `high` go to one block.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    target: Block,
}

struct Switch {
    value: Value,
    default: Block,
    /// Whether the default is never reached.
    is_total: bool,
}

pub fn to_tables_and_tests(b: &mut Builder, value: Value, default: Block, cases: Rest) {
    let ty = b.ty(value);
    let from = b.current_block();
    let function = b.function();
    let is_total = function.first(default).is_some_and(|first| function.opcode(first) == G_UNREACHABLE);
    let cases: Vec<_> =
        cases.of(function).chunks(2).map(|case| (Constant::read(case[0]), Block::read(case[1]))).collect();
    let default = b.edge(from, default);
    let mut ranges = Vec::new();
    for (key, target) in cases {
        let target = b.edge(from, target);
        match key.small() {
            Some(key) => {
                let key = if ty.bits() < 32 { key & !(-1 << ty.bits()) } else { key };
                ranges.push(Range { low: key, high: key, target });
            }
            None => {
                let key = b.function().bits(ty, key);
                let next = b.new_block();
                emit!(b, brcond(icmp(Eq, value, key), target, next));
                b.switch_to(next);
            }
        }
    }
    ranges.sort_by_key(|range| range.low);
    ranges.dedup_by(|next, range| {
        let joins = next.target == range.target && next.low.abs_diff(range.high) == 1;
        range.high += i64::from(joins);
        next.low == range.high
    });
    let value = if ty.bits() < 32 { b.zext(Type::I32, value) } else { value };
    let has_tables = !b.function().attributes.contains(Attributes::NO_JUMP_TABLES);
    Switch { value, default, is_total }.search(b, &clusters(&ranges, has_tables));
}

fn span(ranges: &[Range]) -> u64 {
    ranges[ranges.len() - 1].high.abs_diff(ranges[0].low)
}

/// The blocks that `ranges` go to, if testing one bit mask for each is the quickest way.
fn masked_targets(ranges: &[Range]) -> Option<Vec<Block>> {
    let mut targets: Vec<Block> = ranges.iter().take(64).map(|range| range.target).collect();
    targets.sort_unstable();
    targets.dedup();
    (span(ranges) < 64 && targets.len() <= 3 && ranges.len() > 2 * targets.len()).then_some(targets)
}

/// Cuts `ranges` into the runs that one test decides, each as long as it can be.
fn clusters(mut ranges: &[Range], has_tables: bool) -> Vec<&[Range]> {
    let mut clusters = Vec::new();
    while !ranges.is_empty() {
        // A run that gets twice too sparse is given up, and after a failure the search is short, so it stays linear.
        let within = |count: usize| span(&ranges[..count]) < (count as u64 + 3) * TABLE_SPARSENESS * 2;
        let reach = if clusters.last().is_some_and(|last: &&[Range]| last.len() == 1) { 256 } else { usize::MAX };
        let reach = if has_tables { reach } else { u64::BITS as usize };
        let is_one = |&count: &usize| {
            has_tables && count >= TABLE_RANGES && span(&ranges[..count]) < count as u64 * TABLE_SPARSENESS
                || (count == 3 || !has_tables) && masked_targets(&ranges[..count]).is_some()
        };
        let count = (1..=ranges.len()).take_while(|&count| within(count) && count <= reach).filter(is_one).last();
        clusters.push(ranges.split_off(..count.unwrap_or(1)).unwrap_or_default());
    }
    clusters
}

impl Switch {
    fn search(&self, b: &mut Builder, clusters: &[&[Range]]) {
        match clusters {
            [] => b.br(self.default),
            [only] => self.decide(b, only, (!self.is_total).then_some(self.default)),
            [first, rest @ ..] if rest.len() < 3 => {
                let next = b.new_block();
                self.decide(b, first, Some(next));
                b.switch_to(next);
                self.search(b, rest);
            }
            _ => {
                let halves = clusters.split_at(clusters.len() / 2);
                let blocks = [b.new_block(), b.new_block()];
                emit!(b, brcond(icmp(Slt, self.value, halves.1[0][0].low), blocks[0], blocks[1]));
                for (block, half) in blocks.into_iter().zip([halves.0, halves.1]) {
                    b.switch_to(block);
                    self.search(b, half);
                }
            }
        }
    }

    /// Decides the keys of one cluster. Those outside it go to `outside`, if there can be any.
    fn decide(&self, b: &mut Builder, ranges: &[Range], outside: Option<Block>) {
        let Range { low, high, target } = ranges[0];
        let masked = masked_targets(ranges);
        // Starting at zero saves the subtraction.
        let end = ranges[ranges.len() - 1].high;
        let low = if outside.is_none_or(|outside| outside == self.default)
            && ranges.len() > 1
            && (0..if masked.is_some() { 64 - span(ranges) as i64 } else { 4 }).contains(&low)
        {
            0
        } else {
            low
        };
        let index = if low == 0 || ranges.len() == 1 && low == high { self.value } else { b.sub(self.value, low) };
        let last = end.abs_diff(low);
        // The bound may need the sign bit of a word, so it is given as bits.
        let bound = crate::BigUint::from(last);
        match (ranges.len(), outside) {
            (1, None) => return b.br(target),
            (1, Some(outside)) if last == 0 => return emit!(b, brcond(icmp(Eq, self.value, low), target, outside)),
            (1, Some(outside)) => return emit!(b, brcond(icmp(Ule, index, bound), target, outside)),
            (_, Some(outside)) => {
                let inside = b.new_block();
                emit!(b, brcond(icmp(Ule, index, bound), inside, outside));
                b.switch_to(inside);
            }
            (_, None) => {}
        }
        let mut table = vec![self.default; last as usize + 1];
        for own in ranges.iter() {
            table[own.low.abs_diff(low) as usize..=own.high.abs_diff(low) as usize].fill(own.target);
        }
        let index = b.resize(Type::I64, index, false);
        let Some(targets) = masked else {
            let operands: Vec<Operand> =
                [index.into()].into_iter().chain(table.into_iter().map(Operand::Block)).collect();
            b.push(G_BRJT, &[], &operands);
            return;
        };
        for target in targets {
            let mask = table.iter().rev().fold(0i64, |mask, &own| mask << 1 | i64::from(own == target));
            let next = b.new_block();
            emit!(b, brcond(icmp(Ne, and(shl(int(Type::I64, 1), index), mask), 0), target, next));
            b.switch_to(next);
        }
        b.br(self.default);
    }
}
