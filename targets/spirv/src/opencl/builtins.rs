//! OpenCL C's builtins as opcodes. One that means what a generic opcode does becomes that, and the rest of the math
//! goes by its name to OpenCL.std.

use super::mangling::{Subject, demangle};
use super::{atomics, conversions, dots, groups, images};
use crate::opcodes::*;
use gisel::FloatPredicate::*;
use gisel::IntPredicate::Slt;
use gisel::dsl::Field;
use gisel::*;
use gisel_shader::opcodes::MathOps;
use rspirv::grammar::{OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::OpenclStd100Op as Cl;

const CLASS_TESTS: [(&str, FpClass); 4] = [
    ("isnan", FpClass::NAN),
    ("isinf", FpClass::INFINITY),
    ("isfinite", FpClass::FINITE),
    ("isnormal", FpClass::NORMAL),
];

const COMPARISONS: [(&str, FloatPredicate); 9] = [
    ("isequal", Oeq),
    ("isnotequal", Une),
    ("isgreater", Ogt),
    ("isgreaterequal", Oge),
    ("isless", Olt),
    ("islessequal", Ole),
    ("islessgreater", One),
    ("isordered", Ord),
    ("isunordered", Uno),
];

/// The features that are not supported, by a part of the names of their builtins.
const LACKING: [(&str, &str); 2] = [("_pipe", "pipes"), ("enqueue_", "device-side enqueue")];

/// What is known of a builtin from its symbol.
pub struct Builtin {
    name: String,
    subject: Subject,
    /// The generic opcode that is the C function of this name.
    generic: Option<Opcode>,
    /// Its number in OpenCL.std and how many operands that has, for integers and for floats.
    extended: [Option<(u32, usize)>; 2],
}

/// One call of a builtin.
pub struct Call<'a, 'f> {
    pub b: &'a mut Builder<'f>,
    pub name: &'a str,
    pub subject: Subject,
    pub arguments: Vec<Value>,
    /// The type of the result, or the token type.
    pub result: Type,
    /// `size_t`.
    pub size: Type,
}

/// The result of a call, if it has one. `None` around it says that the builtin is not known.
pub type Expanded = Option<Option<Value>>;

impl Builtin {
    /// What `symbol` is, if it has no body and its name is mangled or is one of the few that are not.
    pub fn of(symbol: &Symbol) -> Option<Builtin> {
        let text =
            std::str::from_utf8(symbol.name()).ok().filter(|_| matches!(symbol.definition, Definition::Imported))?;
        let is_plain = text == "printf" || text.starts_with("__");
        let (name, subject) = demangle(text).or(is_plain.then(|| (text, Subject::default())))?;
        let generic = generic::all().find(|opcode| opcode.is_libm_function(name.as_bytes(), Type::F64));
        let find = |name: &str| {
            let row = OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|row| row.opname == name)?;
            Some((row.opcode.into(), row.operands.iter().filter(|operand| operand.kind == OperandKind::IdRef).count()))
        };
        let integer = find(&format!("{}_{name}", if subject.is_signed { 's' } else { 'u' })).or_else(|| find(name));
        let float = find(name).or_else(|| find(&format!("f{name}_common"))).or_else(|| find(&format!("f{name}")));
        Some(Builtin { name: name.into(), subject, generic, extended: [integer, float] })
    }

    /// Builds what the call `inst` does, and gives its results.
    pub fn expand(&self, b: &mut Builder, inst: Inst, size: Type) -> Result<Vec<Value>> {
        let function = b.function();
        let name = &*self.name;
        let arguments = function.operands(inst)[1..].iter().map(|&argument| Value::read(argument)).collect();
        let types: Vec<Type> = function.results(inst).iter().map(|&result| function.ty(Value::read(result))).collect();
        let result = types.first().copied().unwrap_or(Type::TOKEN);
        let mut call = Call { b, name, subject: self.subject, arguments, result, size };
        let families = [
            relation,
            memory,
            groups::work_item,
            groups::collective,
            atomics::fence,
            atomics::atomic,
            conversions::convert,
            images::image,
            dots::integer_dot,
        ];
        let expanded = families.into_iter().find_map(|family| family(&mut call)).or_else(|| self.math(&mut call));
        let fits = |value: &Option<Value>| value.map(|value| call.b.ty(value)).as_slice() == types;
        let unknown = || {
            Error::unsupported(match LACKING.iter().find(|row| name.contains(row.0)) {
                Some((_, feature)) => format!("the builtin `{name}` is not supported: this target has no {feature}"),
                None => format!("the builtin `{name}` is not supported with these types"),
            })
        };
        Ok(Vec::from_iter(expanded.filter(fits).ok_or_else(unknown)?))
    }

    fn math(&self, call: &mut Call) -> Expanded {
        let ty = call.result;
        let first = call.b.ty(*call.arguments.first()?);
        if let ("dot", &[x, y]) = (call.name, &call.arguments[..]) {
            return first.is_float().then(|| Some(call.b.fdot(x, y)));
        } else if call.name == "printf" {
            return call.extended(Cl::printf as u32);
        }
        // A scalar beside vectors stands for each lane.
        for x in &mut call.arguments {
            let own = call.b.ty(*x);
            if ty.is_vector() && !own.is_vector() && !own.is_pointer() {
                *x = call.b.splat(ty.with_element(own), *x);
            }
        }
        if let Some(opcode) = self.generic.filter(|opcode| opcode.operand_count() == call.arguments.len()) {
            let operands: Vec<Operand> = call.arguments.iter().map(|&x| x.into()).collect();
            return Some(Some(call.b.build(opcode, [ty], &operands)[0]));
        }
        let (number, _) = self.extended[usize::from(first.is_float())].filter(|row| row.1 == call.arguments.len())?;
        call.extended(number)
    }
}

