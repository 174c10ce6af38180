//! Calls of functions, and the calls that instrumentation adds.

use super::{Body, InlineAssembly, Local};
use crate::table::BUNDLES;
use crate::translate::attributes::{Facts, FunctionAttributes, Hook};
use crate::translate::types::{self, Leaf, Ty};
use gisel::{
    Attributes, DataType, Definition, Error, Flags, Location, Opcode, Passing, PassingFlags, Protections, Result,
    SymbolId, Traits, Type, Value,
};
use std::borrow::Cow;

pub enum Callee<'a> {
    Symbol(SymbolId),
    Pointer(Value),
    Intrinsic(Cow<'a, [u8]>),
    Assembly(InlineAssembly<'a>),
}

impl Callee<'_> {
    /// Whether the operand bundles of a call of this only inform the optimizer.
    pub fn ignores_bundles(&self) -> bool {
        matches!(self, Callee::Intrinsic(name) if **name == *b"llvm.assume")
    }
}

/// Whether a call becomes a jump.
#[derive(Clone, Copy)]
pub enum Tail {
    Unmarked,
    Forbidden,
    Allowed,
    Required,
}

/// What a call says of the function that it calls.
pub struct CallType<'a> {
    pub result: &'a Ty<'a>,
    pub returns: Passing,
    /// The number of named parameters, if the function is variadic.
    pub named_parameters: Option<usize>,
}

/// A call, which takes its arguments one at a time.
pub struct Call<'a> {
    /// Those of the callee, to which the parser adds those of the call.
    pub attributes: FunctionAttributes,
    /// Where the callee stands.
    pub(super) at: Location,
    pub(super) result: &'a Ty<'a>,
    pub(super) arguments: Vec<(Value, Passing)>,
    /// The strings among its metadata arguments.
    pub(super) strings: Vec<Vec<u8>>,
    flags: Flags,
    returns: Passing,
    /// How the callee declares that its parameters are passed.
    declared: &'a [Passing],
    named_parameters: usize,
    /// The number of the next argument.
    position: usize,
}

impl Call<'_> {
    /// How the next argument is passed. One that says nothing of that is passed as the callee declares.
    #[inline]
    fn next_passing(&mut self, own: Passing) -> Passing {
        let mut passing = match self.declared.get(self.position) {
            Some(&declared) if own == Passing::PLAIN => declared,
            _ => own,
        };
        passing.flags.set(PassingFlags::UNNAMED, self.position >= self.named_parameters);
        self.position += 1;
        passing
    }

    /// Adds an argument that is a scalar or a vector.
    #[inline]
    pub fn add_argument(&mut self, value: Value, passing: Passing) {
        let passing = self.next_passing(passing);
        self.arguments.push((value, passing));
    }

    /// Adds an array or a struct whose leaves are `values`. Its type `ty` stands `at` a place.
    pub fn add_aggregate_argument(
        &mut self,
        ty: &DataType,
        values: &[Value],
        passing: Passing,
        at: Location,
    ) -> Result<()> {
        let passing = self.next_passing(passing);
        for (leaf, &value) in types::leaves(ty, at)?.into_iter().zip(values) {
            self.arguments.push((value, as_member(leaf, passing, at)?));
        }
        Ok(())
    }

    /// Adds an argument that is metadata, of which only a string has any effect.
    pub fn add_metadata_argument(&mut self, string: Option<Vec<u8>>) {
        self.position += 1;
        self.strings.extend(string);
    }
}

/// An operand bundle that is supported. It holds one token, and becomes an instruction ahead of its call.
pub struct Bundle(Opcode);

/// How a `leaf` of an aggregate with `passing` is passed. Its offset lets a convention see the aggregate whole.
pub(super) fn as_member(leaf: Leaf, passing: Passing, at: Location) -> Result<Passing> {
    if passing.flags.contains(PassingFlags::BYVAL) {
        return Err(Error::invalid("a byval argument is a pointer, and this is an aggregate").at(at));
    }
    let too_large = |_| Error::unsupported("an argument or a result has at most 4 GiB").at(at);
    let mut member = Passing::member(leaf.offset.try_into().map_err(too_large)?);
    member.flags |= passing.flags;
    Ok(member)
}

