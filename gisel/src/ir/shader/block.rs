//! The members of a block of uniforms or of storage, with their names, as the source lays them out.

use crate::{Align, DataType, Shape, Type};
use std::sync::Arc;

/// A type in which each offset and each stride is explicit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockType {
    /// A scalar or a vector.
    Value {
        /// Its type.
        ty: Type,
        /// Whether its integers are signed.
        signed: bool,
    },
    /// A matrix.
    Matrix {
        /// The type of a column.
        column: Type,
        /// How many columns it has.
        columns: u32,
        /// The distance in bytes between its columns, or between its rows if it is `row_major`.
        stride: u32,
        /// Whether the elements of a row are next to each other.
        row_major: bool,
    },
    /// An array.
    Array {
        /// The type of an element.
        element: Arc<BlockType>,
        /// How many elements it has. With 0, it runs to the end of its buffer.
        count: u32,
        /// The distance in bytes between them.
        stride: u32,
    },
    /// A struct.
    Struct {
        /// The name of the type, which may be empty.
        name: Box<str>,
        /// Its members, in the order of the source.
        members: Arc<[BlockMember]>,
    },
}

/// A member of a [`BlockType::Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlockMember {
    /// Its name, which may be empty.
    pub name: Box<str>,
    /// Where it starts in the struct, in bytes.
    pub offset: u32,
    /// Its type.
    pub ty: BlockType,
}

impl BlockType {
    /// How deep arrays and structs may nest.
    pub const MAX_DEPTH: u32 = 64;

    /// How far its bytes reach. An array that runs to the end of its buffer has none.
    pub fn size(&self) -> u64 {
        let reach = |count: u32, stride: u32, last: u64| match count.checked_sub(1) {
            Some(before) => (u64::from(before) * u64::from(stride)).saturating_add(last),
            None => 0,
        };
        match *self {
            BlockType::Value { ty, .. } => ty.bytes().into(),
            BlockType::Matrix { column, columns, stride, row_major: false } => {
                reach(columns, stride, column.bytes().into())
            }
            BlockType::Matrix { column, columns, stride, row_major: true } => {
                reach(column.lanes(), stride, u64::from(columns) * u64::from(column.element().bytes()))
            }
            BlockType::Array { ref element, count, stride } => reach(count, stride, element.size()),
            BlockType::Struct { ref members, .. } => {
                let end = |member: &BlockMember| member.ty.size().saturating_add(member.offset.into());
                members.iter().map(end).max().unwrap_or(0)
            }
        }
    }

    /// The type of a variable that holds it: so many bytes.
    pub fn bytes(&self) -> DataType {
        let byte = DataType::from(Type::I8);
        DataType { size: self.size(), align: Align::ONE, shape: Shape::Array(byte.into(), self.size()) }
    }
}
