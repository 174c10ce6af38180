//! What is legal. The first step that applies decides, and an opcode that none fits takes its declared default.

use gisel::generic::*;
use gisel::lower::divide;
use gisel::native::calls;
use gisel::{Builder, Inst, Query, Type, Value, emit, legalize};

legalize! {
    pub static RULES;

    // Integers. An operation whose low bits only depend on low bits needs no widening.
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_ICMP => legal;
    G_SDIV | G_UDIV | G_SREM | G_UREM => custom(divide::by_constant) for i32 | i64 if divide::has_constant_divisor();
    G_SHL | G_LSHR | G_ASHR | G_SDIV | G_UDIV | G_SREM | G_UREM => legal(i32 | i64);
    G_UMULH | G_SMULH => legal(i64);
    G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_ICMP | G_SHL | G_LSHR | G_ASHR | G_CTPOP | G_CTLZ | G_CTTZ
        | G_BSWAP | G_BITREVERSE => widen(i32, i64), narrow(i64);
    G_SELECT | G_TRUNC | G_ANYEXT | G_ZEXT | G_SEXT | G_PTRTOINT | G_INTTOPTR | G_BITCAST => legal;

    // Floats. The math library and libgcc serve the rest, and all of f128.
    G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FSQRT | G_FMA | G_FMULADD | G_FNEG | G_FABS | G_FCOPYSIGN | G_IS_FPCLASS
        | G_FMINNUM | G_FMAXNUM | G_FPEXT | G_FPTRUNC => legal;
    G_SITOFP | G_UITOFP => legal((_, i32 | i64));
    G_FPTOSI | G_FPTOUI => legal(i32 | i64);
    // `feq` is quiet and `flt` signals, whatever the opcode asks for.
    G_FCMP | G_FCMPS => unsupported(f32 | f64) if is_strict(), legal;

    // Memory and control. With no A extension, atomic operations call libatomic.
    G_LOAD | G_STORE | G_PTR_ADD | G_THREAD_LOCAL | G_FENCE | G_STACKSAVE | G_STACKRESTORE | G_VASTART => legal;
    G_DYN_STACKALLOC => legal(i64), widen(i64);
    G_CLEAR_CACHE => custom(flush_icache);
    G_VACOPY => custom(calls::copy_list::<8>);
    G_PHI | G_FREEZE | G_BR | G_BRCOND | G_BRJT | G_BRINDIRECT | G_UNREACHABLE | G_TRAP | G_DEBUGTRAP => legal;
    G_INVOKE | G_LANDINGPAD | G_CATCH | G_CATCH_ALL | G_FILTER | G_CLEANUP | G_TYPE_ID => legal;
    G_ENTRY | G_CALL | G_RETURN => pass(i64);
}

fn is_strict(query: &Query) -> bool {
    query.is_strict()
}

/// Only the kernel can flush the other harts. With no flags, it does so for every thread.
fn flush_icache(b: &mut Builder, inst: Inst, _: Type, _: &mut Vec<Value>) {
    let (start, end) = G_CLEAR_CACHE::operands(b.function(), inst, false);
    emit!(b, libcall("__riscv_flush_icache", &[start, end, int(Type::I64, 0)], &[]));
}
