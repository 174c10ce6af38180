//! The inputs and outputs of a stage: their semantics, and their places in rows of four components.
//!
//! Direct3D links stages by place. Elements are packed in the order of their declaration, each into the first row that
//! takes it, so a list that starts with another starts with the same places. Between stages that may each lack some of
//! the list, nothing is packed: the position has row 0, each location the row after its number, and the other system
//! values the last rows.

mod element;
mod system_values;

pub use element::{Element, Interpolation};
pub use system_values::{DEPTHS, POSITION};

use element::{elements, too_many};
use gisel::shader::{DepthBound, EntryPoint};
use gisel::{Error, Module, Result, SymbolId};
use gisel_shader::{Port, ShaderStage};
use system_values::{CULL_DISTANCE, DISTANCE_ROWS, SAMPLE_INDEX, Seat, SystemValue, TARGET};

const MAX_ROWS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    VertexInput,
    VertexOutput,
    PixelInput,
    PixelOutput,
}

#[derive(Default)]
pub struct Signature(pub Vec<Element>);

/// The variables of the vertex and the pixel shader of one pipeline, in the order of their declaration.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub vertex: &'a [SymbolId],
    pub pixel: &'a [SymbolId],
}

impl Pipeline<'_> {
    /// The inputs and the outputs of `entry`.
    pub fn signatures(self, module: &Module, entry: EntryPoint) -> Result<[Signature; 2]> {
        if entry.stage == ShaderStage::Compute {
            return Ok(Default::default());
        }
        // Both stages start from the vertex shader's outputs, interpolated as the pixel shader wants them.
        let mut outputs = elements(module, self.vertex, Side::VertexOutput)?;
        let mut inputs = outputs.clone();
        for input in elements(module, self.pixel, Side::PixelInput)? {
            match outputs.iter().position(|output| output.is_at(&input)) {
                Some(at) if (outputs[at].lane, outputs[at].columns()) != (input.lane, input.columns()) => {
                    let problem = "has another type as the vertex shader's output";
                    return Err(module[input.variable()].error(Error::invalid, problem));
                }
                Some(at) => {
                    outputs[at].interpolation = input.interpolation;
                    inputs[at] =
                        Element { sources: input.sources, system_value: input.system_value, ..outputs[at].clone() };
                }
                None => inputs.push(input),
            }
        }
        let place = |elements, side| Signature::place(module, elements, side, entry.vulkan_conventions);
        let own = |variables, side| place(elements(module, variables, side)?, side);
        if entry.stage == ShaderStage::Vertex {
            return Ok([own(self.vertex, Side::VertexInput)?, place(outputs, Side::VertexOutput)?]);
        }
        let mut both = [place(inputs, Side::PixelInput)?, own(self.pixel, Side::PixelOutput)?];
        if entry.vulkan_conventions && both[0].is_per_sample() {
            let positions = both[0].0.iter_mut().filter(|element| element.system_value == Some(POSITION));
            positions.for_each(|position| position.interpolation = Interpolation::NoPerspectiveSample);
        }
        // A bound on the depth only saves time, and it would move the position to the centroid.
        if !both[0].has(POSITION) {
            both[1].bound_depth(entry.depth_bound);
        }
        Ok(both)
    }
}

impl Signature {
    fn place(module: &Module, mut elements: Vec<Element>, side: Side, is_by_location: bool) -> Result<Signature> {
        let is_between = matches!(side, Side::VertexOutput | Side::PixelInput);
        let placed = if side == Side::PixelOutput {
            let targets = elements.iter_mut().filter(|element| element.system_value == Some(TARGET));
            targets.for_each(|target| target.place = Some((target.index as u8, 0)));
            Ok(())
        } else if is_by_location || is_between && elements.iter().any(|element| !element.is_packed) {
            spread(&mut elements, side)
        } else {
            pack(&mut elements, side)
        };
        placed.map_err(|variable| too_many(&module[variable]))?;
        Ok(Signature(elements))
    }

