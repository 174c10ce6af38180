//! A function while it is encoded. Jumps and padding leave gaps in its bytes, which get their sizes at the end.
//!
//! Every gap starts at its largest, and distances only shrink from there, so a jump that fits once always does. That
//! keeps relaxation to a fixed number of passes.

use super::handlers::Table;
use super::{CallFrameInstruction, Code, Fragment, ObjectFormat, PatchSite, Place, Reference, Relocation};
use crate::{Block, Error, Function, Result};

/// How a target encodes its jumps. A kind is the target's own number, such as a condition and its registers.
#[derive(Clone, Copy)]
pub struct Jumps {
    /// The size of the jump of a kind that goes the given distance from its own start. No farther jump is smaller.
    pub size: fn(kind: u32, distance: i32) -> u8,
    /// Appends that jump, in a size that suffices for it.
    pub write: fn(bytes: &mut Vec<u8>, kind: u32, distance: i32, size: u8),
    /// Appends instructions that do nothing, of the given total size.
    pub pad: fn(bytes: &mut Vec<u8>, size: u8),
}

/// A place in the instructions, which may be named before it is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

impl From<Block> for Label {
    #[inline]
    fn from(block: Block) -> Label {
        Label(block.0)
    }
}

/// How many bytes and how many gaps come before a place.
#[derive(Clone, Copy, Default)]
struct Mark(u32, u32);

#[derive(Clone, Copy)]
struct Gap {
    at: u32,
    /// The kind of a jump and its target. Padding has its alignment and none.
    kind: u32,
    to: Option<Label>,
    size: u8,
}

/// What a [`NativeTarget`](super::NativeTarget) encodes a function into.
#[derive(Default)]
pub struct Assembly {
    /// The instructions other than jumps to labels.
    pub text: Fragment,
    /// The bytes ahead of the entry.
    pub prefix: Vec<u8>,
    /// Where the no-operations that a tracer may overwrite start, from the entry.
    pub patch_site: Option<i32>,
    pub(crate) features: u64,
    literals: Fragment,
    literal_offsets: Vec<u32>,
    marks: Vec<Mark>,
    gaps: Vec<Gap>,
    /// The size of the gaps before each one.
    sums: Vec<u32>,
    unwind: Vec<(Mark, CallFrameInstruction)>,
    /// The entries of jump tables, with the starts of their tables.
    entries: Vec<(u32, u32, Label)>,
    pub(super) handlers: Table,
}

impl Assembly {
    /// Forgets what has been encoded, and begins `function`.
    pub fn start(&mut self, function: &Function) {
        for fragment in [&mut self.text, &mut self.literals] {
            fragment.bytes.clear();
            fragment.relocations.clear();
        }
        self.prefix.clear();
        self.patch_site = None;
        self.marks.clear();
        self.marks.resize(function.block_count(), Mark::default());
        self.gaps.clear();
        self.unwind.clear();
        self.entries.clear();
        self.literal_offsets.clear();
        self.handlers = Table::default();
        for literal in function.literals() {
            let start = self.literals.bytes.len().next_multiple_of(literal.len().next_power_of_two());
            self.literals.bytes.resize(start, 0);
            self.literals.bytes.extend(literal);
            self.literal_offsets.push(start as u32);
        }
    }

    /// Whether the tables that the function was selected with have all the features in `bits`.
    #[inline]
    pub fn has(&self, bits: u64) -> bool {
        self.features & bits == bits
    }

    #[inline]
    fn here(&self) -> Mark {
        Mark(self.text.bytes.len() as u32, self.gaps.len() as u32)
    }

    /// A new label, which stands here until it is bound elsewhere.
    pub fn label(&mut self) -> Label {
        self.marks.push(self.here());
        Label(self.marks.len() as u32 - 1)
    }

