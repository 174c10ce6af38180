//! What the assembler has made. That may mix data with instructions and have any relocation, so it is listed as bytes,
//! with the instructions that those would be as comments.

use super::{Listing, Rank, plus};
use crate::relocations::RELOCATION_NAMES;
use gisel::native::{Place, SectionKind};
use iced_x86::{Decoder, Formatter};
use std::fmt::{self, Write};
use std::ops::Range;

/// How many bytes a line of data holds.
const LINE_BYTES: usize = 16;

impl Listing<'_> {
    /// Where the last of what was assembled ends, in the first `limit` bytes of a section.
    pub(super) fn end_of_assembly(&self, section: usize, limit: u64) -> u64 {
        let all = self.image.assembled();
        let before = &all[..all.partition_point(|own| own.place < Place { section, offset: limit })];
        before.last().filter(|own| own.place.section == section).map_or(0, |own| own.place.offset + own.size)
    }

    /// Lists `range` of the section `index`. The marks at `done` have been listed already.
    pub(super) fn raw(&mut self, index: usize, range: Range<u64>, done: &mut Option<u64>) -> fmt::Result {
        let (section, mut at) = (&self.image.sections()[index], range.start);
        let holes = &section.contents.relocations;
        let mut holes = holes[holes.partition_point(|hole| hole.offset < at)..].iter().peekable();
        while at < range.end {
            self.marks_once(index, at, done);
            let next = self.marks.range((Place { section: index, offset: at + 1 }, Rank::Unwind)..).next();
            let next = next.map(|mark| mark.0.0).filter(|mark| mark.section == index);
            let end = next.map_or(range.end, |mark| mark.offset.min(range.end));
            let byte = |offset: u64| section.contents.bytes.get(offset as usize).copied().unwrap_or(0);
            let mut bytes: Vec<u8> = (at..end).take(LINE_BYTES).map(byte).collect();
            let mut comment = String::new();
            if section.kind == SectionKind::Text {
                let instruction = Decoder::with_ip(64, &bytes, at, 0).decode();
                if !instruction.is_invalid() {
                    comment += "\t# ";
                    self.formatter.format(&instruction, &mut comment);
                }
                bytes.truncate(instruction.len().max(1));
            }
            while let Some(hole) = holes.next_if(|hole| hole.offset < at + bytes.len() as u64) {
                let kind = RELOCATION_NAMES.split(' ').nth(hole.kind as usize).unwrap_or_default();
                let (target, addend) = (self.reference(&hole.target), plus(hole.addend));
                writeln!(self.out, "\t.reloc .{}, R_X86_64_{kind}, {target}{addend}", plus((hole.offset - at) as i64))?;
            }
            let numbers: Vec<_> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
            writeln!(self.out, "\t.byte {}{comment}", numbers.join(", "))?;
            at += bytes.len() as u64;
        }
        Ok(())
    }
}
