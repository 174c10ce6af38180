//! The frame, and the instructions that make and leave it.
//!
//! From high to low: stack arguments, return address, preserved registers, the argument registers of a variadic
//! function, the canary, slots, dynamic allocations, and at `rsp` the arguments of calls. Slots are addressed from `rsp`,
//! unless selection has reserved `rbp` as an anchor. Every page is touched in order as the stack grows, so that a guard
//! page is never skipped.

use super::{Encoder, asm, draft, encoder, jumps, sequences};
use crate::registers::{Cond, Crossing, Gpr, PRESERVED, RBP};
use arrayvec::ArrayVec;
use gisel::native::{CallFrameInstruction as Unwind, DwarfRegister, Reference};
use gisel::{Address, Align, Attributes, Base, Error, Function, Result, Shape};

const MAX_SIZE: u64 = 1 << 30;
const PAGE: i32 = 4096;
/// The alignment of the stack at a call. A slot that needs more is padded, and its users align its address.
pub const ALIGN: u32 = 16;
/// The return address and all the preserved registers fit above the save area.
const SAVE_AREA_DEPTH: i32 = 64 + 176;
/// Where a variadic function keeps its argument registers.
pub const SAVE_AREA: Address = Address::new(Base::Incoming).plus(-SAVE_AREA_DEPTH);
/// Sixteen bytes of the red zone, for one instruction's own use.
pub const SCRATCH: Address = Address::new(Base::Outgoing).plus(-16);
const TOP: Address = Address::new(Base::Outgoing);
/// Where glibc keeps the canary, from `fs`.
const GUARD: i32 = 0x28;
pub const DWARF_RSP: DwarfRegister = DwarfRegister(7);
const DWARF_RBP: DwarfRegister = DwarfRegister(6);
const DWARF_R11: DwarfRegister = DwarfRegister(11);

/// Offsets are from the start of the stack arguments.
pub struct Layout {
    pub(super) slots: Vec<i32>,
    /// The registers that the prologue pushes, in order.
    pushed: ArrayVec<u8, 15>,
    is_anchored: bool,
    canary: Option<Address>,
    /// The distance down to `rsp`, and the part of it that calls use.
    size: i32,
    outgoing: i32,
    align: i32,
    /// Whether there is a prologue, and it may be put off until some block needs it.
    pub(super) can_wait: bool,
}

impl Layout {
    pub fn new(function: &Function, calls: bool) -> Result<Layout> {
        let (frame, is) = (function.frame, |attribute| function.attributes.contains(attribute));
        let align = Align::new(frame.align.max(ALIGN).into()).unwrap_or(Align::MAX).bytes();
        let is_anchored = frame.reserved.contains(RBP) || align > ALIGN;
        if is_anchored && frame.written.contains(RBP) {
            return Err(Error::unsupported("this function's frame needs rbp, which its instructions overwrite"));
        }
        let saved = PRESERVED.iter().filter(|&register| frame.written.contains(register));
        if is(Attributes::PRESERVING) && is(Attributes::VARIADIC) {
            return Err(Error::unsupported("a variadic function cannot preserve most registers"));
        }
        let saved =
            saved.chain(is(Attributes::PRESERVING).then(|| crate::abi::also_preserved(function)).into_iter().flatten());
        let pushed: ArrayVec<u8, 15> =
            is_anchored.then_some(RBP).into_iter().chain(saved).map(|own| own.index() as u8).collect();
        let pushes = 8 + 8 * pushed.len() as u64;
        let mut depth = if is(Attributes::VARIADIC) { SAVE_AREA_DEPTH as u64 } else { pushes };
        let canary = is(Attributes::PROTECTED).then(|| {
            depth += 8;
            Address::new(Base::Incoming).plus(-(depth as i32))
        });
        // An overflow of an array runs into the canary before it reaches a scalar.
        let mut slots = vec![0; function.slots().len()];
        for early in [true, false].into_iter().skip(canary.is_none().into()) {
            for (slot, offset) in function.slots().iter().zip(&mut slots) {
                if early == (canary.is_some() && !matches!(slot.ty.shape, Shape::Value(_))) {
                    depth = slot.below(depth, ALIGN);
                    *offset = (depth as i32).wrapping_neg();
                }
            }
        }
        let outgoing = u64::from(frame.outgoing).next_multiple_of(align.into());
        let size =
            depth.next_multiple_of(if calls || is_anchored || canary.is_some() { ALIGN.into() } else { 8 }) + outgoing;
        if size >= MAX_SIZE {
            return Err(Error::unsupported("the frame reaches the limit of 1 GiB"));
        }
        let (size, outgoing, align) = (size as i32, outgoing as i32, align as i32);
        let can_wait = (9..PAGE - align).contains(&size)
            && !is_anchored
            && canary.is_none()
            && !function.attributes.intersects(Attributes::VARIADIC | Attributes::PRESERVING);
        Ok(Layout { slots, pushed, is_anchored, canary, size, outgoing, align, can_wait })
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
        let name =
            |number: u8| DwarfRegister(*[0, 2, 1, 3, 7, 6, 4, 5].get(usize::from(number)).unwrap_or(&number.into()));
        self.pushed.iter().enumerate().map(move |(at, &number)| (number, name(number), 16 + 8 * at as i32))
    }
}

