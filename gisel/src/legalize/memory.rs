//! Loads and stores of types that are in no bank, as accesses of register types.

use super::Legalizer;
use super::split::short;
use crate::generic::{G_LOAD, G_STORE};
use crate::lower::{access, packing};
use crate::{Align, Builder, Inst, Type, Value, emit};

/// How a type in no bank lies in memory.
enum Access {
    /// As words, the last of which may be in several pieces.
    Words,
    /// As words of this type with the lanes packed into them, where no integer type holds all the lanes.
    Packed(Type),
    /// As another type with the same bits.
    Bits(Type),
    /// As whole chunks of this vector type, and then as single lanes.
    Chunks(Type),
}

fn access(l: &Legalizer, inst: Inst) -> Option<Access> {
    let [ty, pointer] = l.b.function.type_parameters(inst);
    let (part, _) = l.layout(ty).filter(|_| l.is_register(pointer))?;
    Some(match ty.is_vector() {
        // It is one access already, and the target has no register for it.
        false if ty.is_int() && ty.bits() >= 8 && ty.bits().is_power_of_two() && ty.bits() < part.bits() => {
            return None;
        }
        false if ty.is_int() => Access::Words,
        true if ty.bits().is_multiple_of(8) && short(l, ty).is_none() => Access::Chunks(part),
        true if ty.total_bits() > Type::MAX_INT_BITS => Access::Packed(l.layout(Type::int(Type::MAX_INT_BITS))?.0),
        _ => Access::Bits(Type::int(ty.total_bits())),
    })
}

/// The type of each access to the lanes of `ty`, with its first lane.
fn runs(ty: Type, chunk: Type) -> impl Iterator<Item = (u32, Type)> {
    let whole = ty.lanes() - ty.lanes() % chunk.lanes();
    let chunks = (0..whole).step_by(chunk.lanes() as usize).map(move |lane| (lane, chunk));
    chunks.chain((whole..ty.lanes()).map(move |lane| (lane, ty.element())))
}

fn load_words(b: &mut Builder, word: Type, bytes: u32, address: Value, align: Align) -> Vec<Value> {
    let mut words: Vec<Value> = Vec::new();
    for (at, piece) in access::pieces(bytes, word.bytes()) {
        let piece = emit!(b, resize(word, load(piece, offset(address, at.into()), align.at(at.into())), false));
        match (at % word.bytes(), words.last_mut()) {
            (inside @ 1.., Some(last)) => *last = emit!(b, or(*last, shl(piece, 8 * inside))),
            _ => words.push(piece),
        }
    }
    words
}

fn store_words(b: &mut Builder, words: &[Value], bytes: u32, address: Value, align: Align) {
    let size = b.ty(words[0]).bytes();
    for (at, piece) in access::pieces(bytes, size) {
        let word = words[(at / size) as usize];
        let inside = 8 * (at % size);
        let piece = emit!(b, resize(piece, if inside == 0 { word } else { lshr(word, inside) }, false));
        emit!(b, store(piece, offset(address, at.into()), align.at(at.into())));
    }
}

pub(super) fn load(l: &mut Legalizer, inst: Inst) -> bool {
    let result = l.b.function.result(inst);
    let (address, align) = G_LOAD::operands(l.b.function, inst, false);
    let ty = l.b.ty(result);
    let (Some(access), Some((part, count))) = (access(l, inst), l.layout(ty)) else { return false };
    let b = &mut l.b;
    let load = |b: &mut Builder, ty, at: u32| emit!(b, load(ty, offset(address, at.into()), align.at(at.into())));
    let parts = match access {
        Access::Bits(bits) => {
            let value = load(b, bits, 0);
            let value = b.bitcast(ty, value);
            return l.conclude(inst, &[value]);
        }
        Access::Words => load_words(b, part, ty.bytes(), address, align),
        Access::Packed(word) => {
            let words = load_words(b, word, ty.bytes(), address, align);
            packing::unpack(b, &words, ty.element(), ty.lanes())
        }
        Access::Chunks(chunk) => {
            let mut parts: Vec<Value> =
                runs(ty, chunk).map(|(lane, piece)| load(b, piece, lane * ty.element().bytes())).collect();
            let mut rest = parts.split_off((ty.lanes() / chunk.lanes()) as usize);
            if parts.len() < count as usize {
                rest.resize(chunk.lanes() as usize, b.undefined(ty.element()));
                parts.push(b.build_vector(&rest));
            }
            parts
        }
    };
    l.record(result, &parts)
}

pub(super) fn store(l: &mut Legalizer, inst: Inst) -> bool {
    let (value, address, align): (Value, Value, Align) = G_STORE::operands(l.b.function, inst, false);
    let ty = l.b.ty(value);
    let Some(access) = access(l, inst) else { return false };
    let store = |b: &mut Builder, x, at: u32| emit!(b, store(x, offset(address, at.into()), align.at(at.into())));
    match access {
        Access::Bits(bits) => {
            let bits = l.b.bitcast(bits, value);
            store(&mut l.b, bits, 0);
        }
        Access::Words if !ty.bits().is_multiple_of(8) => {
            let padded = l.b.zext(Type::int(8 * ty.bytes()), value);
            store(&mut l.b, padded, 0);
        }
        Access::Words => {
            let words = l.parts(value);
            store_words(&mut l.b, &words, ty.bytes(), address, align);
        }
        Access::Packed(word) => {
            let lanes = l.parts(value);
            let words = packing::pack(&mut l.b, &lanes, word);
            store_words(&mut l.b, &words, ty.bytes(), address, align);
        }
        Access::Chunks(chunk) => {
            for (lane, piece) in runs(ty, chunk) {
                let piece = if piece.is_vector() { l.part(value, lane / chunk.lanes()) } else { l.b.lane(value, lane) };
                store(&mut l.b, piece, lane * ty.element().bytes());
            }
        }
    }
    true
}
