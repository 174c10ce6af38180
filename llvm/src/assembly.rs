//! Calls of inline assembly.

use crate::body::{Body, Local};
use crate::call::Site;
use gisel::text::Scanner;
use gisel::{Align, Error, Operand, Ordering, Passing, Result, Value, emit, generic};
use std::borrow::Cow;

// The bits of `G_INLINE_ASM`'s style.
const INTEL_SYNTAX: i64 = 1;
const ALIGNED_STACK: i64 = 2;

/// The clobbers that name no register which holds a value.
const STATE: [&str; 5] = ["~{memory}", "~{dirflag}", "~{fpsr}", "~{flags}", "~{cc}"];

pub struct Statement<'t> {
    text: Cow<'t, [u8]>,
    constraints: Cow<'t, [u8]>,
    style: i64,
}

impl<'t> Statement<'t> {
    /// Takes what follows the word `asm`.
    pub fn read(s: &mut Scanner<'t>) -> Result<Statement<'t>> {
        let mut style = 0;
        while s.peek() != b'"' {
            let start = *s;
            match s.word() {
                b"sideeffect" => {}
                b"inteldialect" => style |= INTEL_SYNTAX,
                b"alignstack" => style |= ALIGNED_STACK,
                b"unwind" => {
                    return Err(
                        Error::unsupported("inline assembly that unwinds is not supported").at(start.location())
                    );
                }
                _ => return Err(start.expected("the text of the assembly")),
            }
        }
        let text = s.string()?;
        s.expect(b',')?;
        Ok(Statement { text, constraints: s.string()?, style })
    }
}

impl Body<'_, '_> {
    pub fn assembly(&mut self, statement: Statement, site: Site) -> Result<Local> {
        let [text, constraints] =
            [&statement.text, &statement.constraints].map(|own| String::from_utf8_lossy(own).into_owned());
        let names_register = |constraint: &str| constraint.contains('{') && !STATE.contains(&constraint);
        if text.trim().is_empty() && !constraints.split(',').any(names_register) {
            return self.barrier(&constraints, site);
        }
        let names = [text, constraints].map(|own| Operand::External(self.b.function_mut().external(own)));
        let arguments = site.arguments.iter().map(|argument| Operand::Argument(argument.0, Passing::PLAIN));
        let operands: Vec<Operand> =
            names.into_iter().chain([Operand::Immediate(statement.style)]).chain(arguments).collect();
        let values: Vec<Value> =
            self.leaf_types(site.result)?.into_iter().map(|ty| self.b.function_mut().add_value(ty)).collect();
        let results: Vec<Operand> = values.iter().map(|&value| Operand::Argument(value, Passing::PLAIN)).collect();
        self.b.push(generic::G_INLINE_ASM, &results, &operands);
        Ok(self.group(site.result, &values))
    }

    /// A statement with no instructions and no named register works on any target and any type. It is a barrier, whose
    /// outputs are the inputs that are tied to them.
    fn barrier(&mut self, constraints: &str, site: Site) -> Result<Local> {
        enum Output {
            Result(usize),
            Memory(Value),
        }
        let mut results: Vec<Value> = self.leaf_types(site.result)?.into_iter().map(|ty| self.b.int(ty, 0)).collect();
        let (mut arguments, mut numbers, mut outputs) = (site.arguments.iter().map(|own| own.0), 0.., Vec::new());
        for constraint in constraints.split(',').filter(|own| !own.is_empty() && !own.starts_with(['~', '!'])) {
            if constraint.starts_with('=') {
                let address = constraint.contains('*').then(|| arguments.next()).flatten();
                outputs.extend(address.map(Output::Memory).or_else(|| numbers.next().map(Output::Result)));
                continue;
            }
            let tied =
                constraint.split('|').find_map(|code| outputs.get(code.trim_start_matches('%').parse::<usize>().ok()?));
            match (arguments.next(), tied) {
                (Some(input), Some(&Output::Memory(address))) if !constraint.contains('*') => {
                    self.b.store(input, address, Align::ONE)
                }
                (Some(input), Some(&Output::Result(at))) if let Some(result) = results.get_mut(at) => {
                    let (ty, b) = (self.b.ty(*result), &mut self.b);
                    *result = emit!(b, reinterpret(ty, resize(ty.as_int(), to_bits(input), false)));
                }
                _ => {}
            }
        }
        self.b.fence(Ordering::Relaxed);
        Ok(self.group(site.result, &results))
    }
}
