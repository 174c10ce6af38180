//! The inputs and outputs of a stage: their places, their decorations, and the capabilities that those need.

use super::Encoder;
use super::blocks::{Role, unnamed};
use super::variables::Variable;
use gisel::shader::{Interpolation, Qualifiers, Sampling, Semantic};
use gisel::{DataType, Error, Result, Symbol, SymbolId};
use gisel_shader::ShaderStage::{self, Fragment, Vertex};
use gisel_shader::{Builtin, Part, Port};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, StorageClass};

/// A stage, and whether it is given the variable.
type Side = (ShaderStage, bool);

const VERTEX_INPUT: Side = (Vertex, true);
const VERTEX_OUTPUT: Side = (Vertex, false);
const FRAGMENT_INPUT: Side = (Fragment, true);
const FRAGMENT_OUTPUT: Side = (Fragment, false);

#[rustfmt::skip]
const BUILTINS: [(Builtin, Side, BuiltIn, Capability); 31] = {
    use Capability::*;
    [
        (Builtin::VertexIndex, VERTEX_INPUT, BuiltIn::VertexIndex, Shader),
        (Builtin::InstanceIndex, VERTEX_INPUT, BuiltIn::InstanceIndex, Shader),
        (Builtin::BaseVertex, VERTEX_INPUT, BuiltIn::BaseVertex, DrawParameters),
        (Builtin::BaseInstance, VERTEX_INPUT, BuiltIn::BaseInstance, DrawParameters),
        (Builtin::DrawIndex, VERTEX_INPUT, BuiltIn::DrawIndex, DrawParameters),
        (Builtin::ViewIndex, VERTEX_INPUT, BuiltIn::ViewIndex, MultiView),
        (Builtin::Position, VERTEX_OUTPUT, BuiltIn::Position, Shader),
        (Builtin::PointSize, VERTEX_OUTPUT, BuiltIn::PointSize, Shader),
        (Builtin::ClipDistance, VERTEX_OUTPUT, BuiltIn::ClipDistance, ClipDistance),
        (Builtin::CullDistance, VERTEX_OUTPUT, BuiltIn::CullDistance, CullDistance),
        (Builtin::Layer, VERTEX_OUTPUT, BuiltIn::Layer, ShaderViewportIndexLayerEXT),
        (Builtin::ViewportIndex, VERTEX_OUTPUT, BuiltIn::ViewportIndex, ShaderViewportIndexLayerEXT),
        (Builtin::ShadingRate, VERTEX_OUTPUT, BuiltIn::PrimitiveShadingRateKHR, FragmentShadingRateKHR),
        (Builtin::Position, FRAGMENT_INPUT, BuiltIn::FragCoord, Shader),
        (Builtin::FrontFacing, FRAGMENT_INPUT, BuiltIn::FrontFacing, Shader),
        (Builtin::PointCoord, FRAGMENT_INPUT, BuiltIn::PointCoord, Shader),
        (Builtin::ViewIndex, FRAGMENT_INPUT, BuiltIn::ViewIndex, MultiView),
        (Builtin::ClipDistance, FRAGMENT_INPUT, BuiltIn::ClipDistance, ClipDistance),
        (Builtin::CullDistance, FRAGMENT_INPUT, BuiltIn::CullDistance, CullDistance),
        (Builtin::Layer, FRAGMENT_INPUT, BuiltIn::Layer, Geometry),
        (Builtin::ViewportIndex, FRAGMENT_INPUT, BuiltIn::ViewportIndex, MultiViewport),
        (Builtin::ShadingRate, FRAGMENT_INPUT, BuiltIn::ShadingRateKHR, FragmentShadingRateKHR),
        (Builtin::PrimitiveId, FRAGMENT_INPUT, BuiltIn::PrimitiveId, Geometry),
        (Builtin::SampleIndex, FRAGMENT_INPUT, BuiltIn::SampleId, SampleRateShading),
        (Builtin::SamplePosition, FRAGMENT_INPUT, BuiltIn::SamplePosition, SampleRateShading),
        (Builtin::SampleMask, FRAGMENT_INPUT, BuiltIn::SampleMask, Shader),
        (Builtin::FullyCovered, FRAGMENT_INPUT, BuiltIn::FullyCoveredEXT, FragmentFullyCoveredEXT),
        (Builtin::Barycentrics, FRAGMENT_INPUT, BuiltIn::BaryCoordKHR, FragmentBarycentricKHR),
        (Builtin::Depth, FRAGMENT_OUTPUT, BuiltIn::FragDepth, Shader),
        (Builtin::SampleMask, FRAGMENT_OUTPUT, BuiltIn::SampleMask, Shader),
        (Builtin::StencilRef, FRAGMENT_OUTPUT, BuiltIn::FragStencilRefEXT, StencilExportEXT),
    ]
};

/// What no two inputs and no two outputs of a stage share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Builtin(BuiltIn),
    /// A word, counted over all the locations, of one source of blending.
    Word(u64, u32),
}

/// The words that `parts` take from location `first` on.
fn words(parts: &[Part], first: u32, qualifiers: Qualifiers) -> Vec<Place> {
    let of_part = |part: &Part| {
        let start = 4 * (u64::from(first) + u64::from(part.location)) + u64::from(qualifiers.component);
        start..start + u64::from(part.ty.lanes() * part.ty.bits().div_ceil(32))
    };
    // All the vertices of a primitive share their locations.
    let is_counted =
        |part: &&Part| qualifiers.interpolation != Interpolation::PerVertex || part.path.first() == Some(&0);
    parts.iter().filter(is_counted).flat_map(of_part).map(|word| Place::Word(word, qualifiers.blend_source)).collect()
}

