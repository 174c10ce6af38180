//! The instructions of LLVM that compute or reach memory. A result has the type that its operands imply.

use super::*;
use crate::bitcode::{Constant, Operator};
use crate::instructions::Math;

const NONE: ShaderFlags = ShaderFlags::empty();

fn compute(e: &mut Encoder, d: Ssa, kind: Kind, ty: TypeId, operands: &[Ref], demands: ShaderFlags) {
    let result = e.push(kind, ty, operands, demands);
    e.define(d, result);
}

pub fn literal(e: &mut Encoder, d: Ssa, bits: Option<i64>) {
    let ty = e.type_of_result(d);
    let ir = &mut e.shader.ir;
    let constant = if let Some(bits) = bits { ir.scalar(ty, bits) } else { ir.constant(ty, Constant::Undefined) };
    e.define(d, constant);
}

pub fn binary(e: &mut Encoder, d: Ssa, operator: Operator, a: Ssa, b: impl Argument, math: Math, demands: ShaderFlags) {
    let operands = [a.to_ref(e), b.to_ref(e)];
    compute(e, d, Kind::Binary(operator, math == Math::Fast), e.shader.ir.type_of(operands[0]), &operands, demands);
}

pub fn cast(e: &mut Encoder, d: Ssa, operator: Operator, a: Ssa, demands: ShaderFlags) {
    let ty = e.type_of_result(d);
    let a = a.to_ref(e);
    compute(e, d, Kind::Cast(operator), ty, &[a], demands);
}

pub fn compare(e: &mut Encoder, d: Ssa, predicate: u8, a: Ssa, b: Ssa) {
    let ty = e.shader.ir.value_type(Type::I1);
    let operands = [a.to_ref(e), b.to_ref(e)];
    compute(e, d, Kind::Compare(predicate), ty, &operands, NONE);
}

pub fn select(e: &mut Encoder, d: Ssa, condition: Ssa, yes: Ssa, no: Ssa) {
    let operands = [condition, yes, no].map(|value| value.to_ref(e));
    compute(e, d, Kind::Select, e.shader.ir.type_of(operands[1]), &operands, NONE);
}

pub fn extract(e: &mut Encoder, d: Ssa, record: Ssa, at: u8) {
    let record = record.to_ref(e);
    let ir = &e.shader.ir;
    match &ir[ir.type_of(record)] {
        bitcode::Type::Struct(_, fields) if let Some(&ty) = fields.get(usize::from(at)) => {
            compute(e, d, Kind::Extract(at), ty, &[record], NONE)
        }
        _ => {
            e.fail(Error::invalid(format!("this value has no field {at}")));
        }
    }
}

pub fn element(e: &mut Encoder, d: Ssa, array: SymbolId, index: Ssa) {
    let array = e.array(array);
    let ir = &e.shader.ir;
    let bitcode::Type::Pointer(whole, space) = ir[ir.type_of(array)] else { return };
    let bitcode::Type::Array(element, count) = ir[whole] else { return };
    let index = operands::unless(e, index, |_, bits| bits >= count.into());
    let ty = e.shader.ir.ty(bitcode::Type::Pointer(element, space));
    let zero = e.shader.ir.int(32, 0);
    compute(e, d, Kind::Element, ty, &[array, zero, index], NONE);
}

pub fn load(e: &mut Encoder, d: Ssa, address: Ssa) {
    let address = address.to_ref(e);
    let ir = &e.shader.ir;
    compute(e, d, Kind::Load, ir.inner(ir.type_of(address)), &[address], NONE);
}

pub fn store(e: &mut Encoder, address: Ssa, value: Ssa) {
    let void = e.shader.ir.ty(bitcode::Type::Void);
    let operands = [address.to_ref(e), value.to_ref(e)];
    e.push(Kind::Store, void, &operands, NONE);
}

pub fn update(e: &mut Encoder, d: Ssa, op: AtomicOp, address: Ssa, value: Ssa) {
    let operands = [address.to_ref(e), value.to_ref(e)];
    let (operator, _) = operands::atomic(e, op);
    compute(e, d, Kind::Atomic(operator), e.shader.ir.type_of(operands[1]), &operands, ShaderFlags::SHARED_ATOMIC_64);
}

pub fn exchange(e: &mut Encoder, d: Ssa, address: Ssa, expected: Ssa, new: Ssa) {
    let operands = [address, expected, new].map(|value| value.to_ref(e));
    let ir = &mut e.shader.ir;
    let fields = vec![ir.type_of(operands[2]), ir.value_type(Type::I1)];
    let ty = ir.ty(bitcode::Type::Struct("".into(), fields));
    compute(e, d, Kind::CompareExchange, ty, &operands, ShaderFlags::SHARED_ATOMIC_64);
}
