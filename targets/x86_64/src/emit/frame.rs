//! The frame, and the instructions that make and leave it.
//!
//! ```text
//! stack arguments            offset 0, and up
//! return address
//! pushed registers           rbp first, if it is the anchor
//! save area                  the argument registers of a variadic function
//! other saved registers      those that only a rare convention gives back
//! canary
//! slots                      arrays first, if there is a canary
//! scratch area               if there is no red zone
//! dynamic allocations
//! arguments of calls         at rsp
//! red zone
//! ```
//!
//! Slots are addressed from `rsp`, unless selection has reserved `rbp` as an anchor. The stack pointer never rests
//! further than one guard region below the last place that was touched, so that a guard page is never skipped.

use super::{Encoder, Needs, asm, canary, encoder, hardening, sequences};
use crate::features::{Features, YMM, ZMM};
use crate::registers::{Cond, Crossing, Gpr, PRESERVED, R11, RBP, VECTORS};
use arrayvec::ArrayVec;
use gisel::dsl::Properties;
use gisel::native::{Assembly, CallFrameInstruction as Unwind, DwarfRegister};
use gisel::{Address, Align, Attributes, Base, Error, Function, Register, RegisterSet, Result, Shape, Value};

const MAX_SIZE: u64 = 1 << 30;
const PAGE: u32 = 4096;
/// The alignment of the stack at a call.
pub const ALIGN: u32 = 16;
const WORD: u32 = 8;
/// The return address, the registers that every function gives back, and `r11`.
const MOST_PUSHES: i32 = 8 * WORD as i32;
/// Six general registers and eight vector ones.
const SAVE_AREA_SIZE: i32 = 6 * 8 + 8 * 16;
const SAVE_AREA_DEPTH: i32 = MOST_PUSHES + SAVE_AREA_SIZE;
/// Where a variadic function keeps its argument registers.
pub const SAVE_AREA: Address = Address::new(Base::Incoming).plus(-SAVE_AREA_DEPTH);
/// How much of the red zone is in use. An address below [`Base::Outgoing`] lies there, or else in the scratch area.
pub const RED_ZONE: i32 = 32;
/// Sixteen bytes of the red zone, for one instruction's own use.
pub const SCRATCH: Address = Address::new(Base::Outgoing).plus(-16);
const TOP: Address = Address::new(Base::Value(Value::physical(Register::new(encoder::RSP))));
pub const DWARF_RSP: DwarfRegister = DwarfRegister(7);
const DWARF_RBP: DwarfRegister = DwarfRegister(6);
const DWARF_R11: DwarfRegister = DwarfRegister(11);

/// The alignment that the stack has when `function` starts. A slot that needs more is padded, and its users align its
/// address.
#[inline]
pub fn entry_alignment(function: &Function) -> u32 {
    let promised = if function.attributes.contains(Attributes::REALIGN) { WORD } else { ALIGN };
    promised.min(call_alignment(function))
}

/// The alignment that the functions which `function` calls count on.
#[inline]
pub fn call_alignment(function: &Function) -> u32 {
    function.options.as_ref().and_then(|options| options.stack_align).map_or(ALIGN, Align::bytes)
}

/// The registers that an allocated function, or anything that it calls, may read or write.
pub(super) fn touched(function: &Function) -> RegisterSet {
    let mut all = function.frame.written;
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        let opcode = function.opcode(inst);
        all = all.union(if opcode.is(Properties::MACHINE) { opcode.declaration().clobbers } else { all });
        for mut operand in function.results(inst).iter().chain(function.operands(inst)).copied() {
            operand.map_values(|value| {
                all = all.union(RegisterSet::of(value.register().as_slice()));
                value
            });
        }
    }
    all
}

/// A register that the prologue stores in the frame.
#[derive(Clone, Copy)]
struct Stored {
    register: Register,
    size: u32,
    depth: i32,
}

/// Offsets are from the start of the stack arguments.
pub struct Layout {
    pub(super) slots: Vec<i32>,
    /// The registers that the prologue pushes, in order.
    pushed: ArrayVec<u8, 7>,
    stored: Vec<Stored>,
    is_anchored: bool,
    /// Whether the prologue aligns `rsp`.
    realigns: bool,
    canary: Option<Address>,
    /// The end of the scratch area.
    pub(super) scratch: Option<i32>,
    /// The distance down to `rsp`, and the part of it that calls use.
    size: i32,
    outgoing: i32,
    align: i32,
    /// The size of the guard region.
    probe: i32,
    /// Whether there is a prologue, and it may be put off until some block needs it.
    pub(super) can_wait: bool,
}

