//! Root signatures, which tell Direct3D how an application binds the registers of a shader.
//!
//! Flags, filters and visibilities have Direct3D's numbers. The DXIL target checks that they are valid.

/// A root signature.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RootSignature {
    /// The version, which is 1 for 1.0 and 2 for 1.1.
    pub version: u32,
    /// Its `D3D12_ROOT_SIGNATURE_FLAGS`.
    pub flags: u32,
    /// What the application sets, in order.
    pub parameters: Vec<RootParameter>,
    /// The samplers that are a part of the signature itself.
    pub samplers: Vec<StaticSampler>,
}

/// One thing that the application sets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RootParameter {
    /// The stages that see it, as a `D3D12_SHADER_VISIBILITY`.
    pub visibility: u32,
    /// What it binds.
    pub contents: RootContents,
}

/// What a root parameter binds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RootContents {
    /// A descriptor table.
    Table(Vec<DescriptorRange>),
    /// Constants that the shader sees as a constant buffer.
    Constants {
        /// The register of that buffer.
        register: u32,
        /// Its register space.
        space: u32,
        /// Its size in 32-bit words.
        words: u32,
    },
    /// The address of one buffer.
    Descriptor {
        /// The class of its register.
        class: RegisterClass,
        /// Its register.
        register: u32,
        /// Its register space.
        space: u32,
        /// Its `D3D12_ROOT_DESCRIPTOR_FLAGS`.
        flags: u32,
    },
}

/// Consecutive registers that a descriptor table binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DescriptorRange {
    /// Their class.
    pub class: RegisterClass,
    /// How many there are. `u32::MAX` is any number.
    pub count: u32,
    /// The first of them.
    pub register: u32,
    /// Their register space.
    pub space: u32,
    /// Where their descriptors start in the table. `u32::MAX` is at the end of the range before.
    pub offset: u32,
    /// Their `D3D12_DESCRIPTOR_RANGE_FLAGS`.
    pub flags: u32,
}

/// The classes of Direct3D's registers, in the order of its numbers for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterClass {
    /// Shader resource views, in `t` registers.
    Srv,
    /// Unordered access views, in `u` registers.
    Uav,
    /// Constant buffer views, in `b` registers.
    Cbv,
    /// Samplers, in `s` registers.
    Sampler,
}

/// A sampler that is a part of a root signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StaticSampler {
    /// The words of its `D3D12_STATIC_SAMPLER_DESC`, from the filter to the greatest level of detail.
    pub state: [u32; 10],
    /// Its register.
    pub register: u32,
    /// Its register space.
    pub space: u32,
    /// The stages that see it.
    pub visibility: u32,
    /// Its `D3D12_SAMPLER_FLAGS`, which need version 1.2.
    pub flags: u32,
}

impl RegisterClass {
    /// The class that HLSL calls `name` in a descriptor table.
    pub fn named(name: &str) -> Option<RegisterClass> {
        use RegisterClass::*;
        [Srv, Uav, Cbv, Sampler].into_iter().find(|class| class.name() == name)
    }

    /// HLSL's name for it in a descriptor table.
    pub fn name(self) -> &'static str {
        match self {
            RegisterClass::Srv => "SRV",
            RegisterClass::Uav => "UAV",
            RegisterClass::Cbv => "CBV",
            RegisterClass::Sampler => "Sampler",
        }
    }
}

impl RootSignature {
    /// A root signature that binds nothing.
    pub fn new(version: u32) -> RootSignature {
        RootSignature { version, flags: 0, parameters: Vec::new(), samplers: Vec::new() }
    }

    /// Adds the element that HLSL calls `name`, if it is well formed. `numbers` are in the order of LLVM's
    /// `!dx.rootsignatures`, with a float as its bits.
    ///
    /// | Name | Numbers |
    /// |---|---|
    /// | `RootFlags` | flags |
    /// | `RootConstants` | visibility, register, space, count |
    /// | `RootCBV`, `RootSRV`, `RootUAV` | visibility, register, space, flags |
    /// | `DescriptorTable` | visibility. Its ranges follow |
    /// | `CBV`, `SRV`, `UAV`, `Sampler` | count, register, space, offset, flags |
    /// | `StaticSampler` | the thirteen fields of `D3D12_STATIC_SAMPLER_DESC`, and then perhaps flags |
    #[must_use]
    pub fn add(&mut self, name: &str, numbers: &[u32]) -> Option<()> {
        let mut parameter = |visibility, contents| self.parameters.push(RootParameter { visibility, contents });
        match (name, numbers) {
            ("RootFlags", &[flags]) => self.flags = flags,
            ("RootConstants", &[visibility, register, space, words]) => {
                parameter(visibility, RootContents::Constants { register, space, words });
            }
            ("RootCBV" | "RootSRV" | "RootUAV", &[visibility, register, space, flags]) => {
                let class = RegisterClass::named(name.strip_prefix("Root")?)?;
                parameter(visibility, RootContents::Descriptor { class, register, space, flags });
            }
            ("DescriptorTable", &[visibility]) => parameter(visibility, RootContents::Table(Vec::new())),
            ("StaticSampler", _) => {
                let (&state, rest) = numbers.split_first_chunk()?;
                let (register, space, visibility, flags) = match *rest {
                    [register, space, visibility] => (register, space, visibility, 0),
                    [register, space, visibility, flags] => (register, space, visibility, flags),
                    _ => return None,
                };
                self.samplers.push(StaticSampler { state, register, space, visibility, flags });
            }
            (_, &[count, register, space, offset, flags]) => {
                let class = RegisterClass::named(name)?;
                let RootContents::Table(ranges) = &mut self.parameters.last_mut()?.contents else { return None };
                ranges.push(DescriptorRange { class, count, register, space, offset, flags });
            }
            _ => return None,
        }
        Some(())
    }
}
