//! The part RTS0, from which an application creates the root signature. Its offsets count bytes from its start.

use super::words;
use gisel::shader::{RegisterClass, RootContents, RootSignature};

/// Sizes in words.
const HEADER: usize = 6;
const PARAMETER: usize = 3;
const TABLE: usize = 2;

/// Flags of descriptors.
const DATA_VOLATILE: u32 = 2;
const DATA_STATIC_WHILE_SET_AT_EXECUTE: u32 = 4;

/// Direct3D's numbers for the kinds of parameters.
mod kind {
    pub const TABLE: u32 = 0;
    pub const CONSTANTS: u32 = 1;
    pub const CBV: u32 = 2;
    pub const SRV: u32 = 3;
    pub const UAV: u32 = 4;
}

pub fn write(signature: &RootSignature) -> Vec<u8> {
    let RootSignature { version, flags, ref parameters, ref samplers, .. } = *signature;
    // Version 1.0 has no flags on descriptors. clang spells out the default of 1.1, which DXC writes as no flags.
    let optional = |class: RegisterClass, flags: u32| {
        let default = if class == RegisterClass::Uav { DATA_VOLATILE } else { DATA_STATIC_WHILE_SET_AT_EXECUTE };
        (version > 1).then_some(if flags == default { 0 } else { flags })
    };
    let offset = |word: usize| 4 * word as u32;
    let mut heads = Vec::new();
    let mut bodies = Vec::new();
    let first_body = HEADER + PARAMETER * parameters.len();
    for parameter in parameters {
        let start = first_body + bodies.len();
        let kind = match parameter.contents {
            RootContents::Table(ref ranges) => {
                bodies.extend([ranges.len() as u32, offset(start + TABLE)]);
                for range in ranges {
                    bodies.extend([range.class as u32, range.count, range.register, range.space]);
                    bodies.extend(optional(range.class, range.flags));
                    bodies.push(range.offset);
                }
                kind::TABLE
            }
            RootContents::Constants { register, space, words } => {
                bodies.extend([register, space, words]);
                kind::CONSTANTS
            }
            RootContents::Descriptor { class, register, space, flags } => {
                bodies.extend([register, space]);
                bodies.extend(optional(class, flags));
                match class {
                    RegisterClass::Srv => kind::SRV,
                    RegisterClass::Uav => kind::UAV,
                    _ => kind::CBV,
                }
            }
        };
        heads.extend([kind, parameter.visibility, offset(start)]);
    }
    let first_sampler = offset(first_body + bodies.len());
    let header = [version, parameters.len() as u32, offset(HEADER), samplers.len() as u32, first_sampler, flags];
    for sampler in samplers {
        bodies.extend(sampler.state);
        bodies.extend([sampler.register, sampler.space, sampler.visibility]);
    }
    words([&header, &heads[..], &bodies].concat()).collect()
}
