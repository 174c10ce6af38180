//! LLVM's types, and their layout in memory.

use gisel::text::Scanner;
use gisel::{Align, DataType, Error, Result, Shape, Type};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::OnceLock;

/// How deep types and constants may nest.
pub const MAX_NESTING: u32 = 256;
/// How many scalars an array or a struct may hold when it is used as a value.
const MAX_LEAVES: usize = 1 << 15;

const PTR32_SPACES: [u32; 2] = [270, 271];

pub enum Ty<'m> {
    Void,
    Metadata,
    Value(Type),
    Named(&'m DataType),
    Literal(Box<DataType>),
}

impl Ty<'_> {
    pub fn aggregate(&self) -> Option<&DataType> {
        match self {
            Ty::Named(ty) => Some(ty),
            Ty::Literal(ty) => Some(ty),
            _ => None,
        }
    }
}

/// Where a named type is defined, and once it is known its layout and how deep it nests.
type Named = (usize, OnceLock<(DataType, u32)>);

#[derive(Default)]
pub struct Types<'t> {
    named: FxHashMap<Cow<'t, [u8]>, Named>,
    /// The entries of the data layout: a letter, a size in bits, and an alignment.
    alignments: Vec<(u8, u32, Align)>,
    narrow_pointers: bool,
    /// The size in bits of the pointers of each other address space that the data layout lists.
    pointer_sizes: Vec<(u32, u32)>,
    /// Whether the triple names a shader target, which has target extension types.
    pub is_shader: bool,
}

