//! LLVM's types, and their layout in memory.

use gisel::{Align, DataType, Error, Location, Result, Shape, Type};
use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How deep types and constants may nest.
pub const MAX_NESTING: u32 = 256;
/// How many scalars an array or a struct may hold when it is used as a value.
const MAX_LEAVES: usize = 1 << 15;

/// The address spaces of x86's `__ptr32`, signed and unsigned.
const PTR32_SPACES: [u32; 2] = [270, 271];

/// A type of LLVM. An array or a struct is `Named` if the parser's table of types holds it.
pub enum Ty<'m> {
    Void,
    Metadata,
    Value(Type),
    Named(&'m DataType),
    Literal(Box<DataType>),
}

impl<'m> Ty<'m> {
    #[inline]
    pub fn of(ty: &'m DataType) -> Ty<'m> {
        match ty.shape {
            Shape::Value(ty) => Ty::Value(ty),
            _ => Ty::Named(ty),
        }
    }

    pub fn integer(bits: u32, at: Location) -> Result<Ty<'m>> {
        match bits {
            1..=Type::MAX_INT_BITS => Ok(Ty::Value(Type::int(bits))),
            _ => Err(Error::unsupported(format!("an integer has from 1 to {} bits", Type::MAX_INT_BITS)).at(at)),
        }
    }

    pub fn vector(element: &Ty, lanes: u32, at: Location) -> Result<Ty<'m>> {
        if let Ty::Value(element) = element
            && element.vector(lanes).is_valid()
        {
            return Ok(Ty::Value(element.vector(lanes)));
        }
        let message = format!(
            "a vector has from 1 to {} lanes of a scalar type, and at most {} bits in all",
            Type::MAX_LANES,
            Type::MAX_VECTOR_BITS
        );
        Err(Error::unsupported(message).at(at))
    }

    pub fn array(element: DataType, count: u64) -> Ty<'m> {
        Ty::Literal(Box::new(DataType::array(element, count)))
    }

    pub fn structure(fields: Vec<DataType>, is_packed: bool) -> Ty<'m> {
        Ty::Literal(Box::new(DataType::structure(fields, is_packed)))
    }

    /// The layout of an array or a struct.
    #[inline]
    pub fn aggregate(&self) -> Option<&DataType> {
        match self {
            Ty::Named(ty) => Some(ty),
            Ty::Literal(ty) => Some(ty),
            _ => None,
        }
    }
}

/// The address spaces of x86 that stand for `gs`, `fs` and `ss`.
const SEGMENT_SPACES: [u32; 3] = [256, 257, 258];

pub(super) fn is_in_segment(ty: Type) -> bool {
    ty.is_pointer() && SEGMENT_SPACES.contains(&ty.address_space())
}

/// What the data layout lists alignments for.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Integer,
    Float,
    Vector,
}

/// What the data layout and the triple say of types.
#[derive(Default)]
pub struct Layout {
    /// The alignment of the types of a class and a size in bits.
    alignments: Vec<(Class, u32, Align)>,
    narrow_pointers: bool,
    /// The size in bits of the pointers of each other address space that the data layout lists.
    pointer_sizes: Vec<(u32, u32)>,
    /// Whether any thread has met a pointer into a segment so far. Only then are functions searched for those.
    has_segments: AtomicBool,
    pub(super) is_shader: bool,
    /// Whether that target is OpenCL.
    pub(super) is_kernel: bool,
}

