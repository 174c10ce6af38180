//! Terminators.

use super::*;

fn edge(e: &mut Encoder, to: Block) -> Ref {
    *e.edges.entry((e.block, to)).or_default() += 1;
    Ref::Block(e.labels[to.index()])
}

fn end(e: &mut Encoder, kind: Kind, operands: &[Ref]) {
    let void = e.shader.ir.ty(bitcode::Type::Void);
    e.push(kind, void, operands, ShaderFlags::empty());
}

pub fn jump(e: &mut Encoder, to: Block) {
    let continues =
        e.labels[to.index()] == e.labels[e.block.index()] && e.graph.position(to) > e.graph.position(e.block);
    if !continues {
        let to = edge(e, to);
        end(e, Kind::Branch, &[to]);
    }
}

pub fn branch(e: &mut Encoder, condition: Ssa, yes: Block, no: Block) {
    let operands = [condition.to_ref(e), edge(e, yes), edge(e, no)];
    end(e, Kind::Branch, &operands);
}

pub fn switch(e: &mut Encoder, value: Ssa, default: Block, cases: impl Iterator<Item = (i32, Block)>) {
    let mut operands = vec![value.to_ref(e), edge(e, default)];
    operands.extend(cases.flat_map(|(key, to)| [e.shader.ir.int(32, key), edge(e, to)]));
    end(e, Kind::Switch, &operands);
}

pub fn leave(e: &mut Encoder) {
    end(e, Kind::Return, &[]);
}