impl<'m> Body<'m> {
    /// Starts a call of `callee`, which stands `at` a place. `flags` are those of fast math and of its convention.
    #[inline(always)]
    pub fn start_call<'a>(
        &mut self,
        callee: &Callee,
        ty: CallType<'a>,
        tail: Tail,
        flags: Flags,
        at: Location,
    ) -> Call<'a>
    where
        'm: 'a,
    {
        let mut call = Call {
            attributes: FunctionAttributes::default(),
            at,
            result: ty.result,
            arguments: std::mem::take(&mut self.scratch.arguments),
            strings: Vec::new(),
            flags,
            returns: ty.returns,
            declared: &[],
            named_parameters: ty.named_parameters.unwrap_or(usize::MAX),
            position: 0,
        };
        call.arguments.clear();
        call.flags.set(Flags::VARIADIC, ty.named_parameters.is_some());
        self.looks_optimized |= matches!(tail, Tail::Allowed);
        match tail {
            Tail::Forbidden => self.b.function_mut().attributes |= Attributes::KEEPS_FRAME,
            Tail::Allowed if !self.attributes.facts.contains(Facts::KEEPS_FRAMES) => call.flags |= Flags::TAIL,
            Tail::Required => call.flags |= Flags::MUSTTAIL,
            _ => {}
        }
        if let &Callee::Symbol(symbol) = callee
            && let Some(header) = self.translator.header(symbol)
        {
            call.attributes.merge_into_call(&header.attributes);
            // The callee's symbol has those.
            call.attributes.traits = Traits::empty();
            call.declared = &header.signature.parameters;
            if call.returns == Passing::PLAIN {
                call.returns = header.signature.returns;
            }
        }
        call
    }

    /// The operand bundle `name`, or else its refusal.
    pub fn bundle(&self, name: &[u8], at: Location) -> Result<Bundle> {
        BUNDLES.effect_if_known(name, at)?;
        match self.translator.opcodes.get(name) {
            Some(&opcode) if name == b"convergencectrl" && self.is_shader() => Ok(Bundle(opcode)),
            _ => {
                Err(Error::unsupported(format!("the operand bundle `{}` is not supported", name.escape_ascii())).at(at))
            }
        }
    }

    pub fn add_bundle(&mut self, bundle: Bundle, token: Value) {
        self.b.push(bundle.0, &[], &[token.into()]);
    }

    /// Ends a call, and gives its result.
    #[inline(always)]
    pub fn call(&mut self, callee: &Callee, call: &mut Call) -> Result<Local> {
        if call.attributes.facts.contains(Facts::RETURNS_TWICE) {
            self.b.function_mut().attributes |= Attributes::SETJMP;
        }
        if call.attributes.facts.contains(Facts::STRICT) {
            self.b.function_mut().attributes |= Attributes::STRICTFP;
        }
        if call.attributes.facts.contains(Facts::NO_DUPLICATE) {
            self.b.function_mut().attributes |= Attributes::OPTNONE;
        }
        self.b.set_flags(call.flags & Flags::FAST);
        let result = match callee {
            Callee::Symbol(symbol) => self.direct_call(*symbol, call),
            Callee::Pointer(pointer) => self.indirect_call(*pointer, call),
            Callee::Intrinsic(name) => self.intrinsic_call(name, call),
            Callee::Assembly(assembly) => self.inline_assembly(assembly, call),
        };
        self.b.set_flags(Flags::empty());
        self.scratch.arguments = std::mem::take(&mut call.arguments);
        result
    }

    #[inline]
    fn direct_call(&mut self, symbol: SymbolId, call: &mut Call) -> Result<Local> {
        if let Some(message) = call.attributes.rare.as_ref().and_then(|rare| rare.forbidden.as_ref()) {
            let name = String::from_utf8_lossy(self.translator.module[symbol].name());
            return Err(Error::invalid(format!("`{name}` is marked `dontcall-error`: {message}")).at(call.at));
        }
        if let Some(opcode) = self.math_function(symbol, call) {
            return self.apply(opcode, None, call);
        }
        let address = self.address_of(Type::PTR, symbol);
        self.call_address(address, call)
    }

    /// The opcode for a call of the math library that cannot set `errno`.
    #[inline]
    fn math_function(&self, callee: SymbolId, call: &Call) -> Option<Opcode> {
        let &Ty::Value(ty) = call.result else { return None };
        let symbol = &self.translator.module[callee];
        let is_builtin = call.attributes.facts & (Facts::PURE | Facts::NO_BUILTIN | Facts::STRICT) == Facts::PURE
            && !self.attributes.facts.contains(Facts::NO_BUILTINS);
        if !(is_builtin && ty.is_float() && matches!(symbol.definition, Definition::Imported)) {
            return None;
        }
        if call.arguments.iter().any(|&(value, _)| self.ty(value) != ty) {
            return None;
        }
        let agrees = |opcode: &Opcode| {
            opcode.is_libm_function(symbol.name(), ty) && opcode.operand_count() == call.arguments.len()
        };
        self.translator.opcodes.values().copied().find(agrees)
    }

    /// A call that is exempt from the tracking of branches has its callee marked. A target with no opcode for that mark
    /// refuses the whole module.
    fn indirect_call(&mut self, mut pointer: Value, call: &Call) -> Result<Local> {
        if call.attributes.facts.contains(Facts::UNTRACKED)
            && self.translator.module.protections.contains(Protections::BRANCHES)
            && let Some(opcode) = self.opcode(b"nocf_check")
        {
            pointer = self.b.build(opcode, [Type::PTR], &[pointer.into()])[0];
        }
        self.call_address(pointer, call)
    }

    #[inline]
    fn call_address(&mut self, callee: Value, call: &Call) -> Result<Local> {
        if call.flags.contains(Flags::MUSTTAIL) {
            self.call_hooks(Hook::Exit);
            self.has_exited = true;
        }
        let mut flags = call.flags - Flags::FAST;
        flags.set(Flags::VOLATILE, call.attributes.traits.contains(Traits::NOINLINE));
        self.b.set_flags(flags);
        let arguments = call.arguments.iter().copied();
        if let &Ty::Value(ty) = call.result {
            let inst = self.b.call_with(callee, arguments, [(ty, call.returns)]);
            return Ok(Local::Value(self.b.function().result(inst)));
        }
        let results = self.results(call.result, call.returns)?;
        let inst = self.b.call_with(callee, arguments, results);
        let values: Vec<Value> = self.b.function().results(inst).iter().filter_map(|result| result.value()).collect();
        Ok(self.group(call.result, &values))
    }

    /// The leaves of a result of type `ty`. Each has its offset, unless all lie as in a plain struct of them.
    pub(super) fn results(&self, ty: &Ty, passing: Passing) -> Result<Vec<(Type, Passing)>> {
        let Some(aggregate) = ty.aggregate() else {
            return Ok(self.leaf_types(ty)?.into_iter().map(|ty| (ty, passing)).collect());
        };
        let leaves = self.leaves(aggregate, self.at)?;
        let plain = DataType::structure(leaves.iter().map(|leaf| leaf.ty.into()), false);
        if types::members(&plain).map(|(offset, _)| offset).eq(leaves.iter().map(|leaf| leaf.offset)) {
            return Ok(leaves.into_iter().map(|leaf| (leaf.ty, passing)).collect());
        }
        leaves.into_iter().map(|leaf| Ok((leaf.ty, as_member(leaf, Passing::PLAIN, self.at)?))).collect()
    }

    /// Calls the routines that the function asks for at its entry or at its returns.
    #[inline]
    pub(super) fn call_hooks(&mut self, hook: Hook) {
        let Some(rare) = &self.attributes.rare else { return };
        for call in rare.hooks.iter().filter(|call| call.hook == hook) {
            let mut arguments = Vec::new();
            if call.takes_addresses {
                arguments.push(self.b.address_of(self.id));
                arguments.push(self.b.return_address(0));
            }
            self.b.libcall(call.routine.clone(), &arguments, &[]);
        }
    }
}