impl Call<'_, '_> {
    /// Passes the arguments to an instruction of OpenCL.std.
    fn extended(&mut self, number: u32) -> Expanded {
        let arguments = self.arguments.iter().map(|&x| Operand::Argument(x, Passing::PLAIN));
        let operands: Vec<Operand> = [u32::operand(number)].into_iter().chain(arguments).collect();
        let result = (self.result != Type::TOKEN).then(|| self.b.function_mut().add_value(self.result));
        self.b.push(G_OPENCL, result.map(|result| Operand::Argument(result, Passing::PLAIN)).as_slice(), &operands);
        Some(result)
    }

    /// The argument at `index`, if it is a constant.
    pub fn constant(&self, index: usize) -> Option<i64> {
        self.b.function().small_constant(*self.arguments.get(index)?)
    }
}

/// The relational functions. Truth is 1 in a scalar, and −1 in a lane.
fn relation(call: &mut Call) -> Expanded {
    let name = call.name;
    let ty = call.result;
    let b = &mut *call.b;
    let holds = match (name, &call.arguments[..]) {
        _ if !ty.is_int() => return None,
        ("signbit", &[x]) => emit!(b, icmp(Slt, to_bits(x), 0)),
        ("any" | "all", &[x]) => {
            let signs = b.icmp(Slt, x, 0);
            if name == "any" { b.any(signs) } else { b.all(signs) }
        }
        (_, &[x]) => b.is_fpclass(x, CLASS_TESTS.iter().find(|row| row.0 == name)?.1),
        (_, &[x, y]) => b.fcmp(COMPARISONS.iter().find(|row| row.0 == name)?.1, x, y),
        _ => return None,
    };
    Some(Some(b.resize(ty, holds, ty.is_vector())))
}

/// Loads and stores of vectors and of halves, and the questions about generic pointers.
fn memory(call: &mut Call) -> Expanded {
    let name = call.name;
    let ty = call.result;
    let b = &mut *call.b;
    let (value, index, base) = match (name, &call.arguments[..]) {
        ("prefetch", _) => return Some(None),
        ("__to_global" | "__to_local" | "__to_private", &[pointer]) => return Some(Some(b.checked_cast(ty, pointer))),
        (_, &[index, base]) if name.starts_with("vload") => (None, index, base),
        (_, &[value, index, base]) if name.starts_with("vstore") => (Some(value), index, base),
        _ => return None,
    };
    let ty = value.map_or(ty, |value| b.ty(value));
    if name.contains("_half") {
        let mode = conversions::rounding(name);
        let form = usize::from(ty.is_vector()) + usize::from(ty.is_vector() && name.contains("a_half"));
        call.arguments.extend(mode.map(|mode| b.int(Type::I32, mode as i64)));
        let forms = match (value, mode) {
            (None, _) => [Cl::vload_half, Cl::vload_halfn, Cl::vloada_halfn],
            (_, None) => [Cl::vstore_half, Cl::vstore_halfn, Cl::vstorea_halfn],
            _ => [Cl::vstore_half_r, Cl::vstore_halfn_r, Cl::vstorea_halfn_r],
        };
        return call.extended(forms[form] as u32);
    }
    let address = emit!(b, ptr_add(base, mul(index, ty.bytes())));
    let lane = ty.element();
    // A vector of three takes the room of four, so those go lane by lane.
    let piece = if ty.lanes() == 3 { lane } else { ty };
    let align = Align::of(lane);
    let mut pieces = Vec::new();
    for at in 0..ty.lanes() / piece.lanes() {
        let address = b.offset(address, (at * lane.bytes()).into());
        match value {
            Some(value) => emit!(b, store(if piece == ty { value } else { lane(value, at) }, address, align)),
            None => pieces.push(b.load(piece, address, align)),
        }
    }
    Some(if pieces.len() > 1 { Some(b.build_vector(&pieces)) } else { pieces.pop() })
}
