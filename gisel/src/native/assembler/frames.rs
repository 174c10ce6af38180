//! The `.cfi_` directives. They describe a frame of their own, or else that of the function that they stand in.

use super::expression::Base;
use super::run::Position;
use super::source::Origin;
use super::{Assembler, Cursor, Expression};
use crate::native::{CallFrameInstruction as Unwind, DwarfRegister, Frame, Image, Place, Reference};
use crate::{Error, Result, SymbolId};
use gimli::write::Expression as Bytecode;
use rustc_hash::FxHashMap;

/// The unit of the offsets in encoded instructions, as the unwind table declares it.
const DATA_ALIGNMENT: i64 = -8;

enum Change {
    Exact(Unwind),
    /// The offset of the frame's address grows by so much.
    Adjust(i32),
    /// A register is saved at this offset from the register that the frame's address is measured from.
    SavedAt(DwarfRegister, i32),
}

#[derive(Default)]
struct Description {
    changes: Vec<(Position, Change)>,
    is_signal: bool,
    is_simple: bool,
    return_address: Option<DwarfRegister>,
    personality: Option<(u8, Expression)>,
    table: Option<(u8, Expression)>,
    origin: Origin,
}

#[derive(Default)]
pub struct Frames {
    /// The frames that have started and not ended, by their runs.
    open: FxHashMap<usize, (Position, Description)>,
    closed: Vec<(Position, Position, Description)>,
    of_functions: Vec<(SymbolId, Description)>,
}

/// Follows the offset of the frame's address along the changes, and makes each of them exact.
#[derive(Default)]
struct Tracker {
    offset: i32,
    remembered: Vec<i32>,
}

impl Tracker {
    fn starting_with(initial: &[Unwind]) -> Tracker {
        let mut tracker = Tracker::default();
        for change in initial {
            tracker.apply(Change::Exact(change.clone()));
        }
        tracker
    }

    fn apply(&mut self, change: Change) -> Unwind {
        let exact = match change {
            Change::Exact(exact) => exact,
            Change::Adjust(by) => Unwind::CfaOffset(self.offset.wrapping_add(by)),
            Change::SavedAt(register, at) => Unwind::Offset(register, at.wrapping_sub(self.offset)),
        };
        match exact {
            Unwind::Cfa(_, offset) | Unwind::CfaOffset(offset) => self.offset = offset,
            Unwind::RememberState => self.remembered.push(self.offset),
            Unwind::RestoreState => self.offset = self.remembered.pop().unwrap_or(self.offset),
            _ => {}
        }
        exact
    }
}

/// The bytes of a `.cfi_escape`, which are whole instructions of DWARF.
struct Escape<'b>(&'b [u8]);

