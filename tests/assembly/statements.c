// Statements, module-level assembly and naked functions that name symbols, sections and labels.
#include <stdio.h>
#include <string.h>
#include <cpuid.h>
#include <execinfo.h>
#define SHOW(x) printf("%s = %lx\n", #x, (long)(x))
#define NOINLINE __attribute__((noinline))

int answer = 42;
static long table[4] = {1, 2, 3, 4};

__asm__(".macro double_it r\n add \\r, \\r\n .endm\n"
        ".set uses, 0\n"
        ".text\n .type add, @function\n add: .cfi_startproc\n leal (%rdi,%rsi), %eax\n ret\n .cfi_endproc\n"
        ".globl calls_back\n calls_back: .cfi_startproc\n push %rbx\n .cfi_adjust_cfa_offset 8\n .cfi_offset %rbx, -16\n"
        "call depth\n pop %rbx\n .cfi_adjust_cfa_offset -8\n ret\n .cfi_endproc\n"
        ".section .rodata\n .globl greeting\n greeting: .asciz \"hello\"\n .previous\n"
        ".set other_name, high_part\n .set length_of, strlen\n"
        ".symver memcpy, memcpy@GLIBC_2.2.5\n .comm shared_count, 8, 8\n .text");
int add(int, int), calls_back(void);
long other_name(long, long), length_of(const char *);
extern const char greeting[];
extern long shared_count;
extern const int __start_sites[], __stop_sites[];

