//! Phis, terminators and landing pads.

use super::BodyParser;
use crate::bitcode::codes::{constant, inst};
use crate::translate::body::{Clause, Local, Switch};
use crate::translate::nodes::signed;
use crate::translate::types::Ty;
use gisel::{Result, Type, Value};

impl BodyParser<'_> {
    pub fn phi(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let phi = self.body.start_phi();
        // A last operand that has no partner holds flags.
        while self.remaining() >= 2 {
            let id = self.next_value.wrapping_sub(signed(self.number()?) as u32);
            let local = self.operand(id, &ty)?;
            let from = self.block()?;
            self.body.add_incoming(local, from);
        }
        let merged = self.body.phi(phi, &ty)?;
        self.define(merged, ty)
    }

    #[inline]
    pub fn branch(&mut self) -> Result<()> {
        self.is_block_over = true;
        let yes = self.number()?;
        let Some(no) = self.optional() else {
            let target = self.block_numbered(yes)?;
            self.body.jump(target);
            return Ok(());
        };
        let condition = self.relative()?;
        let condition = self.value_as(condition, Type::I1)?;
        let yes = self.block_numbered(yes)?;
        let no = self.block_numbered(no)?;
        self.body.branch(condition, yes, no, self.lists.attachments.profile(self.count), self.definitions);
        Ok(())
    }

    /// Takes a terminator that is no call.
    pub fn terminator(&mut self, code: u32) -> Result<()> {
        self.is_block_over = true;
        match code {
            inst::RET if self.remaining() == 0 => self.body.ret(&Ty::Void, Local::Nothing)?,
            inst::RET => {
                let (returned, ty) = self.typed_operand()?;
                self.body.ret(&ty, returned)?;
            }
            inst::SWITCH => self.switch()?,
            inst::INDIRECT_BR => {
                let address = self.value_after_type()?;
                let targets: Vec<_> = (0..self.remaining()).map(|_| self.block()).collect::<Result<_>>()?;
                self.body.indirect_branch(address, &targets);
            }
            inst::RESUME => {
                let (caught, _) = self.typed_operand()?;
                self.body.resume(caught).ok_or_else(|| self.damaged("this is no exception"))?;
            }
            _ => self.body.unreachable(),
        }
        Ok(())
    }

    /// Takes a type and then a value of it.
    pub fn value_after_type(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        let id = self.relative()?;
        self.value_as(id, ty)
    }

    fn switch(&mut self) -> Result<()> {
        let value = self.value_after_type()?;
        let mut switch = Switch::new(value, self.block()?);
        while let Some(key) = self.optional() {
            let key = self.constant_value(key)?;
            let target = self.block()?;
            self.body
                .add_case(&mut switch, key, target)
                .ok_or_else(|| self.damaged("this is no case of the switch"))?;
        }
        self.body.switch(switch);
        Ok(())
    }

    pub fn landing_pad(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let caught = self.body.landing_pad(&ty, self.at)?;
        if self.number()? != 0 {
            self.body.add_clause(Clause::Cleanup);
        }
        for _ in 0..self.number()? {
            let is_filter = self.number()? != 0;
            let id = self.relative()?.into();
            let clause = match self.scope.constant(id, self.at)?.record() {
                _ if !is_filter => Clause::Catch(self.scope.symbol(id, self.at)?),
                Some((constant::AGGREGATE, allowed)) => {
                    let symbols = allowed.iter().filter_map(|&id| self.scope.symbol(id, self.at).transpose());
                    Clause::Filter(symbols.collect::<Result<_>>()?)
                }
                _ => Clause::Filter(Vec::new()),
            };
            self.body.add_clause(clause);
        }
        self.define(caught, ty)
    }
}
