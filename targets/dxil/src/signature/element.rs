//! The elements of a signature. Each is up to four components of one row, which variables may share.

use super::system_values::{self, BUILTINS, POSITION, Seat, SystemValue, TARGET};
use super::{MAX_ROWS, Side};
use crate::resources::ComponentType;
use gisel::shader::{Interpolation as Varying, Qualifiers, Sampling};
use gisel::{Error, Module, Result, Symbol, SymbolId, Type};
use gisel_shader::{Builtin, Part, Port, Storage};

const MAX_TARGETS: u32 = 8;
const MAX_NAME: usize = 64;
const COLUMNS: u32 = 4;

/// DXIL's numbers for the modes.
#[derive(Clone, Copy, PartialEq)]
pub enum Interpolation {
    None,
    Constant,
    Linear,
    Centroid,
    NoPerspective,
    NoPerspectiveCentroid,
    Sample,
    NoPerspectiveSample,
}

/// Lanes of a variable that an element holds. Those of a variable are numbered with four for each of its parts.
#[derive(Clone, Copy)]
pub struct Source {
    pub variable: SymbolId,
    first_lane: u8,
    lanes: u8,
    /// The column of the element that has the first.
    pub column: u8,
}

#[derive(Clone)]
pub struct Element {
    pub sources: Vec<Source>,
    pub port: Port,
    pub name: String,
    pub index: u32,
    pub system_value: Option<SystemValue>,
    pub lane: Type,
    pub component_type: ComponentType,
    pub interpolation: Interpolation,
    /// Its row and its first column. Depth and a few others have none.
    pub place: Option<(u8, u8)>,
    pub is_packed: bool,
    /// A bit for each column that the shader reads or writes.
    pub used: u8,
}

impl Interpolation {
    fn of(qualifiers: Qualifiers, has_perspective: bool) -> Interpolation {
        use Interpolation::*;
        let modes = match qualifiers.sampling {
            Sampling::Centroid => [NoPerspectiveCentroid, Centroid],
            Sampling::Sample => [NoPerspectiveSample, Sample],
            _ => [NoPerspective, Linear],
        };
        modes[usize::from(has_perspective && qualifiers.interpolation != Varying::Linear)]
    }
}

impl Source {
    fn columns(self) -> std::ops::Range<u8> {
        self.column..self.column + self.lanes
    }
}

impl Element {
    /// The element of each part of `variable`, if that is an input or an output as `side` is.
    fn of(module: &Module, variable: SymbolId, side: Side) -> Result<Vec<Element>> {
        let symbol = &module[variable];
        let port = match (Storage::of(symbol)?, side) {
            (Storage::Input(Port::Builtin(own)), _) if system_values::is_computed(own, side) => return Ok(Vec::new()),
            (Storage::Input(port), Side::VertexInput | Side::PixelInput) => port,
            (Storage::Output(port), Side::VertexOutput | Side::PixelOutput) => port,
            _ => return Ok(Vec::new()),
        };
        let mut parts = gisel_shader::parts(symbol)?;
        if symbol.shader().qualifiers.interpolation == Varying::PerVertex {
            parts.retain(|part| part.path.first() == Some(&0));
        }
        if parts.len() > MAX_ROWS {
            return Err(too_many(symbol));
        }
        (0..).zip(&parts).map(|(number, part)| Element::of_part(symbol, variable, (port, side), number, part)).collect()
    }

    fn of_part(
        symbol: &Symbol,
        variable: SymbolId,
        (port, side): (Port, Side),
        number: u8,
        part: &Part,
    ) -> Result<Element> {
        let refuse = |problem: &str| symbol.error(Error::unsupported, problem);
        let qualifiers = symbol.shader().qualifiers;
        let (ty, column, port, system_value, index) = match port {
            Port::Builtin(builtin) => {
                let row = BUILTINS.iter().find(|row| row.0 == builtin && row.1.contains(&side));
                let value = row.ok_or_else(|| refuse("is a builtin that this stage does not have"))?.2;
                let (index, column) = match value.seat {
                    Seat::Distance => (u32::from(number) / COLUMNS, u32::from(number) % COLUMNS),
                    _ => {
                        (u32::from(builtin == Builtin::Barycentrics && qualifiers.interpolation == Varying::Linear), 0)
                    }
                };
                (builtin.ty(), column, port, Some(value), index)
            }
            Port::Location { index, flat } => {
                let is_number = [Type::I16, Type::I32, Type::F16, Type::F32].contains(&part.ty.element());
                if !is_number || qualifiers.component + part.ty.lanes() > COLUMNS {
                    return Err(refuse(
                        "needs at most four lanes of i16, i32, f16 or f32 to pass between DXIL's stages",
                    ));
                }
                let port = Port::Location { index: index.saturating_add(part.location), flat };
                (part.ty, qualifiers.component, port, (side == Side::PixelOutput).then_some(TARGET), index)
            }
        };
        let (name, first) = match system_value {
            Some(TARGET) => (TARGET.name.into(), target(symbol, index, part.location + qualifiers.blend_source)?),
            Some(value) => (value.name.into(), index),
            None => semantic(symbol, index, side).map(|(name, index)| (name, index.saturating_add(part.location)))?,
        };
        let is_flat =
            matches!(port, Port::Location { flat: true, .. }) || qualifiers.interpolation == Varying::PerVertex;
        let interpolation = match side {
            Side::VertexInput | Side::PixelOutput => Interpolation::None,
            _ if is_flat || ty.is_int() => Interpolation::Constant,
            _ => Interpolation::of(qualifiers, system_value != Some(POSITION)),
        };
        let is_signed = system_value.is_none_or(|own| own == TARGET) && symbol.shader().is_signed;
        Ok(Element {
            sources: vec![Source { variable, first_lane: 4 * number, lanes: ty.lanes() as u8, column: column as u8 }],
            port,
            name,
            index: first,
            system_value,
            lane: ty.element(),
            component_type: ComponentType::of(ty.element(), is_signed),
            interpolation,
            place: None,
            is_packed: symbol.shader().is_packed,
            used: 0,
        })
    }

