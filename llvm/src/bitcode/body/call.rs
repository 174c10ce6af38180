//! Calls of functions, of intrinsics and of inline assembly, and the terminators that are calls.

use super::BodyParser;
use crate::bitcode::attributes::List;
use crate::bitcode::codes::constant;
use crate::bitcode::constants::{Constant, Contents};
use crate::bitcode::names;
use crate::bitcode::stream::text;
use crate::bitcode::types::FunctionType;
use crate::translate::body::{Call, CallType, Callee, InlineAssembly, Local, RecordKind, Tail};
use crate::translate::types::Ty;
use gisel::{Error, Flags, Result};

/// The bits of a call's marks. Its convention starts at the second, and that of an `invoke` at the first.
const TAIL: u64 = 1;
const NO_TAIL: u64 = 1 << 16;
const MUST_TAIL: u64 = 1 << 14;
const HAS_FAST_MATH: u64 = 1 << 17;
const CONVENTION: u64 = (1 << 10) - 1;

/// The bits of inline assembly's marks.
const ALIGNS_STACK: u64 = 1 << 1;
const INTEL_SYNTAX: u64 = 1 << 2;
const UNWINDS: u64 = 1 << 3;

impl<'m> BodyParser<'m> {
    pub fn call(&mut self) -> Result<()> {
        let attributes = self.attributes()?;
        let marks = self.number()?;
        let convention = names::convention(marks >> 1 & CONVENTION, self.at)?;
        let flags = if marks & HAS_FAST_MATH == 0 { Flags::empty() } else { self.fast_math() };
        let tail = match marks {
            _ if marks & MUST_TAIL != 0 => Tail::Required,
            _ if marks & TAIL != 0 => Tail::Allowed,
            _ if marks & NO_TAIL != 0 => Tail::Forbidden,
            _ => Tail::Unmarked,
        };
        let (result, ty) = self.callee_and_arguments(attributes, tail, flags | convention.flags())?;
        self.define(result, ty)
    }

    pub fn invoke(&mut self) -> Result<()> {
        self.is_block_over = true;
        let attributes = self.attributes()?;
        let convention = names::convention(self.number()? & CONVENTION, self.at)?;
        let normal = self.number()?;
        let unwind = self.number()?;
        let invoke = self.body.start_invoke();
        let (result, ty) = self.callee_and_arguments(attributes, Tail::Unmarked, convention.flags())?;
        let normal = self.block_numbered(normal)?;
        let unwind = self.block_numbered(unwind)?;
        self.body.invoke(invoke, normal, unwind);
        self.define(result, ty)
    }

    pub fn callbr(&mut self) -> Result<()> {
        self.is_block_over = true;
        let attributes = self.attributes()?;
        names::convention(self.number()? >> 1 & CONVENTION, self.at)?;
        let fallthrough = self.number()?;
        let others: Vec<u64> = (0..self.number()?).map(|_| self.number()).collect::<Result<_>>()?;
        let (result, ty) = self.callee_and_arguments(attributes, Tail::Unmarked, Flags::empty())?;
        let fallthrough = self.block_numbered(fallthrough)?;
        let others: Vec<_> = others.into_iter().map(|other| self.block_numbered(other)).collect::<Result<_>>()?;
        self.body.assembly_branch(fallthrough, &others);
        self.define(result, ty)
    }

