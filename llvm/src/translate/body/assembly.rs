//! Calls of inline assembly.

use super::{Body, Call, Local};
use gisel::generic::G_INLINE_ASM;
use gisel::{Align, Error, Location, Operand, Ordering, Passing, Result, Type, Value, emit};
use std::borrow::Cow;

// The bits of `G_INLINE_ASM`'s style.
const INTEL_SYNTAX: i64 = 1;
const ALIGNED_STACK: i64 = 2;

/// The clobbers that name no register which holds a value.
const STATE: [&str; 5] = ["~{memory}", "~{dirflag}", "~{fpsr}", "~{flags}", "~{cc}"];

#[derive(Default)]
pub struct InlineAssembly<'a> {
    pub text: Cow<'a, [u8]>,
    pub constraints: Cow<'a, [u8]>,
    pub is_intel_syntax: bool,
    pub aligns_stack: bool,
    /// Where it says that it may unwind, if it does.
    pub unwinds: Option<Location>,
}

impl InlineAssembly<'_> {
    fn style(&self) -> i64 {
        let syntax = if self.is_intel_syntax { INTEL_SYNTAX } else { 0 };
        let stack = if self.aligns_stack { ALIGNED_STACK } else { 0 };
        syntax | stack
    }
}

/// `bytes` as text. What is not UTF-8 can only stand in a string or a comment, and so becomes an escape.
pub fn assembly_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
    }
    text
}

/// The type in which x86-64 has an operand of type `ty` whose `constraint` asks for a register, if no register has `ty`
/// itself.
fn register_type(ty: Type, constraint: &str) -> Type {
    let is_for_vectors = constraint.contains(['x', 'v']) && !constraint.contains("x}");
    match ty.total_bits() {
        8 | 16 | 32 | 64 if ty.is_vector() && !ty.is_pointer() => Type::int(ty.total_bits()),
        128 if ty == Type::I128 && is_for_vectors => Type::I64.vector(2),
        _ => ty,
    }
}

/// An output in memory that the statement writes to a slot instead, since the input that is tied to it is wider.
struct Narrowed {
    slot: Value,
    output: Value,
    size: u32,
}

/// The constraints of the outputs and the inputs.
fn operand_constraints(constraints: &str) -> impl Iterator<Item = &str> {
    constraints.split(',').filter(|own| !own.is_empty() && !own.starts_with(['~', '!']))
}

/// The numbers of the outputs that the alternatives of an input's constraint tie it to.
fn ties(constraint: &str) -> impl Iterator<Item = usize> {
    constraint.split('|').filter_map(|code| code.trim_start_matches('%').parse().ok())
}