    /// The first variable that it holds.
    pub fn variable(&self) -> SymbolId {
        self.sources[0].variable
    }

    pub fn columns(&self) -> u8 {
        self.sources.iter().map(|source| source.columns().end).max().unwrap_or(0)
    }

    /// The column that has `lane` of `variable`.
    pub fn column_of(&self, variable: SymbolId, lane: u8) -> Option<u8> {
        let within = |source: &Source| {
            Some(source.column + lane.checked_sub(source.first_lane).filter(|&at| at < source.lanes)?)
        };
        self.sources.iter().filter(|source| source.variable == variable).find_map(within)
    }

    pub fn is_16_bit(&self) -> bool {
        self.lane.bits() == 16
    }

    /// Whether it has the location of `other`, or the same part of a builtin.
    pub fn is_at(&self, other: &Element) -> bool {
        match (self.port, other.port) {
            (Port::Location { index: own, .. }, Port::Location { index, .. }) => own == index,
            (own, port) => own == port && self.index == other.index,
        }
    }

    /// Whether `other` can have further components of it.
    fn has_room_for(&self, other: &Element) -> bool {
        let wanted = other.sources[0].columns();
        let is_apart = |source: &Source| source.columns().end <= wanted.start || wanted.end <= source.column;
        self.is_at(other)
            && (self.lane, self.interpolation, self.index) == (other.lane, other.interpolation, other.index)
            && self.sources.iter().all(is_apart)
    }
}

/// The render target that the attribute `semantic` names, or else the location, and `more` further on.
fn target(symbol: &Symbol, location: u32, more: u32) -> Result<u32> {
    let target = match &symbol.shader().semantic {
        None => location,
        Some(text) => text.render_target().ok_or_else(|| {
            symbol.error(Error::invalid, &format!("is a render target, so it cannot have the semantic `{text}`"))
        })?,
    };
    let target = target.saturating_add(more);
    if target >= MAX_TARGETS {
        return Err(symbol.error(Error::unsupported, &format!("is past the {MAX_TARGETS} render targets")));
    }
    Ok(target)
}

/// The name and the index in the attribute `semantic`, or else `TEXCOORD` and the location.
fn semantic(symbol: &Symbol, location: u32, side: Side) -> Result<(String, u32)> {
    let Some(semantic) = &symbol.shader().semantic else { return Ok(("TEXCOORD".into(), location)) };
    let name = semantic.name();
    // The input assembler takes the position for an ordinary name.
    let is_free = !name.to_ascii_uppercase().starts_with("SV_")
        || side == Side::VertexInput && name.eq_ignore_ascii_case(POSITION.name);
    if name.len() > MAX_NAME || !is_free {
        return Err(symbol.error(Error::invalid, &format!("cannot have the semantic `{semantic}`")));
    }
    Ok((name.into(), semantic.index()))
}

/// The elements of those of `variables` that are on `side`.
pub fn elements(module: &Module, variables: &[SymbolId], side: Side) -> Result<Vec<Element>> {
    let mut all = Vec::<Element>::new();
    for &variable in variables {
        for element in Element::of(module, variable, side)? {
            let is_same = |own: &&mut Element| {
                let shares_location = side != Side::PixelOutput && own.is_at(&element);
                shares_location || own.index == element.index && own.name.eq_ignore_ascii_case(&element.name)
            };
            let is_full = all.len() == 4 * MAX_ROWS;
            match all.iter_mut().find(is_same) {
                Some(own) if own.has_room_for(&element) => own.sources.extend(element.sources),
                Some(_) => {
                    let problem = "has the location or the semantic of another variable";
                    return Err(module[variable].error(Error::invalid, problem));
                }
                None if is_full => return Err(too_many(&module[variable])),
                None => all.push(element),
            }
        }
    }
    Ok(all)
}

pub fn too_many(symbol: &Symbol) -> Error {
    symbol.error(Error::unsupported, &format!("does not fit into the {MAX_ROWS} rows of a signature"))
}
