//! What a row can pass to an instruction: values, numbers, and facts about resources and signatures.

use super::operation::{Operation, Overload, Returns};
use super::*;
use crate::bitcode::{Constant, Operator};
use crate::instructions::{DEVICE_FENCE, Mask, SHARED_FENCE};
use crate::opcodes::Scalar;
use crate::resources::Binding;

pub trait Argument {
    fn to_ref(self, e: &mut Encoder) -> Ref;
}

impl Argument for Ssa {
    fn to_ref(self, e: &mut Encoder) -> Ref {
        e.values[self.0.index()].unwrap_or_else(|| e.fail(Error::invalid("this uses a value that nothing defines")))
    }
}

impl Argument for Ref {
    fn to_ref(self, _: &mut Encoder) -> Ref {
        self
    }
}

impl Argument for u8 {
    fn to_ref(self, e: &mut Encoder) -> Ref {
        e.shader.ir.int(8, self)
    }
}

impl Argument for u32 {
    fn to_ref(self, e: &mut Encoder) -> Ref {
        e.shader.ir.int(32, self)
    }
}

impl Argument for AtomicOp {
    fn to_ref(self, e: &mut Encoder) -> Ref {
        atomic(e, self).1.to_ref(e)
    }
}

impl<F: FnOnce(&mut Encoder) -> Ref> Argument for F {
    fn to_ref(self, e: &mut Encoder) -> Ref {
        self(e)
    }
}

/// An argument that does not apply.
pub struct Unused(Type);
pub const NO_INT: Unused = Unused(Type::I32);
pub const NO_FLOAT: Unused = Unused(Type::F32);

impl Argument for Unused {
    fn to_ref(self, e: &mut Encoder) -> Ref {
        let ty = e.shader.ir.value_type(self.0);
        e.shader.ir.constant(ty, Constant::Undefined)
    }
}

/// `op` as LLVM's `atomicrmw` and as DXIL's `AtomicBinOp` have it.
pub(super) fn atomic(e: &mut Encoder, op: AtomicOp) -> (Operator, u32) {
    use AtomicOp::*;
    const ROWS: [(AtomicOp, &str, u8); 9] = [
        (Add, "add", 1),
        (And, "and", 3),
        (Or, "or", 5),
        (Xor, "xor", 6),
        (Min, "min", 8),
        (Max, "max", 7),
        (Umin, "umin", 10),
        (Umax, "umax", 9),
        (Xchg, "xchg", 0),
    ];
    let at = ROWS.iter().position(|row| row.0 == op).unwrap_or_else(|| {
        e.fail(Error::unsupported(format!("DXIL has no atomic {op}")));
        0
    });
    (Operator::new(ROWS[at].1, ROWS[at].2), at as u32)
}

/// `x`. If it is a constant that the validator refuses in this place, although the code may never run or the result is
/// well defined, it is computed by an instruction instead.
pub(super) fn unless(e: &mut Encoder, x: Ssa, is_refused: impl FnOnce(&bitcode::Type, u64) -> bool) -> Ref {
    let x = x.to_ref(e);
    let ir = &mut e.shader.ir;
    let ty = ir.type_of(x);
    if !ir.bits_of(x).is_some_and(|bits| is_refused(&ir[ty], bits)) {
        return x;
    }
    let truth = ir.int(1, 1);
    e.push(Kind::Select, ty, &[truth, x, x], ShaderFlags::empty())
}

pub fn divisor(e: &mut Encoder, x: Ssa) -> Ref {
    unless(e, x, |_, bits| bits == 0)
}

pub fn finite(x: Ssa) -> impl Argument {
    const HALF_MAGNITUDE: u64 = 0x7fff;
    const HALF_INFINITY: u64 = 0x7c00;
    let is_infinite = |ty: &bitcode::Type, bits: u64| match ty {
        bitcode::Type::Float(16) => bits & HALF_MAGNITUDE == HALF_INFINITY,
        _ => f32::from_bits(bits as u32).is_infinite(),
    };
    move |e: &mut Encoder| unless(e, x, is_infinite)
}

pub fn row_of(buffer: Ssa, row: Ssa) -> impl Argument {
    move |e: &mut Encoder| {
        let buffer = buffer.to_ref(e);
        let rows = e.handles.get(&buffer).map_or(0, |&at| e.shader.resources.0[at].1.size.div_ceil(16));
        unless(e, row, |_, bits| bits >= rows.into())
    }
}

