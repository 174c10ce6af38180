//! The shape of control flow that the consumers of DXIL expect, beyond what the validator asks for.

use gisel::dsl::Field;
use gisel::generic::{G_BRCOND, G_SWITCH, G_UNREACHABLE};
use gisel::optimize::edit;
use gisel::*;
use gisel_shader::opcodes::{CONTROL, G_GET, G_TERMINATE, GraphicsOps};
use rustc_hash::{FxHashMap, FxHashSet};

/// With fewer blocks, or if structuring it takes no more tests than this, control flow stays as it is.
const FEW_BLOCKS: usize = 6;
const FEW_TESTS: u32 = 2;
/// The most cases of a switch that become branches in structured code.
const CHAINED_CASES: usize = 16;

/// Points each edge to a block that starts with `G_UNREACHABLE` at another successor. DXIL has no
/// `unreachable`, and a `ret` in its place would look like a divergent exit.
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
        if function.opcode(last) == G_SWITCH {
            let dead: FxHashSet<Block> = targets().filter(|&to| is_dead(function, to)).collect();
            edit::redirect(function, block, |to| if dead.contains(&to) { live } else { to });
        } else {
            let mut b = Builder::new(function);
            b.before(block, last);
            b.br(live);
            function.remove(block, last);
        }
    }
}

/// Makes each `G_TERMINATE` a discard. The invocation goes on for the derivatives of its neighbours if a branch leads
/// straight there, unless it might then come to a loop, which it may never leave.
pub fn discard_terminated(function: &mut Function) {
    let is_end =
        |function: &Function, inst: Option<Inst>| inst.is_some_and(|inst| function.opcode(inst) == G_TERMINATE);
    if !function.blocks().any(|block| is_end(function, function.last(block))) {
        return;
    }
    let graph = FlowGraph::new(function);
    let mut may_loop = vec![false; function.block_count()];
    let mut b = Builder::new(function);
    for &block in graph.order().iter().rev() {
        let is_looped = |to: Block| may_loop[to.index()] || graph.position(to) <= graph.position(block);
        may_loop[block.index()] = graph.successors(block).any(is_looped);
        let Some(last) = b.function().last(block).filter(|&last| b.function().opcode(last) == G_BRCOND) else {
            continue;
        };
        let (condition, yes, no) = G_BRCOND::operands(b.function(), last, false);
        let ends = [yes, no].map(|to| is_end(b.function(), b.function().first(to)));
        if !may_loop[block.index()] && ends[0] != ends[1] {
            b.before(block, last);
            emit!(b, discard_if(if ends[0] { condition } else { not(condition) }));
            b.br(if ends[0] { no } else { yes });
            b.function_mut().remove(block, last);
        }
    }
    for &block in graph.order() {
        if let Some(last) = b.function().last(block).filter(|&last| is_end(b.function(), Some(last))) {
            b.before(block, last);
            b.discard();
            b.ret(&[]);
            b.function_mut().remove(block, last);
        }
    }
}

/// Gives each endless loop an exit that is never taken. The validator wants one, even where the loop is never entered.
pub fn open_endless_loops(function: &mut Function) -> Result<()> {
    let graph = FlowGraph::new(function);
    let ends = crate::exits::can_leave(function, &graph);
    let goes_back = |from: Block| graph.successors(from).any(|to| graph.position(to) <= graph.position(from));
    let latches = graph.order().iter().filter(|&&own| !ends[own.index()] && goes_back(own));
    let lasts: FxHashSet<Inst> = latches.filter_map(|&latch| function.last(latch)).collect();
    edit::rewrite(function, |b, inst| {
        if lasts.contains(&inst) {
            let tail = b.split();
            let exit = b.new_block();
            let always = b.int(Type::I1, 1);
            b.brcond(always, tail, exit);
            b.switch_to(exit);
            b.ret(&[]);
        }
        Ok(None)
    })
}

