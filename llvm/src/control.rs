//! Phis, branches and returns.

use crate::attributes::Hook;
use crate::body::{Body, Local};
use crate::types::Ty;
use gisel::generic::{G_BRINDIRECT, G_CONSTANT, G_SWITCH};
use gisel::*;

impl Body<'_, '_> {
    pub fn phi(&mut self) -> Result<Local> {
        self.flags();
        self.b.set_flags(Flags::empty());
        let (mark, ty, here) = (self.s.offset(), self.ty()?, self.b.current_block());
        let mut incoming = std::mem::take(&mut self.scratch.incoming);
        incoming.clear();
        // A constant that needs instructions gets them in the entry block, which dominates every predecessor.
        self.b.reopen(Function::ENTRY);
        while self.s.eat(b'[') {
            let (local, (), from, ()) = (self.operand(&ty)?, self.s.expect(b',')?, self.block()?, self.s.expect(b']')?);
            // LLVM lists a predecessor once for each of its edges.
            self.scratch.named_by.resize(self.b.function().block_count(), 0);
            match local {
                _ if std::mem::replace(&mut self.scratch.named_by[from.index()], mark) == mark => {}
                Local::Value(value) => incoming.push((value, from)),
                _ => incoming.extend(self.values(local).into_iter().map(|value| (value, from))),
            }
            if !self.more() {
                break;
            }
        }
        self.b.switch_to(here);
        let local = if let Ty::Value(ty) = ty {
            Local::Value(self.b.phi(ty, &incoming))
        } else {
            let types = self.leaf_types(&ty)?;
            let column = |at: usize| incoming.iter().copied().skip(at).step_by(types.len()).collect::<Vec<_>>();
            let values: Vec<Value> = types.iter().enumerate().map(|(at, &ty)| self.b.phi(ty, &column(at))).collect();
            self.group(&ty, &values)
        };
        self.scratch.incoming = incoming;
        Ok(local)
    }

    #[inline]
    pub fn branch(&mut self) -> Result<()> {
        if self.s.peek() == b'l' {
            return self.target().map(|target| self.b.br(target));
        }
        let (condition, (), yes, (), no) =
            (self.typed()?, self.s.expect(b',')?, self.target()?, self.s.expect(b',')?, self.target()?);
        self.b.brcond_expecting(condition, yes, no, self.expectation());
        Ok(())
    }

    #[inline]
    pub fn terminator(&mut self, word: &[u8]) -> Result<()> {
        match word {
            b"br" => self.branch()?,
            b"ret" => {
                let (ty, passing) = (self.ty()?, self.returns);
                let local = if matches!(ty, Ty::Void) { Local::Nothing } else { self.operand(&ty)? };
                if !std::mem::take(&mut self.has_exited) {
                    self.call_hooks(Hook::Exit);
                }
                if let Local::Value(value) = local {
                    self.b.ret_with([(value, passing)]);
                } else {
                    let (values, results) = (self.values(local), self.results(&ty, passing)?);
                    self.b.ret_with(values.into_iter().zip(results.into_iter().map(|result| result.1)));
                }
            }
            b"switch" => {
                let (value, (), default, ()) =
                    (self.typed()?, self.s.expect(b',')?, self.target()?, self.s.expect(b'[')?);
                let mut operands = vec![value.into(), Operand::Block(default)];
                while !self.s.eat(b']') {
                    let (start, key) = (self.s, self.typed()?);
                    let function = self.b.function();
                    let constant = function
                        .definition(key)
                        .filter(|&inst| function.opcode(inst) == G_CONSTANT && function.ty(key) == function.ty(value));
                    operands.push(
                        function.operands(constant.ok_or_else(|| start.expected("a constant of the switch's type"))?)
                            [0],
                    );
                    operands.push(Operand::Block(self.s.expect(b',').and_then(|()| self.target())?));
                }
                self.b.push(G_SWITCH, &[], &operands);
            }
            b"indirectbr" => {
                let mut operands = vec![(self.typed()?, self.s.expect(b',')?, self.s.expect(b'[')?).0.into()];
                while !self.s.eat(b']') {
                    operands.push(Operand::Block(self.target()?));
                    self.s.eat(b',');
                }
                self.b.push(G_BRINDIRECT, &[], &operands);
            }
            b"resume" => self.resume()?,
            _ => self.b.unreachable(),
        }
        Ok(())
    }
}
