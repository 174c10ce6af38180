# Expressions.
        .data
        .long 1 + 2 * 3, (1 + 2) * 3, 1 << 4 + 1, 7 & 3 + 1, 7 / 2, -7 / 2, -7 % 3, ~0, !0, !5, 5 ^ 1 | 8
        .quad 1 < 2, 2 <= 1, 3 == 3, 3 != 3, 3 <> 4, 1 && 2, 0 || 0, -1 >> 60, 0xffffffffffffffff, 010, 0b101, 12ULL
        .byte 'a', '\n', '#', ';', 'a' + 1, -128, 255
        .short 1, -1; .word 0x1234; .2byte 2; .4byte 3; .8byte 4; .int 5; .value 6
        .octa 0x0102030405060708090a0b0c0d0e0f10, 7
        .uleb128 0, 127, 128, 624485; .sleb128 -1, 63, 64, -123456
        .float 1.5, -0.1, 1e10, inf; .double 3.141592653589793, -2, 0x1.8p3
        .ascii "a\tb\\\"\101\x42", "#;" /* a comment; with "quotes" */ // and another
        .asciz "one", "two"; .string "größe"
        .zero 3; .skip 2, 0xaa; .space 1; .fill 2, 4, 0x11223344; .fill 3
        .balign 8, 0xee; .byte 1; .p2align 3,, 2; .byte 2; .p2align 2; .balignw 8, 0x1234; .align 16
start:  .long end - start, . - start, (end - start) / 4
        .uleb128 end - start
        .skip 200 - (. - start), 1
        .org start + 210, 2
end:    .byte later
        later = 9

# Symbols that stand for values.
        .set counter, 0
        .rept 3
        .byte counter
        .set counter, counter + 1
        .endr
        .equ place, start + 4
        .quad place
        .set place, end
        .quad place
        .equiv once, 5
        .globl number
        number = once * 2

# Conditions.
        .if counter == 3
        .byte 1
        .if 0
        nonsense here
        .elseif 1
        .byte 2
        .else
        .byte 3
        .endif
        .else
        .if 1; .byte 4; .else; .byte 5; .endif
        .endif
        .ifdef start; .byte 6; .endif
        .ifndef nothing; .byte 7; .endif
        .ifc a,a; .byte 8; .endif
        .ifnc a,b; .byte 9; .endif
        .ifb; .byte 10; .endif
        .iflt -1; .byte 11; .endif
        .ifge 0; .byte 12; .endif
        .ifeqs "x", "x"; .byte 13; .endif

# Macros.
        .macro pair first:req, second=7
        .byte \first, \second
        .endm
        pair 1
        pair 1, 2
        pair 3 4
        pair 1 + 2, (3 * 4)
        pair second=5, first=6
        .macro countdown n, rest:vararg
        .if \n == 0
        .exitm
        .endif
        .byte \n, \rest
        countdown "(\n - 1)", \rest
        .endm
        countdown 3, 8, 9
        .macro define name
        .macro \name\()_twice x
        .short \x, \x
        .endm
label_\name: .byte 1
        .endm
        define this
        this_twice 5
        .purgem pair
        .irp value, 1, 2, 3
        .irpc digit, 45
        .byte \value\digit
        .endr
        .endr
        .altmacro
        .macro show x
        .ascii "\x"
        .endm
        show %(6 * 7)
        .noaltmacro

# Sections.
        .section .rodata.str1.1, "aMS", @progbits, 1
.Lhello: .asciz "hello"
.Lworld: .asciz "world"
        .section .rodata.cst16, "aM", @progbits, 16
.Lmask: .octa 0xff
        .pushsection table, "aw"
        .quad .Lworld + 1, function, import + 8, local_function
        .long function - ., import - ., import@GOTPCREL, import@PLT - .
        .pushsection .note.test, "", @note
        .long 4, 0, 1; .asciz "abc"
        .popsection
        .byte 1
        .popsection
        .section .init_array, "aw"
        .quad local_function
        .previous
        .octa 1
        .section .text.shared, "axG", @progbits, shared, comdat
        .weak shared; .hidden shared; .type shared, @function
