//! A value is one word: zero for `nil`, `2n + 1` for the number `n`, or the address of an array.
//!
//! An array is its length, as a number, and then its elements.

pub type Word = u64;

pub const NIL: Word = 0;
pub const MAX_NUMBER: i64 = i64::MAX >> 1;

pub const fn of_number(number: i64) -> Word {
    (number << 1 | 1) as Word
}

pub const fn as_number(word: Word) -> Option<i64> {
    if word & 1 == 1 { Some(word as i64 >> 1) } else { None }
}

pub const fn is_array(word: Word) -> bool {
    word != NIL && as_number(word).is_none()
}
