//! What a module declares ahead of its functions. Each capability, type and constant appears once, on its first use.

use super::blocks::{Contents, Role};
use crate::opencl::STORAGE_CLASSES;
use gisel::Type;
use gisel::shader::BlockType;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The most words in one instruction.
const MAX_WORDS: usize = 0xffff;
/// A debug name is cut off here, so that no name can overflow its instruction.
pub const MAX_NAME_BYTES: usize = 1024;

/// A run of instructions.
#[derive(Default)]
pub struct Section {
    pub words: Vec<u32>,
    /// Whether one of them had more words than its first can count.
    pub overflowed: bool,
}

impl Section {
    pub fn push(&mut self, op: Op, parts: &[&[u32]]) {
        let count = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
        self.overflowed |= count > MAX_WORDS;
        self.words.push((count as u32) << 16 | op as u32);
        for part in parts.iter() {
            self.words.extend_from_slice(part);
        }
    }
}

/// The words of a literal string.
pub fn string(bytes: &[u8]) -> Vec<u32> {
    let mut bytes = String::from_utf8_lossy(bytes).into_owned().into_bytes();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[derive(Default)]
pub struct Declarations {
    /// The highest id so far.
    pub last: u32,
    pub capabilities: BTreeSet<Capability>,
    pub names: Section,
    pub decorations: Section,
    /// Types, constants and global variables.
    pub globals: Section,
    interned: FxHashMap<Vec<u32>, u32>,
    types: FxHashMap<Type, u32>,
    scalars: FxHashMap<(Type, u64), u32>,
    /// The id of each struct that has named members.
    pub(super) structs: FxHashMap<(BlockType, Role), u32>,
    /// What each composite type consists of.
    pub(super) contents: FxHashMap<u32, Contents>,
}

impl Declarations {
    pub fn fresh(&mut self) -> u32 {
        self.last += 1;
        self.last
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn name(&mut self, id: u32, name: &[u8]) {
        self.names.push(Op::Name, &[&[id], &string(&name[..name.len().min(MAX_NAME_BYTES)])]);
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        self.decorations.push(Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    /// The type, or with `ty` the constant, that `op` makes of `operands`. Decorations are part of what a type is.
    fn intern(&mut self, op: Op, ty: &[u32], operands: &[u32], decoration: Option<(Decoration, &[u32])>) -> u32 {
        let (kind, literals) = decoration.map_or((u32::MAX, &[][..]), |(kind, literals)| (kind as u32, literals));
        let key = [&[op as u32, kind], literals, ty, operands].concat();
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.fresh();
        self.interned.insert(key, id);
        self.globals.push(op, &[ty, &[id], operands]);
        if let Some((kind, literals)) = decoration {
            self.decorate(id, kind, literals);
        }
        if kind == Decoration::Block as u32 {
            self.decorations.push(Op::MemberDecorate, &[&[id, 0, Decoration::Offset as u32, 0]]);
        }
        id
    }

    pub fn plain_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.intern(op, &[], operands, None)
    }

    pub fn decorated_type(&mut self, op: Op, operands: &[u32], decoration: Decoration, literals: &[u32]) -> u32 {
        self.intern(op, &[], operands, Some((decoration, literals)))
    }

    pub fn constant_of(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        self.intern(op, &[ty], operands, None)
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: u32) -> u32 {
        if class == StorageClass::Generic {
            self.require(Capability::GenericPointer);
        }
        self.plain_type(Op::TypePointer, &[class as u32, pointee])
    }

    pub fn array(&mut self, element: u32, count: u32) -> u32 {
        let count = self.word(count);
        self.plain_type(Op::TypeArray, &[element, count])
    }

    /// The type of values of `ty`. A token is void, and a pointer points to bytes.
    pub fn ty(&mut self, ty: Type) -> u32 {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        let optional = [
            (ty == Type::I8, Capability::Int8),
            (ty == Type::I16, Capability::Int16),
            (ty == Type::I64, Capability::Int64),
            (ty == Type::F16, Capability::Float16),
            (ty == Type::F64, Capability::Float64),
            (ty.lanes() > 4, Capability::Vector16),
        ];
        self.capabilities.extend(optional.into_iter().filter(|row| row.0).map(|row| row.1));
        let id = match ty {
            Type::TOKEN => self.plain_type(Op::TypeVoid, &[]),
            Type::I1 => self.plain_type(Op::TypeBool, &[]),
            _ if ty.is_vector() => {
                let lane = self.ty(ty.element());
                self.plain_type(Op::TypeVector, &[lane, ty.lanes()])
            }
            _ if let Some(handle) = gisel::shader::KernelHandle::of(ty) => self.kernel_handle(handle),
            _ if ty.is_pointer() => {
                let byte = self.ty(Type::I8);
                self.pointer(class_of(ty), byte)
            }
            _ if ty.is_float() => self.plain_type(Op::TypeFloat, &[ty.bits()]),
            _ => self.plain_type(Op::TypeInt, &[ty.bits(), 0]),
        };
        *self.types.entry(ty).or_insert(id)
    }

    /// The same, with integers marked as signed if `signed`. Only images and stage interfaces tell them apart.
    pub fn signed_type(&mut self, ty: Type, signed: bool) -> u32 {
        let plain = self.ty(ty);
        if !signed || !ty.is_int() || ty.bits() == 1 {
            return plain;
        }
        let lane = self.plain_type(Op::TypeInt, &[ty.bits(), 1]);
        if ty.is_vector() { self.plain_type(Op::TypeVector, &[lane, ty.lanes()]) } else { lane }
    }

    /// The integer or the float that has the low bits of `bits`.
    pub fn scalar(&mut self, ty: Type, bits: u64) -> u32 {
        let bits = bits & u64::MAX >> (64 - ty.bits().clamp(1, 64));
        if let Some(&id) = self.scalars.get(&(ty, bits)) {
            return id;
        }
        let own = self.ty(ty);
        let words = [bits as u32, (bits >> 32) as u32];
        let id = match ty.bits() {
            1 => self.constant_of(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, own, &[]),
            width => self.constant_of(Op::Constant, own, &words[..=usize::from(width > 32)]),
        };
        *self.scalars.entry((ty, bits)).or_insert(id)
    }

    /// The specialization constant `number`, which by default is what [`Declarations::scalar`] gives.
    pub fn specialized(&mut self, ty: Type, number: u32, bits: u64) -> u32 {
        let own = self.ty(ty);
        let bits = bits & u64::MAX >> (64 - ty.bits());
        let (op, words) = match ty.bits() {
            1 => (if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue }, &[][..]),
            width => (Op::SpecConstant, &[bits as u32, (bits >> 32) as u32][..=usize::from(width > 32)]),
        };
        self.intern(op, &[own], words, Some((Decoration::SpecId, &[number])))
    }

    pub fn word(&mut self, number: u32) -> u32 {
        self.scalar(Type::I32, number.into())
    }

    /// The array of `count` scalars that starts with `bytes`, and has zeros after them.
    pub fn initializer(&mut self, element: Type, count: u32, bytes: &[u8]) -> u32 {
        let lane = self.ty(element);
        let ty = self.array(lane, count);
        if bytes.iter().all(|&byte| byte == 0) {
            return self.constant_of(Op::ConstantNull, ty, &[]);
        }
        let bits = |chunk: &[u8]| chunk.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
        let all = bytes.chunks(element.bytes() as usize).map(bits).chain(std::iter::repeat(0));
        // One more than fits is enough to be refused.
        let elements: Vec<u32> =
            all.take(MAX_WORDS.min(count as usize)).map(|bits| self.scalar(element, bits)).collect();
        self.constant_of(Op::ConstantComposite, ty, &elements)
    }
}

/// The storage class of the pointer type `ty`.
pub fn class_of(ty: Type) -> StorageClass {
    STORAGE_CLASSES.get(ty.address_space() as usize).copied().unwrap_or(StorageClass::Function)
}
