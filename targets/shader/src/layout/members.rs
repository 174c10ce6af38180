//! A layout as the members of a block, for reflection.

use super::{Field, Form, Layout};
use gisel::shader::{BlockMember, BlockType};

const ROW: u64 = 16;

impl Layout {
    /// Its members at HLSL's offsets, if all of those are known. clang's IR has no signs, and no names for fields.
    pub fn members(&self, depth: u32) -> Option<BlockType> {
        let inner = depth.checked_sub(1)?;
        Some(match &self.form {
            _ if let Some(ty) = self.value => (ty.lanes() <= 4 && ty.bits() >= 16 && !ty.is_pointer())
                .then_some(BlockType::Value { ty, signed: false })?,
            Form::Array(array) if array.count > 0 => BlockType::Array {
                element: array.element.members(inner)?.into(),
                count: array.count as u32,
                stride: array.stride as u32,
            },
            Form::Struct(fields) if !fields.is_empty() => {
                let member = |field: &Field| {
                    Some(BlockMember { name: "".into(), offset: field.to as u32, ty: field.layout.members(inner)? })
                };
                BlockType::Struct { name: "".into(), members: fields.iter().map(member).collect::<Option<_>>()? }
            }
            _ => return None,
        })
    }
}

/// Whether Vulkan 1.1 takes a block of type `ty` with no optional feature.
pub fn suits_vulkan(ty: &BlockType, is_uniform: bool) -> bool {
    alignment(ty, if is_uniform { ROW } else { 1 }).is_some()
}

/// The alignment that Vulkan gives `ty` if it suits its rules, where that of an array or a struct is at least `least`.
fn alignment(ty: &BlockType, least: u64) -> Option<u64> {
    match ty {
        BlockType::Value { ty, .. } => {
            (ty.bits() >= 32).then(|| (ty.element().bytes() * ty.lanes().next_power_of_two()).into())
        }
        BlockType::Array { element, stride, .. } => {
            let (own, stride) = (alignment(element, least)?.max(least), u64::from(*stride));
            (stride % own == 0 && stride >= element.size()).then_some(own)
        }
        BlockType::Struct { members, .. } => {
            let each: Vec<u64> = members.iter().map(|member| alignment(&member.ty, least)).collect::<Option<_>>()?;
            let own = each.iter().copied().fold(least, u64::max);
            let mut end = 0;
            for (member, align) in members.iter().zip(each) {
                let (offset, size) = (u64::from(member.offset), member.ty.size());
                let is_value = matches!(member.ty, BlockType::Value { .. });
                // A vector may also lie anywhere within a row.
                let is_in_row = is_value && own >= ROW && offset % ROW + size <= ROW;
                if offset < end || offset % align != 0 && !is_in_row {
                    return None;
                }
                end = offset + if is_value { size } else { size.next_multiple_of(align) };
            }
            Some(own)
        }
        _ => None,
    }
}