    /// Puts `label` here.
    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.marks[label.0 as usize] = self.here();
    }

    /// Appends a jump of the target's `kind`.
    #[inline]
    pub fn jump(&mut self, kind: u32, to: Label) {
        self.gaps.push(Gap { at: self.here().0, kind, to: Some(to), size: 0 });
    }

    /// Pads to a multiple of `bytes` , which is a power of two up to 128.
    pub fn align(&mut self, bytes: u8) {
        self.gaps.push(Gap { at: self.here().0, kind: bytes.into(), to: None, size: bytes - 1 });
    }

    /// Records how the frame has changed here.
    #[inline]
    pub fn note(&mut self, change: CallFrameInstruction) {
        self.unwind.push((self.here(), change));
    }

    /// Where the function's literal `number` is.
    pub fn literal(&self, number: u32) -> Reference {
        Reference::Place(Place { section: Code::LITERALS, offset: self.literal_offsets[number as usize].into() })
    }

    /// Adds a table that has, for each of `targets`, its 32-bit distance from the table's start.
    pub fn jump_table(&mut self, targets: impl IntoIterator<Item = Label>) -> Reference {
        let bytes = &mut self.literals.bytes;
        let table = bytes.len().next_multiple_of(4);
        bytes.resize(table, 0);
        for target in targets {
            self.entries.push((bytes.len() as u32, table as u32, target));
            bytes.extend([0; 4]);
        }
        Reference::Place(Place { section: Code::LITERALS, offset: table as u64 })
    }

    #[inline]
    pub(super) fn offset(&self, label: Label) -> u32 {
        let Mark(bytes, gaps) = self.marks[label.0 as usize];
        bytes + self.sums[gaps as usize]
    }

    fn relax(&mut self, jumps: Jumps) {
        for gap in self.gaps.iter_mut().filter(|gap| gap.to.is_some()) {
            gap.size = (jumps.size)(gap.kind, i32::MAX);
        }
        for is_last in [false, false, true] {
            self.sums.clear();
            let mut sum = 0;
            for gap in &mut self.gaps {
                if is_last && gap.to.is_none() {
                    gap.size = ((gap.at + sum).wrapping_neg() % gap.kind) as u8;
                }
                self.sums.push(sum);
                sum += u32::from(gap.size);
            }
            self.sums.push(sum);
            for index in 0..if is_last { 0 } else { self.gaps.len() } {
                let Gap { at, kind, to: Some(to), .. } = self.gaps[index] else { continue };
                self.gaps[index].size = (jumps.size)(kind, self.offset(to).wrapping_sub(at + self.sums[index]) as i32);
            }
        }
    }

    pub(crate) fn finish(&mut self, function: &Function, format: &ObjectFormat) -> Result<Code> {
        self.relax(format.jumps);
        let (raw, mut done) = (&self.text.bytes, 0);
        let mut bytes = Vec::with_capacity(raw.len() + self.sums[self.gaps.len()] as usize);
        for &Gap { at, kind, to, size } in &self.gaps {
            bytes.extend_from_slice(&raw[std::mem::replace(&mut done, at as usize)..at as usize]);
            match to.map(|to| self.offset(to).wrapping_sub(bytes.len() as u32) as i32) {
                Some(distance) => (format.jumps.write)(&mut bytes, kind, distance, size),
                None => (format.jumps.pad)(&mut bytes, size),
            }
        }
        bytes.extend_from_slice(&raw[done..]);
        let mut before = 0;
        let relocations = self.text.relocations.drain(..).map(|hole| {
            before += self.gaps[before..].iter().take_while(|gap| u64::from(gap.at) <= hole.offset).count();
            Relocation { offset: hole.offset + u64::from(self.sums[before]), ..hole }
        });
        let text = Fragment { bytes, relocations: relocations.collect() };

        let relative =
            (format.data_relocation)(4, true).ok_or_else(|| Error::invalid("the target has no relative relocation"))?;
        let mut literals = self.literals.clone();
        literals.relocations.extend(self.entries.iter().map(|&(entry, table, label)| Relocation {
            offset: entry.into(),
            kind: relative,
            target: Reference::Place(Place { section: Code::TEXT, offset: self.offset(label).into() }),
            addend: (entry - table).into(),
        }));
        let handlers = self.handlers.write(self, function, text.bytes.len() as u32, relative, &mut literals)?;
        let labels = function.labels.iter().map(|&(symbol, block)| (symbol, self.offset(block.into()))).collect();
        let unwind =
            self.unwind.drain(..).map(|(Mark(bytes, gaps), change)| (bytes + self.sums[gaps as usize], change));
        let align =
            self.gaps.iter().filter(|gap| gap.to.is_none()).filter_map(|gap| crate::Align::new(gap.kind.into())).max();
        let patch_site = self.patch_site.map(|offset| {
            let named = function.options.as_ref().and_then(|options| options.patch_section.clone());
            PatchSite { offset, section: named.unwrap_or_else(|| b"__patchable_function_entries"[..].into()) }
        });
        Ok(Code {
            align,
            prefix: std::mem::take(&mut self.prefix),
            patch_site,
            text,
            literals,
            labels,
            unwind: unwind.collect(),
            handlers,
        })
    }
}
