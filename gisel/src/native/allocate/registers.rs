//! What the physical registers hold at one point of an allocator's walk.

use crate::{Clobber, Register, RegisterSet, Tables};

/// The state of the registers. `K` is what an allocator knows its values by.
pub struct RegisterFile<K> {
    holders: [K; Register::COUNT as usize],
    /// The position of the last instruction that read or wrote each register.
    last_used: [u32; Register::COUNT as usize],
    /// The registers that hold a live value.
    pub occupied: RegisterSet,
    /// The occupied registers whose value is not in its slot.
    pub dirty: RegisterSet,
    /// The registers that the current instruction has claimed, which nothing else may be moved to.
    pub locked: RegisterSet,
    /// What becomes [`Frame::written`](crate::Frame::written).
    pub written: RegisterSet,
    /// The upper bits that a function may overwrite in registers that it otherwise preserves.
    pub unpreserved: Clobber,
}

impl<K: Copy + Default> RegisterFile<K> {
    #[inline]
    pub fn new(tables: &Tables) -> RegisterFile<K> {
        RegisterFile {
            holders: [K::default(); _],
            last_used: [0; _],
            occupied: RegisterSet::EMPTY,
            dirty: RegisterSet::EMPTY,
            locked: RegisterSet::EMPTY,
            written: RegisterSet::EMPTY,
            unpreserved: tables.unpreserved,
        }
    }

    /// The value in an occupied register.
    #[inline]
    pub fn holder(&self, register: Register) -> K {
        self.holders[register.index()]
    }

    #[inline]
    pub fn last_used(&self, register: Register) -> u32 {
        self.last_used[register.index()]
    }

    /// The registers that cannot take a value now.
    #[inline]
    pub fn unavailable(&self) -> RegisterSet {
        self.occupied | self.locked
    }

    #[inline]
    pub fn is_available(&self, register: Register) -> bool {
        !self.unavailable().contains(register)
    }

    #[inline]
    pub fn occupy(&mut self, register: Register, holder: K, position: u32) {
        self.holders[register.index()] = holder;
        self.last_used[register.index()] = position;
        self.occupied |= register;
        self.written |= register;
    }

    #[inline]
    pub fn release(&mut self, registers: impl Into<RegisterSet>) {
        let registers = registers.into();
        self.occupied -= registers;
        self.dirty -= registers;
    }

    /// Notes that the current instruction, which is at `position`, reads `register`.
    #[inline]
    pub fn lock(&mut self, register: Register, position: u32) {
        self.locked |= register;
        self.last_used[register.index()] = position;
    }
}
