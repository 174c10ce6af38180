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
        /// i64 is a type. A shader lacks it where it would only serve what an optimizer has merged or widened.
        const INT64 = 16;
    }
}

pub const VULKAN: Features = Features::VULKAN;
pub const OPENCL: Features = Features::OPENCL;
pub const INT16: Features = Features::INT16;
pub const ADDRESS64: Features = Features::ADDRESS64;
pub const INT64: Features = Features::INT64;

/// The name of each feature, with its bit. No list changes the environment.
pub const NAMES: [(&str, u64); 5] = [
    ("vulkan", VULKAN.bits()),
    ("opencl", OPENCL.bits()),
    ("int16", INT16.bits()),
    ("address64", ADDRESS64.bits()),
    ("int64", INT64.bits()),
];

/// The feature lists of a shader, and what it has with each.
const OF_SHADERS: [(&str, Features); 4] =
    [("", INT64), ("+int16", INT16.union(INT64)), ("-int64", Features::empty()), ("+int16,-int64", INT16)];
/// The feature list of a kernel that lacks [`ADDRESS64`].
pub const WITHOUT_ADDRESS64: &str = "-address64";

const OF_KERNELS: [(&str, Features); 2] = [("", ADDRESS64.union(INT64)), (WITHOUT_ADDRESS64, INT64)];

/// How many feature lists an environment has at most.
pub const LISTS: usize = OF_SHADERS.len();

impl Features {
    /// The number of the feature list `list` in this environment, and what a function with that list has.
    pub fn with(self, list: &str) -> Option<(usize, Features)> {
        let rows: &[_] = if self == VULKAN { &OF_SHADERS } else { &OF_KERNELS };
        rows.iter().position(|row| row.0 == list).map(|at| (at, self | rows[at].1))
    }
}

/// The feature list of a shader that has these types.
pub fn of_shader(int16: bool, int64: bool) -> &'static str {
    OF_SHADERS[usize::from(int16) + 2 * usize::from(!int64)].0
}
