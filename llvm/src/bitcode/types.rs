//! The table of types. A type that is not supported is an error only where it is used.

use super::codes::{block, ty};
use super::outline::{Outline, Record, too_old};
use super::stream::{damaged, text};
use crate::translate::shader::Extension;
use crate::translate::types::{Layout, MAX_NESTING, Ty};
use gisel::{DataType, Error, Location, Result, Type};

#[derive(Clone)]
pub struct FunctionType {
    pub result: u64,
    pub parameters: Box<[u64]>,
    pub is_variadic: bool,
}

enum Entry {
    Void,
    Metadata,
    /// A scalar or a vector, with its layout.
    Value(Type, DataType),
    Aggregate(DataType),
    Function(FunctionType),
    Refused(Error),
}

#[derive(Default)]
pub struct Types {
    entries: Vec<Entry>,
    /// How many levels of types lie within each.
    heights: Vec<u32>,
    extensions: Vec<(u64, Extension)>,
}

impl Types {
    pub fn read(outline: &Outline, layout: &Layout) -> Result<Types> {
        let mut types = Types::default();
        let mut name = Vec::new();
        outline.each_record(block::TYPES, |record| {
            match record.code {
                ty::COUNT => {}
                ty::NAME => name = text(record.operands),
                _ => types.add(record, &name, layout),
            }
            Ok(())
        })?;
        Ok(types)
    }

    fn add(&mut self, record: Record, name: &[u8], layout: &Layout) {
        let members = match record.code {
            ty::ARRAY | ty::STRUCT | ty::NAMED_STRUCT | ty::EXTENSION => record.operands.get(1..).unwrap_or_default(),
            _ => &[],
        };
        let height =
            members.iter().filter_map(|&member| self.heights.get(member as usize)).max().map_or(0, |own| own + 1);
        let entry = match height {
            0..=MAX_NESTING => self.entry(record, name, layout),
            _ => Err(Error::unsupported(format!("this type nests more than {MAX_NESTING} deep"))),
        };
        self.entries.push(entry.unwrap_or_else(|error| Entry::Refused(error.at(record.at))));
        self.heights.push(height);
    }

    fn entry(&mut self, record: Record, name: &[u8], layout: &Layout) -> Result<Entry> {
        let at = record.at;
        let number = |index| record.get(index).try_into().unwrap_or(u32::MAX);
        let refused = |name| Error::unsupported(format!("the type `{name}` is not supported for this triple"));
        let ty = match (record.code, record.operands) {
            (ty::VOID, _) => return Ok(Entry::Void),
            (ty::METADATA, _) => return Ok(Entry::Metadata),
            (ty::FUNCTION, &[is_variadic, result, ref parameters @ ..]) => {
                let function = FunctionType { result, parameters: parameters.into(), is_variadic: is_variadic != 0 };
                return Ok(Entry::Function(function));
            }
            (ty::INTEGER, _) => Ty::integer(number(0), at)?,
            (ty::POINTER, _) => Ty::Value(layout.pointer_into(number(0), at)?),
            (ty::HALF, _) => Ty::Value(Type::F16),
            (ty::BFLOAT, _) => Ty::Value(Type::BF16),
            (ty::FLOAT, _) => Ty::Value(Type::F32),
            (ty::DOUBLE, _) => Ty::Value(Type::F64),
            (ty::X86_FP80, _) => Ty::Value(Type::F80),
            (ty::FP128, _) => Ty::Value(Type::F128),
            (ty::TOKEN, _) => Ty::Value(layout.token()),
            (ty::VECTOR, _) if record.get(2) != 0 => {
                return Err(Error::unsupported("scalable vectors are not supported"));
            }
            (ty::VECTOR, &[_, element, ..]) => Ty::vector(&self.ty(element, at)?, number(0), at)?,
            (ty::ARRAY, &[count, element]) => Ty::array(self.sized(element, at)?.clone(), count),
            (ty::OPAQUE, _) => Ty::structure(Vec::new(), false),
            (ty::STRUCT | ty::NAMED_STRUCT, &[is_packed, ref fields @ ..]) => {
                let fields = fields.iter().map(|&field| self.sized(field, at).cloned());
                Ty::structure(fields.collect::<Result<_>>()?, is_packed != 0)
            }
            (ty::EXTENSION, _) if layout.is_shader() => self.add_extension(record, name, layout)?,
            (ty::EXTENSION, _) => return Err(refused("target")),
            (ty::LABEL, _) => return Err(refused("label")),
            (ty::PPC_FP128, _) => return Err(refused("ppc_fp128")),
            (ty::X86_MMX, _) => return Err(refused("x86_mmx")),
            (ty::X86_AMX, _) => return Err(refused("x86_amx")),
            (ty::TYPED_POINTER, _) => {
                return Err(too_old("this is a typed pointer, which LLVM 15 replaced with `ptr`"));
            }
            _ => return Err(damaged("this is no type", at)),
        };
        let data = layout.sized(&ty, at)?.into_owned();
        Ok(if let Ty::Value(ty) = ty { Entry::Value(ty, data) } else { Entry::Aggregate(data) })
    }

