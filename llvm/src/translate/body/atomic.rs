//! Atomic instructions. One that is less aligned than its size cannot be one machine instruction, and calls libatomic.

use super::memory::cannot_be;
use super::{Body, Local};
use crate::translate::types::Ty;
use gisel::{Align, AtomicOp, Builder, Flags, Location, Ordering, Result, Type, Value};
use std::borrow::Cow;

/// What an atomic instruction says besides its operands.
pub struct Synchronization<'a> {
    /// The name of the threads that it concerns, which is empty for all of them.
    pub scope: Cow<'a, [u8]>,
    pub ordering: Ordering,
    /// Without one, the access has its natural alignment.
    pub align: Option<Align>,
    pub at: Location,
}

impl Synchronization<'_> {
    fn is_aligned(&self, ty: Type) -> bool {
        self.align.is_none_or(|align| align >= Align::of(ty))
    }
}

impl Body<'_> {
    /// A load of `ty`, which stands `at` a place.
    pub fn atomic_load(
        &mut self,
        flags: Flags,
        ty: &Ty,
        address: Value,
        sync: &Synchronization,
        at: Location,
    ) -> Result<Local> {
        let &Ty::Value(ty) = ty else { return Err(cannot_be("loaded", at)) };
        self.shader_scope(&sync.scope, sync.at)?;
        let load = if sync.is_aligned(ty) { Builder::atomic_load } else { Builder::unaligned_atomic_load };
        Ok(Local::Value(self.with_flags(flags, |b| load(b, ty, address, sync.ordering))))
    }

    /// A store of `stored`, whose type stands `at` a place.
    pub fn atomic_store(
        &mut self,
        flags: Flags,
        stored: Local,
        address: Value,
        sync: &Synchronization,
        at: Location,
    ) -> Result<()> {
        let Local::Value(value) = stored else { return Err(cannot_be("stored", at)) };
        self.shader_scope(&sync.scope, sync.at)?;
        self.with_flags(flags, |b| {
            if sync.is_aligned(b.ty(value)) {
                b.atomic_store(value, address, sync.ordering);
            } else {
                b.unaligned_atomic_store(value, address, sync.ordering);
            }
        });
        Ok(())
    }

    /// A fence that only concerns its own thread needs no instruction, so it is relaxed.
    pub fn fence(&mut self, sync: &Synchronization) -> Result<()> {
        self.shader_scope(&sync.scope, sync.at)?;
        self.b.fence(if *sync.scope == *b"singlethread" { Ordering::Relaxed } else { sync.ordering });
        Ok(())
    }

    /// gMIR has one ordering, which is as strong as those of both success and `failure`.
    pub fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        sync: &Synchronization,
        failure: Ordering,
    ) -> Result<Local> {
        self.shader_scope(&sync.scope, sync.at)?;
        let ordering = match (sync.ordering, failure) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, failure) => success.max(failure),
        };
        let (old, is_written) = if sync.is_aligned(self.ty(new)) {
            self.b.atomic_cmpxchg(address, expected, new, ordering)
        } else {
            self.b.unaligned_atomic_cmpxchg(address, expected, new, ordering)
        };
        Ok(self.aggregate(&[old, is_written]))
    }

    pub fn read_modify_write(
        &mut self,
        operation: AtomicOp,
        address: Value,
        value: Value,
        sync: &Synchronization,
    ) -> Result<Value> {
        self.shader_scope(&sync.scope, sync.at)?;
        if sync.is_aligned(self.ty(value)) {
            return Ok(self.b.atomicrmw(operation, address, value, sync.ordering));
        }
        Ok(self.in_several_blocks(|b| b.unaligned_atomicrmw(operation, address, value, sync.ordering)))
    }
}
