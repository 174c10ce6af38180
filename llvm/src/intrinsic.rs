//! Intrinsics. Most are a generic opcode with the same operands; this file holds what is particular to LLVM.

use crate::body::{Body, Local};
use crate::call::Site;
use crate::types::Ty;
use gisel::generic::*;
use gisel::*;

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

impl Body<'_, '_> {
    pub fn intrinsic(&mut self, name: &[u8], site: Site) -> Result<Local> {
        let is_whole = self.m.types.is_shader && self.m.opcodes.contains_key(name);
        let (stem, start) = (if is_whole { name } else { stem(crate::shader::without_handle_types(name)) }, site.start);
        let unknown = || {
            Error::unsupported(format!("the intrinsic `{}` is not supported", String::from_utf8_lossy(name)))
                .at(start.location())
        };
        let argument = |at: usize| {
            site.arguments
                .get(at)
                .map(|argument| argument.0)
                .ok_or_else(|| start.error("this call needs more arguments"))
        };
        let is_set = |b: &Builder, flag: Value| b.function().small_constant(flag).is_some_and(|bits| bits != 0);
        let value = match (&stem[b"llvm".len()..], site.result) {
            // These only inform the optimizer or the debugger.
            (
                b".lifetime.start"
                | b".lifetime.end"
                | b".assume"
                | b".experimental.noalias.scope.decl"
                | b".donothing",
                _,
            )
            | (b".dbg.declare" | b".dbg.value" | b".dbg.label" | b".dbg.assign" | b".va_end" | b".invariant.end", _)
            | (b".sideeffect" | b".var.annotation" | b".fake.use" | b".clear_cache", _) => {
                return Ok(Local::Nothing);
            }
            (b".invariant.start", &Ty::Value(ty)) => self.b.undefined(ty),
            // No stage regroups arithmetic, but a shader's driver may, unless it meets an operation with no flags.
            (b".arithmetic.fence", _) if self.m.types.is_shader => {
                self.b.set_flags(Flags::empty());
                self.b.fcanonicalize(argument(0)?)
            }
            (b".expect" | b".expect.with.probability" | b".threadlocal.address" | b".arithmetic.fence", _)
            | (b".launder.invariant.group" | b".strip.invariant.group" | b".annotation" | b".ptr.annotation", _) => {
                argument(0)?
            }
            // A check that the optimizer has not removed is made.
            (b".allow.runtime.check" | b".allow.ubsan.check", _) => self.b.int(Type::I1, 1),
            (b".is.constant", _) => {
                let is_constant = site.arguments.iter().all(|argument| self.is_number(argument.0));
                self.b.int(Type::I1, is_constant.into())
            }
            (b".objectsize", &Ty::Value(ty)) => {
                let is_minimum = is_set(&self.b, argument(1)?);
                let null_is_empty = !is_set(&self.b, argument(2)?);
                let size = self
                    .object_size(argument(0)?, is_minimum, null_is_empty)
                    .filter(|size| size >> ty.bits().min(63) == 0);
                self.b.int(ty, size.unwrap_or(if is_minimum { 0 } else { -1 }))
            }
            (b".eh.typeid.for", _) => self.type_id(argument(0)?),
            (b".isnan", _) if site.arguments.len() == 1 => self.b.isnan(argument(0)?),
            (suffix, _) if let Some(operation) = suffix.strip_prefix(b".experimental.constrained.") => {
                return self.constrained(operation, site).ok_or_else(unknown)?;
            }
            (suffix, _) => {
                let stem = match suffix {
                    // A shader has no library, so each of its copies is inline.
                    b".memcpy.inline" | b".memset.inline" if self.m.types.is_shader => {
                        &stem[..stem.len() - ".inline".len()]
                    }
                    _ => stem,
                };
                let opcode = *self.m.opcodes.get(stem).ok_or_else(unknown)?;
                let has_one_more = site.arguments.len() == opcode.operand_count() + 1;
                match suffix {
                    b".ctlz" | b".cttz" if has_one_more => {
                        let is_nonzero = site.arguments.pop().is_some_and(|flag| is_set(&self.b, flag.0));
                        self.b.set_flags(if is_nonzero { Flags::EXACT } else { Flags::empty() });
                    }
                    // The last argument only says when the result may be poison.
                    b".abs" if has_one_more => drop(site.arguments.pop()),
                    // The kind of check is unsigned.
                    b".ubsantrap" if self.b.ty(argument(0)?) == Type::I8 => {
                        site.arguments[0].0 = self.b.resize(Type::I32, argument(0)?, false);
                    }
                    _ if has_one_more && suffix.starts_with(b".mem") => {
                        let volatile = site.arguments.pop().is_some_and(|flag| is_set(&self.b, flag.0));
                        self.b.set_flags(if volatile { Flags::VOLATILE } else { Flags::empty() });
                    }
                    // Before LLVM 22 an alignment followed the address.
                    b".masked.load" | b".masked.gather" if has_one_more => drop(site.arguments.remove(1)),
                    b".masked.store" | b".masked.scatter" if has_one_more => drop(site.arguments.remove(2)),
                    b".powi" | b".ldexp" => self.splat_exponent(site.arguments),
                    _ => {}
                }
                let handle_type = self.m.types.is_shader.then(|| self.m.module.find(name)).flatten();
                return self.apply_after(opcode, handle_type.map(Operand::Symbol), site);
            }
        };
        let agrees = matches!(site.result, &Ty::Value(ty) if ty == self.b.ty(value));
        if agrees { Ok(Local::Value(value)) } else { Err(start.error("this intrinsic has another result type")) }
    }

