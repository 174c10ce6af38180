//! The layout of a stack frame. The stack grows down, and a *depth* is a distance below the caller's stack pointer.
//!
//! ```text
//!                      +--------------------------+
//!                      | stack arguments          |  Base::Incoming, and up
//!   depth 0, the CFA   +--------------------------+
//!                      | return address           |  if the call instruction pushes it
//!                      | room for tail calls      |  if their stack arguments outgrow the function's own
//!   frame pointer ---> | saved registers, and the |  in the order in which the target asks for them
//!                      |   save area of varargs   |
//!                      | canary                   |
//!                      | slots                    |  Base::Slot. With a canary, arrays come first
//!                      | scratch area             |  for the encoder's own use
//!                      | dynamic allocations      |  only with a frame pointer
//!                      | stack arguments of calls |  Base::Outgoing, and up
//!   stack pointer ---> +--------------------------+  at depth `size`, until a dynamic allocation moves it
//! ```
//!
//! A target fills in the top with a [`FrameBuilder`], which then places everything from the canary down. Slots are
//! addressed from the stack pointer, unless the function has a frame pointer. If the prologue aligns the stack pointer
//! [for the slots](crate::Frame::slot_align), everything from the canary down moves with it, and is addressed from it.

use super::DwarfRegister;
use super::debug::SlotAddress;
use crate::{Address, Attributes, Base, Error, Function, Register, RegisterSet, Result, Shape, StackSlot};

/// A frame is smaller than this, so that any offset in it fits 32 bits with room to spare.
pub const MAX_SIZE: u32 = 1 << 30;
/// The variable that holds the value of canaries, where the platform keeps it in no thread's control block.
pub const STACK_GUARD: &str = "__stack_chk_guard";
/// The routine to call when a canary has been overwritten.
pub const STACK_CHECK_FAILURE: &str = "__stack_chk_fail";

/// The facts about a target's stack.
pub struct Stack {
    /// The stack pointer.
    pub pointer: Register,
    /// The register that a function reserves when it needs a frame pointer.
    pub frame_pointer: Register,
    /// The size of a general register, in bytes.
    pub word: u32,
    /// The alignment of the stack pointer at a call.
    pub align: u32,
    /// How many bytes the call instruction pushes.
    pub pushed_by_call: u32,
    /// The registers that a function gives back as it found them.
    pub preserved: RegisterSet,
    /// The unwinder's name for a register, if it restores that one.
    pub dwarf_name: fn(Register) -> Option<DwarfRegister>,
}

/// A register that the prologue saves.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Save {
    /// Which one.
    pub register: Register,
    /// How many of its bytes.
    pub size: u32,
    /// The depth of the lowest of them.
    pub depth: i32,
}

impl Save {
    /// Where it is kept.
    #[inline]
    pub fn address(self) -> Address {
        at_depth(self.depth)
    }
}

/// The address that lies `depth` bytes below the stack arguments.
#[inline]
pub const fn at_depth(depth: i32) -> Address {
    Address::new(Base::Incoming).plus(depth.wrapping_neg())
}

/// Lays out the frame of an allocated function, from the top down.
pub struct FrameBuilder {
    stack: &'static Stack,
    depth: u64,
    saves: Vec<Save>,
    frame_pointer: Option<i32>,
    /// The size of the scratch area. At first there is none.
    pub scratch: u32,
    /// The alignment that the stack has when the function starts.
    pub entry_align: u32,
    /// The alignment of the frame's lower end, above the arguments of calls.
    pub body_align: u32,
    /// What the size of the arguments of calls is rounded up to.
    pub outgoing_align: u32,
}

impl FrameBuilder {
    /// A frame that holds what the call pushed. All its alignments are that of `stack`.
    #[inline]
    pub fn new(stack: &'static Stack) -> FrameBuilder {
        FrameBuilder {
            stack,
            depth: stack.pushed_by_call.into(),
            saves: Vec::new(),
            frame_pointer: None,
            scratch: 0,
            entry_align: stack.align,
            body_align: stack.align,
            outgoing_align: stack.align,
        }
    }

    /// Takes room for `size` bytes of `register`.
    #[inline]
    pub fn save(&mut self, register: Register, size: u32) {
        self.depth += u64::from(size);
        self.saves.push(Save { register, size, depth: self.depth as i32 });
    }

    /// Takes all the room down to `depth`.
    pub fn reserve_to(&mut self, depth: u32) {
        self.depth = self.depth.max(depth.into());
    }

    /// Gives the function a frame pointer, which points to the lowest place that has been taken so far.
    pub fn set_frame_pointer(&mut self) {
        self.frame_pointer = Some(self.depth as i32);
    }

