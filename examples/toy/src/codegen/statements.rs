//! Statements. The builder's variables spare them all thought of phis.

use super::{Generator, WORD, is_builtin, signature};
use crate::syntax::{Error, Expression, Kind, Result, Statement};
use gisel::{Align, Block, IntPredicate, emit};

impl<'a> Generator<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement]) -> Result<()> {
        let outer = self.locals.len();
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        self.locals.truncate(outer);
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<()> {
        match statement {
            Statement::Let(name, initializer) => {
                let value = self.expression(initializer)?;
                self.declare(name, value);
            }
            Statement::Assign(target, source) => self.assign(target, source)?,
            Statement::If(condition, then, otherwise) => {
                let [yes, no, after] = [(); 3].map(|()| self.b.new_block());
                self.branch(condition, yes, no)?;
                self.arm(yes, then, after)?;
                self.arm(no, otherwise, after)?;
                self.b.switch_to(after);
            }
            Statement::While(condition, statements) => {
                let [head, body, after] = [(); 3].map(|()| self.b.new_block());
                self.b.br(head);
                self.b.switch_to(head);
                self.branch(condition, body, after)?;
                self.arm(body, statements, head)?;
                self.b.switch_to(after);
            }
            Statement::Return(result) => {
                self.leave(result)?;
                let unreachable = self.b.new_block();
                self.b.switch_to(unreachable);
            }
            Statement::Evaluate(expression) => _ = self.expression(expression)?,
        }
        Ok(())
    }

    /// Only `nil` and 0 are false, and they are the words 0 and 1.
    fn branch(&mut self, condition: &Expression, yes: Block, no: Block) -> Result<()> {
        let (value, b) = (self.expression(condition)?, &mut self.b);
        emit!(b, brcond(icmp(IntPredicate::Ugt, value, 1), yes, no));
        Ok(())
    }

    fn arm(&mut self, start: Block, statements: &'a [Statement], next: Block) -> Result<()> {
        self.b.switch_to(start);
        self.block(statements)?;
        self.b.br(next);
        Ok(())
    }

    fn assign(&mut self, target: &Expression, source: &Expression) -> Result<()> {
        if let Kind::Name(name) = &target.kind
            && let Some(variable) = self.local(name)
        {
            let value = self.expression(source)?;
            self.b.set_variable(variable, value);
            return Ok(());
        }
        // The source may collect, and this address then follows its array.
        let address = self.address(target)?;
        let value = self.expression(source)?;
        self.b.store(value, address, Align::of(WORD));
        Ok(())
    }

    fn leave(&mut self, result: &Expression) -> Result<()> {
        match &result.kind {
            _ if self.is_top_level => return Err(Error::at(result.place, "only a function can return")),
            Kind::Call(name, arguments) if !is_builtin(name, arguments.len()) => {
                let (callee, values) = self.prepare_call(result.place, name, arguments)?;
                self.b.tail_call(&signature(arguments.len()), callee, &values);
            }
            _ => {
                let value = self.expression(result)?;
                self.b.ret(&[value]);
            }
        }
        Ok(())
    }
}
