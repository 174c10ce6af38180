//! From a machine instruction to the encoder of its row.

use crate::Opcode;

/// The rows of a target's `instructions!`, indexed by opcode. `F` is the type of its encoders.
pub struct Encoders<F>(Vec<Option<F>>);

impl<F: Copy> Encoders<F> {
    /// The table of `rows`.
    pub fn new<'a>(rows: impl IntoIterator<Item = &'a (Opcode, F)>) -> Encoders<F>
    where
        F: 'a,
    {
        let mut table = Vec::new();
        for &(opcode, encode) in rows {
            table.resize(table.len().max(opcode.index() + 1), None);
            table[opcode.index()] = Some(encode);
        }
        Encoders(table)
    }

    /// The encoder of `opcode`, if the target has that instruction.
    #[inline]
    pub fn get(&self, opcode: Opcode) -> Option<F> {
        *self.0.get(opcode.index())?
    }
}
