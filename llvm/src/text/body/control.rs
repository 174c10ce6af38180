//! Phis, terminators and landing pads.

use super::BodyParser;
use crate::text::{literal, metadata};
use crate::translate::body::{Clause, Local, Switch, Tail};
use crate::translate::types::Ty;
use gisel::{Block, Location, Result, SymbolId, Type};

impl BodyParser<'_, '_> {
    pub fn phi(&mut self) -> Result<Local> {
        self.flags();
        let ty = self.ty()?;
        let phi = self.body.start_phi();
        while self.s.eat(b'[') {
            let local = self.operand(&ty)?;
            self.comma()?;
            let from = self.block()?;
            self.s.expect(b']')?;
            self.body.add_incoming(local, from);
            if !self.more() {
                break;
            }
        }
        self.body.phi(phi, &ty)
    }

    /// Takes what follows the `name` of a terminator.
    #[inline]
    pub fn terminator(&mut self, name: &[u8]) -> Result<Local> {
        match name {
            b"invoke" => return self.invoke(),
            b"callbr" => return self.callbr(),
            b"br" => self.branch()?,
            b"ret" => self.ret()?,
            b"switch" => self.switch()?,
            b"indirectbr" => self.indirect_branch()?,
            b"resume" => self.resume()?,
            _ => self.body.unreachable(),
        }
        Ok(Local::Nothing)
    }

    #[inline]
    pub fn branch(&mut self) -> Result<()> {
        if self.s.peek() == b'l' {
            let target = self.target()?;
            self.body.jump(target);
            return Ok(());
        }
        let condition = self.typed()?;
        self.comma()?;
        let yes = self.target()?;
        self.comma()?;
        let no = self.target()?;
        self.body.branch(condition, yes, no, metadata::profile(self.s), self.scope.definitions);
        Ok(())
    }

    fn ret(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let returned = if matches!(ty, Ty::Void) { Local::Nothing } else { self.operand(&ty)? };
        self.body.ret(&ty, returned)
    }

    fn switch(&mut self) -> Result<()> {
        let value = self.typed()?;
        self.comma()?;
        let mut switch = Switch::new(value, self.target()?);
        self.s.expect(b'[')?;
        while !self.s.eat(b']') {
            let start = self.s;
            let key = self.typed()?;
            self.comma()?;
            let target = self.target()?;
            self.body
                .add_case(&mut switch, key, target)
                .ok_or_else(|| start.expected("a constant of the switch's type"))?;
        }
        self.body.switch(switch);
        Ok(())
    }

    /// Takes `[label %a, label %b]`.
    fn targets(&mut self) -> Result<Vec<Block>> {
        let mut targets = Vec::new();
        self.s.expect(b'[')?;
        while !self.s.eat(b']') {
            targets.push(self.target()?);
            self.s.eat(b',');
        }
        Ok(targets)
    }

    fn indirect_branch(&mut self) -> Result<()> {
        let address = self.typed()?;
        self.comma()?;
        let targets = self.targets()?;
        self.body.indirect_branch(address, &targets);
        Ok(())
    }

    fn callbr(&mut self) -> Result<Local> {
        let result = self.call(Tail::Unmarked)?;
        self.s.expect_keyword("to")?;
        let fallthrough = self.target()?;
        let others = self.targets()?;
        self.body.assembly_branch(fallthrough, &others);
        Ok(result)
    }

    fn invoke(&mut self) -> Result<Local> {
        let invoke = self.body.start_invoke();
        let result = self.call(Tail::Unmarked)?;
        self.s.expect_keyword("to")?;
        let normal = self.target()?;
        self.s.expect_keyword("unwind")?;
        let unwind = self.target()?;
        self.body.invoke(invoke, normal, unwind);
        Ok(result)
    }

    fn resume(&mut self) -> Result<()> {
        let start = self.s;
        let ty = self.ty()?;
        let caught = self.operand(&ty)?;
        self.body.resume(caught).ok_or_else(|| start.expected("an exception"))
    }

    pub fn landing_pad(&mut self, at: Location) -> Result<Local> {
        let ty = self.ty()?;
        let caught = self.body.landing_pad(&ty, at)?;
        while let Some(clause) = self.clause()? {
            self.body.add_clause(clause);
        }
        Ok(caught)
    }

    /// Takes a clause of a landing pad, if one is next.
    fn clause(&mut self) -> Result<Option<Clause>> {
        let mut after = self.s;
        let word = after.word();
        // A block may have the name of a clause.
        if !matches!(word, b"cleanup" | b"catch" | b"filter") || after.peek() == b':' {
            return Ok(None);
        }
        self.s = after;
        Ok(Some(match word {
            b"cleanup" => Clause::Cleanup,
            b"catch" => Clause::Catch(self.type_description()?),
            _ => Clause::Filter(self.filter()?),
        }))
    }

    /// Takes the address of the description of an exception's type, which may be null.
    fn type_description(&mut self) -> Result<Option<SymbolId>> {
        self.s.expect_keyword("ptr")?;
        Ok(self.scope.sum(&mut self.s, Type::PTR, 0)?.symbol())
    }

    /// Takes the array of the types that a filter allows.
    fn filter(&mut self) -> Result<Vec<SymbolId>> {
        let mut allowed = Vec::new();
        self.ty()?;
        if self.s.eat(b'[') {
            let mut s = self.s;
            s.list(b']', |s| {
                allowed.extend(self.reading(s, Self::type_description)?);
                Ok(())
            })?;
            self.s = s;
        } else if !literal::undefined(&mut self.s) {
            self.s.expect_keyword("zeroinitializer")?;
        }
        Ok(allowed)
    }
}