__attribute__((naked)) long seventh(long a, long b, long c, long d, long e, long f, long g) {
  __asm__("push %rbx; mov 16(%rsp), %rbx; lea (%rbx,%rdi), %rax; pop %rbx; ret");
}
NOINLINE int depth(void) { void *frames[3]; return backtrace(frames, 3); }
NOINLINE long high_part(long a, long b) {
  unsigned long high, low;
  __asm__("mul{q} %3" : "=a"(low), "=d"(high) : "%0"(a), "rm"(b));
  return high;
}
NOINLINE long symbols(void) {
  long x, y, z;
  __asm__("movslq answer(%%rip), %0" : "=r"(x));
  __asm__("movq %a1, %0; addq %c2+8(%%rip), %0" : "=&r"(y) : "i"(&table[2]), "i"(table));
  __asm__ volatile("movq %1, %0; incq %2" : "=&r"(z) : "m"(table[3]), "m"(table[0]) : "memory");
  return x << 16 | y << 8 | z;
}
NOINLINE long macros(long x) {
  __asm__ volatile("double_it %0; .set uses, uses + 1" : "+r"(x));
  __asm__ volatile(".rept 3; inc %0; .endr; add $uses, %0; jmp .Lover%=; .long 0; .p2align 5; .Lover%=:" : "+r"(x));
  __asm__(".intel_syntax noprefix; lea %V0, [%V0 + 2*%V0]; .att_syntax" : "+r"(x));
  return x;
}
NOINLINE long recorded(void) {
  __asm__ volatile("1: nop; .pushsection sites, \"a\"; .balign 4; .long 1b - .; .popsection");
  __asm__ volatile("1: clc; .pushsection sites, \"a\"");
  __asm__ volatile(".long 1b - .; .popsection");
  long all = 0;
  for (const int *site = __start_sites; site < __stop_sites; site++) all = all << 8 | ((const unsigned char *)site)[*site];
  return all;
}
NOINLINE long out_of_line(long x) {
  __asm__("test %0, %0; js 1f; 2: .subsection 1; 1: neg %0; jmp 2b; .previous" : "+r"(x));
  return x;
}
NOINLINE long jumps(long x) {
  long steps = 0, half;
again:
  __asm__ goto("inc %1; mov %2, %0; shr %0; jz %l[done]; jc %l[odd]" : "=&r"(half), "+r"(steps) : "r"(x) : "cc" : odd, done);
  x = half;
  goto again;
odd:
  x = half, steps += 0x100;
  goto again;
done:
  return steps + half;
}
NOINLINE long many_in_memory(long *p, long *q) {
  long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, sum = 0;
#define ADD(n) "add %" #n ", %0;"
  __asm__(ADD(1) ADD(2) ADD(3) ADD(4) ADD(5) ADD(6) ADD(7) ADD(8) ADD(9) ADD(10) ADD(11) ADD(12) ADD(13) ADD(14) ADD(15) ADD(16)
          : "+&r"(sum)
          : "m"(a), "m"(b), "m"(c), "m"(d), "m"(e), "m"(f), "m"(g), "m"(h), "m"(p[0]), "m"(p[1]), "m"(q[0]), "m"(q[1]),
            "rm"(a + 1), "rm"(b + 1), "rm"(c + 1), "rm"(d + 1)
          : "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13");
  return sum;
}
NOINLINE long shared_registers(long a, long b, long c) {
  long x, y, z;
  __asm__("push %3; push %4; push %5; pop %0; pop %1; pop %2" : "=r"(x), "=r"(y), "=r"(z) : "r"(a), "r"(b), "r"(c)
          : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15");
  return x << 8 | y << 4 | z;
}
NOINLINE long x87(long double a, double b, float c) {
  long double sum, product;
  __asm__("fadd %%st(1), %%st" : "=t"(sum) : "0"(a), "u"(b));
  __asm__("fmul %2, %0; fmul %3, %0" : "=t"(product) : "0"(sum), "f"(b), "f"(c));
  __asm__("fld %1; fchs" : "=&t"(sum) : "f"(product));
  return sum;
}
NOINLINE long mmx(long a, long b) {
  typedef short V __attribute__((vector_size(8)));
  V x = (V)a;
  __asm__("paddw %1, %0" : "+y"(x) : "y"((V)b));
  a = (long)x;
  __asm__ volatile("emms" : "+m"(a));
  return a;
}
NOINLINE long without_frame_pointer(long x) {
  volatile long kept = x;
  __asm__ volatile("mov %0, %%rbp; lea 1(%%rbp), %0" : "+r"(x) : : "rbp");
  return x + kept;
}
NOINLINE long pair(long x) {
  unsigned __int128 product;
  __asm__("mulq %2" : "=A"(product) : "a"(x << 40), "r"(x << 30));
  __asm__("incq %%rdx" : "+A"(product));
  return product >> 64;
}
NOINLINE long vendor(void) {
  unsigned a, b, c, d;
  return __get_cpuid(0, &a, &b, &c, &d) ? b : 0;
}
NOINLINE int frame_moves(void) {
  int found;
  __asm__ volatile("mov %%rsp, %%rbx; sub $128, %%rsp; and $-16, %%rsp; call %P1; mov %%rbx, %%rsp"
                   : "=a"(found) : "X"(add), "D"(3), "S"(4) : "rbx", "memory");
  return found;
}
__attribute__((target("avx512f,avx512bw"))) NOINLINE long masks(long bits, int n) {
  typedef int V __attribute__((vector_size(64)));
  register V high __asm__("zmm20") = (V){0} + n;
  unsigned short equal;
  V sum = {1};
  __asm__("vpaddd %2, %0, %0 %{%1%}" : "+v"(sum) : "Yk"((unsigned short)bits), "v"(high));
  __asm__("vpcmpeqd %1, %2, %0" : "=k"(equal) : "v"(sum), "v"(high));
  __asm__("knotq %0, %0" : "+k"(bits));
  return bits ^ equal;
}

int main(int n, char **v) {
  char copy[6];
  SHOW(add(40, 2));
  SHOW(calls_back());
  SHOW(other_name(1L << 40, 1L << 30));
  SHOW(length_of(memcpy(copy, greeting, 5 + n)));
  SHOW(++shared_count);
  SHOW(seventh(n, 2, 3, 4, 5, 6, 70));
  SHOW(symbols());
  SHOW(macros(n));
  SHOW(recorded());
  SHOW(out_of_line(-5 * n) + out_of_line(7));
  SHOW(jumps(0x2d * n));
  SHOW(many_in_memory(table, table + 2));
  SHOW(shared_registers(n, 2, 3));
  SHOW(x87(n, 2, 5));
  SHOW(mmx(0x1ffff * n, 0x20001));
  SHOW(without_frame_pointer(n));
  SHOW(pair(n));
  SHOW(vendor());
  SHOW(frame_moves());
  if (__builtin_cpu_supports("avx512bw")) SHOW(masks(0xf1, 3 * n));
}
