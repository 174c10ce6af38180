//! Accesses to parts of the texels of typed buffers.

use crate::opcodes::MemoryOps;
use gisel::optimize::assemble;
use gisel::*;

/// Loads a `ty` from a part of a texel, or stores `value` there. Only whole texels can be read and written.
pub fn texel_access(
    b: &mut Builder,
    value: Option<Value>,
    ty: Type,
    texel: Type,
    (id, which, element, offset): (SymbolId, Value, Value, Value),
) -> Result<Vec<Value>> {
    let known = b.function().small_constant(offset);
    let align = Align::of(texel.element());
    let is_whole = known == Some(0) && ty.bytes() >= texel.bytes();
    let old = (value.is_none() || !is_whole).then(|| b.read(texel, id, which, element, 0, align));
    let lane = match known {
        Some(start) if start + i64::from(ty.bytes()) <= texel.bytes().into() => None,
        None if texel.is_vector() && ty.total_bits() == texel.bits() => Some(b.lshr(offset, align.bytes().ilog2())),
        _ => return Err(Error::unsupported(format!("this access to a {ty} is not inside one texel of type {texel}"))),
    };
    let start = known.unwrap_or(0);
    let whole = old.unwrap_or_default();
    let Some(value) = value else {
        let (piece, at) = lane.map_or((whole, start), |lane| (b.extract_vector_elt(whole, lane), 0));
        return Ok(vec![assemble(b, ty, at, &[(0, piece)])]);
    };
    let new = match lane {
        Some(lane) => emit!(b, insert_vector_elt(whole, reinterpret(texel.element(), value), lane)),
        None => {
            let kept = [(0, start), (start + i64::from(ty.bytes()), texel.bytes().into())]
                .into_iter()
                .filter(|range| range.0 < range.1);
            let piece = |b: &mut Builder, at: i64, end: i64| match end - at >= align.bytes().into()
                && at % i64::from(align.bytes()) == 0
            {
                true => assemble(b, texel.element(), at, &[(0, whole)]),
                false => assemble(b, Type::I8, at, &[(0, whole)]),
            };
            let mut pieces = vec![(start, value)];
            for (mut at, end) in kept {
                while at < end {
                    pieces.push((at, piece(b, at, end)));
                    at += i64::from(b.ty(pieces[pieces.len() - 1].1).bytes());
                }
            }
            assemble(b, texel, 0, &pieces)
        }
    };
    b.write(new, id, which, element, 0, align);
    Ok(Vec::new())
}
