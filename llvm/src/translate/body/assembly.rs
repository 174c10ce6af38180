//! Calls of inline assembly.

use super::{Body, Call, Local};
use gisel::generic::G_INLINE_ASM;
use gisel::{Align, Error, Location, Operand, Ordering, Passing, Result, Value, emit};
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

impl Body<'_> {
    pub(super) fn inline_assembly(&mut self, assembly: &InlineAssembly, call: &Call) -> Result<Local> {
        if let Some(at) = assembly.unwinds {
            return Err(Error::unsupported("inline assembly that unwinds is not supported").at(at));
        }
        let text = String::from_utf8_lossy(&assembly.text).into_owned();
        let constraints = String::from_utf8_lossy(&assembly.constraints).into_owned();
        let names_register = |constraint: &str| constraint.contains('{') && !STATE.contains(&constraint);
        if text.trim().is_empty() && !constraints.split(',').any(names_register) {
            return self.barrier(&constraints, call);
        }
        let text = self.b.function_mut().external(text);
        let constraints = self.b.function_mut().external(constraints);
        let mut operands =
            vec![Operand::External(text), Operand::External(constraints), Operand::Immediate(assembly.style())];
        operands.extend(call.arguments.iter().map(|&(value, _)| Operand::Argument(value, Passing::PLAIN)));
        let values: Vec<Value> = self.leaf_types(call.result)?.into_iter().map(|ty| self.new_value(ty)).collect();
        let results: Vec<Operand> = values.iter().map(|&value| Operand::Argument(value, Passing::PLAIN)).collect();
        self.b.push(G_INLINE_ASM, &results, &operands);
        Ok(self.group(call.result, &values))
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
        for constraint in constraints.split(',').filter(|own| !own.is_empty() && !own.starts_with(['~', '!'])) {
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
            let tied =
                constraint.split('|').find_map(|code| outputs.get(code.trim_start_matches('%').parse::<usize>().ok()?));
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
