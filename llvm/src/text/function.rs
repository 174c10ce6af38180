//! The first line of a function's definition or declaration.

use super::entities::Entity;
use super::tokens::global_name;
use super::{Parser, Scope, attributes, metadata, symbol};
use crate::translate::function::{Signature, is_intrinsic};
use crate::translate::symbol::{Declaration, Properties};
use crate::translate::types::Ty;
use gisel::text::Scanner;
use gisel::{Location, Passing, Result};
use std::borrow::Cow;
use std::ops::Range;

/// The offsets of the parts of a function that are read with its body.
pub struct Parts {
    pub result: usize,
    /// The routine may be declared further down, so it is looked up then.
    pub personality: Option<usize>,
    pub body: Range<usize>,
}

/// A function up to the end of its parameters. This much of each can be read at once, on any thread.
pub struct Prototype<'t> {
    has_body: bool,
    declaration: Declaration,
    signature: Signature,
    /// The offset of its result type.
    result: usize,
    name: Cow<'t, [u8]>,
    after: Scanner<'t>,
}

impl<'m, 't> Scope<'m, 't> {
    /// Takes a list of parameters, and tells whether it ends in `...`. `each` is called where a parameter's name is or
    /// would be, and may take it.
    pub fn parameters(
        &self,
        s: &mut Scanner<'t>,
        mut each: impl FnMut(&mut Scanner<'t>, Ty<'m>, Passing) -> Result<()>,
    ) -> Result<bool> {
        let mut is_variadic = false;
        s.expect(b'(')?;
        s.list(b')', |s| {
            is_variadic = s.keyword("...");
            if is_variadic {
                return Ok(());
            }
            let ty = self.ty(s)?;
            let passing = self.passing(s)?;
            let name = s.offset();
            each(s, ty, passing)?;
            if s.offset() == name && s.peek() == b'%' {
                s.name(b'%')?;
            }
            Ok(())
        })?;
        Ok(is_variadic)
    }

    pub fn prototype(&self, mut after: Scanner<'t>) -> Result<Prototype<'t>> {
        let s = &mut after;
        let has_body = s.word() == b"define";
        // What is attached to a declaration stands here, and asks for nothing unless it is refused.
        while s.peek() == b'!' {
            metadata::symbol_attachment(s)?;
        }
        let declaration = symbol::declaration(s)?;
        let convention = attributes::convention(s)?;
        let returns = self.passing(s)?;
        let result = s.offset();
        self.ty(s)?;
        let name = global_name(s)?;
        let mut parameters = Vec::new();
        self.parameters(s, |_, _, passing| {
            parameters.push(passing);
            Ok(())
        })?;
        let signature = Signature { convention, returns, parameters };
        Ok(Prototype { has_body, declaration, signature, result, name, after })
    }

    /// Takes what follows the word `personality`, and gives the offset of the routine unless that is null.
    fn personality(&self, s: &mut Scanner) -> Result<Option<usize>> {
        self.ty(s)?;
        if s.keyword("null") {
            return Ok(None);
        }
        let routine = s.offset();
        global_name(s)?;
        Ok(Some(routine))
    }
}

impl<'t> Parser<'t> {
    /// Takes the rest of a function, but passes over its body.
    pub(super) fn function(&mut self, prototype: Prototype<'t>, entity: &Entity) -> Result<()> {
        let Prototype { has_body, declaration, signature, result, name, after: mut s } = prototype;
        let id = if is_intrinsic(&name) {
            let handle = self.scope().extension_type(&mut s.at(result))?;
            self.translator.declare_intrinsic(&name, handle, Location::at(result))?;
            None
        } else {
            Some(self.translator.declare(&name, &declaration, entity.location())?)
        };
        let mut attributes = None;
        let mut properties = Properties::default();
        let mut personality = None;
        loop {
            self.scope().symbol_attributes(&mut s, &mut attributes)?;
            if s.keyword("personality") {
                personality = self.scope().personality(&mut s)?;
            } else if s.offset() >= entity.end || !symbol::property(&mut s, &name, &mut properties)? {
                break;
            }
        }
        if s.offset() < entity.end && s.peek().is_ascii_lowercase() {
            return Err(s.error(format!("there is no attribute `{}`", s.peek_word().escape_ascii())));
        }
        let body = s.offset()..entity.end;
        if has_body {
            s.expect(b'{')?;
        } else {
            entity.expect_end(&s)?;
        }
        if let Some(id) = id {
            let attributes = attributes.unwrap_or_default();
            self.translator.add_function(id, &declaration, signature, attributes, properties, has_body)?;
            self.functions.resize_with(id.index(), || None);
            self.functions.push(Some(Parts { result, personality, body }));
        }
        Ok(())
    }
}