    fn add_extension(&mut self, record: Record, name: &[u8], layout: &Layout) -> Result<Ty<'static>> {
        let lists = record.operands.split_first().and_then(|(&count, rest)| rest.split_at_checked(count as usize));
        let (types, numbers) = lists.ok_or_else(|| damaged("this is no type", record.at))?;
        let is_void = |id: u64| matches!(self.entries.get(id as usize), Some(Entry::Void));
        let contents = types.iter().rfind(|&&id| !is_void(id)).map(|&id| self.sized(id, record.at).cloned());
        let extension = Extension {
            name: String::from_utf8_lossy(name).into_owned(),
            contents: contents.transpose()?,
            numbers: numbers.iter().map(|&number| number as u32).collect(),
        };
        let ty = extension.ty(layout);
        self.extensions.push((self.entries.len() as u64, extension));
        Ok(ty)
    }

    /// The error for the type `id`, where `wanted` is needed.
    #[cold]
    fn misfit(&self, id: u64, wanted: &str, at: Location) -> Error {
        match self.entries.get(id as usize) {
            Some(Entry::Refused(error)) => error.clone(),
            _ => damaged(&format!("this needs {wanted}"), at),
        }
    }

    #[inline(always)]
    pub fn ty(&self, id: u64, at: Location) -> Result<Ty<'_>> {
        match self.entries.get(id as usize) {
            Some(&Entry::Value(ty, _)) => Ok(Ty::Value(ty)),
            Some(Entry::Aggregate(ty)) => Ok(Ty::Named(ty)),
            Some(Entry::Void) => Ok(Ty::Void),
            Some(Entry::Metadata) => Ok(Ty::Metadata),
            _ => Err(self.misfit(id, "a type", at)),
        }
    }

    #[inline(always)]
    pub fn value(&self, id: u64, at: Location) -> Result<Type> {
        match self.entries.get(id as usize) {
            Some(&Entry::Value(ty, _)) => Ok(ty),
            _ => Err(self.misfit(id, "a scalar or vector type", at)),
        }
    }

    #[inline(always)]
    pub fn sized(&self, id: u64, at: Location) -> Result<&DataType> {
        match self.entries.get(id as usize) {
            Some(Entry::Value(_, ty) | Entry::Aggregate(ty)) => Ok(ty),
            _ => Err(self.misfit(id, "a type that has a size", at)),
        }
    }

    #[inline]
    pub fn function(&self, id: u64, at: Location) -> Result<&FunctionType> {
        match self.entries.get(id as usize) {
            Some(Entry::Function(ty)) => Ok(ty),
            _ => Err(self.misfit(id, "the type of a function", at)),
        }
    }

    pub fn extension(&self, id: u64) -> Option<&Extension> {
        let index = self.extensions.binary_search_by_key(&id, |own| own.0).ok()?;
        Some(&self.extensions[index].1)
    }
}
