//! Removal of calls. A shader has no stack and is not linked, so each call is inlined or is one of clang's builtins.

use crate::callee;
use crate::opcodes::*;
use gisel::dsl::Field;
use gisel::generic::G_CALL;
use gisel::optimize::{CallSite, Decision, direct_callee, edit, inline_calls};
use gisel::{Error, Function, Inst, Module, Opcode, Operand, Result, Stage, SymbolId, Value};

/// Turns each call of a function that clang declares in place of an intrinsic into its opcode.
pub fn replace_builtins(module: &mut Module) -> Result<()> {
    edit::each_body(module, |module, function| {
        if function.stage() != Stage::Read {
            return Ok(());
        }
        edit::rewrite(function, |b, inst| {
            let Some((opcode, operands)) = builtin(module, b.function(), inst) else { return Ok(None) };
            let ty = b.ty(b.function().result(inst));
            Ok(Some(b.build(opcode, [ty], &operands).into()))
        })
    })
}

/// The opcode and the operands for `inst`, if it is a call of a builtin.
fn builtin(module: &Module, function: &Function, inst: Inst) -> Option<(Opcode, Vec<Operand>)> {
    if function.opcode(inst) != G_CALL {
        return None;
    }
    let name = module[direct_callee(function, inst)?].name();
    match (function.results(inst), &function.operands(inst)[1..]) {
        ([_], []) if name.starts_with(b"__hlsl_") => {
            Some((every().find(|opcode| opcode.llvm_names().iter().any(|own| own.as_bytes() == name))?, Vec::new()))
        }
        ([_], &[id, default]) if name.starts_with(b"_Z20__spirv_SpecConstant") => {
            let id = function.small_constant(Value::read(id))? as u32;
            Some((G_SPECIALIZED, vec![u32::operand(id), Value::read(default).into()]))
        }
        _ => None,
    }
}

/// A copy of the entry point `root` with no calls.
pub fn inline_all(module: &Module, root: SymbolId) -> Result<Function> {
    let mut function = inline_calls(module, root, |site| decide(module, site))?;
    // Those are a CPU's. A shader target works out its own features.
    function.features = None;
    function.options = None;
    Ok(function)
}

fn decide(module: &Module, site: &CallSite) -> Result<Decision> {
    let callee = callee(site.caller, site.call)?;
    if module.function(callee).is_none() {
        let name = String::from_utf8_lossy(module[callee].name());
        return Err(Error::unsupported(format!("`{name}` has no body, and a shader is not linked")));
    }
    // The callee's entry token stands for the convergence token of the call.
    Ok(match site.caller.previous(site.call).filter(|&mark| site.caller.opcode(mark) == G_CONVERGE) {
        Some(mark) => Decision::InlineWith(G_CONVERGENCE_ENTRY, Value::read(site.caller.operands(mark)[0])),
        None => Decision::Inline,
    })
}
