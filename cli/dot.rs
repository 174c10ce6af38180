//! `--emit dot`: control-flow graphs for Graphviz.

use gisel::{Module, Vocabulary, text};
use std::collections::HashSet;

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// One cluster for each function, or for `only` one. The edges of a branch are numbered in its operands' order.
pub fn graph(module: &Module, vocabulary: &Vocabulary, only: Option<&str>) -> String {
    let mut out = String::from("digraph {\n  node [shape=box, fontname=monospace];\n");
    let wanted = module.symbols().filter(|(_, symbol)| only.is_none_or(|name| symbol.name() == name.as_bytes()));
    for (number, symbol, function) in wanted.filter_map(|(id, symbol)| Some((id.index(), symbol, module.function(id)?)))
    {
        out += &format!(
            "  subgraph cluster_{number} {{\n    label=\"@{}\";\n",
            escaped(&String::from_utf8_lossy(symbol.name()))
        );
        for block in function.blocks() {
            let (mut label, mut shown) = (format!("bb.{}:\\l", block.index()), HashSet::new());
            for inst in function.insts(block) {
                let values = function.operands(inst).iter().filter_map(|operand| operand.value());
                for own in
                    values.filter_map(|value| function.floating(value)).chain([inst]).filter(|&own| shown.insert(own))
                {
                    label += &format!("  {}\\l", escaped(&text::instruction(module, vocabulary, function, own)));
                }
            }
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
