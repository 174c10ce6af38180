//! OpenCL's images and samplers, which are values. Each type of them is a pointer into an address space of its own.

use crate::Type;

const SAMPLER_SPACE: u32 = 1000;
/// The spaces of the images are this, plus ten times the number of the shape, plus the number of the access.
const IMAGE_SPACES: u32 = 1100;

/// The shapes of OpenCL's images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum KernelImage {
    Line,
    Lines,
    Buffer,
    Plane,
    Planes,
    DepthPlane,
    DepthPlanes,
    Volume,
}

/// What a kernel may do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ImageUse {
    Read,
    Write,
    Both,
}

/// The type of an image or of a sampler in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum KernelHandle {
    Sampler,
    Image(KernelImage, ImageUse),
}

impl KernelImage {
    /// Its dimensionality as SPIR-V numbers them, whether it holds depths, and whether it has layers.
    pub fn operands(self) -> [u32; 3] {
        [[0, 0, 0], [0, 0, 1], [5, 0, 0], [1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1], [2, 0, 0]][self as usize]
    }

    /// How many sides it has, without its layers.
    pub fn axes(self) -> u32 {
        [1, 1, 1, 2, 2, 2, 2, 3][self as usize]
    }
}

impl KernelHandle {
    /// All of them.
    pub fn all() -> impl Iterator<Item = KernelHandle> {
        use KernelImage::*;
        let shapes = [Line, Lines, Buffer, Plane, Planes, DepthPlane, DepthPlanes, Volume];
        let uses = |shape| [ImageUse::Read, ImageUse::Write, ImageUse::Both].map(|own| KernelHandle::Image(shape, own));
        shapes.into_iter().flat_map(uses).chain([KernelHandle::Sampler])
    }

    /// The one that values of `ty` are, if any.
    pub fn of(ty: Type) -> Option<KernelHandle> {
        let space = ty.is_pointer().then(|| ty.address_space()).filter(|&space| space >= SAMPLER_SPACE)?;
        KernelHandle::all().find(|own| own.address_space() == space)
    }

    /// The address space of the pointers that stand for it.
    pub fn address_space(self) -> u32 {
        match self {
            KernelHandle::Sampler => SAMPLER_SPACE,
            KernelHandle::Image(shape, access) => IMAGE_SPACES + 10 * shape as u32 + access as u32,
        }
    }

    /// The operands of an image's type in SPIR-V, after the type of its texels.
    pub fn operands(self) -> Option<[u32; 7]> {
        let KernelHandle::Image(shape, access) = self else { return None };
        let [dimension, depth, arrayed] = shape.operands();
        Some([dimension, depth, arrayed, 0, 0, 0, access as u32])
    }
}