impl Escape<'_> {
    fn leb128(&mut self, is_signed: bool) -> Option<i32> {
        const LONGEST: usize = 9;
        let length = self.0.iter().take(LONGEST).position(|byte| byte & 0x80 == 0)? + 1;
        let bytes = self.0.split_off(..length)?;
        let sign = -i64::from(is_signed && bytes[length - 1] & 0x40 != 0);
        bytes.iter().rev().fold(sign, |all, byte| all << 7 | i64::from(byte & 0x7f)).try_into().ok()
    }

    fn register(&mut self) -> Option<DwarfRegister> {
        self.leb128(false)?.try_into().ok().map(DwarfRegister)
    }

    fn scaled(&mut self, is_signed: bool) -> Option<i32> {
        self.leb128(is_signed)?.checked_mul(DATA_ALIGNMENT as i32)
    }

    fn bytecode(&mut self) -> Option<Bytecode> {
        let length = self.leb128(false)? as usize;
        Some(Bytecode::raw(self.0.split_off(..length)?.to_vec()))
    }

    fn instruction(&mut self) -> Option<Unwind> {
        use gimli::constants as dwarf;
        const REGISTER_BITS: u8 = 0x3f;
        let opcode = *self.0.split_off_first()?;
        let (class, packed) = (dwarf::DwCfa(opcode & !REGISTER_BITS), DwarfRegister((opcode & REGISTER_BITS).into()));
        Some(match dwarf::DwCfa(opcode) {
            _ if class == dwarf::DW_CFA_offset => Unwind::Offset(packed, self.scaled(false)?),
            _ if class == dwarf::DW_CFA_restore => Unwind::Restore(packed),
            dwarf::DW_CFA_offset_extended => Unwind::Offset(self.register()?, self.scaled(false)?),
            dwarf::DW_CFA_offset_extended_sf => Unwind::Offset(self.register()?, self.scaled(true)?),
            dwarf::DW_CFA_val_offset => Unwind::ValOffset(self.register()?, self.scaled(false)?),
            dwarf::DW_CFA_val_offset_sf => Unwind::ValOffset(self.register()?, self.scaled(true)?),
            dwarf::DW_CFA_restore_extended => Unwind::Restore(self.register()?),
            dwarf::DW_CFA_undefined => Unwind::Undefined(self.register()?),
            dwarf::DW_CFA_same_value => Unwind::SameValue(self.register()?),
            dwarf::DW_CFA_register => Unwind::Register(self.register()?, self.register()?),
            dwarf::DW_CFA_remember_state => Unwind::RememberState,
            dwarf::DW_CFA_restore_state => Unwind::RestoreState,
            dwarf::DW_CFA_def_cfa => Unwind::Cfa(self.register()?, self.leb128(false)?),
            dwarf::DW_CFA_def_cfa_sf => Unwind::Cfa(self.register()?, self.scaled(true)?),
            dwarf::DW_CFA_def_cfa_register => Unwind::CfaRegister(self.register()?),
            dwarf::DW_CFA_def_cfa_offset => Unwind::CfaOffset(self.leb128(false)?),
            dwarf::DW_CFA_def_cfa_offset_sf => Unwind::CfaOffset(self.scaled(true)?),
            dwarf::DW_CFA_def_cfa_expression => Unwind::CfaExpression(self.bytecode()?),
            dwarf::DW_CFA_expression => Unwind::Expression(self.register()?, self.bytecode()?),
            dwarf::DW_CFA_val_expression => Unwind::ValExpression(self.register()?, self.bytecode()?),
            dwarf::DW_CFA_GNU_args_size => Unwind::ArgsSize(self.leb128(false)? as u32),
            _ => return None,
        })
    }
}

