//! `--emit dot`: control-flow graphs for Graphviz.

use gisel::{Block, Function, Module, Vocabulary, text};
use std::collections::HashSet;

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// One cluster for each function, or for `only` one. The edges of a branch are numbered in its operands' order.
pub fn graph(module: &Module, vocabulary: &Vocabulary, only: Option<&str>) -> String {
    let mut out = String::from("digraph {\n  node [shape=box, fontname=monospace];\n");
    for (id, symbol) in module.symbols().filter(|(_, symbol)| only.is_none_or(|name| symbol.name() == name.as_bytes()))
    {
        let Some(function) = module.function(id) else { continue };
        let number = id.index();
        let name = escaped(&String::from_utf8_lossy(symbol.name()));
        out += &format!("  subgraph cluster_{number} {{\n    label=\"@{name}\";\n");
        for block in function.blocks() {
            let label = block_label(module, vocabulary, function, block);
            out += &format!("    f{number}b{} [label=\"{label}\"];\n", block.index());
            let operands = function.last(block).into_iter().flat_map(|last| function.operands(last));
            let successors: Vec<_> = operands.filter_map(|operand| operand.block()).collect();
            for (at, to) in successors.iter().enumerate() {
                let label = if successors.len() > 1 { format!(" [label={at}]") } else { String::new() };
                out += &format!("    f{number}b{} -> f{number}b{}{label};\n", block.index(), to.index());
            }
        }
        out += "  }\n";
    }
    out + "}\n"
}

/// The instructions of `block`, with each constant ahead of its first use there.
fn block_label(module: &Module, vocabulary: &Vocabulary, function: &Function, block: Block) -> String {
    let mut label = format!("bb.{}:\\l", block.index());
    let mut shown = HashSet::new();
    for user in function.insts(block) {
        let constants = function.operands(user).iter().filter_map(|operand| function.floating(operand.value()?));
        for inst in constants.chain([user]) {
            if shown.insert(inst) {
                label += &format!("  {}\\l", escaped(&text::instruction(module, vocabulary, function, inst)));
            }
        }
    }
    label
}
