//! LLVM's bitstream: nested blocks of records. It defines no abbreviations.

/// The width of the code that starts each entry, in every block.
const CODE_WIDTH: u32 = 2;
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const RECORD: u64 = 3;

#[derive(Default)]
pub struct Stream {
    bytes: Vec<u8>,
    /// The bits that do not fill a word yet, and how many they are.
    pending: (u64, u32),
    operands: Vec<u64>,
}

impl Stream {
    pub fn fixed(&mut self, value: u64, width: u32) {
        let (bits, count) = &mut self.pending;
        (*bits, *count) = (*bits | value << *count, *count + width);
        if *count >= 32 {
            self.bytes.extend((*bits as u32).to_le_bytes());
            (*bits, *count) = (*bits >> 32, *count - 32);
        }
    }

    /// Writes `value` in chunks of `width` bits, whose highest says that another follows.
    fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending.1) % 32);
    }

    pub fn block(&mut self, id: u64, contents: impl FnOnce(&mut Stream)) {
        self.fixed(ENTER_BLOCK, CODE_WIDTH);
        self.variable(id, 8);
        self.variable(CODE_WIDTH.into(), 4);
        self.align();
        self.fixed(0, 32);
        let start = self.bytes.len();
        contents(self);
        self.fixed(END_BLOCK, CODE_WIDTH);
        self.align();
        let words = (self.bytes.len() - start) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
    }

    pub fn record(&mut self, code: u64, operands: impl IntoIterator<Item = u64>) {
        let mut list = std::mem::take(&mut self.operands);
        list.extend(operands);
        self.fixed(RECORD, CODE_WIDTH);
        self.variable(code, 6);
        self.variable(list.len() as u64, 6);
        list.drain(..).for_each(|operand| self.variable(operand, 6));
        self.operands = list;
    }

    /// The bytes, once the outermost block has ended.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }
}
