//! The code buffer: a function while it is encoded, with its labels and its side tables.
//!
//! Jumps and padding leave gaps in the bytes, which get their sizes at the end. Every gap starts at its largest, and
//! distances only shrink from there, so a jump that fits once always does. That keeps relaxation to a fixed number of
//! passes.
//!
//! No offset is known until then. Whatever describes a place in the code is therefore a [`Mark`], which holds its
//! position among the bytes and the gaps, and becomes an entry of a side table when the function is finished.

use super::debug::{Origin, SlotAddress};
use super::object::lsda::{CallSite, Lsda};
use super::{CallFrameInstruction, Code, Fragment, ObjectFormat, PatchSite, Place, Reference, Relocation};
use super::{Root, Safepoint};
use crate::{Align, Block, Error, Function, Location, Result, Signature, TrapCode};

/// How many times the jumps are measured again. Further passes gain almost nothing.
const RELAXATION_PASSES: usize = 2;
/// The size of an entry of a jump table.
const ENTRY_SIZE: u8 = 4;
const PATCH_SECTION: &[u8] = b"__patchable_function_entries";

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

impl Jumps {
    /// Appends instructions that do nothing, of any total size.
    #[inline]
    pub(super) fn pad_by(self, bytes: &mut Vec<u8>, mut size: usize) {
        while size > 0 {
            let step = size.min(u8::MAX.into());
            (self.pad)(bytes, step as u8);
            size -= step;
        }
    }
}

/// A statement of inline assembly, which is assembled once all functions are encoded.
pub(super) struct Statement {
    pub text: String,
    pub is_second_syntax: bool,
    pub location: Location,
    /// Its gap. The one before that pads for it.
    gap: usize,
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

/// A fact about one place in the code, which belongs in a side table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Mark {
    /// The frame changes here.
    Unwind(CallFrameInstruction),
    /// A call that may throw ends here.
    CallSite {
        /// Where the call starts.
        start: Label,
        /// Where the unwinder goes on.
        lands_at: Label,
        /// The block that control reaches from there, which has the landing pad or leads to it.
        pad: Block,
    },
    /// The no-operations that a tracer may overwrite start so many bytes before this place.
    PatchSite(u32),
    /// An instruction of so many bytes ends here, which a disassembler may not know.
    Unfamiliar(u32),
    /// What traps or faults from here on has this code.
    Trap(Option<TrapCode>),
    /// A call that has roots ends here.
    Safepoint {
        /// Where the call starts.
        start: Label,
        /// Its stack map.
        roots: Vec<Root>,
    },
}

/// How many bytes and how many gaps come before a place.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling {
    Jump { kind: u32, to: Label },
    Padding { align: u32 },
    Statement,
}

#[derive(Clone, Copy)]
struct Gap {
    /// How many bytes come before it.
    at: u32,
    filling: Filling,
    size: u32,
}

/// An entry of a jump table, with offsets among the literals.
struct TableEntry {
    offset: u32,
    table: u32,
    target: Label,
}

/// The code buffer, which a [`NativeTarget`](super::NativeTarget) encodes a function into.
#[derive(Default)]
pub struct Assembly {
    /// The instructions other than jumps to labels.
    pub text: Fragment,
    /// The bytes ahead of the entry.
    pub prefix: Vec<u8>,
    pub(super) features: u64,
    literals: Fragment,
    literal_offsets: Vec<u32>,
    labels: Vec<Position>,
    last_bound: Option<Label>,
    gaps: Vec<Gap>,
    /// The total size of the gaps before each one, and last that of all.
    gap_sums: Vec<u32>,
    marks: Vec<(Position, Mark)>,
    table_entries: Vec<TableEntry>,
    pub(super) lsda: Lsda,
    pub(super) statements: Vec<Statement>,
    /// Whether a block that only jumps keeps its jump, so that a debugger can stop at a `break` or a `goto`.
    pub(super) keeps_lone_jumps: bool,
    /// What the function was before the legalizer changed its types.
    pub(super) signature: Option<Signature>,
    /// For debug information, where each instruction starts, and where each slot is.
    steps: Vec<(Position, Origin)>,
    pub(super) slots: Vec<SlotAddress>,
}

