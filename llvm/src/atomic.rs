//! Atomic instructions. One that is less aligned than its size cannot be one machine instruction, and calls libatomic.

use crate::attributes::alignment;
use crate::body::{Body, Local};
use gisel::{Align, AtomicOp, Builder, Ordering, Result, Type, Value};

impl Body<'_, '_> {
    /// Takes a scope and an ordering. A fence that only concerns its own thread needs no instruction, so it is relaxed.
    fn scoped_ordering(&mut self, is_fence: bool) -> Result<Ordering> {
        let mut scope = Default::default();
        if self.s.keyword("syncscope") {
            self.s.expect(b'(')?;
            scope = self.s.string()?;
            self.s.expect(b')')?;
        }
        if self.m.types.is_shader {
            self.shader_scope(&scope)?;
        }
        let ordering = self.ordering()?;
        Ok(if is_fence && *scope == *b"singlethread" { Ordering::Relaxed } else { ordering })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        let start = self.s;
        match self.s.word() {
            b"unordered" | b"monotonic" => Ok(Ordering::Relaxed),
            b"acquire" => Ok(Ordering::Acquire),
            b"release" => Ok(Ordering::Release),
            b"acq_rel" => Ok(Ordering::AcqRel),
            b"seq_cst" => Ok(Ordering::SeqCst),
            _ => Err(start.expected("an ordering")),
        }
    }

    /// Takes the alignment of an access of `ty`, and tells whether it is the natural one, as it is by default.
    fn is_aligned(&mut self, ty: Type) -> Result<bool> {
        if !self.more() {
            return Ok(true);
        }
        self.s.expect_keyword("align")?;
        Ok(alignment(&mut self.s)? >= Align::of(ty))
    }

    /// Takes what follows the address of an atomic load.
    pub fn atomic_load(&mut self, ty: Type, address: Value) -> Result<Value> {
        let ordering = self.scoped_ordering(false)?;
        let load = if self.is_aligned(ty)? { Builder::atomic_load } else { Builder::unaligned_atomic_load };
        Ok(load(&mut self.b, ty, address, ordering))
    }

    /// Takes what follows the address of an atomic store.
    pub fn atomic_store(&mut self, value: Value, address: Value) -> Result<()> {
        let ordering = self.scoped_ordering(false)?;
        match self.is_aligned(self.b.ty(value))? {
            true => self.b.atomic_store(value, address, ordering),
            false => self.b.unaligned_atomic_store(value, address, ordering),
        }
        Ok(())
    }

    pub fn fence(&mut self) -> Result<()> {
        let ordering = self.scoped_ordering(true)?;
        self.b.fence(ordering);
        Ok(())
    }

    pub fn compare_exchange(&mut self) -> Result<Local> {
        self.s.keyword("weak");
        self.s.keyword("volatile");
        let (address, expected, new) = (self.typed()?, self.next_typed()?, self.next_typed()?);
        let ordering = match (self.scoped_ordering(false)?, self.ordering()?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, failure) => success.max(failure),
        };
        let (old, written) = match self.is_aligned(self.b.ty(new))? {
            true => self.b.atomic_cmpxchg(address, expected, new, ordering),
            false => self.b.unaligned_atomic_cmpxchg(address, expected, new, ordering),
        };
        Ok(self.scratch.aggregates.add(&[old, written]))
    }

    pub fn read_modify_write(&mut self) -> Result<Value> {
        self.s.keyword("volatile");
        let (start, name) = (self.s, self.s.word().iter().copied().filter(|&byte| byte != b'_').collect::<Vec<u8>>());
        let op = AtomicOp::named(&name).ok_or_else(|| start.expected("an atomic operation"))?;
        let (address, value, ordering) = (self.typed()?, self.next_typed()?, self.scoped_ordering(false)?);
        if self.is_aligned(self.b.ty(value))? {
            return Ok(self.b.atomicrmw(op, address, value, ordering));
        }
        // The loop cuts the block in two. A stand-in for the rest makes that a split, which the phis after it follow.
        self.b.unreachable();
        let block = self.b.current_block();
        let rest = self.b.function().last(block).unwrap_or_default();
        self.b.before(block, rest);
        let old = self.b.unaligned_atomicrmw(op, address, value, ordering);
        let tail = self.b.current_block();
        self.b.function_mut().remove(tail, rest);
        self.b.switch_to(tail);
        self.has_splits = true;
        Ok(old)
    }
}
