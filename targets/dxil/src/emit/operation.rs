//! Calls of DXIL's operations: what a row says of one, and the declaration that follows from that.

use super::*;
use crate::bitcode::Effect;
use crate::features::SM6_6;
use crate::opcodes::Scalar;
use smallvec::SmallVec;

pub const HANDLE: &str = "dx.types.Handle";

bitflags::bitflags! {
    /// Where an operation may run, or what an entry point is.
    #[derive(Clone, Copy, PartialEq)]
    pub struct Stages: u8 {
        const COMPUTE = 1;
        const VERTEX = 2;
        const PIXEL = 4;
        const PIXEL_OR_COMPUTE = 5;
        const GRAPHICS = 6;
        /// Invocations run in squares of four.
        const QUADS = 8;
    }
}

impl Stages {
    pub fn of(entry: EntryPoint, features: Features) -> Stages {
        match (entry.stage, entry.threads) {
            (ShaderStage::Vertex, _) => Stages::VERTEX,
            (ShaderStage::Fragment, _) => Stages::PIXEL | Stages::QUADS,
            (_, Some([x, y, z]))
                if features.contains(SM6_6) && (x % 2 == 0 && y % 2 == 0 || (x % 4, y, z) == (0, 1, 1)) =>
            {
                Stages::COMPUTE | Stages::QUADS
            }
            _ => Stages::COMPUTE,
        }
    }
}

/// The type of an operation's result.
#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Overload,
    I1,
    I32,
    F32,
    Handle,
    /// Four of the overload, and a status.
    Texel,
    /// Sixteen bytes of the overload.
    Row,
    Dimensions,
    Words,
    Ballot,
    SamplePosition,
}

pub struct Operation {
    pub number: u32,
    /// Operations of one class share a declaration.
    pub class: &'static str,
    pub overloads: &'static [Scalar],
    pub stages: Stages,
    pub demands: ShaderFlags,
    /// What its declaration says, if that is not what the row's `reads` and `writes` do.
    pub effect: Option<Effect>,
}

impl Operation {
    /// An operation of every stage.
    pub const fn new(number: u32, class: &'static str, overloads: &'static [Scalar]) -> Operation {
        Operation { number, class, overloads, stages: Stages::all(), demands: ShaderFlags::empty(), effect: None }
    }
}

/// The field of a row that picks the overload.
pub trait Overload {
    fn scalar(self, e: &Encoder) -> Option<Scalar>;
}

impl Overload for Scalar {
    fn scalar(self, _: &Encoder) -> Option<Scalar> {
        Some(self)
    }
}

impl Overload for Ssa {
    /// The values inside one rule have no type of their own, so what an operand has become comes first.
    fn scalar(self, e: &Encoder) -> Option<Scalar> {
        let ir = &e.shader.ir;
        Scalar::of(
            e.values[self.0.index()].map_or(Some(e.function.ty(self.0)), |value| ir.scalar_type(ir.type_of(value)))?,
        )
    }
}

/// `NUMBER class<field: OVERLOADS>(arguments) -> result: Returns, key = value`.
macro_rules! op {
    ($e:ident; $number:literal $class:ident $(<$field:ident: $($overload:ident)|+>)? ($($argument:expr),*)
        $(-> $d:ident: $returns:ident)? $(, $key:ident = $value:expr)*) => {{
        const OPERATION: Operation = Operation {
            $($key: $value,)*
            ..Operation::new($number, stringify!($class), &[$($(Scalar::$overload),+)?])
        };
        let overload = None $(.or(crate::emit::operation::Overload::scalar($field, $e)))?;
        let arguments = [$(Argument::to_ref($argument, $e)),*];
        $e.call(&OPERATION, overload, &arguments, None $(.or(Some(($d, Returns::$returns))))?)
    }};
}
pub(crate) use op;

