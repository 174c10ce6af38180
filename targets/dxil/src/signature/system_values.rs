//! The semantics that the pipeline knows, and where each of them stands.

use super::Side::{self, *};
use crate::flags::ShaderFlags;
use crate::profile::Model;
use gisel_shader::Builtin;

/// A semantic that the pipeline knows.
#[derive(Clone, Copy, PartialEq)]
pub struct SystemValue {
    pub name: &'static str,
    /// Its number in the metadata and in PSV0.
    pub kind: u8,
    /// Its number in ISG1 and OSG1.
    pub number: u32,
    pub seat: Seat,
    /// The first shader model that has it.
    pub since: Model,
    /// What a shader that has it asks of the device.
    pub demands: ShaderFlags,
}

/// Where a system value stands between stages that were compiled apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Seat {
    /// In this row and column.
    At(u8, u8),
    /// In the two rows of the distances. Those for clipping fill them from the start, and the others from the end.
    Distance,
    /// In any row that is free, since only one stage has it.
    Free,
    /// In none.
    Outside,
}

/// The rows of the distances, and that of the other values that a vertex gives to its primitive.
pub const DISTANCE_ROWS: [u8; 2] = [29, 30];
const PRIMITIVE_ROW: u8 = 31;

const fn value(name: &'static str, kind: u8, number: u32, seat: Seat) -> SystemValue {
    SystemValue { name, kind, number, seat, since: 0, demands: ShaderFlags::empty() }
}

pub const POSITION: SystemValue = value("SV_Position", 3, 1, Seat::At(0, 0));
pub const TARGET: SystemValue = value("SV_Target", 16, 64, Seat::Outside);
pub const SAMPLE_INDEX: SystemValue = value("SV_SampleIndex", 12, 10, Seat::Outside);
pub const CULL_DISTANCE: SystemValue = value("SV_CullDistance", 7, 3, Seat::Distance);
/// Any depth, one that is at least the given one, and one that is at most that.
pub const DEPTHS: [SystemValue; 3] = [
    value("SV_Depth", 17, 65, Seat::Outside),
    value("SV_DepthGreaterEqual", 19, 67, Seat::Outside),
    value("SV_DepthLessEqual", 18, 68, Seat::Outside),
];

const LAYER: SystemValue = value("SV_RenderTargetArrayIndex", 4, 4, Seat::At(PRIMITIVE_ROW, 0));
const VIEWPORT: SystemValue = value("SV_ViewportArrayIndex", 5, 5, Seat::At(PRIMITIVE_ROW, 1));
const SHADING_RATE: SystemValue = value("SV_ShadingRate", 29, 24, Seat::At(PRIMITIVE_ROW, 2));
const BARYCENTRICS: SystemValue = value("SV_Barycentrics", 28, 23, Seat::Outside);
const STENCIL_REF: SystemValue = value("SV_StencilRef", 20, 69, Seat::Outside);

const BETWEEN: &[Side] = &[VertexOutput, PixelInput];

#[rustfmt::skip]
pub const BUILTINS: [(Builtin, &[Side], SystemValue); 17] = [
    (Builtin::VertexIndex, &[VertexInput], value("SV_VertexID", 1, 6, Seat::Free)),
    (Builtin::InstanceIndex, &[VertexInput], value("SV_InstanceID", 2, 8, Seat::Free)),
    (Builtin::Position, BETWEEN, POSITION),
    (Builtin::ClipDistance, BETWEEN, value("SV_ClipDistance", 6, 2, Seat::Distance)),
    (Builtin::CullDistance, BETWEEN, CULL_DISTANCE),
    (Builtin::Layer, &[VertexOutput], SystemValue { demands: ShaderFlags::VERTEX_LAYERS, ..LAYER }),
    (Builtin::Layer, &[PixelInput], LAYER),
    (Builtin::ViewportIndex, &[VertexOutput], SystemValue { demands: ShaderFlags::VERTEX_LAYERS, ..VIEWPORT }),
    (Builtin::ViewportIndex, &[PixelInput], VIEWPORT),
    (Builtin::ShadingRate, BETWEEN, SystemValue { since: 4, demands: ShaderFlags::SHADING_RATE, ..SHADING_RATE }),
    (Builtin::FrontFacing, &[PixelInput], value("SV_IsFrontFace", 13, 9, Seat::Free)),
    (Builtin::PrimitiveId, &[PixelInput], value("SV_PrimitiveID", 10, 7, Seat::Free)),
    (Builtin::SampleIndex, &[PixelInput], SAMPLE_INDEX),
    (Builtin::Barycentrics, &[PixelInput],
        SystemValue { since: 1, demands: ShaderFlags::BARYCENTRICS, ..BARYCENTRICS }),
    (Builtin::Depth, &[PixelOutput], DEPTHS[0]),
    (Builtin::SampleMask, &[PixelOutput], value("SV_Coverage", 14, 66, Seat::Outside)),
    (Builtin::StencilRef, &[PixelOutput], SystemValue { demands: ShaderFlags::STENCIL_REF, ..STENCIL_REF }),
];

/// Whether `builtin` has no element on `side`, because an operation or a constant gives it.
pub fn is_computed(builtin: Builtin, side: Side) -> bool {
    use Builtin::*;
    match side {
        VertexInput => matches!(builtin, BaseVertex | BaseInstance | DrawIndex | ViewIndex),
        PixelInput => matches!(builtin, ViewIndex | PointCoord | SamplePosition | SampleMask | FullyCovered),
        _ => false,
    }
}
