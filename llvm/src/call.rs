//! Calls of functions, and the calls that instrumentation adds.

use crate::assembly::Statement;
use crate::attributes::{self, Facts, FunctionAttributes, Hook};
use crate::body::{Body, Local};
use crate::globals::global_name;
use crate::table::BUNDLES;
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

/// How a `leaf` of an argument of type `ty` is passed. A convention may treat a wide integer by itself in another way.
#[inline]
pub fn passing_of(ty: &Ty, leaf: Type, passing: Passing) -> Passing {
    if matches!(ty, Ty::Value(_)) || leaf != Type::I128 {
        return passing;
    }
    Passing::new(passing.flags | PassingFlags::MEMBER)
}

impl<'t> Body<'_, 't> {
    pub fn call(&mut self, mut flags: Flags) -> Result<Local> {
        let m = self.m;
        self.flags();
        flags |= self.b.flags();
        self.b.set_flags(Flags::empty());
        let (_, returns, _, result) = (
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
            assembly = Some(Statement::read(&mut self.s)?);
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
        header.inspect(|header| attributes.merge_into_call(&header.attributes));
        m.call_attributes(&mut self.s, &mut attributes)?;
        if m.types.is_shader {
            self.convergence_bundle()?;
        }
        if self.s.peek() == b'[' {
            self.bundles(intrinsic.as_deref())?;
        }
        if attributes.facts.intersects(Facts::RETURNS_TWICE | Facts::STRICT) {
            let own = &mut self.b.function_mut().attributes;
            *own |=
                if attributes.facts.contains(Facts::RETURNS_TWICE) { Attributes::SETJMP } else { Attributes::empty() };
            *own |= if attributes.facts.contains(Facts::STRICT) { Attributes::STRICTFP } else { Attributes::empty() };
        }
        if let Some((message, symbol)) = attributes.rare.as_ref().and_then(|rare| rare.forbidden.as_ref()).zip(symbol) {
            let name = String::from_utf8_lossy(m.module[symbol].name());
            return Err(start.error(format!("`{name}` is marked `dontcall-error`: {message}")));
        }

        self.b.set_flags(flags & Flags::FAST);
        let local = if let Some(name) = intrinsic {
            self.intrinsic_with(&name, &attributes, site)?
        } else if let Some(statement) = assembly {
            self.assembly(statement, site)?
        } else if let Some(opcode) = symbol.and_then(|symbol| self.math_function(symbol, &attributes, &site)) {
            self.apply(opcode, site)?
        } else {
            let callee = callee.map(|pointer| self.tracked(pointer, &attributes));
            let callee = callee.or(symbol.map(|symbol| self.address_of(Type::PTR, symbol))).unwrap_or_default();
            let returns = header.filter(|_| returns == Passing::PLAIN).map_or(returns, |header| header.returns);
            if flags.contains(Flags::MUSTTAIL) {
                self.call_hooks(Hook::Exit);
                self.has_exited = true;
            }
            self.b.set_flags(flags - Flags::FAST);
            self.emit_call(callee, returns, site)?
        };
        self.scratch.arguments = arguments;
        Ok(local)
    }

    /// Takes the operand bundles of a call, which only `llvm.assume` may have.
    fn bundles(&mut self, intrinsic: Option<&[u8]>) -> Result<()> {
        let mut first = self.s;
        first.expect(b'[')?;
        if intrinsic == Some(b"llvm.assume") {
            return entities::skip(&mut self.s);
        }
        let (start, name) = (first, first.string()?);
        BUNDLES.effect_if_known(&name, &start)?;
        Err(Error::unsupported(format!("the operand bundle `{}` is not supported", name.escape_ascii()))
            .at(start.location()))
    }

    /// An intrinsic, unless the call's attributes or the module's flags change what it is.
    #[inline]
    fn intrinsic_with(&mut self, name: &[u8], attributes: &FunctionAttributes, site: Site) -> Result<Local> {
        if let Some(routine) = attributes.rare.as_ref().and_then(|rare| rare.trap_function.clone())
            && matches!(name, b"llvm.trap" | b"llvm.debugtrap" | b"llvm.ubsantrap")
        {
            let kinds: Vec<Value> = site.arguments.iter().map(|kind| self.b.resize(Type::I32, kind.0, false)).collect();
            self.b.libcall(routine, &kinds, &[]);
            return Ok(Local::Nothing);
        } else if !self.m.module.protections.is_empty() && name.starts_with(b"llvm.eh.sjlj.") {
            let message = "`__builtin_setjmp` and `__builtin_longjmp` are not supported with `cf-protection`";
            return Err(Error::unsupported(message).at(site.start.location()));
        }
        self.intrinsic(name, site)
    }

    /// The callee of an indirect call, marked if the call is exempt from the tracking of branches.
    #[inline]
    fn tracked(&mut self, pointer: Value, attributes: &FunctionAttributes) -> Value {
        let is_exempt =
            attributes.facts.contains(Facts::UNTRACKED) && self.m.module.protections.contains(Protections::BRANCHES);
        // A target with no such opcode refuses the whole module.
        match is_exempt.then(|| self.m.opcodes.get(&b"nocf_check"[..])).flatten() {
            Some(&opcode) => self.b.build(opcode, [Type::PTR], &[pointer.into()])[0],
            None => pointer,
        }
    }

    /// Calls the routines that the function asks for at its entry or at its returns.
    #[inline]
    pub fn call_hooks(&mut self, wanted: Hook) {
        let Some(rare) = &self.attributes.rare else { return };
        for (_, routine, takes_addresses) in rare.hooks.iter().filter(|hook| hook.0 == wanted) {
            let addresses = takes_addresses.then(|| [self.b.address_of(self.id), self.b.return_address(0)]);
            self.b.libcall(routine.clone(), addresses.as_ref().map_or(&[], |both| both), &[]);
        }
    }

    /// The leaves of a result of type `ty`. Each has its offset, unless all lie as in a plain struct of them.
    pub fn results(&self, ty: &Ty, passing: Passing) -> Result<Vec<(Type, Passing)>> {
        let Some(aggregate) = ty.aggregate() else {
            return Ok(self.leaf_types(ty)?.into_iter().map(|ty| (ty, passing)).collect());
        };
        let leaves = self.leaves(aggregate, &self.s)?;
        let plain = DataType::structure(leaves.iter().map(|leaf| leaf.1.into()), false);
        let is_plain = types::members(&plain).map(|member| member.0).eq(leaves.iter().map(|leaf| leaf.0));
        let too_large = || Error::unsupported("a result has at most 4 GiB").at(self.s.location());
        let result = |(offset, ty): (u64, Type)| match is_plain {
            true => Ok((ty, passing)),
            false => Ok((ty, Passing::member(offset.try_into().map_err(|_| too_large())?))),
        };
        leaves.into_iter().map(result).collect()
    }

    #[inline]
    fn emit_call(&mut self, callee: Value, returns: Passing, site: Site) -> Result<Local> {
        let arguments = site.arguments.iter().copied();
        if let &Ty::Value(ty) = site.result {
            let inst = self.b.call_with(callee, arguments, [(ty, returns)]);
            return Ok(Local::Value(self.b.function().result(inst)));
        }
        let results = self.results(site.result, returns)?;
        let inst = self.b.call_with(callee, arguments, results);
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
                    let values = self.values(local).into_iter();
                    site.arguments.extend(values.map(|value| (value, passing_of(&ty, self.b.ty(value), passing))));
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
        let is_builtin = attributes.facts & (Facts::PURE | Facts::NO_BUILTIN | Facts::STRICT) == Facts::PURE
            && !self.attributes.facts.contains(Facts::NO_BUILTINS);
        if !(is_builtin && ty.is_float() && matches!(symbol.definition, Definition::Imported)) {
            return None;
        }
        let types_agree = site.arguments.iter().all(|argument| self.b.ty(argument.0) == ty);
        let agrees = |opcode: &Opcode| {
            opcode.is_libm_function(symbol.name(), ty) && opcode.operand_count() == site.arguments.len()
        };
        self.m.opcodes.values().copied().find(agrees).filter(|_| types_agree)
    }
}
