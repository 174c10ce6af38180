//! Types. A named one may be used ahead of its definition, so it is read at its first use.

use super::Scope;
use super::tokens::address_space;
use crate::translate::shader::Extension;
use crate::translate::types::{Layout, MAX_NESTING, Ty};
use gisel::text::Scanner;
use gisel::{DataType, Error, Result, Shape, Type};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::OnceLock;

struct Definition {
    ty: DataType,
    /// How many levels of types lie within it.
    height: u32,
}

struct NamedType {
    /// Where the right side of its definition starts.
    start: usize,
    definition: OnceLock<Definition>,
}

#[derive(Default)]
pub struct NamedTypes<'t>(FxHashMap<Cow<'t, [u8]>, NamedType>);

impl<'t> NamedTypes<'t> {
    /// Takes `%name = type`.
    pub fn declare(&mut self, s: &mut Scanner<'t>) -> Result<()> {
        let start = *s;
        let name = s.name(b'%')?;
        s.expect(b'=')?;
        s.expect_keyword("type")?;
        match self.0.insert(name, NamedType { start: s.offset(), definition: OnceLock::new() }) {
            Some(_) => Err(start.error("this type is defined twice")),
            None => Ok(()),
        }
    }
}

impl<'m> Scope<'m, '_> {
    #[inline(always)]
    pub fn layout(&self) -> &'m Layout {
        self.translator.layout()
    }

    #[inline(always)]
    pub fn ty(&self, s: &mut Scanner) -> Result<Ty<'m>> {
        let mut after = *s;
        let ty = match s.peek() {
            b'p' if after.phrase("ptr ") && after.peek() != b'a' => self.layout().pointer(),
            b'p' if s.rest().starts_with(b"ptr,") && after.phrase("ptr") => self.layout().pointer(),
            b'i' if after.phrase("i32 ") => Type::I32,
            b'i' if after.phrase("i64 ") => Type::I64,
            _ => return self.less_common_type(s),
        };
        *s = after;
        Ok(Ty::Value(ty))
    }

    /// Takes a type that is neither an aggregate nor void.
    #[inline(always)]
    pub fn value_type(&self, s: &mut Scanner) -> Result<Type> {
        let start = *s;
        match self.ty(s)? {
            Ty::Value(ty) => Ok(ty),
            _ => Err(start.expected("a scalar or vector type")),
        }
    }

    /// Takes a type that has a size.
    #[inline]
    pub fn sized_type(&self, s: &mut Scanner) -> Result<DataType> {
        let at = s.location();
        let ty = self.ty(s)?;
        Ok(self.layout().sized(&ty, at)?.into_owned())
    }

    /// Takes the right side of a type's definition.
    pub fn check_type_definition(&self, s: &mut Scanner) -> Result<()> {
        self.type_definition(s, 0)?;
        Ok(())
    }

    /// Takes a target extension type, if one is next.
    pub fn extension_type(&self, s: &mut Scanner) -> Result<Option<Extension>> {
        if s.keyword("target") { self.extension(s, 0, &mut 0).map(Some) } else { Ok(None) }
    }

    #[inline(never)]
    fn less_common_type(&self, s: &mut Scanner) -> Result<Ty<'m>> {
        let (ty, length) = match s.rest() {
            [b'i', b'3', b'2', b',', ..] => (Type::I32, 3),
            [b'i', b'6', b'4', b',', ..] => (Type::I64, 3),
            [b'i', b'1', b'6', b' ' | b',', ..] => (Type::I16, 3),
            [b'i', b'8', b' ' | b',', ..] => (Type::I8, 2),
            [b'i', b'1', b' ' | b',', ..] => (Type::I1, 2),
            [b'%', ..] if let Some(ty) = self.known_struct(s) => return Ok(Ty::Named(ty)),
            _ => return self.any_type(s, 0, &mut 0),
        };
        s.advance(length);
        Ok(Ty::Value(ty))
    }

    /// Takes the name of a struct whose layout is known.
    #[inline]
    fn known_struct(&self, s: &mut Scanner) -> Option<&'m DataType> {
        let mut after = *s;
        let named = self.definitions.types.0.get(&*after.name(b'%').ok()?)?;
        let ty = &named.definition.get()?.ty;
        if after.peek() == b'*' || !matches!(ty.shape, Shape::Struct(_)) {
            return None;
        }
        *s = after;
        Some(ty)
    }

    /// Takes a type that lies `depth` levels deep in others. `deepest` gets the greatest depth of any type in it.
    fn any_type(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<Ty<'m>> {
        let start = *s;
        *deepest = depth.max(*deepest);
        let ty = match s.peek() {
            _ if depth > MAX_NESTING => return Err(too_deep(start)),
            b'%' => self.named_type(s, depth, deepest)?,
            b'[' => {
                s.expect(b'[')?;
                let count = s.number()?;
                s.expect_keyword("x")?;
                let element = self.member_type(s, depth, deepest)?;
                s.expect(b']')?;
                Ty::array(element, count)
            }
            b'{' => Ty::structure(self.fields(s, depth, deepest)?, false),
            b'<' => self.angled_type(s, depth, deepest)?,
            b't' if self.layout().is_shader() && s.keyword("target") => {
                self.extension(s, depth, deepest)?.ty(self.layout())
            }
            _ => self.keyword_type(s)?,
        };
        if s.peek() == b'*' {
            let error = Error::unsupported("this is a typed pointer, which LLVM 15 replaced with `ptr`");
            return Err(error.at(start.location()).with_help("convert the file with `opt -S` from LLVM 15 or later"));
        }
        Ok(ty)
    }

    fn named_type(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<Ty<'m>> {
        let start = *s;
        let name = s.name(b'%')?;
        let named = self.definitions.types.0.get(&*name).ok_or_else(|| start.error("this type is not defined"))?;
        let definition = match named.definition.get() {
            Some(known) => known,
            None => {
                let definition = self.type_definition(&mut s.at(named.start), depth)?;
                named.definition.get_or_init(|| definition)
            }
        };
        *deepest = (depth + definition.height).max(*deepest);
        if *deepest > MAX_NESTING { Err(too_deep(start)) } else { Ok(Ty::of(&definition.ty)) }
    }

    fn type_definition(&self, s: &mut Scanner, depth: u32) -> Result<Definition> {
        if s.keyword("opaque") {
            return Ok(Definition { ty: DataType::structure([], false), height: 0 });
        }
        let mut deepest = depth;
        let ty = self.member_type(s, depth, &mut deepest)?;
        Ok(Definition { ty, height: deepest - depth })
    }

    fn member_type(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<DataType> {
        let at = s.location();
        let ty = self.any_type(s, depth + 1, deepest)?;
        Ok(self.layout().sized(&ty, at)?.into_owned())
    }

    /// Takes `{ TYPES }`.
    fn fields(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<Vec<DataType>> {
        let mut fields = Vec::new();
        s.expect(b'{')?;
        s.list(b'}', |s| {
            fields.push(self.member_type(s, depth, deepest)?);
            Ok(())
        })?;
        Ok(fields)
    }

    /// Takes a vector or a packed struct.
    fn angled_type(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<Ty<'m>> {
        let at = s.location();
        s.expect(b'<')?;
        let ty = if s.peek() == b'{' {
            Ty::structure(self.fields(s, depth, deepest)?, true)
        } else if s.keyword("vscale") {
            return Err(Error::unsupported("scalable vectors are not supported").at(at));
        } else {
            let lanes = s.number()?;
            s.expect_keyword("x")?;
            Ty::vector(&self.any_type(s, depth + 1, deepest)?, lanes, at)?
        };
        s.expect(b'>')?;
        Ok(ty)
    }

    /// Takes what follows the word `target`.
    fn extension(&self, s: &mut Scanner, depth: u32, deepest: &mut u32) -> Result<Extension> {
        s.expect(b'(')?;
        let name = String::from_utf8_lossy(&s.string()?).into_owned();
        let mut extension = Extension { name, contents: None, numbers: Vec::new() };
        while s.eat(b',') {
            if s.peek().is_ascii_digit() {
                extension.numbers.push(s.number()?);
            } else if !s.keyword("void") {
                extension.contents = Some(self.member_type(s, depth, deepest)?);
            }
        }
        s.expect(b')')?;
        Ok(extension)
    }

    fn keyword_type(&self, s: &mut Scanner) -> Result<Ty<'m>> {
        let start = *s;
        Ok(Ty::Value(match s.word() {
            b"void" => return Ok(Ty::Void),
            b"metadata" => return Ok(Ty::Metadata),
            b"ptr" => self.layout().pointer_into(address_space(s)?, start.location())?,
            b"half" => Type::F16,
            b"bfloat" => Type::BF16,
            b"float" => Type::F32,
            b"double" => Type::F64,
            b"x86_fp80" => Type::F80,
            b"fp128" => Type::F128,
            b"token" => self.layout().token(),
            [b'i', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
                let append = |bits: u32, digit: &u8| bits.saturating_mul(10).saturating_add((digit - b'0').into());
                return Ty::integer(digits.iter().fold(0, append), start.location());
            }
            name @ (b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"target") => {
                let message = format!("the type `{}` is not supported for this triple", name.escape_ascii());
                return Err(Error::unsupported(message).at(start.location()));
            }
            _ => return Err(start.expected("a type")),
        }))
    }
}

fn too_deep(s: Scanner) -> Error {
    Error::unsupported(format!("this type contains itself, or nests more than {MAX_NESTING} deep")).at(s.location())
}
