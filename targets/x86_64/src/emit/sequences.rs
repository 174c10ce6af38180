//! Encodings that are more than a fixed list of instructions: relocations and choices of form.

use super::frame::SCRATCH;
use super::jumps::only_if;
use super::{Encoder, asm, draft, flags, hardening, jumps};
use crate::features::Features;
use crate::registers::*;
use crate::relocations::*;
use gisel::native::{Reference, Relocation};
use gisel::{Address, Attributes, Base, External, SymbolId, TlsModel};

/// The bits of the x87 control word that make it round towards zero.
const ROUND_TOWARDS_ZERO: i32 = 0xc00;

pub fn nothing(_: &mut Encoder) {}

pub fn constant(e: &mut Encoder, d: Gpr, number: i64) {
    match (u32::try_from(number), i32::try_from(number)) {
        (Ok(0), _) if !flags::are_live(e) => asm!(e; xor Rd(d), Rd(d)),
        (Ok(low), _) => asm!(e; mov Rd(d), DWORD low as i32),
        (_, Ok(low)) => asm!(e; mov Rq(d), DWORD low),
        _ => asm!(e; mov Rq(d), QWORD number),
    }
}

pub fn address32(e: &mut Encoder, d: Gpr, m: Address) {
    asm!(e; lea Rd(d), [m]);
}

/// The address of the lowest slot is a copy of `rsp`, which is shorter.
pub fn address64(e: &mut Encoder, d: Gpr, m: Address) {
    let is_slot = matches!(m.base(), Base::Slot(_)) && m.index().is_none();
    if is_slot && e.locate(m.base()) == Some((RSP, m.offset.wrapping_neg())) {
        asm!(e; mov Rq(d), rsp);
    } else {
        asm!(e; lea Rq(d), [m]);
    }
}

macro_rules! sums {
    ($($registers:ident $immediate:ident $memory:ident $R:ident;)*) => {$(
        pub fn $registers(e: &mut Encoder, d: Gpr, a: Gpr, b: Gpr) {
            let other = if d == a { b } else { a };
            if d == a || d == b {
                asm!(e; add $R(d), $R(other));
            } else {
                asm!(e; lea $R(d), [a.pointee().indexed(b.value(), 0)]);
            }
        }

        pub fn $immediate(e: &mut Encoder, d: Gpr, a: Gpr, n: i32) {
            match n {
                _ if d != a => asm!(e; lea $R(d), [a.pointee().plus(n)]),
                1 => asm!(e; inc $R(d)),
                -1 => asm!(e; dec $R(d)),
                _ => asm!(e; add $R(d), short(n)),
            }
        }

        pub fn $memory(e: &mut Encoder, d: Gpr, a: Gpr, m: Address) {
            if d == a {
                asm!(e; add $R(d), [m]);
            } else {
                asm!(e; mov $R(d), [m]; add $R(d), $R(a));
            }
        }
    )*};
}

sums! {
    sum32rr sum32ri sum32rm Rd;
    sum64rr sum64ri sum64rm Rq;
}

pub fn select_x87(e: &mut Encoder, d: X87, condition: Cond, yes: X87, no: X87) {
    asm!(e; fld TWORD [no]);
    only_if(e, condition, |e| asm!(e; fstp st0; fld TWORD [yes]));
    asm!(e; fstp TWORD [d]);
}

pub fn external(e: &mut Encoder, name: External) -> Reference {
    e.external(name)
}

pub fn symbol(e: &mut Encoder, symbol: SymbolId) -> Reference {
    e.symbol(symbol)
}

/// Whether `target` may be out of reach, so that the linker must leave an access through the GOT as it is.
fn is_large(e: &Encoder, target: &Reference) -> bool {
    matches!(*target, Reference::Symbol(symbol) if e.module[symbol].large)
}

pub fn load_from_got(e: &mut Encoder, d: Gpr, target: Reference) {
    if is_large(e, &target) {
        // GNU ld turns a load from the GOT into a `lea` whatever its relocation is, and then finds it out of reach.
        e.finish(draft!(lea Rq(d), [rip + 0]));
        e.relocate(R_GOTPCREL, target);
        return asm!(e; mov Rq(d), [d.pointee()]);
    }
    e.finish(draft!(mov Rq(d), [rip + 0]));
    e.relocate(R_REX_GOTPCRELX, target);
}

/// Whether a branch to `target` takes its address from the GOT, and does not go through the PLT.
#[inline]
fn skips_plt(e: &Encoder, target: &Reference) -> bool {
    match *target {
        Reference::Symbol(id) => e.module[id].large || e.module[id].nonlazybind && !e.module[id].is_bound(),
        _ => e.function.attributes.contains(Attributes::NOPLT),
    }
}