/// Structures control flow that is far from structured. dxil-spirv, which runs Direct3D on Vulkan, rejects or
/// miscompiles much of that. Any driver has to add these tests, but they would only lengthen a shader with a few early
/// exits.
pub fn untangle(function: &mut Function) -> Result<()> {
    if function.block_count() < FEW_BLOCKS {
        return Ok(());
    }
    let mut structured = function.clone();
    // What nests too deep to be structured, or would take too many phis, is valid DXIL as it is.
    let has_variables =
        |function: &Function| edit::instructions(function).iter().any(|&(_, inst)| function.opcode(inst) == G_GET);
    if gisel_shader::structure(&mut structured).is_ok_and(|tests| tests > FEW_TESTS) && !has_variables(&structured) {
        edit::rewrite(&mut structured, |b, inst| {
            let opcode = b.function().opcode(inst);
            Ok((CONTROL.contains(&opcode) || opcode == G_SWITCH && chain(b, inst)).then(Vec::new))
        })?;

        *function = structured;
    }
    Ok(())
}

/// Builds branches that do what the switch `inst` does, whose targets have no phis, unless it has many cases.
fn chain(b: &mut Builder, inst: Inst) -> bool {
    let (value, default, cases) = G_SWITCH::operands(b.function(), inst, false);
    let home = b.current_block();
    let cases: Vec<_> =
        cases.of(b.function()).chunks(2).map(|case| (Constant::read(case[0]), Block::read(case[1]))).collect();
    if cases.len() > CHAINED_CASES {
        return false;
    }
    let runs: Vec<_> = cases.chunk_by(|one, other| one.1 == other.1).collect();
    for (at, run) in runs.iter().enumerate() {
        let tests: Vec<Value> = run
            .iter()
            .map(|case| emit!(b, icmp(IntPredicate::Eq, value, b.function().bits(b.ty(value), case.0))))
            .collect();
        let next = if at + 1 == runs.len() { default } else { b.new_block() };
        emit!(b, brcond(tests[1..].iter().fold(tests[0], |any, &test| b.or(any, test)), run[0].1, next));
        b.switch_to(next);
    }
    b.before(home, inst);
    !runs.is_empty()
}

/// Gives each loop one edge back to its header, from a plain branch of that very loop. DXC leaves loops so, and
/// dxil-spirv, which runs Direct3D on Vulkan, relies on it.
pub fn join_latches(function: &mut Function) {
    let graph = FlowGraph::new(function);
    let loops = gisel_shader::Loops::of(function, &graph);
    let mut b = Builder::new(function);
    let mut detours = FxHashMap::default();
    for &header in graph.order() {
        let is_latch = |from: Block| graph.position(from).is_some() && graph.position(from) >= graph.position(header);
        let latches: Vec<Block> = graph.predecessors(header).iter().copied().filter(|&from| is_latch(from)).collect();
        let is_plain = |from: Block| {
            let is_switch = b.function().last(from).is_some_and(|last| b.function().opcode(last) == G_SWITCH);
            !is_switch && (from == header || loops.owner(from) == Some(header) && !loops.is_header(from))
        };
        if latches.len() <= 1 && latches.iter().copied().all(is_plain) {
            continue;
        }
        let latch = b.new_block();
        b.switch_to(latch);
        for phi in b.function().phis(header).collect::<Vec<_>>() {
            let pairs = edit::incoming(b.function(), phi);
            let (inner, mut outer): (Vec<_>, Vec<_>) = pairs.partition(|pair| is_latch(pair.1));
            let result = b.function().result(phi);
            outer.push((b.phi(b.ty(result), &inner), latch));
            b.set_incoming(result, &outer);
        }
        b.br(header);
        detours.extend(latches.into_iter().map(|from| ((from, header), latch)));
    }
    for &from in graph.order().iter().filter(|_| !detours.is_empty()) {
        edit::redirect(function, from, |to| detours.get(&(from, to)).copied().unwrap_or(to));
    }
}
