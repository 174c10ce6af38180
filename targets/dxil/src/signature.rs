//! The inputs and outputs of a stage: their semantics, and their places in rows of four components.
//!
//! Direct3D links stages by place. Elements are packed in the order of their declaration, each into the first row that
//! takes it, so a list that starts with another starts with the same places. Between stages that may each lack some of
//! the list, nothing is packed: the position has row 0, and each location the row after its number.

use crate::resources::{ComponentType, data_type};
use gisel::{Error, Module, Result, Shape, Symbol, SymbolId, Type};
use gisel_shader::{Builtin, Port, ShaderStage, Storage};

const MAX_ROWS: usize = 32;
const MAX_TARGETS: u32 = 8;
const MAX_NAME: usize = 64;

/// A semantic that the pipeline knows.
#[derive(Clone, Copy, PartialEq)]
pub struct SystemValue {
    pub name: &'static str,
    /// Its number in the metadata and in PSV0.
    pub kind: u8,
    /// Its number in ISG1 and OSG1.
    pub number: u32,
}

pub const POSITION: SystemValue = SystemValue { name: "SV_Position", kind: 3, number: 1 };
pub const DEPTH: SystemValue = SystemValue { name: "SV_Depth", kind: 17, number: 65 };
const TARGET: SystemValue = SystemValue { name: "SV_Target", kind: 16, number: 64 };

const BUILTINS: [(Builtin, SystemValue, &[Side]); 5] = [
    (Builtin::Position, POSITION, &[Side::VertexOutput, Side::PixelInput]),
    (Builtin::VertexIndex, SystemValue { name: "SV_VertexID", kind: 1, number: 6 }, &[Side::VertexInput]),
    (Builtin::InstanceIndex, SystemValue { name: "SV_InstanceID", kind: 2, number: 8 }, &[Side::VertexInput]),
    (Builtin::FrontFacing, SystemValue { name: "SV_IsFrontFace", kind: 13, number: 9 }, &[Side::PixelInput]),
    (Builtin::Depth, DEPTH, &[Side::PixelOutput]),
];

#[derive(Clone, Copy, PartialEq)]
enum Side {
    VertexInput,
    VertexOutput,
    PixelInput,
    PixelOutput,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Interpolation {
    None = 0,
    Constant = 1,
    Linear = 2,
    NoPerspective = 4,
}

#[derive(Clone)]
pub struct Element {
    pub variable: SymbolId,
    port: Port,
    pub name: String,
    pub index: u32,
    pub system_value: Option<SystemValue>,
    ty: Type,
    pub component_type: ComponentType,
    pub interpolation: Interpolation,
    /// Its row and its first column. Depth has none.
    pub place: Option<(u8, u8)>,
    is_packed: bool,
    /// A bit for each lane that the shader reads or writes.
    pub used: u8,
}

#[derive(Default)]
pub struct Signature(pub Vec<Element>);

impl Element {
    /// The element of `variable`, if that is an input or an output as `side` is.
    fn of(module: &Module, variable: SymbolId, side: Side) -> Result<Option<Element>> {
        let symbol = &module[variable];
        let port = match (Storage::of(symbol)?, side) {
            (Storage::Input(port), Side::VertexInput | Side::PixelInput) => port,
            (Storage::Output(port), Side::VertexOutput | Side::PixelOutput) => port,
            _ => return Ok(None),
        };
        let refuse = |problem: &str| symbol.error(Error::unsupported, problem);
        let ty = match data_type(symbol)?.shape {
            _ if let Port::Builtin(builtin) = port => builtin.ty(),
            Shape::Value(ty)
                if ty.lanes() <= 4 && [Type::I16, Type::I32, Type::F16, Type::F32].contains(&ty.element()) =>
            {
                ty
            }
            _ => return Err(refuse("needs at most four lanes of i16, i32, f16 or f32 to pass between DXIL's stages")),
        };
        let (system_value, index, flat) = match port {
            Port::Builtin(builtin) => {
                let row = BUILTINS.iter().find(|row| row.0 == builtin && row.2.contains(&side));
                (Some(row.ok_or_else(|| refuse("is a builtin that this stage does not have"))?.1), 0, false)
            }
            Port::Location { index, .. } if side == Side::PixelOutput => (Some(TARGET), target(symbol, index)?, false),
            Port::Location { index, flat } => (None, index, flat),
        };
        let (name, index) =
            system_value.map_or_else(|| semantic(symbol, index, side), |value| Ok((value.name.into(), index)))?;
        let interpolation = match side {
            Side::VertexInput | Side::PixelOutput => Interpolation::None,
            _ if flat || ty.is_int() => Interpolation::Constant,
            _ if system_value == Some(POSITION) => Interpolation::NoPerspective,
            _ => Interpolation::Linear,
        };
        let component_type =
            ComponentType::of(ty.element(), system_value.is_none_or(|own| own == TARGET) && symbol.shader().is_signed);
        Ok(Some(Element {
            variable,
            port,
            name,
            index,
            system_value,
            ty,
            component_type,
            interpolation,
            place: None,
            is_packed: symbol.shader().is_packed,
            used: 0,
        }))
    }

    pub fn columns(&self) -> u8 {
        self.ty.lanes() as u8
    }

    pub fn is_16_bit(&self) -> bool {
        self.ty.bits() == 16
    }