impl Body<'_> {
    pub(super) fn inline_assembly(&mut self, assembly: &InlineAssembly, call: &mut Call) -> Result<Local> {
        if let Some(at) = assembly.unwinds {
            return Err(Error::unsupported("inline assembly that unwinds is not supported").at(at));
        }
        let constraints = String::from_utf8_lossy(&assembly.constraints).into_owned();
        let narrowed = self.redirect_narrow_outputs(&constraints, call);
        let result = self.statement(assembly, constraints, call)?;
        for Narrowed { slot, output, size } in narrowed {
            let size = self.b.int(Type::I64, size.into());
            self.b.memcpy_inline(output, slot, size);
        }
        Ok(result)
    }

    fn redirect_narrow_outputs(&mut self, constraints: &str, call: &mut Call) -> Vec<Narrowed> {
        let mut narrowed = Vec::new();
        let mut arguments = 0..call.arguments.len();
        // For each output, the number of the argument that is its address.
        let mut addresses = Vec::new();
        for constraint in operand_constraints(constraints) {
            let is_indirect = constraint.contains('*');
            if constraint.starts_with('=') {
                addresses.push(if is_indirect { arguments.next() } else { None });
                continue;
            }
            let Some(input) = arguments.next().filter(|_| !is_indirect) else { continue };
            let ty = self.b.ty(call.arguments[input].0);
            for address in ties(constraint).filter_map(|output| *addresses.get(output)?) {
                let (output, passing) = call.arguments[address];
                if (1..ty.bytes()).contains(&passing.size()) {
                    let slot = self.b.stack_slot(ty);
                    call.arguments[address] = (slot, Passing::PLAIN);
                    narrowed.push(Narrowed { slot, output, size: passing.size() });
                }
            }
        }
        narrowed
    }

    fn statement(&mut self, assembly: &InlineAssembly, constraints: String, call: &Call) -> Result<Local> {
        let text = assembly_text(&assembly.text);
        let names_register = |constraint: &str| constraint.contains('{') && !STATE.contains(&constraint);
        if text.trim().is_empty() && !constraints.split(',').any(names_register) {
            return self.barrier(&constraints, call);
        }
        let mut list: Vec<String> = constraints.split(',').filter(|own| !own.is_empty()).map(String::from).collect();
        let types = self.leaf_types(call.result)?;
        let mut arguments: Vec<Value> = call.arguments.iter().map(|&(value, _)| value).collect();
        let carried =
            if self.translator.is_x86 { self.fit_registers(&mut list, &types, &mut arguments) } else { types.clone() };
        let mut values: Vec<Value> = carried.into_iter().map(|ty| self.new_value(ty)).collect();
        self.taken_label = list.iter().any(|own| own.starts_with('!')).then(|| self.new_value(Type::I32));

        let passed = |value: Value| Operand::Argument(value, Passing::PLAIN);
        let [text, constraints] =
            [text, list.join(",")].map(|own| Operand::External(self.b.function_mut().external(own)));
        let mut operands = vec![text, constraints, Operand::Immediate(assembly.style())];
        operands.extend(arguments.into_iter().map(passed));
        let results: Vec<Operand> = values.iter().copied().chain(self.taken_label).map(passed).collect();
        self.b.push(G_INLINE_ASM, &results, &operands);
        let high_half = values.drain(types.len()..).next();
        for (value, ty) in
            values.iter_mut().zip(types).filter(|(value, ty)| self.b.function().ty(**value) != *ty).collect::<Vec<_>>()
        {
            let b = &mut self.b;
            *value = match high_half.filter(|_| b.ty(*value).total_bits() < ty.total_bits()) {
                Some(high) => emit!(b, or(zext(ty, *value), shl(zext(ty, high), Type::I64.bits()))),
                None => b.bitcast(ty, *value),
            };
        }
        Ok(self.group(call.result, &values))
    }

    /// Brings the `arguments` to types that x86-64 has registers for, and gives such types for the `results`. An i128
    /// in `A` keeps its number for `rax`, and gets a further operand at the end for `rdx`.
    fn fit_registers(&mut self, list: &mut Vec<String>, results: &[Type], arguments: &mut Vec<Value>) -> Vec<Type> {
        let (original, mut results) = (list.clone(), results.to_vec());
        let (mut result_numbers, mut argument_numbers) = (0..results.len(), 0..arguments.len());
        let may_grow = !list.iter().any(|own| own.starts_with('!'));
        for (at, own) in original.iter().enumerate().filter(|(_, own)| !own.starts_with(['~', '!'])) {
            let constraint = ties(own).find_map(|output| original.get(output)).unwrap_or(own);
            let is_pair = |ty: Type| may_grow && ty == Type::I128 && constraint.trim_start_matches(['=', '&']) == "A";
            if own.starts_with('=') && !own.contains('*') {
                let Some(number) = result_numbers.next() else { continue };
                if is_pair(results[number]) {
                    list[at] = own.replace('A', "{ax}");
                    list.push(own.replace('A', "{dx}"));
                    results[number] = Type::I64;
                    results.push(Type::I64);
                }
                results[number] = register_type(results[number], constraint);
            } else if let Some(number) = argument_numbers.next() {
                let (b, value) = (&mut self.b, arguments[number]);
                let ty = register_type(b.ty(value), constraint);
                if is_pair(ty) {
                    list[at] = "{ax}".into();
                    list.push("{dx}".into());
                    arguments[number] = b.trunc(Type::I64, value);
                    arguments.push(emit!(b, trunc(Type::I64, lshr(value, Type::I64.bits()))));
                } else if ty != b.ty(value) {
                    arguments[number] = b.bitcast(ty, value);
                }
            }
        }
        results
    }

    /// A statement with no instructions and no named register works on any target and any type. It is a barrier, whose
    /// outputs are the inputs that are tied to them.
    fn barrier(&mut self, constraints: &str, call: &Call) -> Result<Local> {
        enum Output {
            Result(usize),
            Memory(Value),
        }
        let mut results: Vec<Value> = self.leaf_types(call.result)?.into_iter().map(|ty| self.b.int(ty, 0)).collect();
        let mut arguments = call.arguments.iter().map(|&(value, _)| value);
        let mut result_count = 0;
        let mut outputs = Vec::new();
        for constraint in operand_constraints(constraints) {
            if constraint.starts_with('=') {
                if constraint.contains('*')
                    && let Some(address) = arguments.next()
                {
                    outputs.push(Output::Memory(address));
                } else {
                    outputs.push(Output::Result(result_count));
                    result_count += 1;
                }
                continue;
            }
            let tied = ties(constraint).find_map(|output| outputs.get(output));
            match (arguments.next(), tied) {
                (Some(input), Some(&Output::Memory(address))) if !constraint.contains('*') => {
                    self.b.store(input, address, Align::ONE)
                }
                (Some(input), Some(&Output::Result(at))) if let Some(result) = results.get_mut(at) => {
                    let b = &mut self.b;
                    let ty = b.ty(*result);
                    *result = emit!(b, reinterpret(ty, resize(ty.as_int(), to_bits(input), false)));
                }
                _ => {}
            }
        }
        self.b.fence(Ordering::Relaxed);
        Ok(self.group(call.result, &results))
    }
}