impl<'t> Types<'t> {
    pub fn set_layout(&mut self, layout: &str, s: &Scanner) -> Result<()> {
        for entry in layout.split('-') {
            let letter = entry.bytes().next().unwrap_or(0);
            let mut numbers =
                entry.get(1..).unwrap_or_default().split(':').map(|n| if n.is_empty() { Ok(0) } else { n.parse() });
            match (letter, numbers.next(), numbers.next()) {
                (b'E', ..) => {
                    return Err(Error::unsupported("big-endian data layouts are not supported").at(s.location()));
                }
                (b'p', Some(Ok(0)), Some(Ok(bits))) => self.narrow_pointers = bits == 32,
                (b'p', Some(Ok(space)), Some(Ok(bits))) => self.pointer_sizes.push((space, bits)),
                (b'i' | b'f' | b'v', Some(Ok(bits)), Some(Ok(align))) => {
                    self.alignments.extend(Align::new(u64::from(align) / 8).map(|align| (letter, bits, align)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Notes `%name = type`, after which `s` stands.
    pub fn declare(&mut self, s: &mut Scanner<'t>) -> Result<()> {
        let (start, name) = (*s, s.name(b'%')?);
        s.expect(b'=').and_then(|()| s.expect_keyword("type"))?;
        self.named
            .insert(name, (s.offset(), OnceLock::new()))
            .map_or(Ok(()), |_| Err(start.error("this type is defined twice")))
    }

    /// Reads the right side of a type definition.
    pub fn definition(&self, s: &mut Scanner, depth: u32) -> Result<(DataType, u32)> {
        let mut deepest = depth;
        let ty =
            if s.keyword("opaque") { DataType::structure([], false) } else { self.member(s, depth, &mut deepest)? };
        Ok((ty, deepest - depth))
    }

    #[inline]
    pub fn pointer(&self, space: u32) -> Type {
        Type::pointer(space, if self.narrow_pointers { 32 } else { 64 })
    }

    /// Whether the data layout gives `pointer` another size. On x86-64, `__ptr32` has one even with no layout.
    fn has_own_size(&self, pointer: Type) -> bool {
        let (space, listed) =
            (pointer.address_space(), self.pointer_sizes.iter().find(|own| own.0 == pointer.address_space()));
        !self.is_shader && listed.map_or(PTR32_SPACES.contains(&space), |own| own.1 != pointer.bits())
    }

    pub fn layout_of(&self, ty: Type) -> DataType {
        let (letter, bits) = (
            if ty.is_vector() {
                b'v'
            } else if ty.is_float() {
                b'f'
            } else {
                b'i'
            },
            ty.total_bits(),
        );
        let given = self.alignments.iter().find(|entry| (entry.0, entry.1) == (letter, bits) && !ty.is_pointer());
        let natural = DataType::from(ty);
        let align = given.map_or(natural.align, |entry| entry.2);
        DataType { size: align.round(ty.bytes()).into(), align, ..natural }
    }

    /// The layout of `ty`, which stood at `s`.
    #[inline]
    pub fn sized<'a>(&self, ty: &'a Ty, s: &Scanner) -> Result<Cow<'a, DataType>> {
        match ty {
            Ty::Value(ty) => Ok(Cow::Owned(self.layout_of(*ty))),
            _ => ty.aggregate().map(Cow::Borrowed).ok_or_else(|| s.error("this type has no size")),
        }
    }

    #[inline(always)]
    pub fn parse(&self, s: &mut Scanner) -> Result<Ty<'_>> {
        let mut after = *s;
        let ty = match s.peek() {
            b'p' if after.phrase("ptr ") && after.peek() != b'a' => self.pointer(0),
            b'p' if s.rest().starts_with(b"ptr,") && after.phrase("ptr") => self.pointer(0),
            b'i' if after.phrase("i32 ") => Type::I32,
            b'i' if after.phrase("i64 ") => Type::I64,
            _ => return self.less_common(s),
        };
        *s = after;
        Ok(Ty::Value(ty))
    }

    #[inline(never)]
    fn less_common(&self, s: &mut Scanner) -> Result<Ty<'_>> {
        let (ty, length) = match s.rest() {
            [b'i', b'3', b'2', b',', ..] => (Type::I32, 3),
            [b'i', b'6', b'4', b',', ..] => (Type::I64, 3),
            [b'i', b'1', b'6', b' ' | b',', ..] => (Type::I16, 3),
            [b'i', b'8', b' ' | b',', ..] => (Type::I8, 2),
            [b'i', b'1', b' ' | b',', ..] => (Type::I1, 2),
            [b'%', ..] if let Some(ty) = self.known_struct(s) => return Ok(Ty::Named(ty)),
            _ => return self.nested(s, 0, &mut 0),
        };
        s.advance(length);
        Ok(Ty::Value(ty))
    }

    /// Takes the name of a struct whose layout is known.
    #[inline]
    fn known_struct(&self, s: &mut Scanner) -> Option<&DataType> {
        let mut after = *s;
        let (ty, _) = self.named.get(&*after.name(b'%').ok()?)?.1.get()?;
        (after.peek() != b'*' && matches!(ty.shape, Shape::Struct(_))).then(|| (*s = after, ty).1)
    }

    /// Reads a type that is neither an aggregate nor void.
    #[inline(always)]
    pub fn value(&self, s: &mut Scanner) -> Result<Type> {
        let start = *s;
        match self.parse(s)? {
            Ty::Value(ty) => Ok(ty),
            _ => Err(start.expected("a scalar or vector type")),
        }
    }

    pub fn member(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<DataType> {
        let (start, ty) = (*s, self.nested(s, depth + 1, deepest)?);
        Ok(self.sized(&ty, &start)?.into_owned())
    }

    fn nested(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<Ty<'_>> {
        let start = *s;
        let refuse = |problem: String| Err(Error::unsupported(problem).at(start.location()));
        let too_deep = || refuse(format!("this type contains itself, or nests more than {MAX_NESTING} deep"));
        *deepest = depth.max(*deepest);
        let ty = match s.peek() {
            _ if depth > MAX_NESTING => return too_deep(),
            b'%' => {
                let (at, known) =
                    self.named.get(&*s.name(b'%')?).ok_or_else(|| start.error("this type is not defined"))?;
                let (ty, inner) = match known.get() {
                    Some(known) => known,
                    None => self.definition(&mut s.at(*at), depth).map(|defined| known.get_or_init(|| defined))?,
                };
                *deepest = (depth + inner).max(*deepest);
                match ty.shape {
                    _ if *deepest > MAX_NESTING => return too_deep(),
                    Shape::Value(ty) => Ty::Value(ty),
                    _ => Ty::Named(ty),
                }
            }
            b'[' => {
                let count = s.expect(b'[').and_then(|()| s.number())?;
                let element = s.expect_keyword("x").and_then(|()| self.member(s, depth, deepest))?;
                s.expect(b']').map(|()| Ty::Literal(Box::new(DataType::array(element, count))))?
            }
            b'<' | b'{' => {
                let angled = s.eat(b'<');
                let ty = if s.eat(b'{') {
                    let mut fields = Vec::new();
                    s.list(b'}', |s| self.member(s, depth, deepest).map(|field| fields.push(field)))?;
                    Ty::Literal(Box::new(DataType::structure(fields, angled)))
                } else if s.keyword("vscale") {
                    return refuse("scalable vectors are not supported".into());
                } else {
                    let (lanes, ()) = (s.number::<u32>()?, s.expect_keyword("x")?);
                    match self.nested(s, depth + 1, deepest)? {
                        Ty::Value(element) if element.vector(lanes).is_valid() => Ty::Value(element.vector(lanes)),
                        _ => {
                            return refuse(format!(
                                "a vector has from 1 to {} lanes of a scalar type, and at most {} bits in all",
                                Type::MAX_LANES,
                                Type::MAX_VECTOR_BITS
                            ));
                        }
                    }
                };
                if angled { s.expect(b'>').map(|()| ty)? } else { ty }
            }
            b't' if self.is_shader && s.keyword("target") => self.extension_type(&self.extension(s, depth, deepest)?),
            b't' if self.is_shader && s.keyword("token") => Ty::Value(Type::I32),
            _ => self.keyword(s)?,
        };
        if s.peek() == b'*' {
            let error =
                Error::unsupported("this is a typed pointer, which LLVM 15 replaced with `ptr`").at(start.location());
            return Err(error.with_help("convert the file with `opt -S` from LLVM 15 or later"));
        }
        Ok(ty)
    }

    fn keyword(&self, s: &mut Scanner) -> Result<Ty<'_>> {
        let start = *s;
        let refuse = |problem: String| Err(Error::unsupported(problem).at(start.location()));
        Ok(Ty::Value(match s.word() {
            b"void" => return Ok(Ty::Void),
            b"metadata" => return Ok(Ty::Metadata),
            b"ptr" => match self.pointer(address_space(s)?) {
                pointer if pointer.is_valid() && self.has_own_size(pointer) => {
                    let space = pointer.address_space();
                    return refuse(format!(
                        "the pointers of address space {space} have a size of their own, which is not supported"
                    ));
                }
                pointer if pointer.is_valid() => pointer,
                _ => return refuse("address spaces are numbered below 32768".into()),
            },
            b"half" => Type::F16,
            b"bfloat" => Type::BF16,
            b"float" => Type::F32,
            b"double" => Type::F64,
            b"x86_fp80" => Type::F80,
            b"fp128" => Type::F128,
            b"token" => Type::TOKEN,
            [b'i', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
                match digits
                    .iter()
                    .fold(0u32, |bits, digit| bits.saturating_mul(10).saturating_add((digit - b'0').into()))
                {
                    bits @ 1..=Type::MAX_INT_BITS => Type::int(bits),
                    _ => return refuse(format!("an integer has from 1 to {} bits", Type::MAX_INT_BITS)),
                }
            }
            name @ (b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"target") => {
                return refuse(format!("the type `{}` is not supported for this triple", name.escape_ascii()));
            }
            _ => return Err(start.expected("a type")),
        }))
    }
}

/// Takes `addrspace(N)`, if it is next.
pub fn address_space(s: &mut Scanner) -> Result<u32> {
    if s.keyword("addrspace") { Ok((s.expect(b'(')?, s.number()?, s.expect(b')')?).1) } else { Ok(0) }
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

/// The scalars and vectors that an aggregate value consists of, each with its offset.
pub fn leaves(ty: &DataType, s: &Scanner) -> Result<Vec<(u64, Type)>> {
    let (mut leaves, mut pending, mut visits) = (Vec::new(), vec![(0u64, ty)], 0);
    while let Some((offset, ty)) = pending.pop() {
        let first = pending.len();
        match ty.shape {
            Shape::Value(leaf) => leaves.push((offset, leaf)),
            _ => pending.extend(members(ty).take(MAX_LEAVES + 1).map(|(at, inner)| (offset.saturating_add(at), inner))),
        }
        pending[first..].reverse();
        visits += pending.len() - first;
        if visits > MAX_LEAVES {
            return Err(
                Error::unsupported(format!("an aggregate value has at most {MAX_LEAVES} members")).at(s.location())
            );
        }
    }
    Ok(leaves)
}
