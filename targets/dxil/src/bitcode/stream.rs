//! LLVM's bitstream: nested blocks of records. It defines no abbreviations.

/// The width of the code that starts each entry, in every block.
const CODE_WIDTH: u32 = 2;
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const RECORD: u64 = 3;

/// The widths of the chunks of variable-length numbers.
const BLOCK_ID_CHUNK: u32 = 8;
const CODE_WIDTH_CHUNK: u32 = 4;
const RECORD_CHUNK: u32 = 6;

#[derive(Default)]
pub struct Stream {
    bytes: Vec<u8>,
    /// The bits that do not fill a word yet.
    pending: u64,
    pending_count: u32,
    operands: Vec<u64>,
}

impl Stream {
    pub fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_count;
        self.pending_count += width;
        if self.pending_count >= 32 {
            self.bytes.extend((self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_count -= 32;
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
        self.fixed(0, (32 - self.pending_count) % 32);
    }

    pub fn block(&mut self, id: u64, contents: impl FnOnce(&mut Stream)) {
        self.fixed(ENTER_BLOCK, CODE_WIDTH);
        self.variable(id, BLOCK_ID_CHUNK);
        self.variable(CODE_WIDTH.into(), CODE_WIDTH_CHUNK);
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
        self.variable(code, RECORD_CHUNK);
        self.variable(list.len() as u64, RECORD_CHUNK);
        for operand in list.drain(..) {
            self.variable(operand, RECORD_CHUNK);
        }
        self.operands = list;
    }

    /// The bytes, once the outermost block has ended.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }
}