/// Reading.
impl Assembler<'_> {
    /// Carries out the directive `name`, if it is one of these.
    pub(super) fn frame_directive(&mut self, name: &str, s: &mut Cursor) -> Result<bool> {
        let here = self.here();
        match name.strip_prefix(".cfi_").unwrap_or_default() {
            // Debuggers read the unwinder's table too.
            "sections" => _ = s.take_rest(),
            "startproc" => {
                let own = Description { is_simple: s.keyword("simple"), origin: self.origin.clone(), ..<_>::default() };
                if self.runs[here.run].home.is_none() || self.frames.open.insert(here.run, (here, own)).is_some() {
                    return Err(Error::unsupported("a frame cannot start inside another"));
                }
            }
            "endproc" => {
                let open = self.frames.open.remove(&here.run);
                let (start, own) = open.ok_or_else(|| Error::invalid("no frame has started in this section"))?;
                self.frames.closed.push((start, here, own));
            }
            "signal_frame" => self.description()?.is_signal = true,
            "return_column" => self.description()?.return_address = Some(self.register(s)?),
            "personality" => self.description()?.personality = self.pointer(s)?,
            "lsda" => self.description()?.table = self.pointer(s)?,
            "escape" => self.escape(s)?,
            "restore" => self.list(s, |a, s| a.rule(Unwind::Restore, s))?,
            "undefined" => self.list(s, |a, s| a.rule(Unwind::Undefined, s))?,
            "same_value" => self.list(s, |a, s| a.rule(Unwind::SameValue, s))?,
            "def_cfa_register" => self.rule(Unwind::CfaRegister, s)?,
            other => {
                let Some(change) = self.change(other, s)? else { return Ok(false) };
                self.description()?.changes.push((here, change));
            }
        }
        Ok(true)
    }

    fn change(&mut self, name: &str, s: &mut Cursor) -> Result<Option<Change>> {
        Ok(Some(match name {
            "adjust_cfa_offset" => Change::Adjust(self.frame_offset(s)?),
            "rel_offset" => Change::SavedAt(self.first_register(s)?, self.frame_offset(s)?),
            "def_cfa" => Change::Exact(Unwind::Cfa(self.first_register(s)?, self.frame_offset(s)?)),
            "def_cfa_offset" => Change::Exact(Unwind::CfaOffset(self.frame_offset(s)?)),
            "offset" => Change::Exact(Unwind::Offset(self.first_register(s)?, self.frame_offset(s)?)),
            "val_offset" => Change::Exact(Unwind::ValOffset(self.first_register(s)?, self.frame_offset(s)?)),
            "register" => Change::Exact(Unwind::Register(self.first_register(s)?, self.register(s)?)),
            "remember_state" => Change::Exact(Unwind::RememberState),
            "restore_state" => Change::Exact(Unwind::RestoreState),
            _ => return Ok(None),
        }))
    }

    /// The frame that the current place is in.
    fn description(&mut self) -> Result<&mut Description> {
        let (run, origin) = (self.current_run(), &self.origin);
        let Some(function) = origin.function.filter(|_| self.runs[run].home.is_none()) else {
            let open = self.frames.open.get_mut(&run).map(|(_, own)| own);
            return open.ok_or_else(|| Error::invalid("no `.cfi_startproc` has started a frame in this section"));
        };
        self.runs[run].is_plain = false;
        let all = &mut self.frames.of_functions;
        if all.last().is_none_or(|last| last.0 != function) {
            all.push((function, Description { origin: origin.clone(), ..Description::default() }));
        }
        let last = all.len() - 1;
        Ok(&mut all[last].1)
    }

    fn register(&mut self, s: &mut Cursor) -> Result<DwarfRegister> {
        let (start, mut after) = (*s, *s);
        if let Some(named) = (self.set.dwarf_register)(after.take_while(|c| c != ',').trim_ascii()) {
            *s = after;
            return Ok(named);
        }
        let number = self.number(s).ok().and_then(|number| number.try_into().ok());
        number.map(DwarfRegister).ok_or_else(|| start.expected("a register"))
    }

    fn first_register(&mut self, s: &mut Cursor) -> Result<DwarfRegister> {
        let register = self.register(s)?;
        s.expect(",").map(|()| register)
    }

    fn frame_offset(&mut self, s: &mut Cursor) -> Result<i32> {
        self.number(s)?.try_into().map_err(|_| Error::unsupported("an offset in a frame has at most 32 bits"))
    }

    fn rule(&mut self, make: fn(DwarfRegister) -> Unwind, s: &mut Cursor) -> Result<()> {
        let change = (self.here(), Change::Exact(make(self.register(s)?)));
        self.description().map(|own| own.changes.push(change))
    }

    /// Takes the encoding of a pointer, and its symbol unless the encoding says that there is none.
    fn pointer(&mut self, s: &mut Cursor) -> Result<Option<(u8, Expression)>> {
        let encoding = self.number(s)? as u8;
        if encoding == gimli::DW_EH_PE_omit.0 {
            return Ok(None);
        }
        s.expect(",")?;
        Ok(Some((encoding, self.expression(s)?)))
    }

    fn escape(&mut self, s: &mut Cursor) -> Result<()> {
        let mut bytes = Vec::new();
        self.list(s, |a, s| a.number(s).map(|byte| bytes.push(byte as u8)))?;
        let (mut escape, here) = (Escape(&bytes), self.here());
        while let [first, rest @ ..] = escape.0 {
            if *first == gimli::DW_CFA_nop.0 {
                escape.0 = rest;
                continue;
            }
            let unknown =
                || Error::unsupported("its bytes must be whole rules of DWARF for the frame or its registers");
            let change = Change::Exact(escape.instruction().ok_or_else(unknown)?);
            self.description()?.changes.push((here, change));
        }
        Ok(())
    }

    pub(super) fn expect_frames_closed(&self) -> Result<()> {
        let first = self.frames.open.iter().min_by_key(|(run, _)| **run);
        first.map_or(Ok(()), |(_, (_, own))| Err(self.blame(&own.origin, Error::invalid("it has no `.cfi_endproc`"))))
    }
}

