//! Types. A value of any type is a list of leaves, which are scalars, vectors and addresses.
//!
//! Buffers and push constants have the layout that their decorations give. Other memory is packed by the sizes of
//! scalars, with a word for each boolean.

use crate::module::Reader;
use crate::words::Instruction;
use gisel::shader::{BlockType, Dimension, Image};
use gisel::{Align, DataType, Error, Result, Shape, Type};
use rspirv::spirv::{Dim, Op, StorageClass};
use std::rc::Rc;

/// The most leaves in a value, and the most types that one type is made of.
pub const MAX_LEAVES: u32 = 1 << 16;
/// The most bytes in a type.
pub const MAX_SIZE: u64 = i32::MAX as u64;

pub struct Ty {
    pub id: u32,
    pub kind: Kind,
    /// How many leaves a value has. It saturates, as the next does.
    pub leaves: u32,
    /// How many types it is made of, with each use of one counted.
    pub parts: u32,
    /// Its size when it is packed.
    pub size: u64,
    align: u64,
    depth: u32,
}

pub enum Kind {
    /// `void`, or the type of a function.
    Empty,
    Scalar {
        ty: Type,
        signed: bool,
    },
    Vector {
        ty: Type,
        lane: Rc<Ty>,
    },
    Matrix {
        column: Rc<Ty>,
        columns: u32,
    },
    /// A count of 0 is any number.
    Array {
        element: Rc<Ty>,
        count: u32,
        stride: Option<u32>,
    },
    Struct(Vec<Field>),
    Pointer {
        class: StorageClass,
        pointee: Rc<Ty>,
    },
    Sampler,
    /// A sampled image is two leaves: the address of the image, and that of the sampler.
    Image(ImageType),
}

pub struct Field {
    pub ty: Rc<Ty>,
    pub first_leaf: u32,
    packed_offset: u64,
    offset: Option<u32>,
    matrix: Option<MatrixLayout>,
}

#[derive(Clone, Copy)]
pub struct ImageType {
    pub lane: Type,
    pub signed: bool,
    pub image: Image,
    pub is_buffer: bool,
    pub is_storage: bool,
    pub format: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub struct MatrixLayout {
    pub stride: u32,
    pub row_major: bool,
}

/// How the memory of a type is laid out.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Packed,
    /// By its decorations, and by those of the member that it is in if it is a matrix, an array of those or a column.
    Explicit(Option<MatrixLayout>),
}

impl Layout {
    pub fn of(class: StorageClass) -> Layout {
        match class {
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PushConstant => Layout::Explicit(None),
            _ => Layout::Packed,
        }
    }
}

/// The type in which memory holds a `ty`.
pub fn in_memory(ty: Type) -> Type {
    if ty.bits() == 1 { ty.with_element(Type::I32) } else { ty }
}

fn undecorated(decoration: &str) -> Error {
    Error::invalid(format!("a type in a buffer lacks the decoration {decoration}"))
}

impl Field {
    /// Where it lies in a struct of `layout`, and its own layout.
    pub fn place(&self, layout: Layout) -> Result<(u64, Layout)> {
        match layout {
            Layout::Packed => Ok((self.packed_offset, layout)),
            _ => Ok((self.offset.ok_or_else(|| undecorated("Offset"))?.into(), Layout::Explicit(self.matrix))),
        }
    }
}

impl Ty {
    fn new(id: u32, kind: Kind) -> Result<Ty> {
        let repeated = |inner: &Ty, count: u32| {
            (
                inner.leaves.saturating_mul(count),
                inner.parts,
                inner.size.saturating_mul(count.into()),
                inner.align,
                inner.depth,
            )
        };
        let leaf = |ty: Type, count: u32| (count, 0, u64::from(count * ty.bytes()), ty.element().bytes().into(), 0);
        let (leaves, parts, size, align, depth) = match &kind {
            Kind::Empty => (0, 0, 0, 1, 0),
            Kind::Scalar { ty, .. } | Kind::Vector { ty, .. } => leaf(in_memory(*ty), 1),
            Kind::Matrix { column, columns } => repeated(column, *columns),
            Kind::Array { element, count, .. } => repeated(element, *count),
            Kind::Struct(fields) => {
                fields.iter().fold((0u32, 0u32, 0, 1, 0), |all, Field { ty, packed_offset, .. }| {
                    let end = packed_offset.saturating_add(ty.size);
                    (
                        all.0.saturating_add(ty.leaves),
                        all.1.saturating_add(ty.parts),
                        end,
                        ty.align.max(all.3),
                        ty.depth.max(all.4),
                    )
                })
            }
            Kind::Pointer { pointee, .. } => (1, 0, Type::PTR.bytes().into(), Type::PTR.bytes().into(), pointee.depth),
            Kind::Sampler => leaf(Type::PTR, 1),
            Kind::Image(image) => leaf(Type::PTR, 1 + u32::from(image.image.combined)),
        };
        if depth >= BlockType::MAX_DEPTH {
            return Err(Error::unsupported(format!("types nest more than {} deep", BlockType::MAX_DEPTH)));
        } else if size > MAX_SIZE {
            return Err(Error::unsupported("this type is larger than the limit of 2 GiB"));
        }
        let size = size.next_multiple_of(align);
        Ok(Ty { id, kind, leaves, parts: parts.saturating_add(1), size, align, depth: depth + 1 })
    }