/// Tells the unwinder if the code from here on differs from the code before in having a frame.
#[inline]
pub(super) fn describe(e: &mut Encoder, is_bare: bool) {
    if std::mem::replace(&mut e.is_bare, is_bare) != is_bare {
        e.out.note(Unwind::CfaOffset(if is_bare { 8 } else { e.layout.size }));
        for (_, name, depth) in e.layout.saves() {
            e.out.note(if is_bare { Unwind::Restore(name) } else { Unwind::Offset(name, -depth) });
        }
    }
}

pub(super) fn prologue(e: &mut Encoder) {
    let &Layout { is_anchored, size, align, canary, .. } = e.layout;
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
        _ if rest + align > PAGE => {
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
    if align > ALIGN as i32 {
        asm!(e; and rsp, short(mask));
    } else if rest > 0 && !is_anchored {
        e.out.note(Unwind::Cfa(DWARF_RSP, size));
    }
    if let Some(canary) = canary {
        e.finish(draft!(fs mov r11, [GUARD]));
        asm!(e; mov [canary], r11);
    }
}

fn descend_to_r11(e: &mut Encoder) {
    let top = e.out.label();
    asm!(e; or DWORD [TOP], BYTE 0; sub rsp, PAGE; cmp rsp, r11);
    e.out.jump(Cond::A as u32, top);
    asm!(e; mov rsp, r11);
}

/// Leaves the frame, and then the function by `exit`. Every register that may hold an argument or a result is kept.
pub fn leave(e: &mut Encoder, crossing: Crossing, exit: impl FnOnce(&mut Encoder)) {
    let (&Layout { is_anchored, size, canary, .. }, pushes) = (e.layout, e.layout.pushes());
    sequences::clear_upper_halves(e, crossing);
    if e.is_bare || size == 8 {
        return exit(e);
    }
    if let Some(canary) = canary {
        asm!(e; mov [SCRATCH], r10; mov r10, [canary]);
        e.finish(draft!(fs cmp r10, [GUARD]));
        asm!(e; mov r10, [SCRATCH]);
        jumps::only_if(e, Cond::Ne, |e| sequences::call_to(e, Reference::External("__stack_chk_fail".into())));
    }
    e.out.note(Unwind::RememberState);
    let rest = size - pushes;
    if is_anchored && pushes == 16 {
        asm!(e; leave);
    } else {
        match is_anchored {
            true => asm!(e; lea rsp, [Address::new(Base::Incoming).plus(-pushes)]),
            false if rest > 0 => (asm!(e; add rsp, short(rest)), e.out.note(Unwind::CfaOffset(pushes))).0,
            false => {}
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
    exit(e);
    e.out.note(Unwind::RestoreState);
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
