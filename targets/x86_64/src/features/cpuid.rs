//! What the CPU of this process says of itself, for the `host` of a plugin's feature.

/// The registers that `cpuid` gives. Each method tells whether a bit of one is set.
#[derive(Clone, Copy, Default)]
pub struct Cpuid([u32; 4]);

/// Asks the CPU for `leaf` and `subleaf`. No bit is set if it lacks that leaf, or is no x86-64 CPU.
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn cpuid(leaf: u32, subleaf: u32) -> Cpuid {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__cpuid_count;
        /// The first leaf of each range gives the last. Past that, a CPU may answer for another leaf.
        const RANGE: u32 = 0xc000_0000;
        if leaf <= __cpuid_count(leaf & RANGE, 0).eax {
            let answer = __cpuid_count(leaf, subleaf);
            return Cpuid([answer.eax, answer.ebx, answer.ecx, answer.edx]);
        }
    }
    Cpuid::default()
}

macro_rules! registers {
    ($($name:ident = $index:literal),*) => {$(
        #[doc = concat!("Whether `bit` of `", stringify!($name), "` is set.")]
        pub fn $name(self, bit: u32) -> bool {
            self.0[$index] >> bit & 1 != 0
        }
    )*};
}

impl Cpuid {
    registers!(eax = 0, ebx = 1, ecx = 2, edx = 3);
}
