//! Convergence tokens, which DXIL does not have.
//!
//! A token can tie a block to one iteration of a loop although control only leaves the loop from there, so that a wave
//! operation in it sees just the lanes that leave in that iteration. Such a block gets a way back into the loop that is
//! never taken, which makes it a part of the loop for any driver. DXC does the same for a `break`.

use gisel::optimize::edit::{instructions, rewrite};
use gisel::*;
use gisel_shader::opcodes::*;
use rustc_hash::FxHashMap;

/// Takes the tokens out of `function`.
pub fn keep_in_loops(function: &mut Function) -> Result<()> {
    let tied = gisel_shader::take_tokens(function)?;
    if tied.is_empty() || !instructions(function).iter().any(|&(_, inst)| joins_lanes(function.opcode(inst))) {
        return Ok(());
    }
    let loops = gisel_shader::Loops::of(function, &FlowGraph::new(function));
    let pairs = tied.iter().flat_map(|(&header, blocks)| blocks.iter().map(move |&block| (block, header)));
    let outside = pairs.filter(|&(block, header)| loops.is_header(header) && !loops.holds(header, block));
    let ends: FxHashMap<Inst, Block> =
        outside.filter_map(|(block, header)| Some((function.last(block)?, header))).collect();
    let mut latches = Vec::new();
    rewrite(function, |b, inst| {
        if let Some(&header) = ends.get(&inst) {
            let never = emit!(b, icmp(IntPredicate::Eq, wave_count_bits(int(Type::I1, 1)), 0));
            let tail = b.split();
            let latch = b.new_block();
            b.brcond(never, latch, tail);
            b.switch_to(latch);
            b.br(header);
            latches.push((latch, header));
        }
        Ok(None)
    })?;
    for (latch, header) in latches {
        for phi in function.phis(header).collect::<Vec<_>>() {
            let operands = [function.operands(phi), &[function.result(phi).into(), Operand::Block(latch)]].concat();
            function.set_operands(phi, &operands);
        }
    }
    Ok(())
}