/// Encoding.
impl Assembly {
    /// Forgets what has been encoded, and begins `function`.
    pub fn start(&mut self, function: &Function) {
        for fragment in [&mut self.text, &mut self.literals] {
            fragment.bytes.clear();
            fragment.relocations.clear();
        }
        self.prefix.clear();
        self.labels.clear();
        self.labels.resize(function.block_count(), Position::default());
        self.last_bound = None;
        self.gaps.clear();
        self.marks.clear();
        self.statements.clear();
        self.steps.clear();
        self.table_entries.clear();
        self.literal_offsets.clear();
        self.lsda = Lsda::default();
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
    fn here(&self) -> Position {
        Position { bytes: self.text.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    /// A new label, which stands here until it is bound elsewhere.
    pub fn label(&mut self) -> Label {
        self.labels.push(self.here());
        Label(self.labels.len() as u32 - 1)
    }

    /// Puts `label` here.
    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.here();
        self.last_bound = Some(label);
    }

    /// How far into the code `label` is, or 0 for a block that is still to come.
    #[inline]
    pub(super) fn progress_at(&self, label: Label) -> u32 {
        self.labels[label.0 as usize].bytes
    }

    /// Appends a jump of the target's `kind`.
    #[inline]
    pub fn jump(&mut self, kind: u32, to: Label) {
        self.gaps.push(Gap { at: self.here().bytes, filling: Filling::Jump { kind, to }, size: 0 });
    }

    /// Pads to a multiple of `bytes`, which is a power of two up to 128. A label that has just been bound moves past
    /// the padding, so that a loop does not run it again.
    pub fn align(&mut self, bytes: u8) {
        let top = self.last_bound.filter(|label| self.labels[label.0 as usize] == self.here());
        let filling = Filling::Padding { align: bytes.into() };
        self.gaps.push(Gap { at: self.here().bytes, filling, size: u32::from(bytes) - 1 });
        if let Some(label) = top {
            self.bind(label);
        }
    }

    /// Appends a statement of assembly, in the first of the target's syntaxes or in the second.
    pub fn statement(&mut self, text: String, is_second_syntax: bool, location: Location) {
        if text.trim_ascii().is_empty() {
            return;
        }
        let at = self.here().bytes;
        self.gaps.extend([Filling::Padding { align: 1 }, Filling::Statement].map(|filling| Gap {
            at,
            filling,
            size: 0,
        }));
        self.statements.push(Statement { text, is_second_syntax, location, gap: self.gaps.len() - 1 });
    }

    /// Gives the instruction that comes next a relocation of the ELF type `kind`.
    pub fn relocate_next(&mut self, kind: u32, target: Reference) {
        let offset = self.here().bytes.into();
        self.text.relocations.push(Relocation { offset, kind, target, addend: 0 });
    }

    /// Attaches `mark` to this place, wherever relaxation moves it.
    #[inline]
    pub fn mark(&mut self, mark: Mark) {
        self.marks.push((self.here(), mark));
    }

    /// Notes that code which comes from `origin` starts here.
    #[inline]
    pub(super) fn step(&mut self, origin: Origin) {
        self.steps.push((self.here(), origin));
    }

    /// Marks that the frame changes here.
    #[inline]
    pub fn note(&mut self, change: CallFrameInstruction) {
        self.mark(Mark::Unwind(change));
    }

    /// Where the function's literal `number` is.
    pub fn literal(&self, number: u32) -> Reference {
        Reference::Place(Place { section: Code::LITERALS, offset: self.literal_offsets[number as usize].into() })
    }

    /// Adds a table that has, for each of `targets`, its 32-bit distance from the table's start.
    pub fn jump_table(&mut self, targets: impl IntoIterator<Item = Label>) -> Reference {
        let bytes = &mut self.literals.bytes;
        let table = bytes.len().next_multiple_of(ENTRY_SIZE.into());
        bytes.resize(table, 0);
        for target in targets {
            self.table_entries.push(TableEntry { offset: bytes.len() as u32, table: table as u32, target });
            bytes.extend([0; ENTRY_SIZE as usize]);
        }
        Reference::Place(Place { section: Code::LITERALS, offset: table as u64 })
    }
}

/// Relaxation, and the finished code.
impl Assembly {
    /// Gives each statement its alignment and its size.
    pub(super) fn size_statements(&mut self, extents: impl Iterator<Item = (Align, u32)>) -> Result<()> {
        let mut total = 0;
        for (statement, (align, size)) in self.statements.iter().zip(extents) {
            self.gaps[statement.gap - 1].filling = Filling::Padding { align: align.bytes() };
            self.gaps[statement.gap - 1].size = align.bytes() - 1;
            self.gaps[statement.gap].size = size;
            total += u64::from(align.bytes() - 1) + u64::from(size);
        }
        let too_large = || Error::unsupported("the assembly of this function may take more than the limit of 1 GiB");
        (total <= super::Image::MAX_SECTION).then_some(()).ok_or_else(too_large)
    }

    /// Where each statement starts, once the function is finished.
    pub(super) fn statement_offsets(&self) -> impl Iterator<Item = u32> {
        self.statements.iter().map(|own| self.gaps[own.gap].at + self.gap_sums[own.gap])
    }

    #[inline]
    fn offset(&self, position: Position) -> u32 {
        position.bytes + self.gap_sums[position.gaps as usize]
    }

    #[inline]
    fn label_offset(&self, label: Label) -> u32 {
        self.offset(self.labels[label.0 as usize])
    }

    /// The offset of each step of the finished function.
    pub(super) fn steps(&self) -> impl Iterator<Item = (u32, Origin)> {
        self.steps.iter().map(|&(position, origin)| (self.offset(position), origin))
    }

    /// Adds up the gaps. Padding stays at its largest until `is_final`, since it may grow as jumps shrink.
    #[inline]
    fn sum_gaps(&mut self, is_final: bool) {
        self.gap_sums.clear();
        let mut sum = 0;
        for gap in &mut self.gaps {
            if is_final && let Filling::Padding { align } = gap.filling {
                gap.size = (gap.at + sum).wrapping_neg() % align;
            }
            self.gap_sums.push(sum);
            sum += gap.size;
        }
        self.gap_sums.push(sum);
    }

    fn relax(&mut self, jumps: Jumps) {
        for gap in &mut self.gaps {
            if let Filling::Jump { kind, .. } = gap.filling {
                gap.size = (jumps.size)(kind, i32::MAX).into();
            }
        }
        for _ in 0..RELAXATION_PASSES {
            self.sum_gaps(false);
            for index in 0..self.gaps.len() {
                let Gap { at, filling: Filling::Jump { kind, to }, .. } = self.gaps[index] else { continue };
                let distance = self.label_offset(to).wrapping_sub(at + self.gap_sums[index]);
                self.gaps[index].size = (jumps.size)(kind, distance as i32).into();
            }
        }
        self.sum_gaps(true);
    }

    /// The instructions with their gaps filled, and their relocations moved to match.
    fn fill_gaps(&mut self, jumps: Jumps) -> Fragment {
        let raw = &self.text.bytes;
        let mut bytes = Vec::with_capacity(self.offset(self.here()) as usize);
        let mut copied = 0;
        for &Gap { at, filling, size } in &self.gaps {
            bytes.extend_from_slice(&raw[copied..at as usize]);
            copied = at as usize;
            match filling {
                Filling::Jump { kind, to } => {
                    let distance = self.label_offset(to).wrapping_sub(bytes.len() as u32);
                    (jumps.write)(&mut bytes, kind, distance as i32, size as u8);
                }
                Filling::Padding { .. } => jumps.pad_by(&mut bytes, size as usize),
                Filling::Statement => bytes.resize(bytes.len() + size as usize, 0),
            }
        }
        bytes.extend_from_slice(&raw[copied..]);

        let mut gaps_before = 0;
        let relocations = self.text.relocations.drain(..).map(|hole| {
            gaps_before += self.gaps[gaps_before..].iter().take_while(|gap| u64::from(gap.at) <= hole.offset).count();
            Relocation { offset: hole.offset + u64::from(self.gap_sums[gaps_before]), ..hole }
        });
        Fragment { bytes, relocations: relocations.collect() }
    }

    /// The constants and the jump tables. `relative` is the ELF type of a 32-bit distance.
    fn finished_literals(&self, relative: u32) -> Fragment {
        let mut literals = self.literals.clone();
        literals.relocations.extend(self.table_entries.iter().map(|entry| Relocation {
            offset: entry.offset.into(),
            kind: relative,
            target: Reference::Place(Place { section: Code::TEXT, offset: self.label_offset(entry.target).into() }),
            addend: (entry.offset - entry.table).into(),
        }));
        literals
    }

    /// The alignment of the function that its padding counts on.
    fn alignment(&self) -> Option<Align> {
        let align = |gap: &Gap| match gap.filling {
            Filling::Padding { align } => Align::new(align.into()),
            Filling::Jump { .. } | Filling::Statement => None,
        };
        self.gaps.iter().filter_map(align).max()
    }

    /// Sends each mark to its table in `code`, and gives the call sites.
    fn resolve_marks(&mut self, function: &Function, code: &mut Code) -> Vec<CallSite> {
        let mut call_sites = Vec::new();
        let mut marks = std::mem::take(&mut self.marks);
        code.unwind.reserve_exact(marks.len());
        for (position, mark) in marks.drain(..) {
            let offset = self.offset(position);
            match mark {
                Mark::Unwind(change) => code.unwind.push((offset, change)),
                Mark::CallSite { start, lands_at, pad } => {
                    let range = self.label_offset(start)..offset;
                    call_sites.push(CallSite { range, lands_at: self.label_offset(lands_at), pad });
                }
                Mark::Unfamiliar(length) => code.unfamiliar.push(offset - length..offset),
                Mark::Trap(trap) => code.sites.get_or_insert_default().change_trap(offset, trap),
                Mark::Safepoint { start, roots } => {
                    let call = self.label_offset(start)..offset;
                    code.sites.get_or_insert_default().safepoints.push(Safepoint { call, roots });
                }
                Mark::PatchSite(back) => {
                    let named = function.options.as_ref().and_then(|options| options.patch_section.as_deref());
                    let section = named.unwrap_or(PATCH_SECTION).into();
                    code.patch_site = Some(PatchSite { offset: offset.wrapping_sub(back) as i32, section });
                }
            }
        }
        self.marks = marks;
        call_sites
    }

    pub(super) fn finish(&mut self, function: &Function, format: &ObjectFormat) -> Result<Code> {
        let relative = (format.data_relocation)(ENTRY_SIZE, true)
            .ok_or_else(|| Error::invalid("the target has no relative relocation"))?;
        self.relax(format.jumps);
        let mut code = Code {
            align: self.alignment(),
            prefix: std::mem::take(&mut self.prefix),
            text: self.fill_gaps(format.jumps),
            literals: self.finished_literals(relative),
            labels: function.labels.iter().map(|&(symbol, block)| (symbol, self.label_offset(block.into()))).collect(),
            signature: self.signature.take(),
            ..Code::default()
        };
        let call_sites = self.resolve_marks(function, &mut code);
        if !call_sites.is_empty() {
            code.handlers = self.lsda.write(function, &call_sites, relative, &mut code)?;
        }
        Ok(code)
    }
}