    /// The row that it has if nothing is packed. The other system values follow those.
    fn own_row(&self) -> Option<usize> {
        match self.port {
            Port::Location { index, .. } => Some(index as usize + 1),
            Port::Builtin(builtin) => (builtin == Builtin::Position).then_some(0),
        }
    }

    fn is_at(&self, port: Port) -> bool {
        match (self.port, port) {
            (Port::Location { index: own, .. }, Port::Location { index, .. }) => own == index,
            (own, _) => own == port,
        }
    }
}

/// The render target that the attribute `semantic` names, or else the location.
fn target(symbol: &Symbol, location: u32) -> Result<u32> {
    let target = match &symbol.shader().semantic {
        None => location,
        Some(text) => text.render_target().ok_or_else(|| {
            symbol.error(Error::invalid, &format!("is a render target, so it cannot have the semantic `{text}`"))
        })?,
    };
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

fn elements(module: &Module, variables: &[SymbolId], side: Side) -> Result<Vec<Element>> {
    let mut all = Vec::<Element>::new();
    for element in variables.iter().filter_map(|&id| Element::of(module, id, side).transpose()) {
        let element = element?;
        let is_same = |own: &Element| {
            let shares_location = side != Side::PixelOutput && own.is_at(element.port);
            shares_location || own.index == element.index && own.name.eq_ignore_ascii_case(&element.name)
        };
        if all.iter().any(is_same) {
            return Err(
                module[element.variable].error(Error::invalid, "has the location or the semantic of another variable")
            );
        } else if all.len() == 4 * MAX_ROWS {
            return Err(too_many(module, &element));
        }
        all.push(element);
    }
    Ok(all)
}

fn too_many(module: &Module, element: &Element) -> Error {
    module[element.variable].error(Error::unsupported, &format!("does not fit into the {MAX_ROWS} rows of a signature"))
}

/// The variables of the vertex and the pixel shader of one pipeline, in the order of their declaration.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub vertex: &'a [SymbolId],
    pub pixel: &'a [SymbolId],
}

impl Pipeline<'_> {
    /// The inputs and the outputs of `stage`.
    pub fn signatures(self, module: &Module, stage: ShaderStage) -> Result<[Signature; 2]> {
        if stage == ShaderStage::Compute {
            return Ok(Default::default());
        }
        // Both stages start from the vertex shader's outputs, interpolated as the pixel shader wants them.
        let mut outputs = elements(module, self.vertex, Side::VertexOutput)?;
        let mut inputs = outputs.clone();
        for input in elements(module, self.pixel, Side::PixelInput)? {
            match outputs.iter().position(|output| output.is_at(input.port)) {
                Some(at) if outputs[at].ty != input.ty => {
                    return Err(
                        module[input.variable].error(Error::invalid, "has another type as the vertex shader's output")
                    );
                }
                Some(at) => {
                    outputs[at].interpolation = input.interpolation;
                    inputs[at] = Element { variable: input.variable, ..outputs[at].clone() };
                }
                None => inputs.push(input),
            }
        }
        let pack = |elements, side| Signature::pack(module, elements, side);
        let own = |variables, side| pack(elements(module, variables, side)?, side);
        Ok(match stage {
            ShaderStage::Vertex => [own(self.vertex, Side::VertexInput)?, pack(outputs, Side::VertexOutput)?],
            _ => [pack(inputs, Side::PixelInput)?, own(self.pixel, Side::PixelOutput)?],
        })
    }
}

impl Signature {
    fn pack(module: &Module, mut elements: Vec<Element>, side: Side) -> Result<Signature> {
        if matches!(side, Side::VertexOutput | Side::PixelInput) && elements.iter().any(|element| !element.is_packed) {
            return Signature::spread(module, elements);
        }
        // Each row has its kind and its next free column.
        let mut rows = Vec::<((Interpolation, bool), u8)>::new();
        for element in &mut elements {
            if side == Side::PixelOutput {
                element.place = (element.system_value == Some(TARGET)).then_some((element.index as u8, 0));
                continue;
            }
            let kind = (element.interpolation, element.is_16_bit());
            let row = rows.iter().position(|row| row.0 == kind && row.1 + element.columns() <= 4).unwrap_or(rows.len());
            if row == MAX_ROWS {
                return Err(too_many(module, element));
            }
            if row == rows.len() {
                rows.push((kind, 0));
            }
            element.place = Some((row as u8, rows[row].1));
            // Nothing may follow a system value in its row, or a vertex attribute.
            let is_last = side == Side::VertexInput || element.system_value.is_some();
            rows[row].1 = if is_last { 4 } else { rows[row].1 + element.columns() };
        }
        Ok(Signature(elements))
    }

    /// Gives each of `elements` a row of its own.
    fn spread(module: &Module, mut elements: Vec<Element>) -> Result<Signature> {
        let mut last = elements.iter().filter_map(Element::own_row).max().unwrap_or(0);
        for element in &mut elements {
            last += usize::from(element.own_row().is_none());
            let row = element.own_row().unwrap_or(last);
            if row >= MAX_ROWS {
                return Err(too_many(module, element));
            }
            element.place = Some((row as u8, 0));
        }
        Ok(Signature(elements))
    }

    pub fn rows(&self) -> u8 {
        self.0.iter().filter_map(|element| Some(element.place?.0 + 1)).max().unwrap_or(0)
    }

    pub fn has(&self, value: SystemValue) -> bool {
        self.0.iter().any(|element| element.system_value == Some(value))
    }
}