    /// Places the canary, the slots, the scratch area and the arguments of calls.
    pub fn finish(mut self, function: &Function) -> Result<FrameLayout> {
        let slot_align = function.frame.slot_align;
        self.entry_align = self.entry_align.max(slot_align);
        self.body_align = self.body_align.max(slot_align);
        self.outgoing_align = self.outgoing_align.max(slot_align);
        let mut canary = None;
        if function.attributes.contains(Attributes::STACK_PROTECTOR) {
            self.depth += u64::from(self.stack.word);
            canary = Some(self.depth as i32);
        }
        let mut slots = vec![0; function.slots().len()];
        if canary.is_some() {
            // An overflow of an array runs into the canary before it reaches a scalar.
            let is_scalar = |slot: &StackSlot| matches!(slot.ty.shape, Shape::Value(_));
            self.place_slots(function, &mut slots, |slot| !is_scalar(slot));
            self.place_slots(function, &mut slots, is_scalar);
        } else {
            self.place_slots(function, &mut slots, |_| true);
        }
        let mut scratch = None;
        if self.scratch > 0 {
            self.depth = self.depth.next_multiple_of(self.stack.word.into()) + u64::from(self.scratch);
            scratch = Some(self.depth as i32);
        }
        let outgoing = u64::from(function.frame.outgoing).next_multiple_of(self.outgoing_align.into());
        let size = self.depth.next_multiple_of(self.body_align.into()) + outgoing;
        if size >= MAX_SIZE.into() {
            return Err(Error::unsupported("the frame reaches the limit of 1 GiB"));
        }
        let may_shrink_wrap = size > self.stack.pushed_by_call.into()
            && self.frame_pointer.is_none()
            && canary.is_none()
            && !function.attributes.contains(Attributes::VARIADIC);
        let FrameBuilder { stack, saves, frame_pointer, .. } = self;
        let (size, outgoing) = (size as i32, outgoing as i32);
        let is_realigned = slot_align != 0;
        let address =
            |depth| if is_realigned { Address::new(Base::Outgoing).plus(size - depth) } else { at_depth(depth) };
        let (canary, scratch) = (canary.map(address), scratch.map(address));
        Ok(FrameLayout {
            stack,
            slots,
            saves,
            frame_pointer,
            is_realigned,
            canary,
            scratch,
            size,
            outgoing,
            may_shrink_wrap,
        })
    }

    #[inline]
    fn place_slots(&mut self, function: &Function, depths: &mut [i32], is_wanted: impl Fn(&StackSlot) -> bool) {
        for (slot, depth) in function.slots().iter().zip(depths).filter(|(slot, _)| is_wanted(slot)) {
            self.depth = slot.below(self.depth, self.entry_align);
            *depth = self.depth as i32;
        }
    }
}

impl StackSlot {
    /// The depth at which the slot starts, if `depth` bytes are taken and the stack is aligned to `align`. A slot that
    /// needs more alignment is padded, and its users align its address.
    #[inline]
    pub fn below(&self, depth: u64, align: u32) -> u64 {
        let padding = if self.align.bytes() > align { self.align.bytes() } else { 0 };
        // A slot that is too large for any frame only has to stay so, without overflowing the sum.
        let size = self.ty.size.min(MAX_SIZE.into());
        (depth + size + u64::from(padding)).next_multiple_of(self.align.bytes().min(align).into())
    }
}

/// Where everything in a function's frame is.
pub struct FrameLayout {
    pub(super) stack: &'static Stack,
    /// The depth of each slot.
    slots: Vec<i32>,
    /// The registers that the prologue saves, from the top down.
    pub saves: Vec<Save>,
    /// The depth that the frame pointer points to, if there is one.
    pub frame_pointer: Option<i32>,
    /// Whether the slots move with the stack pointer when the prologue aligns that.
    is_realigned: bool,
    /// The canary, in a function that has a stack protector.
    pub canary: Option<Address>,
    /// The start of the scratch area.
    pub scratch: Option<Address>,
    /// The depth of the stack pointer after the prologue.
    pub size: i32,
    /// The size of the area for the arguments of calls.
    pub outgoing: i32,
    /// Whether the prologue may be put off until some block needs the frame. A target may clear this.
    pub may_shrink_wrap: bool,
}

impl FrameLayout {
    /// Whether the prologue takes no room.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.size as u32 == self.stack.pushed_by_call
    }

    /// Where a debugger finds each slot of `function`. It has no place for them if it cannot name the stack pointer.
    pub(super) fn slot_addresses(&self, function: &Function) -> Vec<SlotAddress> {
        let promised =
            if function.attributes.contains(Attributes::REALIGN) { self.stack.word } else { self.stack.align };
        let address = |(slot, &depth): (&StackSlot, &i32)| {
            let rounding = Some(slot.align.bytes()).filter(|&align| align > promised.max(function.frame.slot_align));
            let base = if self.is_realigned { Some((self.stack.dwarf_name)(self.stack.pointer)?) } else { None };
            Some(SlotAddress { base, offset: if self.is_realigned { self.size - depth } else { -depth }, rounding })
        };
        function.slots().iter().zip(&self.slots).map_while(address).collect()
    }

    /// A base register and the offset of `base` from it, in code that `has_frame` or not. A symbol and a literal are
    /// in no frame.
    #[inline]
    pub(super) fn locate(&self, base: Base, has_frame: bool) -> Option<(Register, i32)> {
        let depth = match base {
            Base::Value(value) => return Some((value.register()?, 0)),
            Base::Outgoing => return Some((self.stack.pointer, 0)),
            Base::Slot(slot) if self.is_realigned => {
                return Some((self.stack.pointer, self.size - self.slots[slot.index()]));
            }
            Base::Slot(slot) => self.slots[slot.index()],
            Base::Incoming => 0,
            Base::Symbol(_) | Base::Literal(_) => return None,
        };
        Some(match self.frame_pointer {
            _ if !has_frame => (self.stack.pointer, self.stack.pushed_by_call as i32 - depth),
            Some(own_depth) => (self.stack.frame_pointer, own_depth - depth),
            None => (self.stack.pointer, self.size - depth),
        })
    }
}
