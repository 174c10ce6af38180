//! Blocks, branches, phis and calls.
//!
//! A block is read once a branch to it has been, so all that dominates it is known, and what nothing reaches is left
//! out. The merge instructions only matter for convergence: a block belongs to an iteration of its loop until the
//! merge.

use super::{Body, Leaves};
use crate::constants::Form;
use crate::words::Instruction;
use gisel::{Block, Error, Function, Result, Value};
use gisel_shader::opcodes::InvocationOps;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Default)]
pub struct Flow<'a, 'w> {
    /// The number of each label's block.
    numbers: FxHashMap<u32, usize>,
    blocks: Vec<Source<'a, 'w>>,
    pending: BinaryHeap<Reverse<usize>>,
    phis: Vec<(&'a Instruction<'w>, Leaves)>,
}

struct Source<'a, 'w> {
    /// Its instructions after the label.
    code: &'a [Instruction<'w>],
    /// Its block of gMIR, once a branch leads there.
    block: Option<Block>,
    /// The convergence token that it is entered with.
    token: Option<Value>,
}

impl<'a, 'w> Body<'_, 'a, 'w, '_> {
    /// Reads the blocks of the function whose instructions are `code`, and jumps to the first.
    pub(super) fn blocks(&mut self, code: &'a [Instruction<'w>]) -> Result<()> {
        for own in code.chunk_by(|_, next| next.op != Op::Label).skip(1) {
            self.flow.numbers.insert(own[0].id, self.flow.blocks.len());
            self.flow.blocks.push(Source { code: &own[1..], block: None, token: None });
        }
        let first = code.iter().find(|own| own.op == Op::Label);
        let first = first.ok_or_else(|| Error::unsupported("this function has no body, and a shader is not linked"))?;
        self.token = self.r.survey.has_waves.then(|| self.b.convergence_entry());
        let first = self.target(first.id)?;
        self.b.br(first);
        while let Some(Reverse(number)) = self.flow.pending.pop() {
            self.block(number)?;
        }
        for (own, leaves) in std::mem::take(&mut self.flow.phis) {
            self.complete_phi(own, &leaves).map_err(|error| error.at(own.location))?;
        }
        Ok(())
    }

    fn source(&mut self, label: u32) -> Result<(usize, &mut Source<'a, 'w>)> {
        let number = self
            .flow
            .numbers
            .get(&label)
            .ok_or_else(|| Error::invalid(format!("%{label} is no block of this function")))?;
        Ok((*number, &mut self.flow.blocks[*number]))
    }

    /// The block of `label`, which a branch in the current one leads to.
    fn target(&mut self, label: u32) -> Result<Block> {
        if let Some(block) = self.source(label)?.1.block {
            return Ok(block);
        }
        let (block, token) = (self.b.new_block(), self.token);
        let (number, source) = self.source(label)?;
        source.block = Some(block);
        source.token = source.token.or(token);
        self.flow.pending.push(Reverse(number));
        Ok(block)
    }

    fn block(&mut self, number: usize) -> Result<()> {
        let Source { code, block, token } = self.flow.blocks[number];
        self.b.switch_to(block.unwrap_or(Function::ENTRY));
        self.token = token;
        for own in code.iter().filter(|own| own.op == Op::Phi) {
            self.begin_phi(own).map_err(|error| error.at(own.location))?;
        }
        if let Some((outer, merge)) = token.zip(code.iter().find(|own| own.op == Op::LoopMerge)) {
            let after = merge.word(0).and_then(|label| self.source(label)).map_err(|error| error.at(merge.location))?;
            after.1.token = token;
            self.b.converge(outer);
            self.token = Some(self.b.convergence_loop());
        }
        code.iter().try_for_each(|own| self.instruction(own).map_err(|error| error.at(own.location)))
    }

    fn begin_phi(&mut self, own: &'a Instruction<'w>) -> Result<()> {
        self.b.set_location(own.location);
        let leaves: Leaves = self.r.ty(own.ty)?.leaf_types()?.into_iter().map(|ty| self.b.phi(ty, &[])).collect();
        self.flow.phis.push((own, leaves.clone()));
        self.define(own, leaves).map(drop)
    }

    fn complete_phi(&mut self, own: &Instruction, phis: &[Value]) -> Result<()> {
        let ty = self.r.ty(own.ty)?;
        let mut incoming = vec![Vec::new(); phis.len()];
        for &[id, label] in own.operands.as_chunks().0 {
            let Some(from) = self.source(label)?.1.block else { continue };
            self.b.reopen(from);
            let leaves = self.leaves(id)?;
            self.check_leaves(&ty, &leaves)?;
            incoming.iter_mut().zip(leaves).for_each(|(list, leaf)| list.push((leaf, from)));
        }
        phis.iter().zip(incoming).for_each(|(&phi, incoming)| self.b.set_incoming(phi, &incoming));
        Ok(())
    }

    /// Ties what comes next to the iteration of the loop that this block is in.
    pub(super) fn converge(&mut self) {
        if let Some(token) = self.token {
            self.b.converge(token);
        }
    }

    pub(super) fn control(&mut self, own: &Instruction) -> Result<bool> {
        match own.op {
            Op::Phi | Op::LoopMerge | Op::SelectionMerge | Op::Line | Op::NoLine | Op::Nop | Op::AssumeTrueKHR => {}
            Op::Undef => {
                let leaves = self.plain(&*self.r.ty(own.ty)?, Form::Undefined)?;
                return self.define(own, leaves);
            }
            Op::Branch => {
                let to = self.target(own.word(0)?)?;
                self.b.br(to);
            }
            Op::BranchConditional => {
                let [condition, yes, no] = own.words()?;
                let (condition, yes, no) = (self.value(condition)?, self.target(yes)?, self.target(no)?);
                self.b.brcond(condition, yes, no);
            }
            Op::Switch => self.switch(own)?,
            Op::Return => self.b.ret(&[]),
            Op::ReturnValue => {
                let leaves = self.leaves(own.word(0)?)?;
                self.b.ret(&leaves);
            }
            Op::Unreachable => self.b.unreachable(),
            Op::FunctionCall => return self.call(own),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn switch(&mut self, own: &Instruction) -> Result<()> {
        let [selector, default] = own.words()?;
        let (selector, default) = (self.value(selector)?, self.target(default)?);
        let mut cases = Vec::new();
        for case in own.rest(2).chunks(1 + self.b.ty(selector).bits().div_ceil(32) as usize) {
            let (key, label) = match *case {
                [key, label] if self.b.ty(selector).bits() <= 32 => (key.into(), label),
                [low, high, label] => (i64::from(high) << 32 | i64::from(low), label),
                _ => return Err(Error::invalid("the last case of this switch has no target")),
            };
            cases.push((key, self.target(label)?));
        }
        if cases.is_empty() {
            self.b.br(default)
        } else {
            self.b.switch(selector, default, &cases)
        }
        Ok(())
    }

    fn call(&mut self, own: &Instruction) -> Result<bool> {
        let id = own.word(0)?;
        let mut arguments = Vec::new();
        for &argument in own.rest(1) {
            arguments.extend(self.leaves(argument)?);
        }
        let symbol = match self.r.symbols.get(&(id, None)) {
            _ if !matches!(self.r.item(id)?, crate::module::Item::Function(_)) => {
                return Err(Error::invalid(format!("%{id} is not a function")));
            }
            Some(&symbol) => symbol,
            None => {
                let name = self.r.annotations.get(id).name.as_deref().map_or_else(|| format!("_{id}"), str::to_owned);
                let symbol = self.r.symbol(&name, own);
                self.r.module[symbol].linkage = gisel::Linkage::Internal;
                self.r.callees.push((id, symbol));
                *self.r.symbols.entry((id, None)).or_insert(symbol)
            }
        };
        let callee = self.b.address_of(symbol);
        let returns = self.r.ty(own.ty)?.leaf_types()?;
        self.converge();
        let results = self.b.call(callee, &arguments, &returns);
        self.define(own, results)
    }
}