impl Layout {
    pub fn new(function: &Function, needs: Needs, out: &Assembly) -> Result<Layout> {
        let (frame, is) = (function.frame, |attribute| function.attributes.contains(attribute));
        let align = frame.align.max(ALIGN).max(call_alignment(function));
        let align = Align::new(align.into()).unwrap_or(Align::MAX).bytes();
        let realigns = align > ALIGN || is(Attributes::REALIGN);
        let is_anchored = frame.reserved.contains(RBP) || realigns;
        if is_anchored && frame.written.contains(RBP) {
            return Err(Error::unsupported("this function's frame needs rbp, which its instructions overwrite"));
        }
        let also = crate::abi::also_preserved(function);
        // The prologue itself may need `r11` before there is room to store it.
        let saved =
            PRESERVED.iter().filter(|&own| frame.written.contains(own)).chain(also.contains(R11).then_some(R11));
        let pushed: ArrayVec<u8, 7> =
            is_anchored.then_some(RBP).into_iter().chain(saved).map(|own| own.index() as u8).collect();
        let mut depth = if is(Attributes::VARIADIC) { SAVE_AREA_DEPTH as u64 } else { 8 + 8 * pushed.len() as u64 };
        let stored = if also == RegisterSet::default() { Vec::new() } else { store(function, also, out, &mut depth)? };
        let canary = is(Attributes::STACK_PROTECTOR).then(|| {
            depth += u64::from(WORD);
            Address::new(Base::Incoming).plus(-(depth as i32))
        });
        // An overflow of an array runs into the canary before it reaches a scalar.
        let (mut slots, entry_alignment) = (vec![0; function.slots().len()], entry_alignment(function));
        for early in [true, false].into_iter().skip(canary.is_none().into()) {
            for (slot, offset) in function.slots().iter().zip(&mut slots) {
                if early == (canary.is_some() && !matches!(slot.ty.shape, Shape::Value(_))) {
                    depth = slot.below(depth, entry_alignment);
                    *offset = (depth as i32).wrapping_neg();
                }
            }
        }
        let scratch = needs.scratch.then(|| {
            depth = depth.next_multiple_of(WORD.into()) + RED_ZONE as u64;
            RED_ZONE.wrapping_sub(depth as i32)
        });
        let outgoing = u64::from(frame.outgoing).next_multiple_of(align.into());
        let is_aligned = needs.calls || is_anchored || canary.is_some();
        let size = depth.next_multiple_of(if is_aligned { ALIGN } else { WORD }.into()) + outgoing;
        if size >= MAX_SIZE {
            return Err(Error::unsupported("the frame reaches the limit of 1 GiB"));
        }
        let probe = function.options.as_ref().and_then(|options| options.probe_size).unwrap_or(PAGE);
        let probe = (probe.min(MAX_SIZE as u32) / ALIGN * ALIGN).max(ALIGN) as i32;
        let (size, outgoing, align) = (size as i32, outgoing as i32, align as i32);
        let can_wait = (9..probe - align - RED_ZONE).contains(&size)
            && !(is_anchored || canary.is_some() || needs.scratch || needs.early_frame)
            && also == RegisterSet::default()
            && !is(Attributes::VARIADIC);
        Ok(Layout {
            slots,
            pushed,
            stored,
            is_anchored,
            realigns,
            canary,
            scratch,
            size,
            outgoing,
            align,
            probe,
            can_wait,
        })
    }

    /// The base register and the displacement of `offset`.
    #[inline]
    pub(super) fn locate(&self, offset: i32, is_bare: bool) -> (u8, i32) {
        match self.is_anchored {
            _ if is_bare => (encoder::RSP, offset + 8),
            true => (encoder::RBP, offset + 16),
            false => (encoder::RSP, offset + self.size),
        }
    }

    /// The distance down to the last register that is pushed.
    fn pushes(&self) -> i32 {
        8 + 8 * self.pushed.len() as i32
    }

    /// Each pushed register, with its name in DWARF and its distance.
    fn saves(&self) -> impl DoubleEndedIterator<Item = (u8, DwarfRegister, i32)> {
        self.pushed.iter().enumerate().map(move |(at, &number)| (number, dwarf_name(number), 16 + 8 * at as i32))
    }