impl Layout {
    /// Takes in LLVM's description of a data layout, which is the same string in every form of the IR.
    pub(super) fn set(&mut self, layout: &str, at: Location) -> Result<()> {
        for entry in layout.split('-') {
            let Some((letter, fields)) = entry.split_at_checked(1) else { continue };
            let mut numbers = fields.split(':').map(|field| if field.is_empty() { Ok(0) } else { field.parse() });
            match (letter, numbers.next(), numbers.next()) {
                ("E", ..) => return Err(Error::unsupported("big-endian data layouts are not supported").at(at)),
                ("p", Some(Ok(0)), Some(Ok(bits))) => self.narrow_pointers = bits == 32,
                ("p", Some(Ok(space)), Some(Ok(bits))) => self.pointer_sizes.push((space, bits)),
                ("i", Some(Ok(bits)), Some(Ok(align))) => self.add_alignment(Class::Integer, bits, align),
                ("f", Some(Ok(bits)), Some(Ok(align))) => self.add_alignment(Class::Float, bits, align),
                ("v", Some(Ok(bits)), Some(Ok(align))) => self.add_alignment(Class::Vector, bits, align),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_alignment(&mut self, class: Class, bits: u32, align_bits: u32) {
        if let Some(align) = Align::new((align_bits / u8::BITS).into()) {
            self.alignments.push((class, bits, align));
        }
    }

    /// Whether the triple names a shader target. Only those have target extension types.
    #[inline]
    pub fn is_shader(&self) -> bool {
        self.is_shader
    }

    #[inline]
    fn pointer_bits(&self) -> u32 {
        if self.narrow_pointers { 32 } else { 64 }
    }

    /// The pointer of address space 0.
    #[inline]
    pub fn pointer(&self) -> Type {
        Type::pointer(0, self.pointer_bits())
    }

    /// The pointer of any address space.
    pub fn pointer_into(&self, space: u32, at: Location) -> Result<Type> {
        let pointer = Type::pointer(space, self.pointer_bits());
        if !pointer.is_valid() {
            return Err(Error::unsupported("address spaces are numbered below 32768").at(at));
        }
        let has_own_size = match self.pointer_sizes.iter().find(|listed| listed.0 == space) {
            Some(&(_, bits)) => bits != pointer.bits(),
            None => PTR32_SPACES.contains(&space),
        };
        if has_own_size && !self.is_shader {
            let message =
                format!("the pointers of address space {space} have a size of their own, which is not supported");
            return Err(Error::unsupported(message).at(at));
        }
        if SEGMENT_SPACES.contains(&space) && !self.is_shader {
            self.has_segments.store(true, Relaxed);
        }
        Ok(pointer)
    }

    /// Whether `function`, which this thread has built, has a pointer into a segment.
    #[inline]
    pub(super) fn has_segments(&self, function: &gisel::Function) -> bool {
        self.has_segments.load(Relaxed) && function.value_types().any(is_in_segment)
    }

    /// A shader's tokens say which threads run together, and are numbers in gMIR.
    pub fn token(&self) -> Type {
        if self.is_shader { Type::I32 } else { Type::TOKEN }
    }

    fn of_value(&self, ty: Type) -> DataType {
        let natural = DataType::from(ty);
        let class = match ty {
            _ if ty.is_pointer() => return natural,
            _ if ty.is_vector() => Class::Vector,
            _ if ty.is_float() => Class::Float,
            _ => Class::Integer,
        };
        let bits = ty.total_bits();
        match self.alignments.iter().find(|entry| entry.0 == class && entry.1 == bits) {
            Some(&(.., align)) => DataType { size: align.round(ty.bytes()).into(), align, ..natural },
            None => natural,
        }
    }

    /// The layout of `ty` in memory.
    #[inline]
    pub fn sized<'a>(&self, ty: &'a Ty, at: Location) -> Result<Cow<'a, DataType>> {
        match ty {
            Ty::Value(ty) => Ok(Cow::Owned(self.of_value(*ty))),
            _ => ty.aggregate().map(Cow::Borrowed).ok_or_else(|| Error::invalid("this type has no size").at(at)),
        }
    }
}

/// The offset and the type of member `index` of an aggregate.
#[inline]
pub fn member(ty: &DataType, index: u64) -> Option<(u64, &DataType)> {
    match &ty.shape {
        Shape::Array(element, count) => (index < *count).then(|| (index.saturating_mul(element.size), &**element)),
        Shape::Struct(fields) => fields.get(index as usize).map(|(offset, field)| (*offset, field)),
        Shape::Value(_) => None,
    }
}

pub fn members(ty: &DataType) -> impl Iterator<Item = (u64, &DataType)> {
    (0..).map_while(|index| member(ty, index))
}

/// A scalar or a vector in an aggregate.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub offset: u64,
    pub ty: Type,
}

/// The leaves that an aggregate value consists of, in order.
pub(super) fn leaves(ty: &DataType, at: Location) -> Result<Vec<Leaf>> {
    let mut leaves = Vec::new();
    let mut pending = vec![(0u64, ty)];
    let mut visits = 0;
    while let Some((offset, ty)) = pending.pop() {
        let first = pending.len();
        match ty.shape {
            Shape::Value(ty) => leaves.push(Leaf { offset, ty }),
            _ => pending.extend(members(ty).take(MAX_LEAVES + 1).map(|(at, inner)| (offset.saturating_add(at), inner))),
        }
        pending[first..].reverse();
        visits += pending.len() - first;
        if visits > MAX_LEAVES {
            return Err(Error::unsupported(format!("an aggregate value has at most {MAX_LEAVES} members")).at(at));
        }
    }
    Ok(leaves)
}