    fn bound_depth(&mut self, bound: DepthBound) {
        let value = match bound {
            DepthBound::Greater | DepthBound::Unchanged => DEPTHS[1],
            DepthBound::Less => DEPTHS[2],
            _ => return,
        };
        for depth in self.0.iter_mut().filter(|element| element.system_value == Some(DEPTHS[0])) {
            depth.system_value = Some(value);
            depth.name = value.name.into();
        }
    }

    pub fn rows(&self) -> u8 {
        self.0.iter().filter_map(|element| Some(element.place?.0 + 1)).max().unwrap_or(0)
    }

    pub fn has(&self, value: SystemValue) -> bool {
        self.0.iter().any(|element| element.system_value == Some(value))
    }

    /// Whether a pixel shader with these inputs runs for each sample.
    pub fn is_per_sample(&self) -> bool {
        let modes = [Interpolation::Sample, Interpolation::NoPerspectiveSample];
        self.has(SAMPLE_INDEX) || self.0.iter().any(|element| modes.contains(&element.interpolation))
    }
}

fn seat(element: &Element) -> Option<Seat> {
    element.system_value.map(|value| value.seat)
}

/// Puts each of `elements` into the first row that takes it, or gives the variable that finds none.
fn pack(elements: &mut [Element], side: Side) -> Result<(), SymbolId> {
    // Each row has its kind and its next free column.
    let mut rows = Vec::<((Interpolation, bool, bool), u8)>::new();
    for element in elements.iter_mut().filter(|element| seat(element) != Some(Seat::Outside)) {
        let is_distance = seat(element) == Some(Seat::Distance);
        let kind = (element.interpolation, element.is_16_bit(), is_distance);
        let row = rows.iter().position(|row| row.0 == kind && row.1 + element.columns() <= 4).unwrap_or(rows.len());
        if row == rows.len() {
            rows.push((kind, 0));
        }
        if row == MAX_ROWS || rows.iter().filter(|row| row.0.2).count() > DISTANCE_ROWS.len() {
            return Err(element.variable());
        }
        element.place = Some((row as u8, rows[row].1));
        // Nothing may follow a system value in its row, or a vertex attribute.
        let is_last = side == Side::VertexInput || element.system_value.is_some() && !is_distance;
        rows[row].1 = if is_last { 4 } else { rows[row].1 + element.columns() };
    }
    Ok(())
}

/// Gives each of `elements` a place that does not depend on the others, or gives the variable that finds none.
fn spread(elements: &mut [Element], side: Side) -> Result<(), SymbolId> {
    // A bit for each column that is taken, in each row.
    let mut taken = [0u8; MAX_ROWS];
    let is_free = |element: &&mut Element| seat(element) == Some(Seat::Free);
    let (free, fixed): (Vec<_>, Vec<_>) = elements.iter_mut().partition(is_free);
    for element in fixed.into_iter().chain(free) {
        let (row, column) = match (element.port, seat(element)) {
            (Port::Location { index, .. }, _) => (index as usize + usize::from(side != Side::VertexInput), 0),
            (_, Some(Seat::At(row, column))) => (row.into(), column),
            (_, Some(Seat::Distance)) if element.index as usize >= DISTANCE_ROWS.len() => (MAX_ROWS, 0),
            (_, Some(Seat::Distance)) if element.system_value == Some(CULL_DISTANCE) => {
                (DISTANCE_ROWS[1 - element.index as usize].into(), 4 - element.columns())
            }
            (_, Some(Seat::Distance)) => (DISTANCE_ROWS[element.index as usize].into(), 0),
            // The rasterizer's own values stay clear of the outputs that the pixel shader does not know of.
            (_, Some(Seat::Free)) if side == Side::PixelInput => {
                (taken[..DISTANCE_ROWS[0].into()].iter().rposition(|&row| row == 0).unwrap_or(MAX_ROWS), 0)
            }
            (_, Some(Seat::Free)) => (taken.iter().position(|&row| row == 0).unwrap_or(MAX_ROWS), 0),
            _ => continue,
        };
        let columns = if element.system_value.is_some() { ((1 << element.columns()) - 1) << column } else { 0b1111 };
        let own = taken.get_mut(row).filter(|own| **own & columns == 0).ok_or(element.variable())?;
        *own |= columns;
        element.place = Some((row as u8, column));
    }
    Ok(())
}