/// Calls `target` or jumps to it, through its entry in the GOT. It may overwrite `r11`.
fn through_got(e: &mut Encoder, target: Reference, kind: u32) {
    if e.has(Features::THUNK_CALLS) {
        load_from_got(e, Gpr::of(R11), target);
        return hardening::through_thunk(e, kind);
    }
    e.finish(if kind == jumps::CALL { draft!(call QWORD [rip + 0]) } else { draft!(jmp QWORD [rip + 0]) });
    e.relocate(if is_large(e, &target) { R_GOTPCREL } else { R_GOTPCRELX }, target);
    if kind == jumps::ALWAYS {
        hardening::trap_if(e, Features::TRAP_AFTER_JUMPS);
    }
}

/// Spares SSE code the cost of upper halves that are in use.
pub(super) fn clear_upper_halves(e: &mut Encoder, crossing: Crossing) {
    if e.assumed.ymm && crossing == Crossing::Xmm {
        asm!(e; vzeroupper);
    }
}

pub(super) fn call_to(e: &mut Encoder, target: Reference) {
    if skips_plt(e, &target) {
        return through_got(e, target, jumps::CALL);
    }
    asm!(e; call DWORD 0);
    e.relocate(R_PLT32, target);
}

pub(super) fn jump_to(e: &mut Encoder, target: Reference) {
    asm!(e; jmp DWORD 0);
    e.relocate(R_PLT32, target);
}

/// Makes the call that `write` encodes.
pub fn call_by(e: &mut Encoder, crossing: Crossing, write: impl FnOnce(&mut Encoder)) {
    e.found.calls = true;
    clear_upper_halves(e, crossing);
    write(e);
    // `longjmp` comes back by an indirect jump.
    if e.tracks_branches && e.function.attributes.contains(Attributes::SETJMP) {
        hardening::mark_target(e);
    }
}

pub fn call(e: &mut Encoder, target: Reference, crossing: Crossing) {
    call_by(e, crossing, |e| call_to(e, target));
}

pub fn tail_call(e: &mut Encoder, target: Reference, crossing: Crossing, shift: i32) {
    super::frame::leave(e, crossing, shift, |e| {
        if skips_plt(e, &target) { through_got(e, target, jumps::ALWAYS) } else { jump_to(e, target) }
    });
}

/// The sixteen bytes of the variable's model. Linkers recognize them as they are, padding prefixes included.
pub fn thread_local(e: &mut Encoder, symbol: SymbolId) {
    /// `mov rax, fs:0`
    const THREAD_POINTER: [u8; 9] = [0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0];
    /// `lea rdi, [rip + 0]`, `call [rip + 0]` and `call 0`, each padded to eight bytes.
    const LOAD_DESCRIPTOR: [u8; 8] = [0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0];
    const CALL_THROUGH_GOT: [u8; 8] = [0x66, 0x48, 0xff, 0x15, 0, 0, 0, 0];
    const CALL_THROUGH_PLT: [u8; 8] = [0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0];
    // The JIT puts the general sequence in place of the others, so each counts as a call.
    e.found.calls = true;
    let target = e.thread_local(symbol);
    match e.module[symbol].tls_model {
        TlsModel::InitialExec => {
            e.raw(&THREAD_POINTER);
            e.finish(draft!(add rax, [rip + 0]));
            e.relocate(R_GOTTPOFF, target);
        }
        TlsModel::LocalExec => {
            e.raw(&THREAD_POINTER);
            e.finish(draft!(lea rax, [DWORD rax + 0]));
            let offset = e.offset() as u64 - 4;
            e.out.text.relocations.push(Relocation { offset, kind: R_TPOFF32, target, addend: 0 });
        }
        _ => {
            e.raw(&LOAD_DESCRIPTOR);
            e.relocate(R_TLSGD, target);
            let routine = Reference::External("__tls_get_addr".into());
            if skips_plt(e, &routine) && !e.has(Features::THUNK_CALLS) {
                e.raw(&CALL_THROUGH_GOT);
                e.relocate(R_GOTPCRELX, routine);
            } else {
                e.raw(&CALL_THROUGH_PLT);
                e.relocate(R_PLT32, routine);
            }
        }
    }
}

/// Runs `store` with the x87 rounding towards zero. It overwrites `temporary`.
pub fn truncating(e: &mut Encoder, temporary: Gpr, store: impl FnOnce(&mut Encoder)) {
    let (old, new) = (SCRATCH.plus(8), SCRATCH.plus(12));
    asm!(e; fnstcw [old]; movzx Rd(temporary), WORD [old]; or Rd(temporary), DWORD ROUND_TOWARDS_ZERO);
    asm!(e; mov [new], Rd(temporary); fldcw [new]);
    store(e);
    asm!(e; fldcw [old]);
}
