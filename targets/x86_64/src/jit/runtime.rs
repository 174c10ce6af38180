//! What the JIT runs of its own on x86-64: the way into a lazy compile, and the way back from a trap.
//!
//! The two routines are the host's code and not a module's, so that its unwind table describes them.

#![allow(unsafe_code)]

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler, dynasm};
use gisel_jit::{Checkpoint, Runtime};
use std::arch::naked_asm;
use std::arch::x86_64::__cpuid_count;
use std::ffi::c_void;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const UD2: [u8; 2] = [0x0f, 0x0b];

pub const RUNTIME: Runtime = Runtime { trap: &UD2, lazy_thunk, call_with_checkpoint, program_counter, resume };

/// The components of `xsave` that may hold arguments: the x87, SSE, AVX, and the three of AVX-512.
const COMPONENTS: u32 = 0b1110_0111;
/// The area starts with what `fxsave` writes and a header, which has to be zeros.
const LEGACY_SIZE: usize = 512;
const HEADER_SIZE: usize = 64;
const XSAVE_LEAF: u32 = 0xd;

/// The size of the area for those components, or 0 if the system has no `xsave`.
static XSAVE_SIZE: AtomicUsize = AtomicUsize::new(0);

fn measure_xsave() {
    if is_x86_feature_detected!("xsave") {
        let extended = (2..u32::BITS).filter(|component| COMPONENTS >> component & 1 != 0);
        let ends =
            extended.map(|component| __cpuid_count(XSAVE_LEAF, component)).map(|own| (own.ebx + own.eax) as usize);
        XSAVE_SIZE.store(ends.fold(LEGACY_SIZE + HEADER_SIZE, usize::max), Relaxed);
    }
}

/// No register is free in every convention, so both addresses are read from the thunk itself.
fn lazy_thunk(entry: usize) -> [u8; Runtime::THUNK_SIZE] {
    static MEASURE: Once = Once::new();
    MEASURE.call_once(measure_xsave);
    let mut assembler = VecAssembler::<X64Relocation>::new(0);
    dynasm!(assembler
        ; .arch x64
        ; call QWORD [>routine]
        ; jmp QWORD [>function]
        ; .align 16
        ; routine: ; .u64 enter_lazy_compile as *const () as u64
        ; function: ; .u64 entry as u64
    );
    assembler.finalize().ok().and_then(|bytes| bytes.try_into().ok()).expect("the thunk has a fixed form")
}

/// Calls `compile_lazily` with its own return address, and gives back every register.
#[unsafe(naked)]
unsafe extern "C" fn enter_lazy_compile() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\register",
        ".endr",
        "mov rdi, [rbp + 8]",
        "mov rax, [rip + {size}]",
        "test rax, rax",
        "jz 2f",
        "sub rsp, rax",
        "and rsp, -64",
        ".irp offset, 0, 8, 16, 24, 32, 40, 48, 56",
        "mov qword ptr [rsp + {legacy} + \\offset], 0",
        ".endr",
        "mov eax, {components}",
        "xor edx, edx",
        "xsave64 [rsp]",
        "call {compile}",
        "mov eax, {components}",
        "xor edx, edx",
        "xrstor64 [rsp]",
        "jmp 3f",
        "2:",
        "sub rsp, {legacy}",
        "and rsp, -16",
        "fxsave64 [rsp]",
        "call {compile}",
        "fxrstor64 [rsp]",
        "3:",
        "lea rsp, [rbp - 9 * 8]",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp",
        "pop \\register",
        ".endr",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        size = sym XSAVE_SIZE,
        compile = sym compile_lazily,
        components = const COMPONENTS,
        legacy = const LEGACY_SIZE,
    )
}

/// The routine is in another crate, which a plain call could not reach from a shared library.
extern "C" fn compile_lazily(address: usize) {
    gisel_jit::compile_lazily(address);
}

#[unsafe(naked)]
unsafe extern "C-unwind" fn call_with_checkpoint(
    body: unsafe extern "C-unwind" fn(*mut c_void),
    data: *mut c_void,
    checkpoint: *mut Checkpoint,
) {
    naked_asm!(
        ".cfi_startproc",
        // The last of these only aligns the stack.
        ".irp register, rbp, rbx, r12, r13, r14, r15, rcx",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_rel_offset \\register, 0",
        ".endr",
        "mov [rdx + {stack}], rsp",
        "lea rax, [rip + 2f]",
        "mov [rdx + {code}], rax",
        "mov rax, rdi",
        "mov rdi, rsi",
        "call rax",
        "2:",
        ".irp register, rcx, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".cfi_adjust_cfa_offset -8",
        ".endr",
        "ret",
        ".cfi_endproc",
        stack = const std::mem::offset_of!(Checkpoint, stack),
        code = const std::mem::offset_of!(Checkpoint, code),
    )
}

fn program_counter(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

unsafe fn resume(context: &mut libc::ucontext_t, checkpoint: &Checkpoint) {
    let state = &mut context.uc_mcontext;
    state.gregs[libc::REG_RIP as usize] = checkpoint.code as i64;
    state.gregs[libc::REG_RSP as usize] = checkpoint.stack as i64;
    // SAFETY: the kernel has saved the x87's state there. A store that faults leaves its value on that stack.
    if let Some(floats) = unsafe { state.fpregs.as_mut() } {
        floats.ftw = 0;
    }
}
