//! `convert_TYPE`, with or without saturation and a rounding mode.

use super::builtins::{Call, Expanded};
use crate::opcodes::OwnOps;
use gisel::generic::{G_FCEIL, G_FFLOOR, G_FROUNDEVEN, G_FTRUNC};
use gisel::{Builder, Type, Value, emit};
use rspirv::spirv::{FPRoundingMode, Op};

/// The mode that the end of a builtin's name asks for.
pub fn rounding(name: &str) -> Option<FPRoundingMode> {
    let number = ["_rte", "_rtz", "_rtp", "_rtn"].iter().position(|suffix| name.ends_with(suffix))?;
    FPRoundingMode::from_u32(number as u32)
}

pub fn convert(call: &mut Call) -> Expanded {
    let (name, &[mut x]) = (call.name.strip_prefix("convert_")?, &call.arguments[..]) else { return None };
    let to = call.result;
    let from = call.b.ty(x);
    let b = &mut *call.b;
    let saturates = name.contains("_sat");
    let mode = rounding(name);
    let signs = [call.subject.is_signed, !name.starts_with('u')];
    Some(Some(match (from.is_float(), to.is_float(), mode) {
        _ if from.bits() > 64 || to.bits() > 64 || from.lanes() != to.lanes() => return None,
        (false, false, _) => emit!(b, resize(to, if saturates { self::clamp(x, to, signs) } else { x }, signs[0])),
        (true, false, _) => {
            if let Some(mode) = mode {
                [x] = b.build([G_FROUNDEVEN, G_FTRUNC, G_FCEIL, G_FFLOOR][mode as usize], [from], &[x.into()]);
            }
            match (saturates, signs[1]) {
                (true, true) => b.fptosi_sat(to, x),
                (true, false) => b.fptoui_sat(to, x),
                (false, true) => b.fptosi(to, x),
                (false, false) => b.fptoui(to, x),
            }
        }
        (true, true, _) if from == to => x,
        (true, true, _) if from.bits() < to.bits() => b.fpext(to, x),
        (true, true, None) => b.fptrunc(to, x),
        (true, true, Some(mode)) => b.convert(to, Op::FConvert as u32, mode as u32, x),
        (false, true, None) if signs[0] => b.sitofp(to, x),
        (false, true, None) => b.uitofp(to, x),
        (false, true, Some(mode)) => {
            b.convert(to, if signs[0] { Op::ConvertSToF } else { Op::ConvertUToF } as u32, mode as u32, x)
        }
    }))
}

/// `x` within the range of `to`, where `signs` say which of the two are signed.
fn clamp(b: &mut Builder, mut x: Value, to: Type, signs: [bool; 2]) -> Value {
    let [have, room] = [(b.ty(x), signs[0]), (to, signs[1])].map(|(ty, signed)| ty.bits() - u32::from(signed));
    if signs[0] && (!signs[1] || room < have) {
        x = b.smax(x, if signs[1] { -1i64 << room } else { 0 });
    }
    match !(u64::MAX << room.min(63)) as i64 {
        _ if room >= have => x,
        limit if signs[0] => b.smin(x, limit),
        limit => b.umin(x, limit),
    }
}
