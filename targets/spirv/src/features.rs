//! What the guards of rules can ask about.

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u64 {
        const VULKAN = 1;
        const OPENCL = 2;
        /// A shader needs 16-bit integers anyway. Without this they are widened, which saves a capability.
        const INT16 = 4;
        /// A kernel's addresses and sizes have 64 bits.
        const ADDRESS64 = 8;
    }
}

pub const VULKAN: Features = Features::VULKAN;
pub const OPENCL: Features = Features::OPENCL;
pub const INT16: Features = Features::INT16;
pub const ADDRESS64: Features = Features::ADDRESS64;

/// The name of each feature, with its bit. No list changes the environment.
pub const NAMES: [(&str, u64); 4] =
    [("vulkan", VULKAN.bits()), ("opencl", OPENCL.bits()), ("int16", INT16.bits()), ("address64", ADDRESS64.bits())];

/// The feature list of a shader that has [`INT16`].
pub const WITH_INT16: &str = "+int16";
/// The feature list of a kernel that lacks [`ADDRESS64`].
pub const WITHOUT_ADDRESS64: &str = "-address64";

impl Features {
    /// What a function with the feature list `list` has in this environment.
    pub fn with(self, list: &str) -> Option<Features> {
        match (self, list) {
            (VULKAN, "") | (OPENCL, WITHOUT_ADDRESS64) => Some(self),
            (VULKAN, WITH_INT16) => Some(VULKAN | INT16),
            (OPENCL, "") => Some(OPENCL | ADDRESS64),
            _ => None,
        }
    }
}