/// The mask of a store of `lanes` to `buffer`, if the validator takes it.
pub fn written(buffer: Ssa, lanes: [Ssa; 4], Mask(mask): Mask) -> impl Argument {
    move |e: &mut Encoder| {
        let buffer = buffer.to_ref(e);
        let is_typed = e.handles.get(&buffer).is_some_and(|&at| e.shader.resources.0[at].1.texel.is_some());
        let given = lanes.map(|lane| lane.to_ref(e)).map(|lane| !e.shader.ir.is_undefined(lane));
        let problem = if is_typed && mask != Mask::ALL {
            "leaves out lanes, and a typed buffer takes all four"
        } else if (0..).zip(given).any(|(at, is_given)| is_given != (mask >> at & 1 != 0)) {
            "does not name just the lanes that have values"
        } else {
            return mask.to_ref(e);
        };
        e.fail(Error::invalid(format!("the mask {mask} of this store {problem}")))
    }
}

/// The size of a lane, which is the alignment that a raw access promises.
pub fn size(lane: impl Overload) -> impl Argument {
    move |e: &mut Encoder| lane.scalar(e).map_or(0, |lane| lane.ty().bytes()).to_ref(e)
}

/// The mode of a barrier that orders all the memory of the stage.
pub fn all_memory(e: &mut Encoder) -> Ref {
    (DEVICE_FENCE | if e.stages.contains(Stages::COMPUTE) { SHARED_FENCE } else { 0 }).to_ref(e)
}

/// What `fact` makes of the binding of `variable` and its place among the resources.
fn about(variable: SymbolId, fact: impl FnOnce(&mut Encoder, Binding, usize) -> Ref) -> impl Argument {
    move |e: &mut Encoder| match e.variables.get(&variable) {
        Some(&at) => fact(e, e.shader.resources.0[at].1, at),
        None => e.fail(e.module[variable].error(Error::invalid, "is not a resource")),
    }
}

pub fn class(variable: SymbolId) -> impl Argument {
    about(variable, |e, binding, _| (binding.class() as u8).to_ref(e))
}

/// The number of a resource within its class.
pub fn id(variable: SymbolId) -> impl Argument {
    about(variable, |e, binding, at| ((at - e.shader.resources.start_of(binding.class())) as u32).to_ref(e))
}

/// Whether the lanes of a wave may differ in `register`.
pub fn varies(variable: SymbolId, register: Ssa) -> impl Argument {
    about(variable, move |e, binding, _| {
        let register = register.to_ref(e);
        let ir = &mut e.shader.ir;
        ir.int(1, binding.resource.nonuniform && ir.bits_of(register).is_none())
    })
}

fn structure(e: &mut Encoder, name: &'static str, fields: Vec<Ref>) -> Ref {
    let ir = &mut e.shader.ir;
    let ty = ir.ty(bitcode::Type::Struct(name.into(), fields.iter().map(|&field| ir.type_of(field)).collect()));
    ir.constant(ty, Constant::Fields(fields))
}

pub fn range(variable: SymbolId) -> impl Argument {
    about(variable, |e, binding, _| {
        let mut fields =
            [binding.resource.binding, binding.last_register(), binding.resource.space].map(|n| n.to_ref(e)).to_vec();
        fields.push((binding.class() as u8).to_ref(e));
        structure(e, "dx.types.ResBind", fields)
    })
}

pub fn properties(variable: SymbolId) -> impl Argument {
    about(variable, |e, binding, _| {
        let fields = binding.properties().map(|word| word.to_ref(e));
        structure(e, "dx.types.ResourceProperties", fields.into())
    })
}

/// The number of the element that has `lane` of `variable` in one of the signatures, and the column of that lane, which
/// is then in use.
fn locate(e: &mut Encoder, signature: usize, variable: SymbolId, lane: u8) -> Option<(u32, u8)> {
    let mut elements = (0u32..).zip(&mut e.shader.signatures[signature].0);
    let Some((column, (number, element))) = elements.find_map(|own| Some((own.1.column_of(variable, lane)?, own)))
    else {
        let name = String::from_utf8_lossy(e.module[variable].name());
        e.fail(Error::invalid(format!("a {} shader cannot use `{name}` here", e.shader.kind.name)));
        return None;
    };
    element.used |= 1 << column;
    Some((number, column))
}

pub fn port(signature: usize, variable: SymbolId, lane: u8) -> impl Argument {
    move |e: &mut Encoder| locate(e, signature, variable, lane).map_or(0, |own| own.0).to_ref(e)
}

pub fn column(signature: usize, variable: SymbolId, lane: u8) -> impl Argument {
    move |e: &mut Encoder| locate(e, signature, variable, lane).map_or(0, |own| own.1).to_ref(e)
}

/// Reads the number of the sample, which is in the signature as `variable` although no row has it.
pub fn sample_index(e: &mut Encoder, d: Ssa, variable: SymbolId) {
    const OPERATION: Operation = Operation { stages: Stages::PIXEL, ..Operation::new(90, "sampleIndex", &[]) };
    locate(e, 0, variable, 0);
    e.call(&OPERATION, Some(Scalar::I32), &[], Some((d, Returns::I32)));
}
