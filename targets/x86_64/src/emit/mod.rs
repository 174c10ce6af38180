//! Encoding of allocated functions. Each instruction's row has its bytes; this walks the blocks and joins the jumps.

mod encoder;
pub mod frame;
pub mod sequences;

pub use encoder::*;

use crate::instructions;
use gisel::native::{Code, Place, Reference, Relocation};
use gisel::{Error, Function, Module, Opcode, Operand, Result};
use std::sync::LazyLock;

type Encode = fn(&mut Encoder, &[Operand], &[Operand]);
pub type Row = (Opcode, Encode);

static ENCODERS: LazyLock<Vec<Option<Encode>>> = LazyLock::new(|| {
    let mut table = vec![None; instructions::all().map(|row| row.0.index() + 1).max().unwrap_or(0)];
    instructions::all().for_each(|row| table[row.0.index()] = Some(row.1));
    table
});

pub fn function(module: &Module, function: &Function, code: &mut Code) -> Result<()> {
    let layout = frame::Layout::new(function)?;
    // What the instructions need is only known once they are encoded, so a wrong guess costs a second pass.
    let mut assumed = Needs { frame: layout.size > 0 || function.frame.align > 0, ymm: false };
    loop {
        let mut encoder = Encoder::new(module, function, &layout, assumed, code);
        encoder.body()?;
        if encoder.found == assumed {
            return Ok(());
        }
        assumed = encoder.found;
        *code = Code::default();
    }
}

impl Encoder<'_> {
    fn body(&mut self) -> Result<()> {
        let (function, encoders) = (self.function, &**ENCODERS);
        for (literal, &offset) in function.literals().iter().zip(&self.layout.literals) {
            self.code.literals.bytes.resize(offset as usize, 0);
            self.code.literals.bytes.extend(literal);
        }
        frame::prologue(self);
        for block in function.blocks() {
            (self.blocks[block.index()], self.following) = (Some(self.offset() as u32), function.next_block(block));
            for inst in function.insts(block) {
                let opcode = function.opcode(inst);
                match encoders.get(opcode.index()) {
                    Some(Some(encode)) => encode(self, function.results(inst), function.operands(inst)),
                    _ => self.fault = Some(Error::invalid(format!("{opcode} is no instruction of x86_64"))),
                }
                if let Some(fault) = self.fault.take() {
                    return Err(fault.at(function.location(inst)));
                }
            }
        }

        let start = |block: gisel::Block| self.blocks[block.index()].unwrap_or(0);
        for &(end, block) in &self.jumps {
            self.code.text.bytes[end as usize - 4..end as usize].copy_from_slice(&(start(block) - end).to_le_bytes());
        }
        self.code.literals.relocations.extend(self.entries.iter().map(|&(entry, table, block)| Relocation {
            offset: entry.into(),
            kind: R_PC32,
            target: Reference::Place(Place { section: Code::TEXT, offset: start(block).into() }),
            addend: (entry - table).into(),
        }));
        self.code.labels.extend(function.labels.iter().map(|&(symbol, block)| (symbol, start(block))));
        Ok(())
    }
}
