//! What a target gives the framework: its names, its banks, and the way to its tables.

use crate::{Cost, Opcode, RegisterSet, Result, Tables, Type, generic, legalize};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A machine that gMIR can be compiled for.
pub trait Target: Send + Sync {
    /// The name that errors and the command line use.
    fn name(&self) -> &str;

    /// The opcodes, banks and registers that text for this target may name.
    fn vocabulary(&self) -> &Vocabulary;

    /// The tables for a function that asks for `features`, as in `+avx2,-bmi`.
    fn tables(&self, features: &str) -> Result<Arc<Tables>>;

    /// What `opcode` costs when `ty` is its first type parameter. See [`Tables::cost`] to choose both.
    fn cost(&self, opcode: Opcode, ty: Type) -> Cost {
        let seconds = legalize::seconds(ty);
        let cost = |tables: Arc<Tables>| {
            seconds.map(|second| tables.cost(opcode, [ty, second])).find(|c| *c != Cost::Unsupported)
        };
        self.tables("").ok().and_then(cost).unwrap_or(Cost::Unsupported)
    }
}

/// A set of registers that hold the same kinds of values.
#[derive(Debug)]
pub struct Bank {
    pub(crate) name: &'static str,
    pub(crate) widest: Type,
    pub(crate) registers: RegisterSet,
    pub(crate) preferred: RegisterSet,
    pub(crate) moves: [Opcode; 3],
    pub(crate) extension: Option<&'static Bank>,
}

impl Bank {
    /// A bank whose values are at most as large as `widest`.
    ///
    /// The allocator takes from `scratch` first, and then from `preserved`, which the frame has to save. A bank with
    /// no registers lives in stack slots: its operands become addresses. `moves` are its instructions to copy
    /// (`(a) -> (d)`), to load (`(address) -> (d)`) and to store (`(address, a)`), which leave condition flags alone.
    pub const fn new(
        name: &'static str,
        widest: Type,
        scratch: RegisterSet,
        preserved: RegisterSet,
        moves: [Opcode; 3],
    ) -> Bank {
        Bank { name, widest, registers: scratch.union(preserved), preferred: scratch, moves, extension: None }
    }

    /// Names the same bank with more registers, which only the `extended` rows reach. `-O2` moves a value there if all
    /// its instructions are such rows, and so are the bank's moves.
    pub const fn extended_to(self, extension: &'static Bank) -> Bank {
        Bank { extension: Some(extension), ..self }
    }

    /// The registers that `opcode` can take from this bank on some CPU.
    pub fn registers_for(&self, opcode: Opcode) -> RegisterSet {
        self.extension.filter(|_| opcode.declaration().variants.extended != u64::MAX).unwrap_or(self).registers
    }

    /// The name in gMIR text.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its registers.
    pub fn registers(&self) -> RegisterSet {
        self.registers
    }

    /// The type of a whole register.
    pub const fn widest(&self) -> Type {
        self.widest
    }

    /// The instructions that copy, load and store its values.
    pub fn moves(&self) -> [Opcode; 3] {
        self.moves
    }

    #[inline]
    pub(crate) fn is_memory(&self) -> bool {
        self.registers == RegisterSet::default()
    }
}

/// The names that text may use.
#[derive(Clone)]
pub struct Vocabulary {
    pub(crate) opcodes: FxHashMap<&'static str, Opcode>,
    /// Those of them that name an instruction of SPIR-V.
    of_spirv: Vec<Opcode>,
    pub(crate) banks: Vec<&'static Bank>,
    pub(crate) registers: &'static [&'static str],
}

impl Default for Vocabulary {
    /// The framework's generic opcodes.
    fn default() -> Vocabulary {
        Vocabulary { opcodes: FxHashMap::default(), of_spirv: Vec::new(), banks: Vec::new(), registers: &[] }
            .with_opcodes(generic::all())
    }
}

impl Vocabulary {
    /// Adds `opcodes`.
    pub fn with_opcodes(mut self, opcodes: impl IntoIterator<Item = Opcode>) -> Vocabulary {
        for opcode in opcodes {
            if self.opcodes.insert(opcode.name(), opcode) != Some(opcode) && !opcode.spirv_names().is_empty() {
                self.of_spirv.push(opcode);
            }
        }
        self
    }

    /// The opcodes whose declarations name an instruction of SPIR-V.
    #[doc(hidden)]
    pub fn of_spirv(&self) -> &[Opcode] {
        &self.of_spirv
    }

    /// Adds a target's banks, and the names of its registers in the order of their numbers.
    pub fn with_registers(mut self, banks: &[&'static Bank], names: &'static [&'static str]) -> Vocabulary {
        self.banks = banks.to_vec();
        self.registers = names;
        self
    }

    /// The names of the registers, in the order of their numbers.
    pub fn register_names(&self) -> &'static [&'static str] {
        self.registers
    }

    /// Every opcode, in no particular order.
    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> {
        self.opcodes.values().copied()
    }
}
