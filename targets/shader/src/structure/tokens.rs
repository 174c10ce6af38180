//! Convergence tokens. A mark ahead of an operation names the iteration of a loop that the operation belongs to.

use crate::opcodes::{G_CONVERGE, G_CONVERGENCE_LOOP};
use gisel::dsl::Field;
use gisel::optimize::edit::{instructions, rewrite};
use gisel::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// For each block that makes a token, the blocks that name it.
pub type Tied = FxHashMap<Block, Vec<Block>>;

/// An optimizer joins the last block of a round to the block that follows the loop. This parts them again.
fn split_where_tokens_change(function: &mut Function) -> Result<()> {
    let mut changes = FxHashSet::default();
    let mut last = None;
    for (block, inst) in instructions(function) {
        if function.opcode(inst) == G_CONVERGE {
            let token = Value::read(function.operands(inst)[0]);
            let differs = |(own, earlier)| own == block && earlier != token && function.floating(earlier).is_none();
            if last.is_some_and(differs) {
                changes.insert(inst);
            }
            last = Some((block, token));
        }
    }
    rewrite(function, |b, inst| {
        if changes.contains(&inst) {
            let tail = b.split();
            b.br(tail);
        }
        Ok(None)
    })
}

/// Takes the convergence tokens out of `function`. Gives, for each header of a loop, the blocks that are tied to its
/// rounds.
pub fn take_tokens(function: &mut Function) -> Result<Tied> {
    raise_sunk(function)?;
    split_where_tokens_change(function)?;
    let mut homes = FxHashMap::default();
    let mut uses = Vec::new();
    rewrite(function, |b, inst| {
        let function = b.function();
        let block = b.current_block();
        Ok(if function.opcode(inst) == G_CONVERGE {
            uses.push((Value::read(function.operands(inst)[0]), block));
            Some(Vec::new())
        } else if function.opcode(inst) == G_CONVERGENCE_LOOP {
            homes.insert(function.result(inst), block);
            Some(vec![b.int(Type::I32, 0)])
        } else {
            None
        })
    })?;
    let mut tied = Tied::default();
    for (home, user) in uses.into_iter().filter_map(|(token, user)| Some((*homes.get(&token)?, user))) {
        tied.entry(home).or_default().push(user);
    }
    Ok(tied)
}

/// clang sinks a wave operation to its use, even past operations that follow its loop. This moves it back above them.
fn raise_sunk(function: &mut Function) -> Result<()> {
    let all = instructions(function);
    if !all.iter().any(|pair| function.opcode(pair.1) == G_CONVERGENCE_LOOP) {
        return Ok(());
    }
    let flow = FlowGraph::new(function);
    let homes = FxHashMap::from_iter(all.iter().map(|&(block, inst)| (inst, block)));
    let defined =
        all.iter().flat_map(|&(block, inst)| function.results(inst).iter().map(move |&x| (Value::read(x), block)));
    let defined: FxHashMap<Value, Block> = defined.collect();
    let home = |value| defined.get(&value).copied();
    // Each mark that is in its place, with its token and the nearest such mark that dominates it.
    let mut marks = Vec::<(Inst, Value, Option<usize>)>::new();
    let mut lasts = vec![None; function.block_count()];
    for &block in flow.order() {
        let mut last = flow.dominator(block).and_then(|above| lasts[above.index()]);
        for inst in function.insts(block).collect::<Vec<_>>() {
            let token = match function.opcode(inst) {
                opcode if opcode == G_CONVERGE => Value::read(function.operands(inst)[0]),
                opcode if opcode == G_CONVERGENCE_LOOP => function.result(inst),
                _ => continue,
            };
            let header = home(token).filter(|_| function.opcode(inst) == G_CONVERGE);
            let since = std::iter::successors(header.and(last), |&at: &usize| marks[at].2).map(|at| marks[at]);
            let is_outer = |other| home(other).zip(header).is_none_or(|(own, header)| !flow.dominates(header, own));
            let Some((end, ..)) = since.take_while(|mark| mark.1 != token).filter(|mark| is_outer(mark.1)).last()
            else {
                marks.push((inst, token, last));
                last = Some(marks.len() - 1);
                continue;
            };
            // The mark of a loop's token stands inside that loop.
            let is_header = function.next(end).is_some_and(|next| function.opcode(next) == G_CONVERGENCE_LOOP);
            let is_ready = |value| home(value).is_none_or(|own| own != homes[&end] && flow.dominates(own, homes[&end]));
            let can_move = |&operation: &Inst| {
                let mut values = function.operands(operation).iter().filter_map(|operand| operand.value());
                !is_header
                    && function.results(operation).len() == 1
                    && function.has_effects(operation)
                    && values.all(is_ready)
            };
            let Some(operation) = function.next(inst).filter(can_move) else {
                let error = Error::invalid(
                    "this operation belongs to an iteration of a loop, but follows one that ends the loop",
                );
                return Err(error
                    .at(function.location(inst))
                    .with_help("use its result inside the loop, or compile without clang's optimizer"));
            };
            for moved in [inst, operation] {
                let opcode = function.opcode(moved);
                let results = function.results(moved).to_vec();
                let operands = function.operands(moved).to_vec();
                function.remove(block, moved);
                let mut b = Builder::new(function);
                b.before(homes[&end], end);
                b.push(opcode, &results, &operands);
            }
        }
        lasts[block.index()] = last;
    }
    Ok(())
}
