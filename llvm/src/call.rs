//! Calls of functions, and of inline assembly.

use crate::attributes::{self, FunctionAttributes};
use crate::body::{Body, Local};
use crate::globals::global_name;
use crate::types::{self, Ty};
use crate::{constant, entities};
use gisel::text::Scanner;
use gisel::*;

/// A call whose operands have been read.
pub struct Site<'a, 't> {
    /// Where the callee stands.
    pub start: Scanner<'t>,
    pub result: &'a Ty<'a>,
    pub arguments: &'a mut Vec<(Value, Passing)>,
    /// The strings among its metadata arguments.
    pub strings: Vec<Vec<u8>>,
}

impl<'t> Body<'_, 't> {
    pub fn call(&mut self, mut flags: Flags) -> Result<Local> {
        let m = self.m;
        self.flags();
        flags |= self.b.flags();
        self.b.set_flags(Flags::empty());
        let ((), returns, _, result) = (
            attributes::convention(&mut self.s)?,
            m.passing(&mut self.s)?,
            types::address_space(&mut self.s)?,
            self.ty()?,
        );
        let mut named = 0;
        let count = |_: Ty, _, _| {
            named += 1;
            Ok(())
        };
        if self.s.peek() == b'(' && m.parameters(&mut self.s, count)? {
            flags |= Flags::VARIADIC;
        }

        let (start, mut assembly, mut intrinsic, mut symbol) = (self.s, None, None, None);
        let mut callee = None;
        if start.rest().starts_with(b"@llvm.") || start.rest().starts_with(b"@\"llvm.") {
            intrinsic = Some(global_name(&mut self.s)?);
        } else if start.peek() == b'@' {
            symbol = Some(constant::symbol(m, &mut self.s)?);
        } else if self.s.keyword("asm") {
            let is_intel = std::iter::from_fn(|| Some(self.s.word()).filter(|word| !word.is_empty()))
                .filter(|word| word == b"inteldialect")
                .count()
                > 0;
            assembly = Some((self.s.string()?, self.s.expect(b',').map(|()| is_intel)?, self.s.string()?));
        } else {
            callee = Some(self.value(m.types.pointer(0))?);
        }
        let mut arguments = std::mem::take(&mut self.scratch.arguments);
        arguments.clear();
        let mut site = Site { start, result: &result, arguments: &mut arguments, strings: Vec::new() };
        let header = symbol.and_then(|symbol| m.headers.get(symbol.index())?.as_ref());
        let named = if flags.contains(Flags::VARIADIC) { named } else { i64::MAX };
        self.arguments(&mut site, header.map_or(&[], |header| &header.parameters), named)?;
        let mut attributes = FunctionAttributes::default();
        header.inspect(|header| attributes.merge(&header.attributes));
        m.function_attributes(&mut self.s, &mut attributes, true)?;
        if m.types.is_shader {
            self.convergence_bundle()?;
        }
        if self.s.peek() == b'[' {
            if intrinsic.is_none() {
                return Err(Error::unsupported("operand bundles on calls are not supported").at(self.s.location()));
            }
            entities::skip(&mut self.s)?;
        }
        self.b.function_mut().attributes |=
            if attributes.returns_twice { Attributes::SETJMP } else { Attributes::empty() };
        self.b.function_mut().attributes |= if attributes.strict { Attributes::STRICTFP } else { Attributes::empty() };

        self.b.set_flags(flags & Flags::FAST);
        let local = if let Some(name) = intrinsic {
            self.intrinsic(&name, site)?
        } else if let Some((text, is_intel, constraints)) = assembly {
            self.assembly(&text, &constraints, is_intel, site)?
        } else if let Some(opcode) = symbol.and_then(|symbol| self.math_function(symbol, &attributes, &site)) {
            self.apply(opcode, site)?
        } else {
            let callee = callee.or(symbol.map(|symbol| self.address_of(Type::PTR, symbol))).unwrap_or_default();
            let returns = header.filter(|_| returns == Passing::PLAIN).map_or(returns, |header| header.returns);
            self.b.set_flags(flags - Flags::FAST);
            self.emit_call(callee, returns, site)?
        };
        self.scratch.arguments = arguments;
        Ok(local)
    }

    #[inline]
    fn emit_call(&mut self, callee: Value, returns: Passing, site: Site) -> Result<Local> {
        let arguments = site.arguments.iter().copied();
        if let &Ty::Value(ty) = site.result {
            let inst = self.b.call_with(callee, arguments, [(ty, returns)]);
            return Ok(Local::Value(self.b.function().result(inst)));
        }
        let types = self.leaf_types(site.result)?;
        let inst = self.b.call_with(callee, arguments, types.into_iter().map(|ty| (ty, returns)));
        let values: Vec<Value> = self.b.function().results(inst).iter().filter_map(|result| result.value()).collect();
        Ok(self.group(site.result, &values))
    }

    /// Takes the arguments. One that says nothing of how it is passed is passed as the callee `declared`.
    #[inline]
    fn arguments(&mut self, site: &mut Site, declared: &[Passing], mut named: i64) -> Result<()> {
        let mut declared = declared.iter().copied();
        self.s.expect(b'(')?;
        let mut more = self.s.peek() != b')';
        while more {
            if self.s.keyword("...") {
                return Err(
                    Error::unsupported("forwarding variable arguments is not supported").at(site.start.location())
                );
            }
            let (ty, own) = (self.ty()?, self.m.passing(&mut self.s)?);
            let mut passing = declared.next().filter(|_| own == Passing::PLAIN).unwrap_or(own);
            named -= 1;
            passing.flags.set(PassingFlags::UNNAMED, named < 0);
            match ty {
                Ty::Value(ty) => site.arguments.push((self.value(ty)?, passing)),
                Ty::Metadata => {
                    if self.s.eat(b'!') && self.s.peek() == b'"' {
                        site.strings.push(self.s.string()?.into_owned());
                    }
                    while !matches!(self.s.peek(), b',' | b')') {
                        entities::skip(&mut self.s)?;
                    }
                }
                _ => {
                    let local = self.operand(&ty)?;
                    site.arguments.extend(self.values(local).into_iter().map(|value| (value, passing)));
                }
            }
            more = self.s.eat(b',');
        }
        self.s.expect(b')')
    }

    /// The opcode for a call of the math library that cannot set `errno`.
    #[inline]
    fn math_function(&self, callee: SymbolId, attributes: &FunctionAttributes, site: &Site) -> Option<Opcode> {
        let (&Ty::Value(ty), symbol) = (site.result, &self.m.module[callee]) else { return None };
        let is_builtin =
            attributes.pure && !attributes.no_builtin && !attributes.strict && !self.attributes.no_builtins;
        if !(is_builtin && ty.is_float() && matches!(symbol.definition, Definition::Imported)) {
            return None;
        }
        let types_agree = site.arguments.iter().all(|argument| self.b.ty(argument.0) == ty);
        let agrees = |opcode: &Opcode| {
            opcode.is_libm_function(symbol.name(), ty) && opcode.operand_count() == site.arguments.len()
        };
        self.m.opcodes.values().copied().find(agrees).filter(|_| types_agree)
    }

    /// Assembly with no instructions is a barrier, whose outputs are the inputs that are tied to them.
    fn assembly(&mut self, text: &[u8], constraints: &[u8], is_intel: bool, site: Site) -> Result<Local> {
        if !text.trim_ascii().is_empty() {
            let names = [text, constraints].map(|own| {
                Operand::External(self.b.function_mut().external(String::from_utf8_lossy(own).into_owned()))
            });
            let arguments = site.arguments.iter().map(|argument| Operand::Argument(argument.0, Passing::PLAIN));
            let operands: Vec<Operand> =
                names.into_iter().chain([Operand::Immediate(is_intel.into())]).chain(arguments).collect();
            let values: Vec<Value> =
                self.leaf_types(site.result)?.into_iter().map(|ty| self.b.function_mut().add_value(ty)).collect();
            let results: Vec<Operand> = values.iter().map(|&value| Operand::Argument(value, Passing::PLAIN)).collect();
            self.b.push(generic::G_INLINE_ASM, &results, &operands);
            return Ok(self.group(site.result, &values));
        }
        let mut outputs: Vec<Value> = self.leaf_types(site.result)?.into_iter().map(|ty| self.b.int(ty, 0)).collect();
        let constraints = constraints.split(|&byte| byte == b',');
        let is_result = |constraint: &[u8]| constraint.starts_with(b"=") && !constraint.contains(&b'*');
        let results: Vec<usize> =
            constraints.clone().enumerate().filter(|(_, c)| is_result(c)).map(|(at, _)| at).collect();
        for (constraint, &(input, _)) in
            constraints.filter(|constraint| !is_result(constraint)).zip(site.arguments.iter())
        {
            let tied =
                std::str::from_utf8(constraint).ok().and_then(|digits| digits.split('|').next()?.parse::<usize>().ok());
            if let Some(output) = tied.and_then(|tied| outputs.get_mut(results.iter().position(|&at| at == tied)?)) {
                let (ty, b) = (self.b.ty(*output), &mut self.b);
                *output = emit!(b, reinterpret(ty, resize(ty.as_int(), to_bits(input), false)));
            }
        }
        self.b.fence(Ordering::Relaxed);
        Ok(self.group(site.result, &outputs))
    }
}