shared: ret
        .size shared, . - shared
        .pushsection beside, "a?"
        .long shared - .
        .popsection
        .section ordered, "aoR", @progbits, shared
        .byte 1
        .section .tbss, "awT", @nobits
        .globl own_tls; .type own_tls, @object
own_tls: .zero 4
        .bss
        .balign 32
zeros:  .skip 1000000
        .comm common, 24, 8
        .data 1
        .byte 0x55
        .data
        .byte 0x44

# Code.
        .text
        .globl function; .protected function; .type function, @function
function:
        .cfi_startproc
        push %rbp
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset %rbp, 0
        mov %rsp, %rbp
        .cfi_def_cfa_register rbp
        .cfi_remember_state
1:      dec %edi; jnz 1b; jz 1f; js 2f
        .skip 120, 0x90
1:      jmp 1b
        .skip 120, 0x90
2:      call import; call import@PLT; call local_function; call function; jmp import; jne shared
        call *import@GOTPCREL(%rip); mov import@GOTPCREL(%rip), %rax; addl import@GOTPCREL(%rip), %eax
        lea .Lworld(%rip), %rdi; pand .Lmask(%rip), %xmm0; cmpb $1, zeros+8(%rip); movl $start, %eax
        movq $end, start(,%rax,8); movabs $import, %rax; movabs import, %eax; mov 8(%rip), %eax
        mov their_tls@GOTTPOFF(%rip), %rax; movl %fs:own_tls@TPOFF, %eax; lea own_tls@DTPOFF(%rax), %rax
        data16 lea their_tls@TLSGD(%rip), %rdi; .value 0x6666; rex64; call __tls_get_addr@PLT
        lea their_tls@TLSDESC(%rip), %rax; call *their_tls@TLSCALL(%rax)
        lea _GLOBAL_OFFSET_TABLE_(%rip), %r15; movabs $function@GOTOFF, %rax
        lock; incl (%rax); lock xaddw %ax, (%rbx); rep stosq; repne scasb; rep; nop; notrack jmp *%rax
        .cfi_escape 0x0f, 2, 0x77, 8
        .cfi_undefined %rip
        int $3; xchg %eax, %eax; imul $3, %eax; shl %eax; shld %eax, %ebx; fxch; fsubp; fstsw %ax; fsubr %st, %st(2)
        {vex} vpdpbusd %xmm1, %xmm2, %xmm3; {evex} vaddps %xmm1, %xmm2, %xmm3; {vex3} vpxor %xmm1, %xmm2, %xmm3
        .cfi_restore_state
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size function, . - function
        .set alias, function; .globl alias
        .weakref optional, maybe_there

        .intel_syntax noprefix
local_function:
        .cfi_startproc simple
        .cfi_signal_frame
        .cfi_personality 0x9b, start
        .cfi_lsda 0x1b, end
        .cfi_def_cfa rsp, 8
        mov rax, qword ptr [rip + optional@GOTPCREL]; lea rsi, [rip + .Lhello]; mov eax, offset start
        mov eax, [rax + 4*rbx - 8]; mov eax, [rbx*2 + rax + (1 << 3)]; mov eax, 8[rbx]; mov eax, [rbx + rsp]
        mov rax, fs:[0x28]; mov eax, dword ptr gs:[rax]; add eax, once; and eax, not 7; mov al, 'a'
        mov dword ptr [start + 4*rcx], -1; jmp qword ptr [rax]; call rax; call import; jrcxz 3f; fld st(1)
3:      vaddps zmm1 {k1}{z}, zmm2, dword ptr [rax + 64]{1to16}; vcvtsi2sd xmm1, xmm2, {rz-sae}, rax; rep movsb
        .cfi_endproc
        .att_syntax