    /// The type of its one leaf, if it is a scalar or a vector.
    pub fn value(&self) -> Result<Type> {
        match self.kind {
            Kind::Scalar { ty, .. } | Kind::Vector { ty, .. } => Ok(ty),
            _ => Err(Error::invalid(format!("%{} is not a scalar or a vector type", self.id))),
        }
    }

    /// Whether the integers in it are signed, unless it is a struct.
    pub fn is_signed(&self) -> bool {
        match &self.kind {
            Kind::Scalar { signed, .. } => *signed,
            Kind::Vector { lane: inner, .. } | Kind::Array { element: inner, .. } => inner.is_signed(),
            _ => false,
        }
    }

    /// What it is an array of, through all its dimensions.
    pub fn innermost(&self) -> &Ty {
        if let Kind::Array { element, .. } = &self.kind { element.innermost() } else { self }
    }

    /// Its lanes, columns or elements: their type, how many they are, and the distance between them in `layout`.
    pub fn elements(&self, layout: Layout) -> Result<(&Rc<Ty>, u32, u64)> {
        let (element, count) = self.sequence()?;
        let stride = match (&self.kind, layout) {
            (Kind::Array { stride, .. }, Layout::Explicit(_)) => {
                stride.ok_or_else(|| undecorated("ArrayStride"))?.into()
            }
            (Kind::Matrix { .. }, Layout::Explicit(None)) => return Err(undecorated("MatrixStride")),
            (Kind::Matrix { .. }, Layout::Explicit(Some(MatrixLayout { row_major: true, .. }))) => element.align,
            (Kind::Matrix { .. }, Layout::Explicit(Some(matrix)))
            | (_, Layout::Explicit(Some(matrix @ MatrixLayout { row_major: true, .. }))) => matrix.stride.into(),
            _ => element.size,
        };
        Ok((element, count, stride))
    }

    /// The type of its lanes, columns or elements, and how many they are.
    pub fn sequence(&self) -> Result<(&Rc<Ty>, u32)> {
        match &self.kind {
            Kind::Vector { ty, lane } => Ok((lane, ty.lanes())),
            Kind::Matrix { column: element, columns: count } | Kind::Array { element, count, .. } => {
                Ok((element, *count))
            }
            _ => Err(Error::invalid(format!("%{} is not a composite type", self.id))),
        }
    }

    /// The types of the leaves of a value.
    pub fn leaf_types(&self) -> Result<Vec<Type>> {
        if self.leaves > MAX_LEAVES {
            return Err(Error::unsupported(format!("a value has at most {MAX_LEAVES} scalars and vectors")));
        }
        let mut types = Vec::new();
        self.add_leaf_types(&mut types);
        Ok(types)
    }

    fn add_leaf_types(&self, types: &mut Vec<Type>) {
        match &self.kind {
            _ if self.leaves == 0 => {}
            Kind::Scalar { ty, .. } | Kind::Vector { ty, .. } => types.push(*ty),
            Kind::Matrix { column: inner, columns: count } | Kind::Array { element: inner, count, .. } => {
                (0..*count).for_each(|_| inner.add_leaf_types(types));
            }
            Kind::Struct(fields) => fields.iter().for_each(|field| field.ty.add_leaf_types(types)),
            _ => types.extend((0..self.leaves).map(|_| Type::PTR)),
        }
    }

    /// The type of a variable that holds it packed.
    pub fn data_type(&self) -> Result<DataType> {
        if self.parts > MAX_LEAVES {
            return Err(Error::unsupported(format!("a variable's type has at most {MAX_LEAVES} parts")));
        }
        let shape = match &self.kind {
            Kind::Scalar { ty, .. } | Kind::Vector { ty, .. } => Shape::Value(in_memory(*ty)),
            Kind::Matrix { column: inner, columns: count } | Kind::Array { element: inner, count, .. } => {
                Shape::Array(inner.data_type()?.into(), (*count).into())
            }
            Kind::Struct(fields) => {
                let field = |field: &Field| Ok((field.packed_offset, field.ty.data_type()?));
                Shape::Struct(fields.iter().map(field).collect::<Result<_>>()?)
            }
            _ => return Ok(DataType::array(Type::PTR.into(), self.leaves.into())),
        };
        Ok(DataType { size: self.size, align: Align::new(self.align).unwrap_or(Align::ONE), shape })
    }
}

