//! The types of blocks, inputs and outputs, with their members' names and layouts.

use super::declarations::{Declarations, MAX_NAME_BYTES, string};
use gisel::shader::{BlockMember, BlockType};
use gisel::{DataType, Shape, Type};
use rspirv::spirv::{Decoration, Op};

/// What a type is declared for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// All of a buffer, or of the push constants.
    Block,
    /// A part of one.
    Member,
    /// An input or an output, which has no layout.
    Port,
}

/// The types that an index can lead to.
pub enum Contents {
    Elements(u32),
    Members(Vec<u32>),
}

impl Declarations {
    /// The type that an index leads to from `ty`. A struct needs to know its `number`.
    pub fn inner(&self, ty: u32, number: Option<u32>) -> Option<u32> {
        match self.contents.get(&ty)? {
            Contents::Elements(element) => Some(*element),
            Contents::Members(members) => members.get(number? as usize).copied(),
        }
    }

    pub fn block_type(&mut self, ty: &BlockType, role: Role) -> u32 {
        let inner_role = if role == Role::Block { Role::Member } else { role };
        let (id, element) = match *ty {
            BlockType::Value { ty, signed } if !ty.is_vector() => return self.signed_type(ty, signed),
            BlockType::Value { ty, signed } => (self.signed_type(ty, signed), self.signed_type(ty.element(), signed)),
            BlockType::Matrix { column, columns, .. } => {
                let column = self.block_type(&BlockType::Value { ty: column, signed: false }, inner_role);
                (self.plain_type(Op::TypeMatrix, &[column, columns]), column)
            }
            BlockType::Array { ref element, count, stride } => {
                let element = self.block_type(element, inner_role);
                let (op, operands) = match count {
                    0 => (Op::TypeRuntimeArray, vec![element]),
                    _ => (Op::TypeArray, vec![element, self.word(count)]),
                };
                match role {
                    Role::Port => (self.plain_type(op, &operands), element),
                    _ => (self.decorated_type(op, &operands, Decoration::ArrayStride, &[stride]), element),
                }
            }
            BlockType::Struct { ref name, ref members } => {
                let key = (ty.clone(), role);
                let id = self.structs.get(&key).copied().unwrap_or_else(|| self.structure(name, members, role));
                return *self.structs.entry(key).or_insert(id);
            }
            _ => return self.ty(Type::TOKEN),
        };
        self.contents.insert(id, Contents::Elements(element));
        id
    }

    fn structure(&mut self, name: &str, members: &[BlockMember], role: Role) -> u32 {
        let inner_role = if role == Role::Block { Role::Member } else { role };
        let types: Vec<u32> = members.iter().map(|member| self.block_type(&member.ty, inner_role)).collect();
        let id = self.fresh();
        self.globals.push(Op::TypeStruct, &[&[id], &types]);
        self.contents.insert(id, Contents::Members(types));
        self.name(id, name.as_bytes());
        if role == Role::Block {
            self.decorate(id, Decoration::Block, &[]);
        }
        for (at, member) in (0..).zip(members) {
            let name = &member.name.as_bytes()[..member.name.len().min(MAX_NAME_BYTES)];
            self.names.push(Op::MemberName, &[&[id, at], &string(name)]);
            if role != Role::Port {
                self.lay_out(id, at, member);
            }
        }
        id
    }

    fn lay_out(&mut self, id: u32, at: u32, member: &BlockMember) {
        let mut decorate = |decoration: Decoration, operands: &[u32]| {
            self.decorations.push(Op::MemberDecorate, &[&[id, at, decoration as u32], operands]);
        };
        decorate(Decoration::Offset, &[member.offset]);
        let mut ty = &member.ty;
        while let BlockType::Array { element, .. } = ty {
            ty = element;
        }
        if let BlockType::Matrix { stride, row_major, .. } = *ty {
            decorate(if row_major { Decoration::RowMajor } else { Decoration::ColMajor }, &[]);
            decorate(Decoration::MatrixStride, &[stride]);
        }
    }
}

/// The type of an input or an output that has no names for its members.
pub fn unnamed(ty: &DataType, signed: bool) -> BlockType {
    match &ty.shape {
        &Shape::Value(ty) => BlockType::Value { ty, signed },
        Shape::Array(element, count) => {
            BlockType::Array { element: unnamed(element, signed).into(), count: *count as u32, stride: 0 }
        }
        Shape::Struct(fields) => {
            let member =
                |field: &(u64, DataType)| BlockMember { name: "".into(), offset: 0, ty: unnamed(&field.1, signed) };
            BlockType::Struct { name: "".into(), members: fields.iter().map(member).collect() }
        }
    }
}
