//! The encodings of parameters, calls, merges and switches.

use super::declarations::class_of;
use super::{Encoder, Word};
use crate::instructions::Id;
use gisel::{Block, Error, SymbolId, Type};
use gisel_shader::ShaderStage;
use rspirv::spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op, Scope, StorageClass};

/// The least limits that the specification grants.
const MAX_PARAMETERS: usize = 255;
const MAX_CASES: usize = 16383;

/// A parameter, which with `copy` is the address of a struct of that size and alignment.
pub fn parameter(e: &mut Encoder, result: Id, copy: Option<(u32, u32)>) {
    let own = e.function.ty(result.0);
    let is_kernel = e.frame.stage.is_some();
    let (ty, id) = match copy.filter(|_| is_kernel) {
        Some((size, align)) => {
            let d = &mut e.declarations;
            let unit = align.min(8).min(1 << (size | 8).trailing_zeros());
            let element = d.ty(Type::int(8 * unit));
            let array = d.array(element, (size / unit).max(1));
            let contents = d.plain_type(Op::TypeStruct, &[array]);
            let id = d.fresh();
            d.decorate(id, Decoration::FuncParamAttr, &[FunctionParameterAttribute::ByVal as u32]);
            d.decorate(id, Decoration::Alignment, &[align]);
            e.define(Op::Bitcast, result, &[id]);
            (e.declarations.pointer(StorageClass::Function, contents), id)
        }
        None => {
            let is_private =
                own.is_pointer() && matches!(class_of(own), StorageClass::Function | StorageClass::Generic);
            let is_handle = gisel::shader::KernelHandle::of(own).is_some();
            if is_kernel && (is_private && !is_handle || own.bits() == 1) {
                let error = Error::unsupported(format!("a kernel cannot take a parameter of type {own}"));
                e.fail(error.with_help(
                    "it takes numbers, structs, samplers, images of one sample, and pointers to global, \
                     constant or local memory",
                ));
            }
            (e.type_of(result), result.word(e))
        }
    };
    e.frame.parameters.push(Op::FunctionParameter, &[&[ty, id]]);
    e.frame.parameter_types.push(ty);
    if e.frame.parameter_types.len() > MAX_PARAMETERS {
        e.fail(Error::unsupported(format!("a function of SPIR-V has at most {MAX_PARAMETERS} parameters")));
    }
}

/// A function with no body is imported, with the signature of its calls.
pub fn call(e: &mut Encoder, result: Option<Id>, callee: SymbolId, arguments: impl Iterator<Item = Id>) {
    // A function whose results go through memory returns their address, which no call takes.
    let returned = e.module.function(callee).and_then(|body| body.returns.first().copied());
    let returned = returned.or(result.map(|result| e.function.ty(result.0))).unwrap_or(Type::TOKEN);
    let mut signature = vec![e.declarations.ty(returned)];
    let mut operands = vec![e.function_id(callee)];
    for argument in arguments {
        signature.push(e.type_of(argument));
        operands.push(argument.word(e));
    }
    if e.module.function(callee).is_none() {
        let ty = e.declarations.plain_type(Op::TypeFunction, &signature);
        match e.callees.insert(callee, (operands[0], Some(ty))).and_then(|known| known.1) {
            Some(earlier) if earlier == ty => {}
            Some(_) => {
                e.fail(Error::invalid("this call has another signature than an earlier one of the same function"))
            }
            None => {
                let head = e.declare_function(callee, &signature, Some(LinkageType::Import));
                e.imports.push(Op::Function, &[&head]);
                for &ty in signature[1..].iter() {
                    e.imports.push(Op::FunctionParameter, &[&[ty, e.declarations.fresh()]]);
                }
                e.imports.push(Op::FunctionEnd, &[]);
            }
        }
    }
    let id = e.temporary(Op::FunctionCall, signature[0], &operands);
    if let Some(result) = result {
        e.alias(result, id);
    }
}

/// Outside a compute shader, only a wave can wait for itself.
pub fn barrier(e: &mut Encoder, execution: Id, memory: Id, semantics: Id) {
    if e.constant(execution) != Some(Scope::Subgroup as u32) {
        e.only_in(ShaderStage::Compute);
    }
    let operands = [execution, memory, semantics].map(|own| own.word(e));
    e.code.push(Op::ControlBarrier, &[&operands]);
}

/// It must come just ahead of the terminator, so it waits for that.
pub fn merge(e: &mut Encoder, blocks: &[Block]) {
    let labels: Vec<u32> = blocks.iter().map(|block| block.word(e)).collect();
    e.frame.merge.push(if blocks.len() == 2 { Op::LoopMerge } else { Op::SelectionMerge }, &[&labels, &[0]]);
}

pub fn case(e: &mut Encoder, key: i64, to: Block) {
    e.frame.cases.push((key, to));
}

pub fn switch(e: &mut Encoder, x: Id, default: Block) {
    let mut cases = std::mem::take(&mut e.frame.cases);
    let is_wide = e.function.ty(x.0) == Type::I64;
    cases.sort_by_key(|case| case.0);
    cases.dedup_by_key(|case| case.0);
    if cases.len() > MAX_CASES {
        e.fail(Error::unsupported(format!("a switch of SPIR-V has at most {MAX_CASES} cases")));
    }
    let mut words = vec![x.word(e), default.word(e)];
    for (key, to) in cases {
        words.push(key as u32);
        if is_wide {
            words.push((key >> 32) as u32);
        }
        words.push(to.word(e));
    }
    e.code.push(Op::Switch, &[&words]);
}