impl Reader<'_, '_> {
    /// The type that `own` declares.
    pub fn declare_type(&mut self, own: &Instruction) -> Result<Ty> {
        let kind = match own.op {
            Op::TypeVoid | Op::TypeFunction => Kind::Empty,
            Op::TypeBool => Kind::Scalar { ty: Type::I1, signed: false },
            Op::TypeInt => match own.words()? {
                [bits @ (8 | 16 | 32 | 64), signed] => Kind::Scalar { ty: Type::int(bits), signed: signed != 0 },
                [bits, _] => return Err(Error::unsupported(format!("integers of {bits} bits are not supported"))),
            },
            Op::TypeFloat => {
                let found = [Type::F16, Type::F32, Type::F64].into_iter().find(|ty| own.operands == [ty.bits()]);
                let ty = found
                    .ok_or_else(|| Error::unsupported("the floats are those of IEEE 754 with 16, 32 or 64 bits"))?;
                Kind::Scalar { ty, signed: false }
            }
            Op::TypeVector => match (self.ty(own.word(0)?)?, own.word(1)?) {
                (lane, lanes @ 2..=4) if let Kind::Scalar { ty, .. } = lane.kind => {
                    Kind::Vector { ty: ty.vector(lanes), lane }
                }
                _ => return Err(Error::unsupported("a vector has two to four scalars")),
            },
            Op::TypeMatrix => match (self.ty(own.word(0)?)?, own.word(1)?) {
                (column, columns @ 2..=4) if matches!(column.kind, Kind::Vector { ty, .. } if ty.is_float()) => {
                    Kind::Matrix { column, columns }
                }
                _ => return Err(Error::invalid("a matrix has two to four vectors of floats")),
            },
            Op::TypeArray | Op::TypeRuntimeArray => {
                let count = if own.op == Op::TypeArray { self.size(own.word(1)?)? } else { 0 };
                let stride = self.annotations.get(own.id).array_stride.filter(|&stride| stride > 0);
                Kind::Array { element: self.ty(own.word(0)?)?, count, stride }
            }
            Op::TypeStruct => Kind::Struct(self.fields(own)?),
            Op::TypePointer => Kind::Pointer { class: storage_class(own)?, pointee: self.ty(own.word(1)?)? },
            Op::TypeSampler => Kind::Sampler,
            Op::TypeImage => Kind::Image(self.image_type(own)?),
            Op::TypeSampledImage => {
                let Kind::Image(mut image) = self.ty(own.word(0)?)?.kind else {
                    return Err(Error::invalid("only an image can be sampled"));
                };
                image.image.combined = true;
                Kind::Image(image)
            }
            _ => return Err(own.refusal()),
        };
        Ty::new(own.id, kind)
    }

    fn fields(&self, own: &Instruction) -> Result<Vec<Field>> {
        let mut fields = Vec::<Field>::new();
        for (at, &id) in own.operands.iter().enumerate() {
            let ty = self.ty(id)?;
            let decorations = self.annotations.member(own.id, at);
            let (first_leaf, end) = fields.last().map_or((0, 0), |last| {
                (last.first_leaf.saturating_add(last.ty.leaves), last.packed_offset + last.ty.size)
            });
            let stride = decorations
                .matrix_stride
                .filter(|&stride| stride > 0 && matches!(ty.innermost().kind, Kind::Matrix { .. }));
            let matrix = stride.map(|stride| MatrixLayout { stride, row_major: decorations.row_major });
            fields.push(Field {
                first_leaf,
                packed_offset: end.next_multiple_of(ty.align),
                offset: decorations.offset,
                matrix,
                ty,
            });
        }
        Ok(fields)
    }

    fn image_type(&self, own: &Instruction) -> Result<ImageType> {
        const DEPTH: u32 = 1;
        const STORAGE: u32 = 2;
        let [lane, _, depth, arrayed, multisampled, usage, format] = own.words()?;
        let Kind::Scalar { ty: lane @ (Type::I32 | Type::F32), signed } = self.ty(lane)?.kind else {
            return Err(Error::unsupported("the lanes of a texel are integers or floats of 32 bits"));
        };
        let dim = own.enumerant(1, "dimension", Dim::from_u32)?;
        let mut image = Image::new(match dim {
            Dim::Dim1D | Dim::DimBuffer => Dimension::Line,
            Dim::Dim2D | Dim::DimSubpassData => Dimension::Plane,
            Dim::Dim3D => Dimension::Volume,
            Dim::DimCube => Dimension::Cube,
            other => return Err(Error::unsupported(format!("images of {other:?} are not supported"))),
        });
        image.depth = depth == DEPTH;
        image.arrayed = arrayed != 0 && dim != Dim::DimBuffer;
        image.multisampled = multisampled != 0;
        image.attachment = (dim == Dim::DimSubpassData).then_some(0);
        let is_storage = usage == STORAGE && image.attachment.is_none();
        Ok(ImageType { lane, signed, image, is_buffer: dim == Dim::DimBuffer, is_storage, format })
    }
}

/// The storage class that is the first operand of `own`.
fn storage_class(own: &Instruction) -> Result<StorageClass> {
    use StorageClass::*;
    match own.enumerant(0, "storage class", StorageClass::from_u32)? {
        class @ (UniformConstant | Input | Uniform | Output | Workgroup | Private | Function | PushConstant | Image
        | StorageBuffer) => Ok(class),
        PhysicalStorageBuffer => Err(Error::unsupported("buffer device addresses are not supported")),
        other => Err(Error::unsupported(format!("the storage class {other:?} is not supported"))),
    }
}
