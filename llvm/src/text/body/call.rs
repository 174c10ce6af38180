//! Calls of functions, of intrinsics and of inline assembly.

use super::BodyParser;
use crate::text::attributes::convention;
use crate::text::tokens::{address_space, global_name, skip, skip_item};
use crate::translate::body::{Call, CallType, Callee, InlineAssembly, Local, RecordKind, Tail};
use crate::translate::types::Ty;
use gisel::{Error, Location, Result};

impl<'t> BodyParser<'_, 't> {
    /// Takes what follows `tail`, `musttail` or `notail`.
    #[inline]
    pub fn marked_call(&mut self, tail: Tail) -> Result<Local> {
        self.s.expect_keyword("call")?;
        self.call(tail)
    }

    /// Takes what follows the word `call`.
    pub fn call(&mut self, tail: Tail) -> Result<Local> {
        let flags = self.flags() | convention(&mut self.s)?.flags();
        let returns = self.scope.passing(&mut self.s)?;
        address_space(&mut self.s)?;
        let result = self.ty()?;
        let named_parameters = if self.s.peek() == b'(' { self.named_parameters()? } else { None };
        let at = self.s.location();
        let callee = self.callee()?;
        if let Callee::Intrinsic(name) = &callee
            && let Some(kind) = name.strip_prefix(b"llvm.dbg.").and_then(RecordKind::named)
            && self.body.is_described()
        {
            self.debug_operands(kind)?;
            self.scope.call_attributes(&mut self.s, &mut Default::default())?;
            return Ok(Local::Nothing);
        }
        let mut call =
            self.body.start_call(&callee, CallType { result: &result, returns, named_parameters }, tail, flags, at);
        self.arguments(&mut call, at)?;
        self.scope.call_attributes(&mut self.s, &mut call.attributes)?;
        if self.s.peek() == b'[' {
            self.bundles(&callee)?;
        }
        self.body.call(&callee, &mut call)
    }

    /// Takes the parameters of the callee's type, and counts them if it is variadic.
    fn named_parameters(&mut self) -> Result<Option<usize>> {
        let mut count = 0;
        let is_variadic = self.scope.parameters(&mut self.s, |_, _, _| {
            count += 1;
            Ok(())
        })?;
        Ok(is_variadic.then_some(count))
    }

    #[inline]
    fn callee(&mut self) -> Result<Callee<'t>> {
        Ok(if self.s.rest().starts_with(b"@llvm.") || self.s.rest().starts_with(b"@\"llvm.") {
            Callee::Intrinsic(global_name(&mut self.s)?)
        } else if self.s.peek() == b'@' {
            Callee::Symbol(self.scope.symbol(&mut self.s)?)
        } else if self.s.keyword("asm") {
            Callee::Assembly(self.inline_assembly()?)
        } else {
            Callee::Pointer(self.value(self.scope.layout().pointer())?)
        })
    }

    /// Takes what follows the word `asm`.
    fn inline_assembly(&mut self) -> Result<InlineAssembly<'t>> {
        let mut assembly = InlineAssembly::default();
        while self.s.peek() != b'"' {
            let start = self.s;
            match self.s.word() {
                b"sideeffect" => {}
                b"inteldialect" => assembly.is_intel_syntax = true,
                b"alignstack" => assembly.aligns_stack = true,
                b"unwind" => assembly.unwinds = Some(start.location()),
                _ => return Err(start.expected("the text of the assembly")),
            }
        }
        assembly.text = self.s.string()?;
        self.comma()?;
        assembly.constraints = self.s.string()?;
        Ok(assembly)
    }

    /// Takes the arguments of a callee that stands at `callee_at`.
    #[inline]
    fn arguments(&mut self, call: &mut Call, callee_at: Location) -> Result<()> {
        self.s.expect(b'(')?;
        let mut is_more = self.s.peek() != b')';
        while is_more {
            if self.s.keyword("...") {
                return Err(Error::unsupported("forwarding variable arguments is not supported").at(callee_at));
            }
            let at = self.s.location();
            let ty = self.ty()?;
            let passing = self.scope.passing(&mut self.s)?;
            match ty {
                Ty::Value(ty) => call.add_argument(self.value(ty)?, passing),
                Ty::Metadata => call.add_metadata_argument(self.metadata_argument()?),
                _ => {
                    let ty = self.aggregate_type(&ty)?;
                    call.add_aggregate_argument(ty, &self.leaves(ty)?, passing, at)?;
                }
            }
            is_more = self.s.eat(b',');
        }
        self.s.expect(b')')
    }

    /// Takes an argument that is metadata, and gives it if it is a string.
    fn metadata_argument(&mut self) -> Result<Option<Vec<u8>>> {
        let is_string = self.s.eat(b'!') && self.s.peek() == b'"';
        let string = if is_string { Some(self.s.string()?.into_owned()) } else { None };
        skip_item(&mut self.s, b')')?;
        Ok(string)
    }

    /// Takes `[ "NAME"(OPERANDS), ... ]`.
    fn bundles(&mut self, callee: &Callee) -> Result<()> {
        if callee.ignores_bundles() {
            return skip(&mut self.s);
        }
        self.s.expect(b'[')?;
        loop {
            let at = self.s.location();
            let bundle = self.body.bundle(&self.s.string()?, at)?;
            self.s.expect(b'(')?;
            let token = self.typed()?;
            self.s.expect(b')')?;
            self.body.add_bundle(bundle, token);
            if !self.s.eat(b',') {
                return self.s.expect(b']');
            }
        }
    }
}
