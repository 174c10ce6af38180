//! Integers of any width laid end to end in a row of words, lowest first. The code is linear in the number of bits.

use super::wide;
use crate::{Builder, Type, Value, emit};

/// The first `count` integers of type `ty` in `words`.
pub fn unpack(b: &mut Builder, words: &[Value], ty: Type, count: u32) -> Vec<Value> {
    let width = b.ty(words[0]).bits();
    let word_at = |b: &mut Builder, start: u32, end: u32| {
        let index = (start / width) as usize;
        let shift = start % width;
        match shift {
            0 => words[index],
            _ if shift + (end - start) <= width => b.lshr(words[index], shift),
            _ => emit!(b, or(lshr(words[index], shift), shl(words[index + 1], width - shift))),
        }
    };
    let field = |number: u32| {
        let start = number * ty.bits();
        let end = (number + 1) * ty.bits();
        let own: Vec<Value> = (start..end).step_by(width as usize).map(|start| word_at(b, start, end)).collect();
        let whole = if let [only] = own[..] { only } else { wide::join(b, &own) };
        b.resize(ty, whole, false)
    };
    (0..count).map(field).collect()
}

/// The words that hold `values`, with zeros after the last.
pub fn pack(b: &mut Builder, values: &[Value], word: Type) -> Vec<Value> {
    let width = word.bits();
    let each = b.ty(values[0]).bits();
    let mut words: Vec<Value> = Vec::new();
    for (start, &value) in (0..).step_by(each as usize).zip(values) {
        let whole = b.resize(Type::int(each.next_multiple_of(width)), value, false);
        let own = if each <= width { vec![whole] } else { wide::words(b, word, whole) };
        for (at, piece) in (start..).step_by(width as usize).zip(own) {
            match (at % width, words.last_mut()) {
                (shift @ 1.., Some(last)) => {
                    *last = emit!(b, or(*last, shl(piece, shift)));
                    if shift + (start + each - at) > width {
                        words.push(b.lshr(piece, width - shift));
                    }
                }
                _ => words.push(piece),
            }
        }
    }
    words
}
