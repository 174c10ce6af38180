//! The types and contents of memory: global variables and stack slots.

use crate::{Align, SymbolId, Type};
use std::sync::Arc;

/// The type of a piece of memory, with its layout.
#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    /// The distance in bytes between two of these in an array.
    pub size: u64,
    /// The alignment that it gets by default.
    pub align: Align,
    /// What it consists of.
    pub shape: Shape,
}

/// What a [`DataType`] consists of.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// One value.
    Value(Type),
    /// An element and a count.
    Array(Arc<DataType>, u64),
    /// Fields, each with its offset.
    Struct(Arc<[(u64, DataType)]>),
}

impl DataType {
    /// The largest size, 128 TiB. Sizes past it saturate, so that they are refused and never wrap.
    pub const MAX_SIZE: u64 = 1 << 47;

    /// An array of `count` of `element`.
    pub fn array(element: DataType, count: u64) -> DataType {
        let size = element.size.saturating_mul(count);
        let align = element.align;
        DataType { size, align, shape: Shape::Array(Arc::new(element), count) }
    }

    /// A struct laid out as in C, or with no padding if it is `packed`.
    pub fn structure(fields: impl IntoIterator<Item = DataType>, packed: bool) -> DataType {
        let round = |size: u64, to: Align| size.checked_next_multiple_of(to.bytes().into()).unwrap_or(u64::MAX);
        let mut size = 0;
        let mut align = Align::ONE;
        let place = |field: DataType| {
            let wanted = if packed { Align::ONE } else { field.align };
            let offset = round(size, wanted);
            size = offset.saturating_add(field.size);
            align = align.max(wanted);
            (offset, field)
        };
        let shape = Shape::Struct(fields.into_iter().map(place).collect());
        DataType { size: round(size, align), align, shape }
    }
}

impl From<Type> for DataType {
    /// A value with its natural alignment, up to 16 bytes for a scalar.
    #[inline]
    fn from(ty: Type) -> DataType {
        let align = if ty.is_vector() { Align::of(ty) } else { Align::of(ty).at(16) };
        DataType { size: align.round(ty.bytes()).into(), align, shape: Shape::Value(ty) }
    }
}

/// A global variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Data {
    /// Its type, which gives its size.
    pub ty: DataType,
    /// Whether the program never writes to it.
    pub constant: bool,
    /// Its first bytes. The rest are zero.
    pub bytes: Vec<u8>,
    /// The addresses in it.
    pub relocations: Vec<DataRelocation>,
}

impl Data {
    /// A writable variable that starts with `bytes`.
    pub fn new(ty: impl Into<DataType>, bytes: Vec<u8>) -> Data {
        Data { ty: ty.into(), constant: false, bytes, relocations: Vec::new() }
    }
}

/// A place in a global variable that holds `symbol - minus + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataRelocation {
    /// Where the value goes.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u8,
    /// The address to take.
    pub symbol: SymbolId,
    /// An address to subtract.
    pub minus: Option<SymbolId>,
    /// A number to add.
    pub addend: i64,
}
