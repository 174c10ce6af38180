//! Convergence tokens, which DXIL does not have.
//!
//! A token can tie a block to one round of a loop although control only leaves the loop from there, so that a wave
//! operation in it sees just the lanes that leave in that round. Such a block gets a way back into the loop that is never
//! taken, which makes it a part of the loop for any driver. DXC does the same for a `break`.

use gisel::dsl::{Field, Properties};
use gisel::*;
use gisel_shader::opcodes::*;
use rustc_hash::FxHashMap;

pub fn keep_in_loops(function: &mut Function) -> Result<()> {
    let all = gisel_shader::instructions(function);
    let joins_lanes = |opcode: Opcode| opcode.name().starts_with("G_WAVE_") && opcode.is(Properties::WRITES);
    if !all.iter().any(|&(_, inst)| joins_lanes(function.opcode(inst))) {
        return Ok(());
    }
    let makers = all.iter().filter(|&&(_, inst)| function.opcode(inst) == G_CONVERGENCE_LOOP);
    let homes: FxHashMap<Value, Block> = makers.map(|&(block, inst)| (function.result(inst), block)).collect();
    let headers = crate::loops::headers(function, &FlowGraph::new(function));
    let is_inside =
        |block, header| std::iter::successors(Some(block), |own: &Block| headers[own.index()]).any(|own| own == header);

    // A round's part of a block ends where another token is named, or with the block.
    let (mut ends, mut round) = (FxHashMap::default(), None);
    for &(block, inst) in &all {
        let home = match function.opcode(inst) {
            opcode if opcode == G_CONVERGE => homes.get(&Value::read(function.operands(inst)[0])).copied(),
            opcode if opcode.is(Properties::TERMINATOR) => None,
            _ => continue,
        };
        let ended =
            std::mem::replace(&mut round, home).filter(|&header| Some(header) != home && !is_inside(block, header));
        ends.extend(ended.map(|header| (inst, header)));
    }
    let mut latches = Vec::new();
    gisel_shader::rewrite(function, |b, inst| {
        if let Some(&header) = ends.get(&inst) {
            let never = emit!(b, icmp(IntPredicate::Eq, wave_count_bits(int(Type::I1, 1)), 0));
            let (tail, latch) = (b.split(), b.new_block());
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
