//! `invoke`, `landingpad` and `resume`, and `callbr`.

use crate::body::{Body, Local};
use crate::constant;
use gisel::generic::{G_CALL, G_FILTER};
use gisel::text::Scanner;
use gisel::*;

impl Body<'_, '_> {
    pub fn invoke(&mut self) -> Result<Local> {
        let block = self.b.current_block();
        let before = self.b.function().last(block);
        let local = self.call(Flags::empty())?;
        let ((), normal, (), unwind) =
            (self.s.expect_keyword("to")?, self.target()?, self.s.expect_keyword("unwind")?, self.target()?);
        let (last, b) = (self.b.function().last(block), &mut self.b);
        b.set_flags(Flags::empty());
        if last != before && last.is_some_and(|last| b.function().opcode(last) == G_CALL) {
            b.set_flags(Flags::LIKELY);
            b.invoke(normal, unwind);
        } else {
            // An intrinsic throws nothing, but the phis of the pad still name this block.
            emit!(b, brcond(int(Type::I1, 1), normal, unwind));
        }
        Ok(local)
    }

    /// Assembly can only jump to its own labels, so it always falls through.
    pub fn callbr(&mut self) -> Result<Local> {
        let local = self.call(Flags::empty())?;
        let ((), normal, (), mut others) =
            (self.s.expect_keyword("to")?, self.target()?, self.s.expect(b'[')?, Vec::new());
        while !self.s.eat(b']') {
            others.push((others.len() as i64 + 1, self.target()?));
            self.s.eat(b',');
        }
        let b = &mut self.b;
        emit!(b, switch(int(Type::I32, 0), normal, &others));
        Ok(local)
    }

    pub fn landing_pad(&mut self, start: Scanner) -> Result<Local> {
        let (m, ty) = (self.m, self.ty()?);
        let personality =
            self.personality.ok_or_else(|| start.error("a function with a landing pad needs a personality"))?;
        if self.leaf_types(&ty)? != [Type::PTR, Type::I32] {
            return Err(Error::unsupported("a landing pad must give `{ ptr, i32 }`").at(start.location()));
        }
        let (exception, selector) = self.b.landingpad(personality);
        let symbol = |s: &mut Scanner| {
            s.expect_keyword("ptr").and_then(|()| constant::address(m, s, Type::PTR, 0)).map(|sum| sum.symbol)
        };
        loop {
            // A block may have the name of a clause.
            let mut after = self.s;
            match (after.word(), after.peek() == b':') {
                (b"cleanup", false) => self.b.cleanup(),
                (b"catch", false) => match symbol(&mut after)? {
                    Some(symbol) => self.b.catch(symbol),
                    None => self.b.catch_all(),
                },
                (b"filter", false) => {
                    let (_, mut allowed) = (m.types.parse(&mut after)?, Vec::new());
                    if after.eat(b'[') {
                        after.list(b']', |s| symbol(s).map(|own| allowed.extend(own.map(Operand::Symbol))))?;
                    } else if !after.keyword("undef") && !after.keyword("poison") {
                        after.expect_keyword("zeroinitializer")?;
                    }
                    self.b.push(G_FILTER, &[], &allowed);
                }
                _ => return Ok(self.group(&ty, &[exception, selector])),
            }
            self.s = after;
        }
    }

    pub fn resume(&mut self) -> Result<()> {
        let (start, local) = (self.s, self.ty().and_then(|ty| self.operand(&ty))?);
        let exception = *self.values(local).first().ok_or_else(|| start.expected("an exception"))?;
        self.b.resume(exception);
        self.b.unreachable();
        Ok(())
    }

    /// `llvm.eh.typeid.for`, whose argument is a symbol or null.
    pub fn type_id(&mut self, description: Value) -> Value {
        let function = self.b.function();
        match function.floating(description).and_then(|inst| function.operands(inst).first()) {
            Some(&Operand::Symbol(symbol)) => self.b.type_id(symbol),
            Some(Operand::Immediate(0)) => self.b.int(Type::I32, 1),
            _ => self.b.fail(Error::invalid("`llvm.eh.typeid.for` needs a symbol")),
        }
    }
}
