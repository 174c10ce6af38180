//! The symbols of inputs and outputs. Each member of a block has one of its own, since it has its own decorations.

use crate::annotations::Decorations;
use crate::blocks::block_type;
use crate::module::Reader;
use crate::types::{Kind, Layout, Ty};
use crate::words::Instruction;
use gisel::shader::{Builtin, Interpolation, Port, Qualifiers, Storage};
use gisel::{Error, Result, SymbolId};
use rspirv::spirv::{BuiltIn, StorageClass};

const LOCATION_BYTES: u32 = 16;

fn builtin(name: BuiltIn) -> Result<Builtin> {
    use Builtin::*;
    Ok(match name {
        BuiltIn::Position | BuiltIn::FragCoord => Position,
        BuiltIn::PointSize => PointSize,
        BuiltIn::PointCoord => PointCoord,
        BuiltIn::ClipDistance => ClipDistance,
        BuiltIn::CullDistance => CullDistance,
        BuiltIn::VertexIndex => VertexIndex,
        BuiltIn::InstanceIndex => InstanceIndex,
        BuiltIn::BaseVertex => BaseVertex,
        BuiltIn::BaseInstance => BaseInstance,
        BuiltIn::DrawIndex => DrawIndex,
        BuiltIn::ViewIndex => ViewIndex,
        BuiltIn::PrimitiveId => PrimitiveId,
        BuiltIn::Layer => Layer,
        BuiltIn::ViewportIndex => ViewportIndex,
        BuiltIn::FrontFacing => FrontFacing,
        BuiltIn::SampleId => SampleIndex,
        BuiltIn::SamplePosition => SamplePosition,
        BuiltIn::SampleMask => SampleMask,
        BuiltIn::FragDepth => Depth,
        BuiltIn::FragStencilRefEXT => StencilRef,
        BuiltIn::FullyCoveredEXT => FullyCovered,
        BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => Barycentrics,
        BuiltIn::ShadingRateKHR | BuiltIn::PrimitiveShadingRateKHR => ShadingRate,
        other => return Err(Error::unsupported(format!("the builtin {other:?} is not supported"))),
    })
}

/// How many locations a `ty` takes.
fn locations(ty: &Ty) -> Result<u32> {
    Ok(ty.leaf_types()?.into_iter().map(|leaf| leaf.bytes().div_ceil(LOCATION_BYTES)).sum())
}

impl Reader<'_, '_> {
    pub fn declare_port(&mut self, own: &Instruction, member: Option<usize>) -> Result<SymbolId> {
        let (class, whole) = self.contents(own)?;
        let outer = self.annotations.get(own.id);
        let mut name = self.name_of(own, &whole);
        let (ty, inner, location) = match (&whole.kind, member) {
            (Kind::Struct(fields), Some(member)) => {
                let inner = self.annotations.member(whole.id, member);
                name = match inner.name.as_deref() {
                    Some(own) if inner.builtin.is_some() => own.into(),
                    Some(own) => format!("{name}.{own}"),
                    None => format!("{name}.{member}"),
                };
                (&fields[member].ty, inner, self.location_of(&whole, member, outer.location)?)
            }
            _ => (&whole, outer, outer.location),
        };
        inner.check()?;
        self.check_nested(ty.innermost())?;
        let mut qualifiers = inner.qualifiers(outer.qualifiers(Qualifiers::NONE)?)?;
        if inner.builtin == Some(BuiltIn::BaryCoordNoPerspKHR) {
            qualifiers.interpolation = Interpolation::Linear;
        }
        let port = match (inner.builtin, location) {
            (Some(name), _) => Port::Builtin(builtin(name)?),
            (None, Some(index)) => Port::Location { index, flat: inner.flat || outer.flat },
            (None, None) => return Err(Error::invalid(format!("`{name}` has no location, and is no builtin"))),
        };
        let contents = ty.value().map_or_else(|_| ty.data_type(), |value| Ok(value.into()))?;
        let members = ty.value().is_err().then(|| block_type(&self.annotations, ty, Layout::Packed)).transpose()?;
        let storage = if class == StorageClass::Input { Storage::Input(port) } else { Storage::Output(port) };
        let id = self.define(&name, own, storage, contents);
        let attributes = self.module[id].shader_mut();
        attributes.qualifiers = qualifiers;
        attributes.is_signed = ty.is_signed();
        attributes.members = members;
        Ok(id)
    }

    /// The location of `member` of the struct `ty`, which starts at `first` if it has a location of its own.
    fn location_of(&self, ty: &Ty, member: usize, first: Option<u32>) -> Result<Option<u32>> {
        let Kind::Struct(fields) = &ty.kind else { return Ok(first) };
        if fields.len() > MAX_MEMBERS || ty.leaves as usize > MAX_MEMBERS {
            return Err(Error::unsupported("this block is too large to pass between stages"));
        }
        let mut next = first;
        for (at, field) in fields[..member].iter().enumerate() {
            let taken = locations(&field.ty)?;
            next = self.annotations.member(ty.id, at).location.or(next).map(|own| own.saturating_add(taken));
        }
        Ok(self.annotations.member(ty.id, member).location.or(next))
    }

    /// A struct inside an input or an output is passed as one, so its members cannot differ.
    fn check_nested(&self, ty: &Ty) -> Result<()> {
        let Kind::Struct(fields) = &ty.kind else { return Ok(()) };
        let is_plain = |own: &Decorations| {
            let is_unplaced = own.builtin.is_none() && own.location.is_none();
            is_unplaced && !own.flat && own.qualifiers(Qualifiers::NONE).is_ok_and(|all| all == Qualifiers::NONE)
        };
        match (0..fields.len()).all(|at| is_plain(self.annotations.member(ty.id, at))) {
            true => Ok(()),
            false => {
                Err(Error::unsupported("the members of an array of blocks cannot have places or modes of their own"))
            }
        }
    }
}

/// More than any stage has room for.
const MAX_MEMBERS: usize = 256;
