//! Runs of bytes, and what instructions and directives append to the current one.

use super::source::Origin;
use super::{Assembler, Expression, Hole};
use crate::native::{Image, Place};
use crate::{Align, Error, Result};

/// A place in a run: how many bytes and how many gaps come before it.
#[derive(Clone, Copy)]
pub struct Position {
    pub run: usize,
    pub bytes: usize,
    pub gaps: usize,
}

/// What is repeated to fill a gap.
#[derive(Clone, Copy)]
pub enum Pattern {
    /// The low bytes of a number.
    Number {
        value: i64,
        size: u8,
    },
    Nops,
}

impl Pattern {
    pub const ZEROS: Pattern = Pattern::Number { value: 0, size: 1 };

    pub fn size(self) -> u64 {
        if let Pattern::Number { size, .. } = self { size.into() } else { 1 }
    }
}

#[derive(Clone, Copy)]
pub enum Filling {
    /// A jump of one of the target's kinds.
    Jump(u32, Expression),
    /// Padding, unless that would take more than `most` bytes.
    Padding {
        align: Align,
        most: u64,
        pattern: Pattern,
    },
    /// So many copies of a pattern.
    Copies(Expression, Pattern),
    /// Whatever is missing up to a place in the run.
    UpTo(Expression, Pattern),
    Leb128 {
        value: Expression,
        is_signed: bool,
    },
}

pub struct Gap {
    /// How many bytes come before it.
    pub at: usize,
    pub filling: Filling,
    pub size: u64,
    pub origin: Origin,
}

/// A hole and its value.
pub struct Fixup {
    pub at: Position,
    pub hole: Hole,
    pub value: Expression,
    pub origin: Origin,
}

pub struct Run {
    /// Its section and its subsection, unless it is a statement of a function.
    pub home: Option<(usize, i64)>,
    pub is_code: bool,
    /// Whether it has nothing but instructions that refer to no place.
    pub is_plain: bool,
    pub align: Align,
    pub bytes: Vec<u8>,
    pub gaps: Vec<Gap>,
    pub fixups: Vec<Fixup>,
    /// From relaxation on, the total size of the gaps before each one, and last that of all.
    pub gap_sums: Vec<u64>,
    /// Where it is, once the image is laid out.
    pub place: Option<Place>,
}

impl Run {
    pub fn new(home: Option<(usize, i64)>, is_code: bool) -> Run {
        let (bytes, gaps, fixups, gap_sums) = Default::default();
        Run { home, is_code, is_plain: true, align: Align::ONE, bytes, gaps, fixups, gap_sums, place: None }
    }

    /// The offset of a place, from relaxation on.
    pub fn offset(&self, position: Position) -> u64 {
        position.bytes as u64 + self.gap_sums[position.gaps]
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.gap_sums[self.gaps.len()]
    }
}

pub fn too_large() -> Error {
    Error::unsupported("the assembly makes more than the limit of 1 GiB of contents")
}

pub fn does_not_fit(value: i64, hole: Hole) -> Error {
    Error::invalid(format!("{value} does not fit in {} bits", 8 * hole.size))
}

impl Assembler<'_> {
    pub(super) fn here(&self) -> Position {
        let run = self.current_run();
        Position { run, bytes: self.runs[run].bytes.len(), gaps: self.runs[run].gaps.len() }
    }

    /// The current run, for something that is no plain instruction.
    pub(super) fn run_mut(&mut self) -> &mut Run {
        let run = self.current_run();
        self.runs[run].is_plain = false;
        &mut self.runs[run]
    }

    /// Appends an instruction. Each of its `holes` has its offset, and the value for it.
    pub fn instruction(&mut self, bytes: &[u8], holes: &[(usize, Hole, Expression)]) -> Result<()> {
        let start = self.here();
        self.contents += bytes.len() as u64;
        if self.contents > Image::MAX_SECTION {
            return Err(too_large());
        }
        self.runs[start.run].bytes.extend_from_slice(bytes);
        for &(offset, hole, value) in holes {
            let (at, origin) = (Position { bytes: start.bytes + offset, ..start }, self.origin.clone());
            self.run_mut().fixups.push(Fixup { at, hole, value, origin });
        }
        Ok(())
    }

    /// Appends bytes that are no whole instruction.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.run_mut();
        self.instruction(bytes, &[])
    }

    /// Appends a number or an address of `size` bytes, which is at most 8.
    pub(super) fn value(&mut self, size: u8, value: Expression) -> Result<()> {
        let hole = Hole::data(size);
        match self.constant(value) {
            Some(number) if hole.holds(number) => self.bytes(&number.to_le_bytes()[..size.into()]),
            Some(number) => Err(does_not_fit(number, hole)),
            None => self.instruction(&[0; size_of::<i64>()][..size.into()], &[(0, hole, value)]),
        }
    }

    /// Appends a jump of the target's `kind`, in the shortest form that reaches `target`.
    pub fn jump(&mut self, kind: u32, target: Expression) {
        self.gap(Filling::Jump(kind, target));
    }

    /// Appends instructions that do nothing, of `size` bytes in all.
    pub fn nops(&mut self, size: Expression) {
        self.gap(Filling::Copies(size, Pattern::Nops));
    }

    pub(super) fn gap(&mut self, filling: Filling) {
        let origin = self.origin.clone();
        let run = self.run_mut();
        run.gaps.push(Gap { at: run.bytes.len(), filling, size: 0, origin });
    }
}
