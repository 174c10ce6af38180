//! Intrinsics. Most are a generic opcode with the same operands; this file holds what is particular to LLVM.

use super::rearrange::Rearrangement;
use super::{Body, Call, Local};
use crate::translate::shader::without_handle_types;
use crate::translate::types::{Ty, is_in_segment};
use gisel::dsl::{FieldKind, Properties, TypeRule};
use gisel::generic::{
    G_CONSTANT, G_FCMP, G_FCMPS, G_FCONSTANT, G_FRAME_INDEX, G_GLOBAL_VALUE, G_IMPLICIT_DEF, G_PTR_ADD,
};
use gisel::{Definition, Error, Flags, FloatPredicate, Linkage, Opcode, Operand, Passing, Result, Type, Value};

/// The address spaces of x86 that a cast does not bring to the plain one: three segments, and signed 32-bit pointers.
const FOREIGN_SPACES: [u32; 4] = [256, 257, 258, 270];

/// How many additions `llvm.objectsize` looks through.
const OFFSET_STEPS: usize = 32;

/// `name` without the types that LLVM appends to an overloaded intrinsic.
fn stem(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = memchr::memrchr(b'.', name)
        && matches!(name[dot + 1..], [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..] | [b'b', b'f', b'1', b'6'])
    {
        name = &name[..dot];
    }
    name
}

impl Call<'_> {
    fn argument(&self, position: usize) -> Result<Value> {
        match self.arguments.get(position) {
            Some(&(value, _)) => Ok(value),
            None => Err(Error::invalid("this call needs more arguments").at(self.at)),
        }
    }
}

fn unknown(name: &[u8], call: &Call) -> Error {
    Error::unsupported(format!("the intrinsic `{}` is not supported", String::from_utf8_lossy(name))).at(call.at)
}

