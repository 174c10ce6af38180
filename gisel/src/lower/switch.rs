//! Switches, as a balanced tree of comparisons with jump tables at its dense leaves.

use crate::IntPredicate::{Eq, Slt, Ult};
use crate::dsl::{Field, Rest};
use crate::generic::G_BRJT;
use crate::{Block, Builder, Constant, Operand, Type, Value, emit};

/// The fewest cases that pay for a table.
const TABLE_CASES: usize = 5;
/// The most entries that a table may have for each case.
const TABLE_SPARSENESS: u64 = 8;

pub fn to_tables_and_tests(b: &mut Builder, value: Value, default: Block, cases: Rest) {
    let (ty, from) = (b.ty(value), b.current_block());
    let cases: Vec<_> =
        cases.of(b.function()).chunks(2).map(|case| (Constant::read(case[0]), Block::read(case[1]))).collect();
    let default = b.edge(from, default);
    let mut small = Vec::new();
    for (key, target) in cases {
        let target = b.edge(from, target);
        match key.small() {
            Some(key) => small.push((key, target)),
            None => {
                let (key, next) = (b.function().bits(ty, key), b.new_block());
                emit!(b, brcond(icmp(Eq, value, key), target, next));
                b.switch_to(next);
            }
        }
    }
    small.sort_by_key(|case| case.0);
    small.dedup_by_key(|case| case.0);
    let value = if ty.bits() < 32 { b.sext(Type::I32, value) } else { value };
    search(b, value, &small, default);
}

fn search(b: &mut Builder, value: Value, cases: &[(i64, Block)], default: Block) {
    let &[(low, first), ..] = cases else { return b.br(default) };
    let span = cases[cases.len() - 1].0.abs_diff(low);
    if cases.len() == 1 {
        return emit!(b, brcond(icmp(Eq, value, low), first, default));
    }
    let next = b.new_block();
    if cases.len() >= TABLE_CASES && span < cases.len() as u64 * TABLE_SPARSENESS {
        let index = if low == 0 { value } else { b.sub(value, low) };
        emit!(b, brcond(icmp(Ult, index, span as i64 + 1), next, default));
        b.switch_to(next);
        let mut table = vec![Operand::Block(default); span as usize + 2];
        table[0] = b.resize(Type::I64, index, false).into();
        cases.iter().for_each(|&(key, target)| table[key.abs_diff(low) as usize + 1] = Operand::Block(target));
        b.push(G_BRJT, &[], &table);
    } else if cases.len() <= 3 {
        emit!(b, brcond(icmp(Eq, value, low), first, next));
        b.switch_to(next);
        search(b, value, &cases[1..], default);
    } else {
        let ((below, above), upper) = (cases.split_at(cases.len() / 2), b.new_block());
        emit!(b, brcond(icmp(Slt, value, above[0].0), next, upper));
        b.switch_to(next);
        search(b, value, below, default);
        b.switch_to(upper);
        search(b, value, above, default);
    }
}
