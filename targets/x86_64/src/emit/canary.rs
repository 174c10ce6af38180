//! The canary of a protected frame: a copy of a guard value, which is compared with it again before the return.

use super::frame::SCRATCH;
use super::{Encoder, asm, draft, jumps, sequences};
use crate::registers::{Cond, Gpr, R10, R11};
use crate::relocations::R_PC32;
use gisel::native::Reference;
use gisel::native::frame::{STACK_CHECK_FAILURE, STACK_GUARD};
use gisel::{Address, Error, StackGuard};

/// Where glibc keeps the guard, from `fs`.
const THREAD_GUARD: i32 = 0x28;
const FS_PREFIX: u8 = 0x64;
const GS_PREFIX: u8 = 0x65;

pub(super) fn store(e: &mut Encoder, canary: Address) {
    load_guard(e, Gpr::of(R11));
    asm!(e; mov [canary], r11);
}

/// It keeps every register, since any may hold a result or an argument.
pub(super) fn check(e: &mut Encoder, canary: Address) {
    asm!(e; mov [SCRATCH], r10);
    load_guard(e, Gpr::of(R10));
    asm!(e; cmp r10, [canary]; mov r10, [SCRATCH]);
    jumps::only_if(e, Cond::Ne, |e| sequences::call_to(e, Reference::External(STACK_CHECK_FAILURE.into())));
}

fn load_guard(e: &mut Encoder, d: Gpr) {
    let (function, usual) = (e.function, StackGuard::default());
    let guard = function.options.as_ref().map_or(&usual, |options| &options.guard);
    let external = |name: &str| Reference::External(name.to_owned().into());
    if guard.is_global {
        let name = guard.symbol.as_deref().unwrap_or(STACK_GUARD);
        if e.module.find(name).is_some_and(|id| e.module[id].is_near()) {
            return load_relative(e, d, external(name));
        }
        sequences::load_from_got(e, d, external(name));
        return asm!(e; mov Rq(d), [d.pointee()]);
    }
    match guard.register.as_deref() {
        None | Some("fs") => e.raw(&[FS_PREFIX]),
        Some("gs") => e.raw(&[GS_PREFIX]),
        Some(other) => e.fail(Error::unsupported(format!("x86_64 cannot take a stack guard from `{other}`"))),
    }
    match (&guard.symbol, guard.offset.unwrap_or(THREAD_GUARD)) {
        (Some(name), _) => load_relative(e, d, external(name)),
        (None, offset) => e.finish(draft!(mov Rq(d), [offset])),
    }
}

fn load_relative(e: &mut Encoder, d: Gpr, target: Reference) {
    e.finish(draft!(mov Rq(d), [rip + 0]));
    e.relocate(R_PC32, target);
}