impl Body<'_> {
    /// An intrinsic, unless the call's attributes or the module's flags change what it is.
    pub(super) fn intrinsic_call(&mut self, name: &[u8], call: &mut Call) -> Result<Local> {
        if let Some(routine) = call.attributes.rare.as_ref().and_then(|rare| rare.trap_function.clone())
            && matches!(name, b"llvm.trap" | b"llvm.debugtrap" | b"llvm.ubsantrap")
        {
            let kinds: Vec<Value> = call.arguments.iter().map(|kind| self.b.resize(Type::I32, kind.0, false)).collect();
            self.b.libcall(routine, &kinds, &[]);
            return Ok(Local::Nothing);
        }
        if !self.translator.module.protections.is_empty() && name.starts_with(b"llvm.eh.sjlj.") {
            let message = "`__builtin_setjmp` and `__builtin_longjmp` are not supported with `cf-protection`";
            return Err(Error::unsupported(message).at(call.at));
        }
        self.intrinsic(name, call)
    }

    fn intrinsic(&mut self, name: &[u8], call: &mut Call) -> Result<Local> {
        let stem = match self.is_shader() {
            true if self.translator.opcodes.contains_key(name) => name,
            true => stem(without_handle_types(name)),
            // A few names of x86 end in a type, and are not overloaded.
            false if name.starts_with(b"llvm.x86.") && self.translator.opcodes.contains_key(name) => name,
            false => stem(name),
        };
        let value = match (&stem[b"llvm".len()..], call.result) {
            // These only inform the optimizer or the debugger.
            (b".lifetime.start" | b".lifetime.end" | b".invariant.end" | b".assume" | b".donothing", _)
            | (b".dbg.declare" | b".dbg.value" | b".dbg.label" | b".dbg.assign" | b".va_end", _)
            | (b".experimental.noalias.scope.decl" | b".sideeffect" | b".var.annotation" | b".fake.use", _) => {
                return Ok(Local::Nothing);
            }
            (b".invariant.start", &Ty::Value(ty)) => self.b.undefined(ty),
            // No stage regroups arithmetic, but a shader's driver may, unless it meets an operation with no flags.
            (b".arithmetic.fence", _) if self.is_shader() => {
                self.b.set_flags(Flags::empty());
                self.b.fcanonicalize(call.argument(0)?)
            }
            (b".expect", _) => {
                let (value, expected) = (call.argument(0)?, self.b.function().small_constant(call.argument(1)?));
                self.expected = expected.map(|number| (value, number, self.b.current_block()));
                value
            }
            (b".expect.with.probability" | b".threadlocal.address" | b".arithmetic.fence", _)
            | (b".launder.invariant.group" | b".strip.invariant.group" | b".annotation" | b".ptr.annotation", _) => {
                call.argument(0)?
            }
            // A check that the optimizer has not removed is made.
            (b".allow.runtime.check" | b".allow.ubsan.check", _) => self.boolean(true),
            (b".is.constant", _) => self.is_constant(call),
            (b".objectsize", &Ty::Value(ty)) => {
                let is_minimum = self.is_set(call.argument(1)?);
                let null_is_empty = !self.is_set(call.argument(2)?);
                let fits = |size: &i64| size >> ty.bits().min(i64::BITS - 1) == 0;
                let size = self.object_size(call.argument(0)?, is_minimum, null_is_empty).filter(fits);
                let unknown = if is_minimum { 0 } else { -1 };
                match (size, call.argument(0)?) {
                    (None, address) if (ty, self.ty(address)) == (Type::I64, Type::PTR) && !self.is_shader() => {
                        self.b.object_size(address, unknown)
                    }
                    _ => self.b.int(ty, size.unwrap_or(unknown)),
                }
            }
            (b".eh.typeid.for", _) => self.type_id(call.argument(0)?),
            (b".isnan", _) if call.arguments.len() == 1 => self.b.isnan(call.argument(0)?),
            (suffix, _) if let Some(operation) = suffix.strip_prefix(b".experimental.constrained.") => {
                let opcode = self.constrained_opcode(operation, call).ok_or_else(|| unknown(name, call))?;
                return self.apply(opcode, None, call);
            }
            (suffix, _) if let Some(kind) = suffix.strip_prefix(b".vector.").and_then(Rearrangement::named) => {
                return self.rearrange(kind, call);
            }
            _ => return self.declared_intrinsic(name, stem, call),
        };
        match *call.result {
            Ty::Value(ty) if ty == self.ty(value) => Ok(Local::Value(value)),
            _ => Err(Error::invalid("this intrinsic has another result type").at(call.at)),
        }
    }

    /// An intrinsic that the declaration of an opcode names by its `stem`.
    fn declared_intrinsic(&mut self, name: &[u8], stem: &[u8], call: &mut Call) -> Result<Local> {
        let declared: &[u8] = match stem {
            // A shader has no library, so each of its copies is inline.
            b"llvm.memcpy.inline" if self.is_shader() => b"llvm.memcpy",
            b"llvm.memset.inline" if self.is_shader() => b"llvm.memset",
            _ => stem,
        };
        let opcode = *self.translator.opcodes.get(declared).ok_or_else(|| unknown(name, call))?;
        let has_one_more = call.arguments.len() == opcode.operand_count() + 1;
        match stem {
            b"llvm.ctlz" | b"llvm.cttz" if has_one_more => self.last_argument_as_flag(call, Flags::EXACT),
            _ if has_one_more && stem.starts_with(b"llvm.mem") => self.last_argument_as_flag(call, Flags::VOLATILE),
            // The last argument only says when the result may be poison.
            b"llvm.abs" if has_one_more => call.arguments.truncate(opcode.operand_count()),
            // The kind of check is unsigned.
            b"llvm.ubsantrap" if self.ty(call.argument(0)?) == Type::I8 => {
                call.arguments[0].0 = self.b.resize(Type::I32, call.argument(0)?, false);
            }
            // Before LLVM 22 an alignment followed the address.
            b"llvm.masked.load" | b"llvm.masked.gather" if has_one_more => {
                call.arguments.remove(1);
            }
            b"llvm.masked.store" | b"llvm.masked.scatter" if has_one_more => {
                call.arguments.remove(2);
            }
            b"llvm.powi" | b"llvm.ldexp" => self.splat_exponent(&mut call.arguments),
            _ => {}
        }
        let handle_type = if self.is_shader() { self.translator.module.find(name) } else { None };
        self.apply(opcode, handle_type.map(Operand::Symbol), call)
    }

    /// Removes the last argument, which says whether the instruction has `flag`.
    fn last_argument_as_flag(&mut self, call: &mut Call, flag: Flags) {
        let last = call.arguments.pop();
        let is_set = last.is_some_and(|(value, _)| self.is_set(value));
        self.b.set_flags(if is_set { flag } else { Flags::empty() });
    }

    fn is_set(&self, argument: Value) -> bool {
        self.b.function().small_constant(argument).is_some_and(|bits| bits != 0)
    }

    /// A constrained intrinsic is the strict form of the instruction or the intrinsic of the same name. This gives that
    /// opcode, and makes the flags and the arguments fit it.
    fn constrained_opcode(&mut self, operation: &[u8], call: &mut Call) -> Option<Opcode> {
        let is_strict = |mode: &[u8]| mode.contains(&b'.') && !matches!(mode, b"round.tonearest" | b"fpexcept.ignore");
        if call.strings.iter().any(|mode| is_strict(mode)) {
            self.b.set_flags(self.b.flags() | Flags::STRICT);
        }
        if let b"fcmp" | b"fcmps" = operation {
            let predicate = self.b.int(Type::I8, FloatPredicate::named(call.strings.first()?)? as i64);
            call.arguments.insert(0, (predicate, Passing::PLAIN));
            return Some(if operation == b"fcmp" { G_FCMP } else { G_FCMPS });
        }
        if let b"powi" | b"ldexp" = operation {
            self.splat_exponent(&mut call.arguments);
        }
        let opcodes = &self.translator.opcodes;
        let opcode = opcodes.get(&[b"llvm.", operation].concat()[..]).or_else(|| opcodes.get(operation))?;
        opcode.is(Properties::STRICT).then_some(*opcode)
    }

    /// The question stays open for an integer, which the optimizer may yet find to be a constant.
    fn is_constant(&mut self, call: &Call) -> Value {
        let is_known = call.arguments.iter().all(|&(value, _)| self.is_number(value));
        let is_word = |ty: Type| ty.is_int() && !ty.is_vector() && ty.bits() <= i64::BITS;
        match call.arguments[..] {
            [(value, _)] if !is_known && is_word(self.ty(value)) && !self.is_shader() => {
                let wide = self.b.resize(Type::I64, value, false);
                self.b.is_constant(wide)
            }
            _ => self.boolean(is_known),
        }
    }

    /// Whether `value` is a constant that holds no address.
    fn is_number(&self, value: Value) -> bool {
        let function = self.b.function();
        let opcode = function.floating(value).map(|inst| function.opcode(inst));
        opcode.is_some_and(|opcode| [G_CONSTANT, G_FCONSTANT, G_IMPLICIT_DEF].contains(&opcode))
    }

    /// One scalar exponent may serve every lane of a vector, where the opcodes take one for each.
    fn splat_exponent(&mut self, arguments: &mut [(Value, Passing)]) {
        if let [(x, _), (exponent, _)] = arguments
            && !self.b.ty(*exponent).is_vector()
        {
            let ty = self.b.ty(*x).with_element(self.b.ty(*exponent));
            *exponent = match self.b.function().small_constant(*exponent) {
                Some(number) => self.b.int(ty, number),
                None => self.b.splat(ty, *exponent),
            };
        }
    }

    /// The number of bytes from `address` to the end of its object, if that is a stack slot or a variable of known
    /// size.
    fn object_size(&self, mut address: Value, is_minimum: bool, null_is_empty: bool) -> Option<i64> {
        let function = self.b.function();
        if function.small_constant(address) == Some(0) {
            return (null_is_empty && function.ty(address).address_space() == 0).then_some(0);
        }
        let mut offset = 0i64;
        for _ in 0..OFFSET_STEPS {
            let inst = function.definition(address)?;
            let (size, start) = match function.opcode(inst) {
                opcode if opcode == G_PTR_ADD => {
                    let (base, step) = G_PTR_ADD::operands(function, inst, false);
                    offset = offset.checked_add(function.small_constant(step)?)?;
                    address = base;
                    continue;
                }
                opcode if opcode == G_FRAME_INDEX => {
                    let (slot,) = G_FRAME_INDEX::operands(function, inst, false);
                    (function.slots()[slot.index()].ty.size, 0)
                }
                opcode if opcode == G_GLOBAL_VALUE => {
                    let (symbol, start) = G_GLOBAL_VALUE::operands(function, inst, false);
                    let symbol = &self.translator.module[symbol];
                    // The linker may choose a larger definition of a weak or a common variable.
                    let is_known = is_minimum || !matches!(symbol.linkage, Linkage::Weak | Linkage::Common);
                    let Definition::Data(data) = &symbol.definition else { return None };
                    (is_known.then_some(data.ty.size)?, start)
                }
                _ => return None,
            };
            return size.saturating_sub(offset.checked_add(start)? as u64).try_into().ok();
        }
        None
    }

    /// Builds `opcode` from `first` and the arguments of `call`. The verifier judges their number and their types.
    pub(super) fn apply(&mut self, opcode: Opcode, first: Option<Operand>, call: &Call) -> Result<Local> {
        if call.arguments.iter().any(|&(value, _)| is_in_segment(self.ty(value))) && self.segment_transfer(opcode, call)
        {
            return Ok(Local::Nothing);
        }
        let mut operands = Vec::with_capacity(call.arguments.len() + 1);
        operands.extend(first);
        for &(value, _) in &call.arguments {
            let ty = self.ty(value);
            let is_foreign = ty.is_pointer() && FOREIGN_SPACES.contains(&ty.address_space());
            if is_foreign && opcode.is(Properties::READS | Properties::WRITES) {
                let space = ty.address_space();
                let message = format!("this intrinsic is not supported on a pointer into address space {space}");
                return Err(Error::unsupported(message).at(call.at));
            }
            let Some(operand) = self.as_operand(opcode, operands.len(), value) else {
                let message = format!("{opcode} needs a constant where this call has a variable");
                return Err(Error::invalid(message).at(call.at));
            };
            operands.push(operand);
        }
        let types = self.leaf_types(call.result)?;
        let results = self.b.build_many(opcode, &types, &operands);
        Ok(self.group(call.result, &results))
    }

    /// `value` as the operand of `opcode` at `position`. A pointer is cast where the opcode wants address space 0.
    fn as_operand(&mut self, opcode: Opcode, position: usize, value: Value) -> Option<Operand> {
        let ty = self.ty(value);
        match opcode.declaration().operands.get(position) {
            Some((_, FieldKind::Immediate(_))) => self.b.function().small_constant(value).map(Operand::Immediate),
            Some((_, FieldKind::Value(TypeRule::Literal(Type::PTR)))) if ty.is_pointer() && ty != Type::PTR => {
                Some(self.b.addrspace_cast(Type::PTR, value).into())
            }
            _ => Some(Operand::Value(value)),
        }
    }
}
