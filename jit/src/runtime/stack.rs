//! Walks the current thread's stack with the unwinder, which needs no frame pointers and passes the frames of the host.

use super::unwinder::_Unwind_Backtrace;
use crate::Site;
use gisel::native::Root;
use std::ffi::{c_int, c_void};
use std::ptr::with_exposed_provenance_mut;

unsafe extern "C" {
    fn _Unwind_GetIPInfo(context: *mut c_void, is_exact: *mut c_int) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

const URC_NO_REASON: c_int = 0;

/// A frame of JIT code on the current thread's stack.
pub struct StackFrame {
    site: Site,
    /// The unwinder's state, unless a signal has interrupted the frame, which is then at no safepoint.
    context: Option<*mut c_void>,
}

/// A slot on the stack that holds a reference.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RootSlot {
    /// Where it is. The frame reads it again when its call returns.
    pub address: *mut u8,
    /// Its size in bytes, which is 4 or 8.
    pub size: usize,
}

impl StackFrame {
    /// The call that the frame is waiting for, or the instruction that a signal has interrupted.
    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The slots of the references that outlive that call.
    pub fn roots(&self) -> impl Iterator<Item = RootSlot> {
        self.site.stack_map().filter_map(|Root { frame_pointer, offset, size }| {
            let context = self.context?;
            // SAFETY: the walk stands at this frame. The unwinder's CFA is then that of the callee.
            let base = unsafe {
                frame_pointer.map_or_else(|| _Unwind_GetCFA(context), |own| _Unwind_GetGR(context, own.0.into()))
            };
            let address = with_exposed_provenance_mut(base.wrapping_add_signed(offset as isize));
            Some(RootSlot { address, size: size.into() })
        })
    }
}

/// Visits each frame of JIT code on the current thread's stack, from the innermost out. The frames between them may be in
/// any language, and need the unwind tables that compilers write by default.
pub fn for_each_frame(mut visit: impl FnMut(&StackFrame)) {
    unsafe extern "C-unwind" fn step(context: *mut c_void, visit: *mut c_void) -> c_int {
        let mut is_exact = 0;
        // SAFETY: the unwinder passes its state, and the closure below.
        let (address, visit) =
            unsafe { (_Unwind_GetIPInfo(context, &mut is_exact), &mut *visit.cast::<&mut dyn FnMut(&StackFrame)>()) };
        let site = if is_exact == 0 { Site::of_return_address(address) } else { Site::at(address) };
        if let Some(site) = site {
            visit(&StackFrame { site, context: (is_exact == 0).then_some(context) });
        }
        URC_NO_REASON
    }
    let mut visit: &mut dyn FnMut(&StackFrame) = &mut visit;
    // SAFETY: `step` takes what is passed here.
    unsafe { _Unwind_Backtrace(step, (&raw mut visit).cast()) };
}

/// Visits each live reference in the JIT code on the current thread's stack, other than a null one, and keeps what `visit`
/// makes of it. One of 32 bits is extended with zeros.
///
/// # Safety
/// The code goes on with the new values, and must be sound with them.
pub unsafe fn for_each_root(mut visit: impl FnMut(&mut u64)) {
    for_each_frame(|frame| {
        for RootSlot { address, size } in frame.roots() {
            let mut bytes = [0; size_of::<u64>()];
            // SAFETY: the slot is in a frame that waits for this thread.
            let slot = unsafe { std::slice::from_raw_parts_mut(address, size) };
            bytes[..size].copy_from_slice(slot);
            let mut reference = u64::from_le_bytes(bytes);
            if reference != 0 {
                visit(&mut reference);
                slot.copy_from_slice(&reference.to_le_bytes()[..size]);
            }
        }
    });
}