    /// The stored registers that the unwinder knows.
    fn stored_general(&self) -> impl Iterator<Item = (DwarfRegister, i32)> {
        let general = self.stored.iter().filter(|own| !VECTORS.contains(own.register));
        general.map(|own| (dwarf_name(own.register.index() as u8), own.depth))
    }
}

fn dwarf_name(number: u8) -> DwarfRegister {
    DwarfRegister(*[0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(number)).unwrap_or(&number.into()))
}

/// Finds room below `depth` for those of the `preserved` registers that the function may change.
#[cold]
fn store(function: &Function, preserved: RegisterSet, out: &Assembly, depth: &mut u64) -> Result<Vec<Stored>> {
    let (has, is) = (|feature: Features| out.has(feature.bits()), |attribute| function.attributes.contains(attribute));
    if is(Attributes::NO_CALLER_SAVED) && (has(ZMM) || has(Features::EGPR)) {
        return Err(Error::unsupported("x86_64 cannot give back every register of AVX-512 or `egpr`"));
    }
    let touched = touched(function);
    let keeps_upper_halves = has(YMM) && (is(Attributes::NO_CALLER_SAVED) || is(Attributes::PRESERVE_ALL));
    // A function that moves a YMM register also clears the upper halves of all the others.
    let clears_upper_halves = keeps_upper_halves && VECTORS.iter().any(|own| touched.contains(own));
    let is_changed = |&own: &Register| match VECTORS.contains(own) {
        true => has(Features::SSE) && (touched.contains(own) || clears_upper_halves),
        false => touched.contains(own) && own != R11,
    };
    let place = |register: Register| {
        let size = if VECTORS.contains(register) { 16 << u32::from(keeps_upper_halves) } else { WORD };
        *depth += u64::from(size);
        Stored { register, size, depth: *depth as i32 }
    };
    Ok(preserved.iter().filter(is_changed).map(place).collect())
}

/// Tells the unwinder if the code from here on differs from the code before in having a frame.
#[inline]
pub(super) fn describe(e: &mut Encoder, is_bare: bool) {
    if std::mem::replace(&mut e.is_bare, is_bare) != is_bare {
        e.out.note(Unwind::CfaOffset(if is_bare { 8 } else { e.layout.size }));
        for (name, depth) in e.layout.saves().map(|(_, name, depth)| (name, depth)).chain(e.layout.stored_general()) {
            e.out.note(if is_bare { Unwind::Restore(name) } else { Unwind::Offset(name, -depth) });
        }
    }
}

pub(super) fn prologue(e: &mut Encoder) {
    let &Layout { is_anchored, realigns, size, align, probe, canary, ref stored, .. } = e.layout;
    e.is_bare = false;
    for (number, name, depth) in e.layout.saves() {
        asm!(e; push Rq(number));
        if !is_anchored || depth == 16 {
            e.out.note(Unwind::CfaOffset(depth));
        }
        e.out.note(Unwind::Offset(name, -depth));
        if is_anchored && depth == 16 {
            asm!(e; mov rbp, rsp);
            e.out.note(Unwind::CfaRegister(DWARF_RBP));
        }
    }
    let (rest, mask) = (size - e.layout.pushes(), -align);
    match rest {
        0 if !realigns => {}
        _ if rest + align + RED_ZONE > probe => {
            asm!(e; lea r11, [TOP.plus(-rest)]);
            if is_anchored {
                asm!(e; and r11, short(mask))
            } else {
                e.out.note(Unwind::Cfa(DWARF_R11, size))
            }
            descend_to_r11(e);
        }
        0 => {}
        8 => asm!(e; push rax),
        _ => asm!(e; sub rsp, short(rest)),
    }
    if realigns {
        asm!(e; and rsp, short(mask));
    } else if rest > 0 && !is_anchored {
        e.out.note(Unwind::Cfa(DWARF_RSP, size));
    }
    for &Stored { register, size, depth } in stored {
        let (number, place) = (register.index() as u8 & 15, Address::new(Base::Incoming).plus(-depth));
        match size {
            WORD => asm!(e; mov [place], Rq(number)),
            16 => asm!(e; movups [place], Rx(number)),
            _ => asm!(e; wide(0): movups [place], Rx(number)),
        }
    }
    e.layout.stored_general().for_each(|(name, depth)| e.out.note(Unwind::Offset(name, -depth)));
    if let Some(canary) = canary {
        canary::store(e, canary);
    }
}

