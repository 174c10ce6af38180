//! The call graph. Shaders and kernels have no stack, so it is static and has no cycle.

use gisel::generic::G_CALL;
use gisel::optimize::direct_callee;
use gisel::*;
use petgraph::graph::{DiGraph, NodeIndex};

/// The function that the `G_CALL` `call` names.
pub fn callee(function: &Function, call: Inst) -> Result<SymbolId> {
    if let Some(symbol) = direct_callee(function, call) {
        return Ok(symbol);
    }
    let address = function.definition(G_CALL::operands(function, call, false).0);
    let problem = match address.map(|inst| function.operands(inst)) {
        Some(&[Operand::External(routine)]) => {
            let name = function.external_name(routine);
            format!("this needs the library routine `{name}`, which a shader does not have")
        }
        _ => "a shader cannot call through a pointer".into(),
    };
    Err(Error::unsupported(problem).at(function.location(call)))
}

/// The module of `program` with the verified bodies of `roots` and of all that they call, and no other.
///
/// Recursion and calls through pointers are errors.
pub fn reachable(program: &impl Program, roots: &[SymbolId]) -> Result<Module> {
    let mut module = program.module().clone();
    let mut read = program.bodies();
    let mut graph = DiGraph::<SymbolId, Location>::new();
    let mut seen = vec![false; module.symbols().len()];
    let mut pending = roots.to_vec();
    for (id, _) in module.symbols() {
        graph.add_node(id);
    }

    pending.reverse();
    while let Some(id) = pending.pop() {
        if !module[id].is_function() || std::mem::replace(&mut seen[id.index()], true) {
            continue;
        }
        let mut function = Function::default();
        let symbol = &module[id];
        let placed = |error: Error| error.at(symbol.location).in_function(symbol.name());
        read(id, &mut function).map_err(placed)?;
        if !program.is_verified(id) {
            verify_function(&module, &function).map_err(placed)?;
            function.remove_variables().map_err(placed)?;
        }
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            if function.opcode(inst) == G_CALL {
                let target = callee(&function, inst).map_err(placed)?;
                graph.add_edge(NodeIndex::new(id.index()), NodeIndex::new(target.index()), function.location(inst));
                pending.push(target);
            }
        }
        module[id].definition = Definition::Function(Box::new(function));
    }
    let mut components = vec![0; graph.node_count()];
    for (number, nodes) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
        for node in nodes {
            components[node.index()] = number;
        }
    }
    if let Some(edge) =
        graph.raw_edges().iter().find(|e| components[e.source().index()] == components[e.target().index()])
    {
        let name = String::from_utf8_lossy(module[graph[edge.target()]].name());
        let error =
            Error::unsupported(format!("this call of `{name}` is recursive, and a shader or a kernel has no stack"));
        return Err(error
            .at(edge.weight)
            .in_function(module[graph[edge.source()]].name())
            .with_help("rewrite it as a loop"));
    }
    for &id in graph.node_weights().filter(|id| !seen[id.index()]) {
        if module[id].is_function() {
            module[id].definition = Definition::Imported;
            module[id].linkage = Linkage::External;
        }
    }
    Ok(module)
}