    #[inline]
    fn attributes(&mut self) -> Result<&'m List> {
        self.definitions.attributes.get(self.number()?, self.at)
    }

    /// Takes the rest of a call from the type of its callee on, and gives the result with its type.
    fn callee_and_arguments(&mut self, attributes: &List, tail: Tail, flags: Flags) -> Result<(Local, Ty<'m>)> {
        let ty = self.scope.types.function(self.number()?, self.at)?;
        let result = self.scope.types.ty(ty.result, self.at)?;
        let callee = self.callee()?;
        if let Callee::Intrinsic(name) = &callee
            && let Some(kind) = name.strip_prefix(b"llvm.dbg.").and_then(RecordKind::named)
        {
            self.debug_call(kind);
            return Ok((Local::Nothing, result));
        }
        if matches!(tail, Tail::Required) && ty.is_variadic && self.is_variadic {
            return Err(Error::unsupported("forwarding variable arguments is not supported").at(self.at));
        }
        let named_parameters = ty.is_variadic.then_some(ty.parameters.len());
        let call_type = CallType { result: &result, returns: attributes.returns, named_parameters };
        let mut call = self.body.start_call(&callee, call_type, tail, flags, self.at);
        self.arguments(ty, attributes, &mut call)?;
        call.attributes.merge_into_call(&attributes.function);
        if !self.lists.bundles.is_empty() {
            self.bundles(&callee)?;
        }
        let local = self.body.call(&callee, &mut call)?;
        drop(call);
        Ok((local, result))
    }

    #[inline]
    fn callee(&mut self) -> Result<Callee<'m>> {
        let callee = self.typed()?;
        let constant = self.scope.constants.get(callee.id.into());
        Ok(match constant {
            Some(Constant { contents: Contents::Symbol(symbol), .. }) => Callee::Symbol(symbol),
            Some(Constant { contents: Contents::Intrinsic(name), .. }) => {
                Callee::Intrinsic((*self.definitions.intrinsics[name as usize]).into())
            }
            _ if let Some((constant::ASSEMBLY, operands)) = constant.and_then(|own| own.record()) => {
                Callee::Assembly(self.inline_assembly(operands).ok_or_else(|| self.damaged("this is no assembly"))?)
            }
            _ => Callee::Pointer(self.value(callee)?),
        })
    }

    fn inline_assembly(&self, operands: &[u64]) -> Option<InlineAssembly<'m>> {
        let &[_, marks, length, ref rest @ ..] = operands else { return None };
        let (template, [_, constraints @ ..]) = rest.split_at_checked(length as usize)? else { return None };
        Some(InlineAssembly {
            text: text(template).into(),
            constraints: text(constraints).into(),
            is_intel_syntax: marks & INTEL_SYNTAX != 0,
            aligns_stack: marks & ALIGNS_STACK != 0,
            unwinds: (marks & UNWINDS != 0).then_some(self.at),
        })
    }

    /// Takes the arguments. Those for which the callee has no parameter come with their types.
    #[inline]
    fn arguments(&mut self, callee: &FunctionType, attributes: &List, call: &mut Call) -> Result<()> {
        let mut position = 0;
        while position < callee.parameters.len() || self.remaining() > 0 {
            let (id, ty) = match callee.parameters.get(position) {
                Some(&ty) => (self.relative()?, self.scope.types.ty(ty, self.at)?),
                None => {
                    let operand = self.typed()?;
                    (operand.id, self.type_of(operand)?)
                }
            };
            let passing = attributes.parameter(position);
            match ty {
                Ty::Value(ty) => call.add_argument(self.value_as(id, ty)?, passing),
                Ty::Metadata => {
                    let string = self.definitions.metadata.nodes.string(self.numbering.node(id.into()));
                    call.add_metadata_argument(string.map(Vec::from));
                }
                _ => call.add_aggregate_argument(self.layout(&ty)?, &self.leaves(id, &ty)?, passing, self.at)?,
            }
            position += 1;
        }
        Ok(())
    }

    /// Takes the records of operand bundles that have come ahead of the call.
    fn bundles(&mut self, callee: &Callee) -> Result<()> {
        for operands in std::mem::take(&mut self.lists.bundles).into_iter().filter(|_| !callee.ignores_bundles()) {
            self.lists.operands = operands;
            self.taken = 0;
            let tag = self.definitions.bundle_tags.get(self.number()? as usize);
            let bundle = self.body.bundle(tag.ok_or_else(|| self.damaged("there is no such bundle"))?, self.at)?;
            let token = self.typed_value()?;
            self.body.add_bundle(bundle, token);
        }
        Ok(())
    }
}