/// Linking.
impl Assembler<'_> {
    pub(super) fn link_frames(&mut self, image: &mut Image) -> Result<()> {
        for (start, end, mut own) in std::mem::take(&mut self.frames.closed) {
            let (place, initial) = (self.place_of(start), if own.is_simple { &[] } else { self.format.initial_frame });
            let mut tracker = Tracker::starting_with(initial);
            let offset = |at| (self.place_of(at).offset - place.offset) as u32;
            let changes = own.changes.drain(..).map(|(at, change)| (offset(at), tracker.apply(change))).collect();
            let frame = self.frame(image, Frame::new(place, offset(end), changes), own)?;
            image.frames.push(frame);
        }
        for (function, mut own) in std::mem::take(&mut self.frames.of_functions) {
            let Some(mut frame) = image.take_frame(function) else { continue };
            // Where a statement starts, its changes follow the function's own. Where it ends, they come first.
            let mut changes: Vec<_> = frame.changes.drain(..).map(|own| ((own.0, 1), Change::Exact(own.1))).collect();
            for (at, change) in own.changes.drain(..) {
                let offset = (self.place_of(at).offset - frame.place.offset) as u32;
                changes.push(((offset, if self.runs[at.run].offset(at) == 0 { 2 } else { 0 }), change));
            }
            changes.sort_by_key(|own| own.0);
            let mut tracker = Tracker::starting_with(self.format.initial_frame);
            frame.changes.extend(changes.into_iter().map(|((offset, _), change)| (offset, tracker.apply(change))));
            let frame = self.frame(image, frame, own)?;
            image.frames.push(frame);
        }
        Ok(())
    }

    /// `frame`, with what `own` says of it besides its changes.
    fn frame(&mut self, image: &mut Image, mut frame: Frame, own: Description) -> Result<Frame> {
        let is_unaligned = |(_, change): &(u32, Unwind)| match *change {
            Unwind::Offset(_, offset) | Unwind::ValOffset(_, offset) => i64::from(offset) % DATA_ALIGNMENT != 0,
            Unwind::Cfa(_, offset) | Unwind::CfaOffset(offset) => offset < 0 && i64::from(offset) % DATA_ALIGNMENT != 0,
            _ => false,
        };
        if frame.changes.iter().any(is_unaligned) {
            return Err(self.blame(&own.origin, Error::invalid("an offset in this frame is no multiple of 8")));
        }
        for (pointer, given) in [(&mut frame.personality, own.personality), (&mut frame.table, own.table)] {
            if let Some((encoding, symbol)) = given {
                let target = self.pointee(image, symbol).map_err(|error| self.blame(&own.origin, error))?;
                *pointer = Some((encoding, target));
            }
        }
        frame.is_signal = own.is_signal;
        frame.is_simple = own.is_simple;
        frame.return_address = own.return_address;
        Ok(frame)
    }

    fn pointee(&mut self, image: &mut Image, symbol: Expression) -> Result<Reference> {
        let sum = self.evaluate(symbol)?;
        match sum.terms[..] {
            [term] if sum.constant == 0 && !term.is_subtracted => match term.base {
                Base::Section(section) if !self.is_open(term.name) => {
                    Ok(Reference::Place(Place { section, offset: term.offset as u64 }))
                }
                _ => self.symbol_for(image, term).map(Reference::Symbol),
            },
            _ => Err(Error::invalid("the personality and the table of a frame are symbols")),
        }
    }
}
