//! What an entry point does ahead of its own code: it gives variables the contents that their data cannot.

use super::Body;
use crate::entry::Entry;
use crate::module::Item;
use crate::words::Instruction;
use gisel::IntPredicate::Ult;
use gisel::shader::ShaderStage;
use gisel::{Align, Result, Type, emit};
use gisel_shader::opcodes::{InvocationOps, Memory};
use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashSet;

/// From this minor version on, an entry point lists all the variables that it uses, and not just inputs and outputs.
const LISTS_ALL: u32 = 4;

impl<'w> Body<'_, '_, 'w, '_> {
    pub(super) fn prologue(&mut self, entry: &Entry) -> Result<()> {
        let listed: FxHashSet<u32> = entry.interface.iter().copied().collect();
        let mut has_cleared = false;
        let head = self.r.binary.instructions.iter().take_while(|own| own.op != Op::Function);
        self.r.spend(head.clone().count() as u32 / 16)?;
        for own in head.filter(|own| own.op == Op::Variable) {
            let is_used =
                listed.contains(&own.id) || self.r.binary.minor < LISTS_ALL && own.operands.first() != Some(&OUTPUT);
            if is_used && matches!(self.r.items.get(own.id), Some(Item::Variable(_))) {
                has_cleared |= self.initialize(own, entry).map_err(|error| error.at(own.location))?;
            }
        }
        if has_cleared {
            self.b.barrier(Memory::Workgroup);
        }
        Ok(())
    }

    /// Gives `own` its first contents, and tells whether it is shared by the workgroup.
    fn initialize(&mut self, own: &Instruction<'w>, entry: &Entry) -> Result<bool> {
        self.b.set_location(own.location);
        let class = own.enumerant(0, "storage class", StorageClass::from_u32)?;
        match (class, own.operands.get(1), entry.point.threads) {
            (StorageClass::Workgroup, Some(_), Some(threads)) => {
                self.clear(own, threads.into_iter().fold(1, u32::saturating_mul))?;
                return Ok(true);
            }
            (StorageClass::Private, Some(_), _) if self.r.plain_initializer(own)?.is_some() => {}
            (StorageClass::Private | StorageClass::Output, Some(&initializer), _) if self.is_wanted(own) => {
                self.store_value(own.id, initializer)?;
            }
            // The next stage may declare an input that this one never writes.
            (StorageClass::Output, None, _) if entry.point.stage == ShaderStage::Vertex => self.mention(own)?,
            _ => {}
        }
        Ok(false)
    }

    /// Whether the initializer of `own` has to be written. naga gives zeros to builtins, which is also what an output
    /// starts with, and writing a whole block of them would give the stage builtins that it does not use.
    fn is_wanted(&self, own: &Instruction) -> bool {
        let initializer = self.r.constant(own.operands[1]);
        let is_zero = initializer.is_ok_and(|own| matches!(own.form, crate::constants::Form::Zero));
        !is_zero || self.r.annotations.get(own.id).location.is_some()
    }

    /// Makes each located part of the output `own` one of the stage's.
    fn mention(&mut self, own: &Instruction) -> Result<()> {
        let (_, ty) = self.r.contents(own)?;
        let members = match &ty.kind {
            crate::types::Kind::Struct(fields) => (0..fields.len())
                .filter(|&at| self.r.annotations.member(ty.id, at).builtin.is_none())
                .map(Some)
                .collect(),
            _ => Vec::from_iter(self.r.annotations.get(own.id).location.map(|_| None)),
        };
        for member in members {
            let symbol = self.r.variable(own, member)?;
            let b = &mut self.b;
            emit!(b, load(Type::I8, address_of(symbol), Align::ONE));
        }
        Ok(())
    }

    /// Fills `own` with zeros, which the `threads` invocations of the workgroup do together.
    fn clear(&mut self, own: &Instruction, threads: u32) -> Result<()> {
        let words = self.r.contents(own)?.1.size.div_ceil(4) as u32;
        let symbol = self.r.variable(own, None)?;
        let first = self.b.local_index();
        if words > 0 {
            self.b.repeat(&[first], |b, index| {
                let offset = emit!(b, mul(zext(Type::I64, umin(index[0], words - 1)), 4));
                emit!(b, store(int(Type::I32, 0), ptr_add(address_of(symbol), offset), Align::of(Type::I32)));
                let next = b.add(index[0], threads);
                (b.icmp(Ult, next, words), vec![next])
            });
        }
        Ok(())
    }
}

const OUTPUT: u32 = StorageClass::Output as u32;