fn check_target(symbol: &Symbol, location: u32) -> Result<()> {
    match symbol.shader().semantic.as_ref().and_then(Semantic::render_target) {
        Some(target) if target != location => {
            let problem = format!("names render target {target}, but has the location {location}");
            let help = "write to each output, and give it no `[[vk::location]]` other than the number of its semantic";
            Err(symbol.error(Error::unsupported, &problem).with_help(help))
        }
        _ => Ok(()),
    }
}

impl Encoder<'_> {
    pub(super) fn port(&mut self, id: SymbolId, ty: &DataType, port: Port, is_input: bool) -> Result<Variable> {
        let symbol = &self.module[id];
        let attributes = symbol.shader();
        let side = (self.frame.stage.unwrap_or(ShaderStage::Kernel), is_input);
        let name = String::from_utf8_lossy(symbol.name());
        let missing = || Error::unsupported(format!("a {} shader has no such input or output as `{name}`", side.0));
        let parts = gisel_shader::parts(symbol)?;
        let (decoration, number, places) = match port {
            Port::Location { index, .. } if [Vertex, Fragment].contains(&side.0) => {
                check_target(symbol, index)?;
                (Decoration::Location, index, words(&parts, index, attributes.qualifiers))
            }
            Port::Location { .. } => return Err(missing()),
            Port::Builtin(builtin) => {
                let own = self.builtin(builtin, side, attributes.qualifiers).ok_or_else(missing)?;
                (Decoration::BuiltIn, own as u32, vec![Place::Builtin(own)])
            }
        };
        if let Some(other) = places.into_iter().find_map(|place| self.frame.ports.insert((is_input, place), id)) {
            let other = String::from_utf8_lossy(self.module[other].name());
            return Err(Error::invalid(format!("`{name}` and `{other}` take the same place in the stage's interface")));
        }
        let class = if is_input { StorageClass::Input } else { StorageClass::Output };
        let members = attributes.members.clone().unwrap_or_else(|| unnamed(ty, attributes.is_signed));
        let single = self.declarations.block_type(&members, Role::Port);
        let id = self.global(id, class, single, None);
        self.declarations.decorate(id, decoration, &[number]);
        if parts.iter().any(|part| part.ty.bits() == 16) {
            self.declarations.require(Capability::StorageInputOutput16);
        }
        self.qualify(id, port, side, attributes.qualifiers, &parts);
        self.frame.demands.interface.insert(id);
        Ok(Variable { id, class, single, element: single, resource: None })
    }

    /// SPIR-V's name for `builtin`. What that needs is added to the module and the entry point.
    fn builtin(&mut self, builtin: Builtin, side: Side, qualifiers: Qualifiers) -> Option<BuiltIn> {
        let &(.., own, capability) = BUILTINS.iter().find(|row| (row.0, row.1) == (builtin, side))?;
        self.declarations.require(capability);
        let mode = match builtin {
            Builtin::Depth => Some(ExecutionMode::DepthReplacing),
            Builtin::StencilRef => Some(ExecutionMode::StencilRefReplacingEXT),
            _ => None,
        };
        self.frame.demands.modes.extend(mode.map(|mode| vec![mode as u32]));
        let is_linear = builtin == Builtin::Barycentrics && qualifiers.interpolation == Interpolation::Linear;
        Some(if is_linear { BuiltIn::BaryCoordNoPerspKHR } else { own })
    }

    fn qualify(&mut self, id: u32, port: Port, side: Side, qualifiers: Qualifiers, parts: &[Part]) {
        let d = &mut self.declarations;
        let numbers = [(Decoration::Component, qualifiers.component), (Decoration::Index, qualifiers.blend_source)];
        for (decoration, number) in numbers.into_iter().filter(|row| row.1 != 0) {
            d.decorate(id, decoration, &[number]);
        }
        let is_between = side == VERTEX_OUTPUT || side == FRAGMENT_INPUT;
        let is_exact = parts.iter().any(|part| part.ty.is_int() && part.ty.bits() > 1 || part.ty.bits() == 64);
        let is_per_vertex = qualifiers.interpolation == Interpolation::PerVertex;
        let (is_located, is_flat) = match port {
            Port::Location { flat, .. } => (is_between, is_between && (flat || is_exact) && !is_per_vertex),
            Port::Builtin(_) => (false, side == FRAGMENT_INPUT && is_exact),
        };
        let is_linear = is_located && qualifiers.interpolation == Interpolation::Linear;
        let flags = [
            (is_flat, Decoration::Flat, Capability::Shader),
            (is_linear, Decoration::NoPerspective, Capability::Shader),
            (is_per_vertex, Decoration::PerVertexKHR, Capability::FragmentBarycentricKHR),
            (is_between && qualifiers.sampling == Sampling::Centroid, Decoration::Centroid, Capability::Shader),
            (is_between && qualifiers.sampling == Sampling::Sample, Decoration::Sample, Capability::SampleRateShading),
            (qualifiers.invariant, Decoration::Invariant, Capability::Shader),
        ];
        for (_, decoration, capability) in flags.into_iter().filter(|row| row.0) {
            d.decorate(id, decoration, &[]);
            d.require(capability);
        }
    }
}
