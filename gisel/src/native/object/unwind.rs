//! `.eh_frame`: how to unwind through each function of an image.

use super::dwarf::{ADDRESS_SIZE, Writer};
use super::{CallFrameInstruction, Fragment, Image, Place, Placement, Reference, Relocation};
use crate::native::DwarfRegister;
use crate::{Error, ErrorKind, Result, SymbolId};
use gimli::write::{self, Address, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable};
use gimli::{DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe};

const DIRECT: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
/// The distance to a word that holds the address, which may then lie in any shared object.
pub const INDIRECT: DwEhPe = DwEhPe(DIRECT.0 | DW_EH_PE_indirect.0);

/// Every target saves registers in words of the size of an address, downwards.
const DATA_ALIGNMENT: i8 = -(ADDRESS_SIZE as i8);
const CODE_ALIGNMENT: u8 = 1;

/// How to unwind through one stretch of code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// Where the code starts.
    pub place: Place,
    /// Its size.
    pub size: u32,
    /// How the frame changes, by offset.
    pub changes: Vec<(u32, CallFrameInstruction)>,
    /// The personality routine, with DWARF's encoding of the pointer to it.
    pub personality: Option<(u8, Reference)>,
    /// The table that the routine reads, in the same way.
    pub table: Option<(u8, Reference)>,
    /// Whether its caller was interrupted, and has made no call.
    pub is_signal: bool,
    /// Whether it starts with no rules at all, in place of those of a function's entry.
    pub is_simple: bool,
    /// The register that holds the return address, if that is not the usual one.
    pub return_address: Option<DwarfRegister>,
}

impl Frame {
    pub(in crate::native) fn new(place: Place, size: u32, changes: Vec<(u32, CallFrameInstruction)>) -> Frame {
        let (personality, table, return_address) = Default::default();
        Frame { place, size, changes, personality, table, is_signal: false, is_simple: false, return_address }
    }

    /// That of `function`, but for its changes.
    fn outline(function: &Placement) -> Frame {
        let handlers = function.handlers.as_ref();
        Frame {
            personality: handlers.map(|own| (INDIRECT.0, own.personality.clone())),
            table: handlers.map(|own| (DIRECT.0, Reference::Place(own.table))),
            ..Frame::new(function.place, function.size as u32, Vec::new())
        }
    }
}

/// The table, while its entries are added.
#[derive(Default)]
struct Entries {
    table: FrameTable,
    /// The part that the last frame has in common with others, with what that depends on.
    last: Option<(Common, write::CieId)>,
    /// The targets that are no places. The writer knows them by numbers that follow those of the sections.
    symbols: Vec<Reference>,
}

type Common = (Option<(u8, Reference)>, Option<u8>, bool, bool, Option<DwarfRegister>);

impl Entries {
    fn address(&mut self, image: &Image, target: &Reference) -> Address {
        if let Reference::Place(place) = target {
            return Address::Symbol { symbol: place.section, addend: place.offset as i64 };
        }
        if self.symbols.last() != Some(target) {
            self.symbols.push(target.clone());
        }
        Address::Symbol { symbol: image.sections.len() + self.symbols.len() - 1, addend: 0 }
    }

    fn common_entry(&mut self, image: &Image, frame: &Frame) -> write::CieId {
        let table = frame.table.as_ref().map(|own| own.0);
        let common = (frame.personality.clone(), table, frame.is_signal, frame.is_simple, frame.return_address);
        if let Some((_, known)) = self.last.as_ref().filter(|last| last.0 == common) {
            return *known;
        }
        let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: ADDRESS_SIZE };
        let return_address = frame.return_address.unwrap_or(image.format.return_address);
        let mut entry = CommonInformationEntry::new(encoding, CODE_ALIGNMENT, DATA_ALIGNMENT, return_address);
        entry.fde_address_encoding = DIRECT;
        entry.personality = frame.personality.as_ref().map(|own| (DwEhPe(own.0), self.address(image, &own.1)));
        entry.lsda_encoding = table.map(DwEhPe);
        entry.signal_trampoline = frame.is_signal;
        for change in image.format.initial_frame.iter().filter(|_| !frame.is_simple) {
            entry.add_instruction(change.clone());
        }
        self.last.insert((common, self.table.add_cie(entry))).1
    }

    fn add(&mut self, image: &Image, frame: &Frame, changes: &[(u32, CallFrameInstruction)]) {
        let common = self.common_entry(image, frame);
        let mut entry = FrameDescriptionEntry::new(self.address(image, &Reference::Place(frame.place)), frame.size);
        entry.lsda = frame.table.as_ref().map(|own| self.address(image, &own.1));
        for (offset, change) in changes {
            entry.add_instruction(*offset, change.clone());
        }
        self.table.add_fde(common, entry);
    }
}

impl Image<'_> {
    /// The functions whose frames are as they were compiled.
    fn compiled_frames(&self) -> impl Iterator<Item = &Placement> {
        let functions = self.module.symbols().filter(|(_, symbol)| symbol.is_function());
        functions.filter_map(|(id, _)| self.placement(id)).filter(|function| !function.has_assembled_frame)
    }

    /// The frame of each function, and those that assembly describes.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let whole = |function: &Placement| Frame { changes: function.unwind.clone(), ..Frame::outline(function) };
        self.compiled_frames().map(whole).chain(self.frames.iter().cloned())
    }

    /// Takes the frame of `function` away, for the assembler to add to it.
    pub(in crate::native) fn take_frame(&mut self, function: SymbolId) -> Option<Frame> {
        let function = self.placements[function.index()].as_mut()?;
        function.has_assembled_frame = true;
        Some(Frame { changes: function.unwind.clone(), ..Frame::outline(function) })
    }

    /// The contents of `.eh_frame`, with no terminator.
    pub fn unwind_table(&self) -> Result<Fragment> {
        let failure =
            |problem: String| Error::new(ErrorKind::Link, format!("cannot write the unwind table: {problem}"));
        let mut entries = Entries::default();
        for function in self.compiled_frames() {
            entries.add(self, &Frame::outline(function), &function.unwind);
        }
        for frame in &self.frames {
            entries.add(self, frame, &frame.changes);
        }
        let mut frames = EhFrame(Writer::default());
        entries.table.write_eh_frame(&mut frames).map_err(|error| failure(error.to_string()))?;
        let EhFrame(Writer { bytes, holes }) = frames;
        let mut relocations = Vec::with_capacity(holes.len());
        for hole in holes {
            let write::RelocationTarget::Symbol(number) = hole.target else { continue };
            let target = match number.checked_sub(self.sections.len()) {
                Some(at) => entries.symbols[at].clone(),
                None => Reference::Place(Place { section: number, offset: hole.addend as u64 }),
            };
            let is_relative = hole.eh_pe.is_some_and(|encoding| encoding.application() == DW_EH_PE_pcrel);
            let kind = (self.format.data_relocation)(hole.size, is_relative);
            let kind = kind.ok_or_else(|| failure("no relocation suits the encoding of a pointer".into()))?;
            relocations.push(Relocation { offset: hole.offset as u64, kind, target, addend: 0 });
        }
        Ok(Fragment { bytes: bytes.into_vec(), relocations })
    }
}
