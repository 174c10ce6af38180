//! Branches that are never taken. DXIL has no `unreachable`, and a `ret` in its place would look like a divergent exit.

use gisel::generic::{G_BRCOND, G_SWITCH, G_UNREACHABLE};
use gisel::{Block, Builder, Function, Operand};

/// Points each edge to a block that starts with `G_UNREACHABLE` at another successor.
pub fn skip_unreachable(function: &mut Function) {
    let is_dead =
        |function: &Function, block| function.first(block).is_some_and(|inst| function.opcode(inst) == G_UNREACHABLE);
    for block in function.blocks().collect::<Vec<_>>() {
        let Some(last) = function.last(block).filter(|&last| [G_BRCOND, G_SWITCH].contains(&function.opcode(last)))
        else {
            continue;
        };
        let targets = || function.operands(last).iter().filter_map(|operand| operand.block());
        let Some(live) =
            targets().rfind(|&to| !is_dead(function, to)).filter(|_| targets().any(|to| is_dead(function, to)))
        else {
            continue;
        };
        let divert = |to: Block| Operand::Block(if is_dead(function, to) { live } else { to });
        if function.opcode(last) == G_SWITCH {
            let operands: Vec<Operand> =
                function.operands(last).iter().map(|&own| own.block().map_or(own, divert)).collect();
            function.set_operands(last, &operands);
        } else {
            let mut b = Builder::new(function);
            b.before(block, last);
            b.br(live);
            function.remove(block, last);
        }
    }
}
