//! The inputs and outputs of a stage: where each one is, and how it is interpolated.

use crate::{Type, enumeration};

enumeration! {
    /// An input or an output that the pipeline itself gives or takes.
    ///
    /// `ClipDistance`, `CullDistance` and `SampleMask` are arrays. `ShadingRate` has the logarithm of the height in its
    /// two lowest bits, and that of the width in the next two.
    Builtin {
        Position, VertexIndex, InstanceIndex, FrontFacing, Depth, BaseVertex, BaseInstance, DrawIndex, ViewIndex,
        PointSize, PointCoord, ClipDistance, CullDistance, Layer, ViewportIndex, ShadingRate, PrimitiveId, SampleIndex,
        SamplePosition, SampleMask, FullyCovered, Barycentrics, StencilRef,
    }
}

enumeration! {
    /// How a fragment's input varies over a primitive, unless it is flat. `PerVertex` makes it an array of the values
    /// that the vertices gave.
    Interpolation { Perspective, Linear, PerVertex }
}

enumeration! {
    /// Where in its pixel a fragment's input is evaluated. `Sample` runs the shader for each sample.
    Sampling { Center, Centroid, Sample }
}

/// Where an input comes from, or where an output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// A vertex attribute, a value between the stages, or a render target.
    Location {
        /// Its number. Each further scalar or vector of an array or a struct has the next.
        index: u32,
        /// Whether a fragment takes it from one vertex, with no interpolation.
        flat: bool,
    },
    /// The pipeline itself.
    Builtin(Builtin),
}

/// What an input or an output states besides its [`Port`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Qualifiers {
    /// The first of the four components of its location that it takes.
    pub component: u32,
    /// For a render target, 1 if it is the second source of dual-source blending.
    pub blend_source: u32,
    /// How it varies over a primitive.
    pub interpolation: Interpolation,
    /// Where in its pixel it is evaluated.
    pub sampling: Sampling,
    /// Whether other shaders that compute this output in the same way must get the same value.
    pub invariant: bool,
}

impl Qualifiers {
    /// Those of a variable that states none.
    pub const NONE: Qualifiers = Qualifiers {
        component: 0,
        blend_source: 0,
        interpolation: Interpolation::Perspective,
        sampling: Sampling::Center,
        invariant: false,
    };
}

impl Builtin {
    /// The type of its variable, or of an element if that is an array.
    pub fn ty(self) -> Type {
        use Builtin::*;
        match self {
            Position => Type::F32.vector(4),
            Barycentrics => Type::F32.vector(3),
            PointCoord | SamplePosition => Type::F32.vector(2),
            Depth | PointSize | ClipDistance | CullDistance => Type::F32,
            FrontFacing | FullyCovered => Type::I1,
            _ => Type::I32,
        }
    }

    /// Whether its variable is an array.
    pub fn is_array(self) -> bool {
        matches!(self, Builtin::ClipDistance | Builtin::CullDistance | Builtin::SampleMask)
    }

    /// Its name in the text form, such as `vertex_index`.
    pub fn name(self) -> String {
        let mut name = String::new();
        for letter in Builtin::NAMES[self as usize].chars() {
            if letter.is_ascii_uppercase() && !name.is_empty() {
                name.push('_');
            }
            name.push(letter.to_ascii_lowercase());
        }
        name
    }
}
