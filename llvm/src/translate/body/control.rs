//! Phis, branches and returns.

use super::{Body, Local};
use crate::translate::attributes::Hook;
use crate::translate::metadata::{self, Metadata, Node};
use crate::translate::types::Ty;
use gisel::generic::{G_BRINDIRECT, G_CONSTANT, G_ICMP, G_SWITCH};
use gisel::{Block, Function, IntPredicate, Operand, Result, Type, Value};

/// A phi, which takes its incoming values one at a time.
pub struct Phi {
    block: Block,
}

/// A switch, which takes its cases one at a time.
pub struct Switch {
    value: Value,
    operands: Vec<Operand>,
}

impl Switch {
    pub fn new(value: Value, default: Block) -> Switch {
        Switch { value, operands: vec![value.into(), Operand::Block(default)] }
    }
}

impl Body<'_> {
    /// Starts a phi. Until it ends, a constant that needs instructions gets them in the entry block, which dominates
    /// every predecessor.
    #[inline]
    pub fn start_phi(&mut self) -> Phi {
        let block = self.b.current_block();
        self.phis += 1;
        self.scratch.incoming.clear();
        self.b.reopen(Function::ENTRY);
        if let Some(last) = self.b.function().last(Function::ENTRY).filter(|_| self.is_described()) {
            self.b.set_location(self.b.function().location(last));
        }
        Phi { block }
    }

    /// LLVM lists a predecessor once for each of its edges, and gMIR lists it once.
    #[inline]
    pub fn add_incoming(&mut self, local: Local, from: Block) {
        self.scratch.named_by.resize(self.b.function().block_count(), 0);
        if std::mem::replace(&mut self.scratch.named_by[from.index()], self.phis) == self.phis {
            return;
        }
        if let Local::Value(value) = local {
            self.scratch.incoming.push((value, from));
        } else {
            let values = self.values(local);
            self.scratch.incoming.extend(values.into_iter().map(|value| (value, from)));
        }
    }

    /// Ends a phi. An aggregate gets one for each of its leaves.
    #[inline]
    pub fn phi(&mut self, phi: Phi, ty: &Ty) -> Result<Local> {
        self.b.switch_to(phi.block);
        self.b.set_location(self.at);
        if let &Ty::Value(ty) = ty {
            return Ok(Local::Value(self.b.phi(ty, &self.scratch.incoming)));
        }
        let types = self.leaf_types(ty)?;
        let mut values = Vec::new();
        for (leaf, &ty) in types.iter().enumerate() {
            let incoming: Vec<_> = self.scratch.incoming.iter().copied().skip(leaf).step_by(types.len()).collect();
            values.push(self.b.phi(ty, &incoming));
        }
        Ok(self.group(ty, &values))
    }

    #[inline]
    pub fn jump(&mut self, target: Block) {
        self.b.br(target);
    }

    /// A conditional branch, which may have a `prof` attachment for its `profile`.
    #[inline]
    pub fn branch(&mut self, condition: Value, yes: Block, no: Block, profile: Option<Node>, metadata: &dyn Metadata) {
        let expected = profile.and_then(|profile| metadata::expectation(metadata, profile));
        let expected = expected.or_else(|| self.expected_outcome(condition));
        self.b.brcond_expecting(condition, yes, no, expected);
    }

    /// What an `llvm.expect` in this block says of `condition`, which is its value or compares that with a constant.
    fn expected_outcome(&self, condition: Value) -> Option<bool> {
        let (value, number, _) = self.expected.filter(|own| own.2 == self.b.current_block())?;
        let function = self.b.function();
        if condition == value {
            return Some(number != 0);
        }
        let compare = function.definition(condition).filter(|&inst| function.opcode(inst) == G_ICMP)?;
        match G_ICMP::operands(function, compare, false) {
            (predicate @ (IntPredicate::Eq | IntPredicate::Ne), x, y) if x == value => {
                Some((function.small_constant(y)? == number) == (predicate == IntPredicate::Eq))
            }
            _ => None,
        }
    }

    /// Gives `None` unless `key` is a constant of the switch's type.
    #[inline]
    pub fn add_case(&self, switch: &mut Switch, key: Value, target: Block) -> Option<()> {
        let function = self.b.function();
        let constant = function.definition(key)?;
        if function.opcode(constant) != G_CONSTANT || self.ty(key) != self.ty(switch.value) {
            return None;
        }
        switch.operands.extend([function.operands(constant)[0], Operand::Block(target)]);
        Some(())
    }

    pub fn switch(&mut self, switch: Switch) {
        self.b.push(G_SWITCH, &[], &switch.operands);
    }

    pub fn indirect_branch(&mut self, address: Value, targets: &[Block]) {
        let mut operands = vec![address.into()];
        operands.extend(targets.iter().copied().map(Operand::Block));
        self.b.push(G_BRINDIRECT, &[], &operands);
    }

    /// Ends the block of a `callbr`. A statement with no instructions always falls through.
    pub fn assembly_branch(&mut self, fallthrough: Block, others: &[Block]) {
        let cases: Vec<(i64, Block)> = (1..).zip(others.iter().copied()).collect();
        let taken = self.taken_label.take().unwrap_or_else(|| self.b.int(Type::I32, 0));
        self.b.switch(taken, fallthrough, &cases);
    }

    #[inline]
    pub fn ret(&mut self, ty: &Ty, returned: Local) -> Result<()> {
        if !std::mem::take(&mut self.has_exited) {
            self.call_hooks(Hook::Exit);
        }
        if let Local::Value(value) = returned {
            self.b.ret_with([(value, self.returns)]);
            return Ok(());
        }
        let values = self.values(returned);
        let passings = self.results(ty, self.returns)?.into_iter().map(|(_, passing)| passing);
        self.b.ret_with(values.into_iter().zip(passings));
        Ok(())
    }

    pub fn unreachable(&mut self) {
        self.b.unreachable();
    }
}
