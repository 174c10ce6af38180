# Rust's asm!, global_asm! and naked_asm! do what they do with rustc's own code generator.
cat > in.rs <<'E'
#![no_std]
#![no_main]
use core::arch::{asm, global_asm, naked_asm};

unsafe extern "C" {
    fn printf(format: *const u8, ...) -> i32;
    fn sum_of_squares(count: u64) -> u64;
    fn on_stack(top: *mut u8, f: extern "C" fn(u64) -> u64, x: u64) -> u64;
}
static mut COUNT: u64 = 5;
#[unsafe(link_section = ".data")]
static TABLE: [u32; 3] = [10, 20, 30];

global_asm!(
    ".macro function name",
    ".pushsection .text.\\name, \"ax\", @progbits",
    ".balign 16; .globl \\name; .hidden \\name; .type \\name, @function",
    "\\name: .cfi_startproc",
    ".endm",
    "function sum_of_squares",
    "xor eax, eax",
    ".irp n, 1, 2, 3",
    ".if \\n <= {limit}",
    "add rax, \\n * \\n",
    ".endif",
    ".endr",
    "add rax, qword ptr [rip + {count}]",
    "ret; .cfi_endproc; .popsection",
    "function on_stack",
    "push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16",
    "mov rbp, rsp; .cfi_def_cfa_register rbp",
    "mov rsp, rdi; mov rdi, rdx; call rsi; leave; .cfi_def_cfa rsp, 8",
    "ret; .cfi_endproc; .popsection",
    limit = const 2,
    count = sym COUNT,
);

extern "C" fn triple(x: u64) -> u64 {
    3 * x
}

#[unsafe(naked)]
extern "C" fn triple_next(_: u64) -> u64 {
    naked_asm!("inc rdi", "jmp {}", sym triple)
}

#[inline(never)]
fn operands(x: u64) -> u64 {
    let (called, entry, byte): (u64, u32, u8);
    let mut float = x as f64;
    unsafe {
        asm!("call {}", sym triple, in("rdi") x, lateout("rax") called, clobber_abi("C"));
        asm!("lea {t}, [rip + {table}]", "mov {:e}, dword ptr [{t} + {at} * 4]", out(reg) entry, t = out(reg) _, table = sym TABLE, at = const 2);
        asm!("2: dec {0}", "jnz 2b", "sete {1}", inout(reg) x => _, out(reg_byte) byte, options(nomem, nostack));
        asm!("addsd {0}, {0}", inout(xmm_reg) float, options(pure, nomem, att_syntax));
    }
    called << 24 | u64::from(entry) << 16 | u64::from(byte) << 8 | float as u64
}

#[inline(never)]
fn is_odd(x: u64) -> u64 {
    unsafe { asm!("test {:l}, 1", "jnz {}", in(reg) x, label { return 1 }) };
    0
}

#[unsafe(no_mangle)]
extern "C" fn main(n: i32) -> i32 {
    let (n, mut stack) = (n as u64, [0u128; 256]);
    unsafe {
        let switched = on_stack(stack.as_mut_ptr().add(256).cast(), triple_next, n);
        printf(c"%lu %lu %lx %lu%lu\n".as_ptr().cast(), sum_of_squares(n), switched, operands(n), is_odd(n), is_odd(n + 1));
    }
    0
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
E
rustc --edition 2024 -C panic=abort -C opt-level=1 --emit obj,llvm-ir,llvm-bc in.rs
gcc in.o -o expected
./expected > lines
for form in in.ll in.bc; do
  $BACKEND $form --function-sections -o out.o
  gcc out.o -o t
  ./t | diff lines -
  $JIT $form | diff lines -
done
