//! How LLVM passes the types that C does not have: as what its type legalizer makes of them.

use crate::features::*;
use gisel::{Carrier, PassingFlags, Type};

const XMM_BITS: u32 = 128;
const WORD: Type = Type::I64;

/// The carrier of `ty`, which is in no bank or is a mask.
pub fn carrier(features: u64, ty: Type, flags: PassingFlags) -> Carrier {
    let has = |feature: Features| features & feature.bits() == feature.bits();
    if !ty.is_vector() {
        // Only a plain i128 keeps its two words together.
        let is_whole = ty == Type::I128 && !flags.contains(PassingFlags::MEMBER);
        return if ty.bits().div_ceil(WORD.bits()) == 2 && !is_whole { Carrier::Words(WORD) } else { Carrier::Parts };
    }
    let widths = [(SOFT_FLOAT, 0), (ZMM, 4 * XMM_BITS), (YMM, 2 * XMM_BITS)];
    let widest = widths.into_iter().find(|&(feature, _)| has(feature)).map_or(XMM_BITS, |(_, bits)| bits);
    let (lanes, bits) = (ty.lanes(), ty.bits());
    let fits = |total: u32| (XMM_BITS..=widest).contains(&total);
    if widest > 0 && [8, 16, 32, 64].contains(&bits) {
        let is_half = ty.is_float() && bits == 16;
        let padded = lanes.next_power_of_two() * bits;
        match lanes {
            1 if is_half => return Carrier::As(ty.element().vector(XMM_BITS / bits)),
            1 => {}
            _ if lanes.is_power_of_two() || fits(padded) || is_half && padded < XMM_BITS => {
                return Carrier::Parts;
            }
            _ => {}
        }
    } else if ty.is_int() && lanes > 1 && lanes.is_power_of_two() {
        // Its lanes are widened until they fill one register.
        if ty == Type::I1.vector(64) {
            return if has(MASKS | AVX512BW) { Carrier::As(Type::I8.vector(64)) } else { Carrier::Lanes };
        } else if let Some(wider) = [8, 16, 32, 64].into_iter().find(|&wider| wider > bits && fits(wider * lanes)) {
            return Carrier::As(Type::int(wider).vector(lanes));
        }
    }
    if ty.is_int() && bits > WORD.bits() && !bits.is_power_of_two() {
        return Carrier::As(Type::int(bits.next_power_of_two()).vector(lanes));
    }
    Carrier::Lanes
}