/// Moves `rsp` down to `r11`, and touches the stack at each step and at the end.
fn descend_to_r11(e: &mut Encoder) {
    let (top, probe) = (e.out.label(), e.layout.probe);
    asm!(e; or DWORD [TOP], BYTE 0; sub rsp, short(probe); cmp rsp, r11);
    e.out.jump(Cond::A as u32, top);
    asm!(e; mov rsp, r11; or DWORD [TOP], BYTE 0);
}

/// Leaves the frame, and then the function by `exit`. Every register that may hold an argument or a result is kept.
pub fn leave(e: &mut Encoder, crossing: Crossing, exit: impl FnOnce(&mut Encoder)) {
    let has_frame = !e.is_bare && e.layout.size > 8;
    // Restoring a YMM register comes after this, so its upper half is the caller's again.
    sequences::clear_upper_halves(e, crossing);
    if has_frame {
        epilogue(e);
    }
    hardening::zero_registers(e);
    exit(e);
    if has_frame {
        e.out.note(Unwind::RestoreState);
    }
}

fn epilogue(e: &mut Encoder) {
    let (&Layout { is_anchored, size, canary, ref stored, .. }, pushes) = (e.layout, e.layout.pushes());
    if let Some(canary) = canary {
        canary::check(e, canary);
    }
    e.out.note(Unwind::RememberState);
    for &Stored { register, size, depth } in stored {
        let (number, place) = (register.index() as u8 & 15, Address::new(Base::Incoming).plus(-depth));
        match size {
            WORD => asm!(e; mov Rq(number), [place]),
            16 => asm!(e; movups Rx(number), [place]),
            _ => asm!(e; wide(0): movups Rx(number), [place]),
        }
    }
    e.layout.stored_general().for_each(|(name, _)| e.out.note(Unwind::Restore(name)));
    let rest = size - pushes;
    if is_anchored && pushes == 16 {
        asm!(e; leave);
    } else {
        if is_anchored {
            asm!(e; lea rsp, [Address::new(Base::Incoming).plus(-pushes)]);
        } else if rest > 0 {
            asm!(e; add rsp, short(rest));
            e.out.note(Unwind::CfaOffset(pushes));
        }
        for (number, _, depth) in e.layout.saves().rev() {
            asm!(e; pop Rq(number));
            if !is_anchored {
                e.out.note(Unwind::CfaOffset(depth - 8));
            }
        }
    }
    if is_anchored {
        e.out.note(Unwind::Cfa(DWARF_RSP, 8));
    }
}

fn require_anchor(e: &mut Encoder) {
    if !e.layout.is_anchored {
        e.fault = Some(Error::invalid("this instruction needs a frame that reserves rbp"));
    }
}

/// Takes `size` bytes from the stack, and leaves their address in `result`. It overwrites `r11`.
pub fn allocate(e: &mut Encoder, result: Gpr, size: Gpr, align: Align) {
    require_anchor(e);
    let (outgoing, mask) = (e.layout.outgoing, -e.layout.align.max(align.bytes() as i32));
    asm!(e; lea Rq(result), [TOP.plus(outgoing)]; sub Rq(result), Rq(size); and Rq(result), short(mask));
    asm!(e; mov r11, Rq(result); sub r11, short(outgoing));
    descend_to_r11(e);
}

/// The frame pointer of the function `depth` calls up.
pub fn address(e: &mut Encoder, result: Gpr, depth: u8) {
    require_anchor(e);
    asm!(e; mov Rq(result), rbp);
    (0..depth).for_each(|_| asm!(e; mov Rq(result), [result.pointee()]));
}

/// Stores the general argument registers, and the first `vectors` vector ones, for `va_arg`.
pub fn save_arguments(e: &mut Encoder, vectors: u8) {
    for (at, register) in (0..).zip(crate::abi::ARGUMENTS) {
        let number = register.index() as u8;
        asm!(e; mov [SAVE_AREA.plus(8 * at)], Rq(number));
    }
    (0..vectors.min(8)).for_each(|number| asm!(e; movups [SAVE_AREA.plus(48 + 16 * i32::from(number))], Rx(number)));
}
