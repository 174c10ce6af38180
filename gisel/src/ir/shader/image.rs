//! The shapes of images, and the formats of their texels.

use crate::enumeration;

enumeration! {
    /// How the texels of an image are arranged. `Line`, `Plane` and `Volume` have one, two and three coordinates.
    Dimension { Line, Plane, Volume, Cube }
}

/// What a [`ResourceKind::Texture`](super::ResourceKind) is beyond the type of its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Image {
    /// How its texels are arranged.
    pub dimension: Dimension,
    /// Whether it has layers, which one more coordinate picks.
    pub arrayed: bool,
    /// Whether each texel has several samples.
    pub multisampled: bool,
    /// Whether it holds depths, to be compared with a reference.
    pub depth: bool,
    /// Whether it brings its own sampler, so that its address also serves as that of the sampler.
    pub combined: bool,
    /// Its number among the input attachments of a subpass, if it is one. A fragment then reads only its own texel.
    pub attachment: Option<u32>,
}

impl Image {
    /// A plain image of two dimensions.
    pub const PLANE: Image = Image::new(Dimension::Plane);

    /// An image of `dimension` that is nothing more.
    pub const fn new(dimension: Dimension) -> Image {
        Image { dimension, arrayed: false, multisampled: false, depth: false, combined: false, attachment: None }
    }

    /// How many coordinates a position in one layer has when it is sampled, and so has a gradient.
    pub fn axes(self) -> u32 {
        match self.dimension {
            Dimension::Line => 1,
            Dimension::Plane => 2,
            Dimension::Volume | Dimension::Cube => 3,
        }
    }

    /// How many coordinates a position has when it is sampled. The layer is the last.
    pub fn sampled_coordinates(self) -> u32 {
        self.axes() + u32::from(self.arrayed)
    }

    /// How many coordinates name a texel. The third of a cube counts the faces of all its layers.
    pub fn texel_coordinates(self) -> u32 {
        if self.dimension == Dimension::Cube { 3 } else { self.sampled_coordinates() }
    }

    /// How many numbers give its size. That of the layers is the last.
    pub fn sizes(self) -> u32 {
        self.sampled_coordinates() - u32::from(self.dimension == Dimension::Cube)
    }
}

/// How the bits of a lane of a texel stand for a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    /// As a fraction from 0 to 1.
    Unsigned,
    /// As a fraction from −1 to 1.
    Signed,
}

/// The format of texels, by SPIR-V's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat(pub u32);

impl TexelFormat {
    /// How many lanes a texel has. That is four if the format is unknown.
    pub fn lanes(self) -> u32 {
        const LANES: &[u8; 42] = b"444144223144221142211444122211444142221111";
        LANES.get(self.0 as usize).map_or(4, |digit| u32::from(digit - b'0'))
    }

    /// How its lanes are normalized, if they are.
    pub fn normalization(self) -> Option<Normalization> {
        match self.0 {
            4 | 10..=15 => Some(Normalization::Unsigned),
            5 | 16..=20 => Some(Normalization::Signed),
            _ => None,
        }
    }
}
