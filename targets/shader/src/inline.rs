//! Inlining of every call, by copying each body to its call site from a work list.

use crate::callee;
use crate::edit::Copier;
use crate::opcodes::*;
use gisel::dsl::{Argument, Field};
use gisel::generic::*;
use gisel::*;
use rustc_hash::FxHashMap;

/// A body that is yet to be copied.
struct Site {
    callee: SymbolId,
    arguments: Vec<Value>,
    /// The convergence token of the call, which the callee's entry token stands for.
    token: Option<Value>,
    start: Block,
    /// The block that follows the call, and its phis for the results. The entry point has none.
    after: Option<(Block, Vec<Value>)>,
}

/// A copy of `root` with no calls and no unreachable blocks.
pub fn inline_calls(module: &Module, root: SymbolId) -> Result<Function> {
    let (mut function, mut flows) = (Function::default(), FxHashMap::default());
    let mut sites =
        vec![Site { callee: root, arguments: Vec::new(), token: None, start: Function::ENTRY, after: None }];
    while let Some(site) = sites.pop() {
        let symbol = &module[site.callee];
        let source = module.function(site.callee).ok_or_else(|| symbol.error(Error::invalid, "has no body"))?;
        if site.after.is_none() {
            function.returns.clone_from(&source.returns);
        }
        function.attributes |= source.attributes;
        let flow = flows.entry(site.callee).or_insert_with(|| FlowGraph::new(source));
        copy_body(module, source, flow, site, &mut Builder::new(&mut function), &mut sites)?;
    }
    Ok(function)
}

fn copy_body(
    module: &Module,
    source: &Function,
    flow: &FlowGraph,
    site: Site,
    b: &mut Builder,
    sites: &mut Vec<Site>,
) -> Result<()> {
    let mut copier = Copier::new(source);
    let mut starts = vec![site.start; source.block_count()];
    flow.order()[1..].iter().for_each(|block| starts[block.index()] = b.new_block());
    let (mut ends, mut phis, mut returns) = (starts.clone(), Vec::new(), Vec::new());
    source.parameters().zip(site.arguments).for_each(|(old, new)| copier.bind(old, new));
    b.switch_to(site.start);
    for &block in flow.order() {
        b.switch_to(starts[block.index()]);
        let mut previous = None;
        for inst in source.insts(block) {
            b.set_location(source.location(inst));
            match source.opcode(inst) {
                opcode if opcode == G_ENTRY && site.after.is_some() => {}
                opcode
                    if opcode == G_CONVERGENCE_ENTRY
                        && let Some(token) = site.token =>
                {
                    copier.bind(source.result(inst), token)
                }
                opcode if opcode == G_PHI => {
                    let phi = b.phi(source.ty(source.result(inst)), &[]);
                    copier.bind(source.result(inst), phi);
                    phis.push((inst, phi));
                }
                opcode
                    if opcode == G_RETURN
                        && let Some((after, _)) = site.after =>
                {
                    let values = copier.operands(b, inst, |block| block);
                    returns.push((values, b.current_block()));
                    b.br(after);
                }
                opcode
                    if opcode == G_CALL
                        && let Some((builtin, mut operands)) = builtin(module, source, inst) =>
                {
                    operands.iter_mut().for_each(|operand| operand.map_values(|value| copier.value(b, value)));
                    let result = copier.value(b, source.result(inst));
                    b.push(builtin, &[result.into()], &operands);
                }
                opcode if opcode == G_CALL => {
                    let mark = previous.filter(|&mark| source.opcode(mark) == G_CONVERGE);
                    let token = mark.map(|mark| copier.value(b, Value::read(source.operands(mark)[0])));
                    let site = open_call(module, source, inst, &mut copier, b);
                    sites.push(Site { token, ..site.map_err(|error| error.at(source.location(inst)))? });
                }
                _ => _ = copier.copy(b, inst, |block| starts[block.index()]),
            }
            previous = Some(inst);
        }
        ends[block.index()] = b.current_block();
    }
    for (old, phi) in phis {
        let pairs = source.operands(old).chunks(2).map(|pair| (Value::read(pair[0]), Block::read(pair[1])));
        let live = pairs.filter(|pair| flow.position(pair.1).is_some());
        let incoming: Vec<_> = live.map(|(value, from)| (copier.value(b, value), ends[from.index()])).collect();
        b.set_incoming(phi, &incoming);
    }
    for (index, &phi) in site.after.iter().flat_map(|after| &after.1).enumerate() {
        let incoming: Vec<_> = returns.iter().map(|(values, from)| (Value::read(values[index]), *from)).collect();
        b.set_incoming(phi, &incoming);
    }
    Ok(())
}

/// Ends the current block where `call` stands, and continues in the block that the callee returns to.
fn open_call(module: &Module, source: &Function, call: Inst, copier: &mut Copier, b: &mut Builder) -> Result<Site> {
    let callee = callee(source, call)?;
    let name = || String::from_utf8_lossy(module[callee].name());
    let body = module.function(callee);
    let body =
        body.ok_or_else(|| Error::unsupported(format!("`{}` has no body, and a shader is not linked", name())))?;
    let types =
        |operands: &[Operand]| operands.iter().map(|&operand| source.ty(Value::read(operand))).collect::<Vec<_>>();
    let (given, results) = (&source.operands(call)[1..], source.results(call));
    if !body.parameters().map(|value| body.ty(value)).eq(types(given)) || body.returns != types(results) {
        return Err(Error::invalid(format!("this call does not have the signature of `{}`", name())));
    }
    let pass = |&operand: &Operand| {
        let Argument(value, passing) = Argument::read(operand);
        let value = copier.value(b, value);
        if !passing.flags.contains(PassingFlags::BYVAL) {
            return value;
        }
        let copy = b.stack_slot(DataType::array(Type::I8.into(), passing.size().into()));
        emit!(b, memcpy(copy, value, int(Type::I32, passing.size().into())));
        copy
    };
    let arguments = given.iter().map(pass).collect();
    let (start, after) = (b.new_block(), b.new_block());
    b.br(start);
    b.switch_to(start);
    b.switch_to(after);
    let phis: Vec<Value> = body.returns.iter().map(|&ty| b.phi(ty, &[])).collect();
    results.iter().zip(&phis).for_each(|(&old, &new)| copier.bind(Value::read(old), new));
    Ok(Site { callee, arguments, token: None, start, after: Some((after, phis)) })
}

/// The opcode and the operands for a call of a function that clang declares in place of an intrinsic.
fn builtin(module: &Module, source: &Function, call: Inst) -> Option<(Opcode, Vec<Operand>)> {
    let name = module[callee(source, call).ok()?].name();
    match (source.results(call), &source.operands(call)[1..]) {
        ([_], []) if name.starts_with(b"__hlsl_") => {
            Some((every().find(|opcode| opcode.llvm_names().iter().any(|own| own.as_bytes() == name))?, Vec::new()))
        }
        ([_], &[id, default]) if name.starts_with(b"_Z20__spirv_SpecConstant") => {
            let id = source.small_constant(Value::read(id))? as u32;
            Some((G_SPECIALIZED, vec![u32::operand(id), Value::read(default).into()]))
        }
        _ => None,
    }
}
