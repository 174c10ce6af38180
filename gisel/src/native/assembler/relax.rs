//! Relaxation: the sizes of the gaps, and then their bytes.
//!
//! A gap may depend on distances in any run, so all are measured again until none changes. Jumps and LEB128 numbers
//! start at their smallest and only grow.

use super::data::leb128;
use super::expression::{Base, Term};
use super::run::{Filling, Fixup, Gap, Pattern, Position, too_large};
use super::{Assembler, Expression, Operator};
use crate::native::Image;
use crate::{DataType, Error, Result};

/// After so many passes every jump takes its longest form, and after twice as many the text is refused.
const PATIENCE: usize = 32;
/// The bit of a byte of a LEB128 number that says that another follows.
const CONTINUES: u8 = 0x80;

impl Assembler<'_> {
    /// Gives each gap its size.
    pub(super) fn relax(&mut self) -> Result<()> {
        self.expect_frames_closed()?;
        for run in &mut self.runs {
            run.gap_sums = vec![0; run.gaps.len() + 1];
        }
        for pass in 0..=2 * PATIENCE {
            // A pass may see a distance that is still wrong, so only the last one's complaint counts.
            let (mut changed, mut complaint) = (None, None);
            for run in 0..self.runs.len() {
                let mut sums = vec![0];
                for index in 0..self.runs[run].gaps.len() {
                    let gap = &self.runs[run].gaps[index];
                    let size = self.measure(run, index, sums[index], pass).unwrap_or_else(|error| {
                        complaint.get_or_insert_with(|| self.blame(&gap.origin, error));
                        0
                    });
                    if size != gap.size || pass == 0 {
                        changed = Some((run, index));
                    }
                    sums.push((sums[index] + size).min(DataType::MAX_SIZE));
                    self.runs[run].gaps[index].size = size;
                }
                self.runs[run].gap_sums = sums;
            }
            match changed {
                None => return complaint.map_or_else(|| self.check_size(), Err),
                Some((run, index)) if pass == 2 * PATIENCE => {
                    let error = Error::invalid("its size depends on itself, and does not settle");
                    return Err(self.blame(&self.runs[run].gaps[index].origin, error));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let mut total = self.contents;
        for gap in self.runs.iter().filter(|run| !self.is_zeros(run)).flat_map(|run| &run.gaps) {
            total += gap.size;
            if total > Image::MAX_SECTION {
                return Err(self.blame(&gap.origin, too_large()));
            }
        }
        Ok(())
    }

    /// The offset of `target` in `run`, if it lies there and the linker has no say in it.
    fn offset_in(&self, run: usize, target: Expression, may_be_open: bool) -> Option<i64> {
        let sum = self.evaluate(target).ok()?;
        let [Term { name, base, offset, modifier: None, is_subtracted: false }] = sum.terms[..] else { return None };
        (base == Base::Run(run) && (may_be_open || !self.is_open(name))).then(|| offset.wrapping_add(sum.constant))
    }

    /// How far the jump in the gap `index` goes, if that is known.
    fn distance(&self, run: usize, index: usize, target: Expression) -> Option<i32> {
        let start = self.runs[run].gaps[index].at as u64 + self.runs[run].gap_sums[index];
        self.offset_in(run, target, false)?.wrapping_sub(start as i64).try_into().ok()
    }

    fn known(&self, expression: Expression) -> Result<i64> {
        let unknown = || Error::invalid("it needs a number, or a distance within one section or statement");
        self.evaluate(expression)?.number().ok_or_else(unknown)
    }

    /// The size of a gap. Those before it take `before` bytes in this pass, and labels stand as the last one left them.
    fn measure(&self, run: usize, index: usize, before: u64, pass: usize) -> Result<u64> {
        let Gap { at, filling, size, .. } = self.runs[run].gaps[index];
        let start = at as u64 + before;
        let size = match filling {
            Filling::Jump(kind, target) => {
                let distance = self.distance(run, index, target).filter(|_| pass < PATIENCE);
                size.max((self.format.jumps.size)(kind, distance.unwrap_or(i32::MAX)).into())
            }
            Filling::Padding { align, most, .. } => {
                Some(start.wrapping_neg() % u64::from(align.bytes())).filter(|&size| size <= most).unwrap_or(0)
            }
            Filling::Copies(count, pattern) => (self.known(count)?.max(0) as u64).saturating_mul(pattern.size()),
            Filling::UpTo(place, _) => {
                // A label has not moved yet with the gaps before it, so it is measured from where this gap was.
                let was = at as u64 + self.runs[run].gap_sums[index];
                let missing = match self.offset_in(run, place, true) {
                    Some(offset) => offset.wrapping_sub(was as i64),
                    None => self.known(place)?.wrapping_sub(start as i64),
                };
                missing.try_into().map_err(|_| Error::invalid("it would move backwards"))?
            }
            Filling::Leb128 { value, is_signed } => size.max(leb128(self.known(value)?, is_signed).len() as u64),
        };
        Ok(size.min(DataType::MAX_SIZE))
    }

    /// The bytes of a relaxed run, but for zeros at its end. Its jumps out of it become holes.
    pub(super) fn fill_gaps(&mut self, run: usize) -> Result<Vec<u8>> {
        let (mut bytes, mut copied) = (Vec::new(), 0);
        for index in 0..self.runs[run].gaps.len() {
            let Gap { at, filling, size, .. } = self.runs[run].gaps[index];
            self.copy_stretch(run, index, copied..at, &mut bytes);
            copied = at;
            let start = at + self.runs[run].gap_sums[index] as usize;
            match filling {
                Filling::Padding { pattern, .. } | Filling::Copies(_, pattern) | Filling::UpTo(_, pattern) => {
                    self.write_pattern(pattern, start..start + size as usize, &mut bytes);
                }
                Filling::Jump(kind, target) => {
                    let distance = self.distance(run, index, target);
                    bytes.resize(start, 0);
                    (self.format.jumps.write)(&mut bytes, kind, distance.unwrap_or(size as i32), size as u8);
                    if distance.is_none() {
                        self.leave_jump_open(run, index, target)?;
                    }
                }
                Filling::Leb128 { value, is_signed } => {
                    let value = self.known(value)?;
                    let wide = if is_signed { i128::from(value) } else { i128::from(value as u64) };
                    let byte = |at| (wide >> (7 * at)) as u8 & !CONTINUES | if at + 1 < size { CONTINUES } else { 0 };
                    bytes.resize(start, 0);
                    bytes.extend((0..size).map(byte));
                }
            }
        }
        self.copy_stretch(run, self.runs[run].gaps.len(), copied..self.runs[run].bytes.len(), &mut bytes);
        Ok(bytes)
    }

    /// Appends the bytes of a run in `range`, which follow so many `gaps`, unless they are all zeros.
    fn copy_stretch(&self, run: usize, gaps: usize, range: std::ops::Range<usize>, bytes: &mut Vec<u8>) {
        let (start, stretch) = (range.start + self.runs[run].gap_sums[gaps] as usize, &self.runs[run].bytes[range]);
        if stretch.iter().any(|&byte| byte != 0) {
            bytes.resize(start, 0);
            bytes.extend_from_slice(stretch);
        }
    }

    fn write_pattern(&self, pattern: Pattern, range: std::ops::Range<usize>, bytes: &mut Vec<u8>) {
        match pattern {
            Pattern::Number { value: 0, .. } => {}
            Pattern::Number { value, size } => {
                bytes.resize(range.start, 0);
                bytes.extend(value.to_le_bytes()[..size.into()].iter().cycle().take(range.len()));
            }
            Pattern::Nops => {
                bytes.resize(range.start, 0);
                self.format.jumps.pad_by(bytes, range.len());
            }
        }
    }

    fn leave_jump_open(&mut self, run: usize, index: usize, target: Expression) -> Result<()> {
        let (hole, gap) = (self.set.far_jump, &self.runs[run].gaps[index]);
        let at = Position { run, bytes: gap.at + gap.size as usize - usize::from(hole.size), gaps: index };
        let origin = gap.origin.clone();
        let value = self.binary(Operator::Subtract, target, i64::from(hole.size).into())?;
        self.runs[run].fixups.push(Fixup { at, hole, value, origin });
        Ok(())
    }
}
