//! The part of LLVM 3.7's IR that DXIL uses, in memory: one function, the declarations that it calls, and metadata.
//!
//! Types, constants and metadata are interned, and each comes after everything that it refers to.

mod stream;
mod text;
mod write;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::borrow::Cow;

pub const TRIPLE: &str = "dxil-ms-dx";
/// LLVM numbers the predicates of floats from 0, and those of integers from here.
pub const FIRST_INT_PREDICATE: u8 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u32),
    Float(u32),
    /// What it points to, and the address space.
    Pointer(TypeId, u32),
    Array(TypeId, u32),
    Vector(TypeId, u32),
    /// The name, which is empty for a literal struct, and the fields.
    Struct(Cow<'static, str>, Vec<TypeId>),
    /// The result and the parameters.
    Function(TypeId, Vec<TypeId>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Constant {
    Undefined,
    Zero,
    /// A scalar other than zero. An integer is sign-extended.
    Bits(u64),
    /// The bits of each element of an array of scalars.
    Data(Vec<u64>),
    Fields(Vec<Ref>),
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ref {
    Global(u32),
    /// Function 0 is the entry point.
    Function(u32),
    Constant(u32),
    Inst(u32),
    Block(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MetadataId(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Metadata {
    String(Cow<'static, [u8]>),
    Value(Ref),
    Node(Vec<Option<MetadataId>>),
}

pub struct Global {
    pub name: Vec<u8>,
    /// The type of its address.
    pub pointer: TypeId,
    pub constant: bool,
    /// Without one, it is external.
    pub initializer: Option<Ref>,
    pub align: u32,
}

/// What a call may do to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    Reads,
    Writes,
    /// It writes, and must not be duplicated.
    Barrier,
}

impl Effect {
    const ALL: [Effect; 4] = [Effect::None, Effect::Reads, Effect::Writes, Effect::Barrier];

    /// The attributes that say so, each with its number in bitcode.
    fn attributes(self) -> &'static [(&'static str, u64)] {
        const NO_UNWIND: (&str, u64) = ("nounwind", 18);
        match self {
            Effect::None => &[NO_UNWIND, ("readnone", 20)],
            Effect::Reads => &[NO_UNWIND, ("readonly", 21)],
            Effect::Writes => &[NO_UNWIND],
            Effect::Barrier => &[("noduplicate", 12), NO_UNWIND],
        }
    }
}

pub struct Function {
    pub name: Vec<u8>,
    pub ty: TypeId,
    pub pointer: TypeId,
    /// The entry point has none.
    pub effect: Option<Effect>,
}

/// An operator: its word in text, and its number in bitcode.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operator(&'static str, u8);

impl Operator {
    pub const fn new(word: &'static str, number: u8) -> Operator {
        Operator(word, number)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The flag is `fast`. Without it, DXIL calls a float operation precise.
    Binary(Operator, bool),
    Compare(u8),
    Cast(Operator),
    /// The condition, and then the two choices.
    Select,
    Extract(u8),
    /// The function, and then the arguments. The name of the operation is for the listing.
    Call(&'static str),
    /// The operand is the count.
    Alloca,
    /// The address of an array, and then the indices.
    Element,
    Load,
    /// The address, and then the value.
    Store,
    Atomic(Operator),
    CompareExchange,
    /// Each value is followed by its block.
    Phi,
    /// One block, or the condition and two.
    Branch,
    /// The value and the default, and then each case followed by its block.
    Switch,
    Return,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Inst {
    pub kind: Kind,
    pub ty: TypeId,
    pub operands: SmallVec<[Ref; 6]>,
}

#[derive(Default)]
pub struct Module {
    types: IndexSet<Type, FxBuildHasher>,
    constants: IndexSet<(TypeId, Constant), FxBuildHasher>,
    metadata: IndexSet<Metadata, FxBuildHasher>,
    pub named_metadata: Vec<(&'static str, MetadataId)>,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    pub insts: Vec<Inst>,
    /// The instructions in the order of the body. Only a phi uses a later one.
    pub order: Vec<u32>,
    /// Whether 16-bit types take 16 bits of memory. Otherwise they would be hints for a minimum precision.
    pub native_16_bit: bool,
}

impl std::ops::Index<TypeId> for Module {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize]
    }
}

impl Kind {
    fn ends_block(self) -> bool {
        matches!(self, Kind::Branch | Kind::Switch | Kind::Return)
    }
}

impl Module {
    pub fn new(native_16_bit: bool) -> Module {
        Module { native_16_bit, ..Module::default() }
    }

    /// The type that stands for one of gMIR's integers, floats or vectors.
    pub fn value_type(&mut self, ty: gisel::Type) -> TypeId {
        let lane = self.ty(if ty.is_float() { Type::Float(ty.bits()) } else { Type::Int(ty.bits()) });
        if ty.is_vector() { self.ty(Type::Vector(lane, ty.lanes())) } else { lane }
    }

    /// The scalar of gMIR that `ty` stands for.
    pub fn scalar_type(&self, ty: TypeId) -> Option<gisel::Type> {
        match self[ty] {
            Type::Int(width) => Some(gisel::Type::int(width)),
            Type::Float(width) => gisel::Type::FLOATS.into_iter().find(|own| own.bits() == width),
            _ => None,
        }
    }

    pub fn ty(&mut self, ty: Type) -> TypeId {
        TypeId(self.types.insert_full(ty).0 as u32)
    }

    pub fn constant(&mut self, ty: TypeId, constant: Constant) -> Ref {
        Ref::Constant(self.constants.insert_full((ty, constant)).0 as u32)
    }

    /// The integer or the float of type `ty` whose bits are the lowest of `bits`.
    pub fn scalar(&mut self, ty: TypeId, bits: i64) -> Ref {
        let bits = match self[ty] {
            Type::Int(width) => (bits << (64 - width) >> (64 - width)) as u64,
            Type::Float(width) => (bits as u64) << (64 - width) >> (64 - width),
            _ => bits as u64,
        };
        self.constant(ty, if bits == 0 { Constant::Zero } else { Constant::Bits(bits) })
    }

    pub fn int(&mut self, width: u32, number: impl Into<i64>) -> Ref {
        let ty = self.ty(Type::Int(width));
        self.scalar(ty, number.into())
    }

    /// The bits of `value`, if it is a scalar constant.
    pub fn bits_of(&self, value: Ref) -> Option<u64> {
        let Ref::Constant(index) = value else { return None };
        match self.constants[index as usize].1 {
            Constant::Zero => Some(0),
            Constant::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn is_undefined(&self, value: Ref) -> bool {
        matches!(value, Ref::Constant(index) if self.constants[index as usize].1 == Constant::Undefined)
    }

    pub fn metadata(&mut self, metadata: Metadata) -> MetadataId {
        MetadataId(self.metadata.insert_full(metadata).0 as u32)
    }

    pub fn function(&mut self, name: Vec<u8>, result: TypeId, parameters: Vec<TypeId>, effect: Option<Effect>) -> Ref {
        let ty = self.ty(Type::Function(result, parameters));
        let pointer = self.ty(Type::Pointer(ty, 0));
        self.functions.push(Function { name, ty, pointer, effect });
        Ref::Function(self.functions.len() as u32 - 1)
    }

    /// The type of `value`, which is not a block.
    pub fn type_of(&self, value: Ref) -> TypeId {
        match value {
            Ref::Global(index) => self.globals[index as usize].pointer,
            Ref::Function(index) => self.functions[index as usize].pointer,
            Ref::Constant(index) => self.constants[index as usize].0,
            Ref::Inst(index) => self.insts[index as usize].ty,
            Ref::Block(_) => unreachable!("a block is not a value"),
        }
    }

    /// What `ty` points to or consists of.
    pub fn inner(&self, ty: TypeId) -> TypeId {
        match self[ty] {
            Type::Pointer(inner, _) | Type::Array(inner, _) | Type::Vector(inner, _) | Type::Function(inner, _) => {
                inner
            }
            _ => ty,
        }
    }

    /// The size of a scalar in bytes, which is its alignment too.
    fn size_of(&self, ty: TypeId) -> u32 {
        if let Type::Int(width) | Type::Float(width) = self[ty] { width.div_ceil(8) } else { 4 }
    }

    fn data_layout(&self) -> String {
        let (byte, short) = if self.native_16_bit { (8, 16) } else { (32, 32) };
        format!("e-m:e-p:32:32-i1:32-i8:{byte}-i16:{short}-i32:32-i64:64-f16:{short}-f32:32-f64:64-n8:16:32:64")
    }

    pub fn body(&self) -> impl Iterator<Item = (u32, &Inst)> {
        self.order.iter().map(|&index| (index, &self.insts[index as usize]))
    }
}
