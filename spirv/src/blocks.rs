//! The members of a block, an input or an output, as gMIR records them.

use crate::annotations::Annotations;
use crate::types::{Kind, Layout, MAX_LEAVES, MAX_SIZE, Ty};
use gisel::shader::{BlockMember, BlockType};
use gisel::{Error, Result};

/// The most bytes of a name that are kept. A type may be used any number of times, each with its names.
const MAX_NAME: usize = 256;

pub fn block_type(annotations: &Annotations, ty: &Ty, layout: Layout) -> Result<BlockType> {
    if ty.parts > MAX_LEAVES {
        return Err(Error::unsupported(format!("a block's type has at most {MAX_LEAVES} parts")));
    }
    let block = convert(annotations, ty, layout)?;
    if block.size() > MAX_SIZE {
        Err(Error::unsupported("this block is larger than the limit of 2 GiB"))
    } else {
        Ok(block)
    }
}

fn short(name: Option<&str>) -> Box<str> {
    let name = name.unwrap_or_default();
    name[..name.floor_char_boundary(MAX_NAME)].into()
}

fn convert(annotations: &Annotations, ty: &Ty, layout: Layout) -> Result<BlockType> {
    Ok(match &ty.kind {
        Kind::Scalar { ty: own, .. } | Kind::Vector { ty: own, .. } if own.bits() > 1 => {
            BlockType::Value { ty: *own, signed: ty.is_signed() }
        }
        Kind::Matrix { column, columns } => {
            let (stride, row_major) = match layout {
                Layout::Explicit(Some(matrix)) => (matrix.stride, matrix.row_major),
                _ => (ty.elements(layout)?.2 as u32, false),
            };
            BlockType::Matrix { column: column.value()?, columns: *columns, stride, row_major }
        }
        Kind::Array { .. } => {
            let (element, count, stride) = ty.elements(layout)?;
            BlockType::Array {
                element: convert(annotations, element, layout)?.into(),
                count,
                stride: stride.max(1) as u32,
            }
        }
        Kind::Struct(fields) => {
            let mut members = Vec::new();
            for (at, field) in fields.iter().enumerate() {
                let decorations = annotations.member(ty.id, at);
                decorations.check()?;
                let (offset, layout) = field.place(layout)?;
                let ty = convert(annotations, &field.ty, layout)?;
                members.push(BlockMember { name: short(decorations.name.as_deref()), offset: offset as u32, ty });
            }
            BlockType::Struct { name: short(annotations.get(ty.id).name.as_deref()), members: members.into() }
        }
        _ => return Err(Error::invalid("only integers and floats are in a buffer, or pass between stages")),
    })
}