    /// A constrained intrinsic is the strict form of the instruction or the intrinsic of the same name.
    fn constrained(&mut self, operation: &[u8], site: Site) -> Option<Result<Local>> {
        if site
            .strings
            .iter()
            .any(|mode| mode.contains(&b'.') && !matches!(&mode[..], b"round.tonearest" | b"fpexcept.ignore"))
        {
            self.b.set_flags(self.b.flags() | Flags::STRICT);
        }
        if let b"fcmp" | b"fcmps" = operation {
            let predicate = self.b.int(Type::I8, FloatPredicate::named(site.strings.first()?)? as i64);
            site.arguments.insert(0, (predicate, Passing::PLAIN));
            return Some(self.apply(if operation == b"fcmp" { G_FCMP } else { G_FCMPS }, site));
        }
        if let b"powi" | b"ldexp" = operation {
            self.splat_exponent(site.arguments);
        }
        let opcode =
            self.m.opcodes.get(&[b"llvm.", operation].concat()[..]).or_else(|| self.m.opcodes.get(operation))?;
        opcode.is(dsl::Properties::STRICT).then(|| self.apply(*opcode, site))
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

    /// The number of bytes from `address` to the end of its object, if that is a stack slot or a variable of known size.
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
                    let symbol = &self.m.module[symbol];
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

    /// Builds `opcode` from the arguments of a call, in order. The verifier judges their number and their types.
    pub fn apply(&mut self, opcode: Opcode, site: Site) -> Result<Local> {
        self.apply_after(opcode, None, site)
    }

    /// The same, with `first` ahead of the arguments. A pointer is cast where the opcode wants address space 0.
    fn apply_after(&mut self, opcode: Opcode, first: Option<Operand>, site: Site) -> Result<Local> {
        use dsl::{FieldKind, TypeRule};
        let mut pointers = site.arguments.iter().map(|argument| self.b.ty(argument.0)).filter(|ty| ty.is_pointer());
        if opcode.is(dsl::Properties::READS | dsl::Properties::WRITES)
            && let Some(space) = pointers.find_map(|ty| FOREIGN_SPACES.iter().find(|&&own| own == ty.address_space()))
        {
            let message = format!("this intrinsic is not supported on a pointer into address space {space}");
            return Err(Error::unsupported(message).at(site.start.location()));
        }
        let operand =
            |(position, &(value, _)): (usize, &(Value, Passing))| match opcode.declaration().operands.get(position) {
                Some((_, FieldKind::Immediate(_))) => self.b.function().small_constant(value).map(Operand::Immediate),
                Some((_, FieldKind::Value(TypeRule::Literal(Type::PTR))))
                    if self.b.ty(value).is_pointer() && self.b.ty(value) != Type::PTR =>
                {
                    Some(self.b.addrspace_cast(Type::PTR, value).into())
                }
                _ => Some(Operand::Value(value)),
            };
        let rest = (usize::from(first.is_some())..).zip(site.arguments.iter()).map(operand);
        let operands: Option<Vec<Operand>> = first.map(Some).into_iter().chain(rest).collect();
        let operands = operands
            .ok_or_else(|| site.start.error(format!("{opcode} needs a constant where this call has a variable")))?;
        let types = self.leaf_types(site.result)?;
        let results = self.b.build_many(opcode, &types, &operands);
        Ok(self.group(site.result, &results))
    }
}
