//! Text that is wrong, or past a limit, gets an error that names its cause.

use super::assemble;

const CASES: &[(&str, &str)] = &[
    ("frobnicate %eax", "there is no instruction or macro `frobnicate`"),
    (".frobnicate", "there is no directive or macro"),
    ("movl %rax, %ebx", "no form with such operands"),
    ("addb $256, %al", "no form with such operands"),
    ("addq $0x80000000, %rax", "no form with such operands"),
    ("mov %ah, %sil", "no form with such operands"),
    ("mov (%rax,%rsp), %eax", "no form with such operands"),
    ("mov (%rax,%ebx), %eax", "no form with such operands"),
    ("vaddps %xmm1, %xmm2, %xmm3{z}", "no form with such operands"),
    ("vaddps (%rax){1to8}, %xmm2, %xmm3", "no form with such operands"),
    ("mov (%rax,%rbx,3), %eax", "scaled by 1, 2, 4 or 8"),
    ("inc (%rax)", "size of its memory operand"),
    (".intel_syntax\nmov [rax], 1", "size of its memory operand"),
    (".intel_syntax\nmov eax, [rax - rbx]", "an address adds at most"),
    ("jmp 1f", "no label of that number"),
    ("jmp 1b", "a label that comes before"),
    ("jmp .Lnowhere", "is not defined"),
    ("a: a:", "defined twice"),
    ("loop 1f; .skip 200; 1:", "does not fit in 8 bits"),
    (".byte 256", "does not fit in 8 bits"),
    (".long 1/0", "divides by zero"),
    (".long a * 2", "can only be added or subtracted"),
    (".long a - b", "subtracted in its own section"),
    (".set a, b; .set b, a; .long a", "defined by itself"),
    (".if a; .endif", "a number that is known here"),
    (".if 1", "no `.endif`"),
    (".endif", "no `.if` is open"),
    (".macro m", "no `.endm`"),
    (".macro m a:req; .endm; m", "needs a value for `a`"),
    (".macro m; m; .endm; m", "nest more than 256"),
    (".macro m a; m \\a\\a; .endm; m x", "limit of 16 MiB"),
    (".rept 1000000000; nop; .endr", "limit of 16 MiB"),
    (".rept 100000; .rept 100000; .endr; .endr", "limit of 16 MiB"),
    (".fill 1 << 40, 8, 1", "limit of 1 GiB"),
    (".p2align 40", "a power of two up to"),
    ("nop; nop; .org 1", "move backwards"),
    ("1: .skip 2f - 1b + 1; 2:", "does not settle"),
    (".popsection", "no section has been pushed"),
    (".bss; .byte 1", "more than zeros"),
    (".section a, \"q\"", "no flag `q`"),
    (".cfi_startproc", "no `.cfi_endproc`"),
    (".cfi_offset 3, 8", "no `.cfi_startproc`"),
    (".cfi_startproc; .cfi_escape 0x0f, 9; .cfi_endproc", "whole rules of DWARF"),
    (".incbin \"no such file\"", "cannot be read"),
    (".ascii \"open", "has no end"),
    (".error \"wrong platform\"", "wrong platform"),
    (".code32", "only code of 64 bits"),
    (".quad a@tlsgd", "no relocation of that kind"),
    (".long a@nothing", "a kind of relocation"),
    (".symver a, a@@V", "defined here"),
];

#[test]
fn each_mistake_is_named() {
    for (text, cause) in CASES {
        let error = assemble(text).expect_err(text);
        assert!(error.message().contains(cause), "`{text}`: {error}");
        assert!(error.location().offset().is_some(), "`{text}` has no place");
    }
}

#[test]
fn deep_expressions_are_refused() {
    for text in [format!(".long {}1", "(".repeat(100_000)), format!(".intel_syntax\npush {}1", "-".repeat(100_000))] {
        assert!(assemble(&text).unwrap_err().message().contains("nests more than"));
    }
}

/// Cuts each statement short at every place, and takes out each of its characters in turn.
#[test]
fn damaged_text_never_panics() {
    let whole = include_str!("../../../../tests/assembly/directives.s");
    let (mut accepted, mut refused) = (0, 0);
    for line in whole
        .lines()
        .chain(CASES.iter().map(|case| case.0).filter(|own| !own.contains(".rept") && !own.contains("\\a\\a")))
    {
        for (at, c) in line.char_indices() {
            for damaged in
                [line[..at].to_owned(), [&line[..at], &line[at + c.len_utf8()..]].concat(), line.replace(c, "é")]
            {
                *if assemble(&damaged).is_ok() { &mut accepted } else { &mut refused } += 1;
            }
        }
    }
    assert!(accepted > 1000 && refused > 1000);
}