impl Encoder<'_> {
    pub fn call(
        &mut self,
        operation: &Operation,
        overload: Option<Scalar>,
        arguments: &[Ref],
        result: Option<(Ssa, Returns)>,
    ) {
        let opcode = self.function.opcode(self.inst);
        if let Some(error) = self.refusal(operation, overload, opcode) {
            self.fail(error);
            return;
        }
        let binding =
            arguments.first().and_then(|handle| self.handles.get(handle)).map(|&at| self.shader.resources.0[at]);
        if let Some((variable, _)) = binding
            .filter(|own| !own.1.resource.writable && opcode.is(Properties::WRITES) && operation.effect.is_none())
        {
            self.fail(self.module[variable].error(Error::invalid, "is not writable"));
        }
        let mut operands = SmallVec::<[Ref; 16]>::from_slice(&[Ref::Function(0), operation.number.to_ref(self)]);
        operands.extend_from_slice(arguments);
        let ir = &mut self.shader.ir;
        operands[0] = *self.declarations.entry((operation.class, overload)).or_insert_with(|| {
            let name = format!("dx.op.{}{}", operation.class, overload.map_or(String::new(), |own| format!(".{own}")));
            let ty = match result {
                Some((_, returns)) => result_type(ir, returns, overload.unwrap_or(Scalar::I32)),
                None => ir.ty(bitcode::Type::Void),
            };
            let reads = if opcode.is(Properties::READS) { Effect::Reads } else { Effect::None };
            let effect = operation.effect.unwrap_or(if opcode.is(Properties::WRITES) { Effect::Writes } else { reads });
            ir.function(
                name.into(),
                ty,
                operands[1..].iter().map(|&operand| ir.type_of(operand)).collect(),
                Some(effect),
            )
        });
        let ty = ir.inner(ir.inner(ir.type_of(operands[0])));
        let value = self.push(Kind::Call(opcode.name()), ty, &operands, operation.demands);
        let Some((result, returns)) = result else { return };
        self.define(result, value);
        if returns == Returns::Handle {
            let place =
                |operand: &Operand| if let Operand::Symbol(id) = operand { self.variables.get(id) } else { None };
            self.handles.extend(self.function.operands(self.inst).iter().find_map(place).map(|&at| (value, at)));
        }
    }

    fn refusal(&self, operation: &Operation, overload: Option<Scalar>, name: Opcode) -> Option<Error> {
        let Shader { kind, .. } = self.shader;
        if !operation.stages.intersects(self.stages) {
            let error = Error::unsupported(format!("this {} shader cannot use DXIL's {name}", kind.name));
            let help = "it needs a pixel shader, or from shader model 6.6 a compute shader whose threads form squares";
            Some(if operation.stages == Stages::QUADS { error.with_help(help) } else { error })
        } else if !operation.overloads.is_empty() && !overload.is_some_and(|own| operation.overloads.contains(&own)) {
            Some(Error::unsupported(format!("DXIL's {name} has no overload for this type")))
        } else {
            None
        }
    }
}

fn result_type(ir: &mut bitcode::Module, returns: Returns, overload: Scalar) -> TypeId {
    let lane = ir.value_type(overload.ty());
    let word = ir.value_type(Type::I32);
    let (name, fields) = match returns {
        Returns::Overload => return lane,
        Returns::I1 => return ir.value_type(Type::I1),
        Returns::I32 => return word,
        Returns::F32 => return ir.value_type(Type::F32),
        Returns::Handle => {
            let byte = ir.value_type(Type::I8);
            (HANDLE.into(), vec![ir.ty(bitcode::Type::Pointer(byte, 0))])
        }
        Returns::Texel => (format!("dx.types.ResRet.{overload}").into(), vec![lane, lane, lane, lane, word]),
        Returns::Row => {
            let count = 16 / overload.ty().bytes() as usize;
            (format!("dx.types.CBufRet.{overload}{}", if count == 8 { ".8" } else { "" }).into(), vec![lane; count])
        }
        Returns::Dimensions => ("dx.types.Dimensions".into(), vec![word; 4]),
        Returns::Words => ("dx.types.splitdouble".into(), vec![word; 2]),
        Returns::SamplePosition => ("dx.types.SamplePos".into(), vec![ir.value_type(Type::F32); 2]),
        Returns::Ballot => ("dx.types.fouri32".into(), vec![word; 4]),
    };
    ir.ty(bitcode::Type::Struct(name, fields))
}
