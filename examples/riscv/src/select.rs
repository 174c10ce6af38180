//! The selector's rules. Within an opcode, the first that matches fires.

use crate::abi::{self, Lp64d};
use crate::frame::STACK;
use crate::instructions::*;
use gisel::FloatPredicate as F;
use gisel::IntPredicate::*;
use gisel::dsl::ty;
use gisel::generic::*;
use gisel::native::calls;
use gisel::native::guards::{alignment, is_near};
use gisel::{Address, Base, Selector, Type, Value, select};

select! {
    pub static RULES;

    /// The whole register, with the sign of the value above it. That keeps the unsigned order too.
    shared fn signed -> Value {
        x: i64 | ptr => x;
        x @ (const _) => x;
        x: i32 => Sextw(x);
        x => Srai(Slli(x, spare(ty(x))), spare(ty(x)));
    }

    shared fn address -> Address {
        (G_FRAME_INDEX slot) if alignment(slot) <= STACK.align as i32 => Address::new(Base::Slot(slot));
        (G_PTR_ADD p (const n: i16)) => address(p).plus(n.into());
        p => Address::new(Base::Value(p));
    }

    // Integers.
    (G_CONSTANT bits) => Li(bits.small().unwrap_or(0));
    for (OP, Op) in [(G_ADD, Add), (G_PTR_ADD, Add), (G_AND, And), (G_OR, Or), (G_XOR, Xor)] {
        (OP a (const n @ -2048..2048)) => Op~i(a, n);
        (OP a b) => Op(a, b);
    }
    for (OP, Op) in [(G_SUB, Sub), (G_MUL, Mul), (G_SMULH, Mulh), (G_UMULH, Mulhu)] {
        (OP a b) => Op(a, b);
    }
    for (OP, Op) in [(G_SHL, Sll), (G_LSHR, Srl), (G_ASHR, Sra)] {
        (OP a (const n @ 0..32)): i32 => Op~iw(a, n);
        (OP a (const n @ 0..64)): i64 => Op~i(a, n);
    }
    for (OP, Op) in [
        (G_SHL, Sll), (G_LSHR, Srl), (G_ASHR, Sra), (G_SDIV, Div), (G_UDIV, Divu), (G_SREM, Rem), (G_UREM, Remu),
    ] {
        (OP a b): i32 => Op~w(a, b);
        (OP a b) => Op(a, b);
    }
    (G_ICMP Eq a b) => Seqz(Xor(signed(a), signed(b)));
    (G_ICMP Ne a b) => Snez(Xor(signed(a), signed(b)));
    for (Op, Below, Above, AtLeast, AtMost) in [(Less, Slt, Sgt, Sge, Sle), (LessUnsigned, Ult, Ugt, Uge, Ule)] {
        (G_ICMP Below a b) => Op(signed(a), signed(b));
        (G_ICMP Above a b) => Op(signed(b), signed(a));
        (G_ICMP AtLeast a b) => Xori(Op(signed(a), signed(b)), 1);
        (G_ICMP AtMost a b) => Xori(Op(signed(b), signed(a)), 1);
    }
    (G_SELECT c yes no): f32 | f64 => Fchoose(no, yes, Andi(c, 1));
    (G_SELECT c yes no) => Choose(no, yes, Andi(c, 1));

    // Extensions, loads and stores.
    for (ty, Signed, Unsigned) in [(i8, Lb, Lbu), (i16, Lh, Lhu), (i32, Lw, Lwu)] {
        (G_SEXT (G_LOAD p _): ty) => Signed(address(p));
        (G_ZEXT (G_LOAD p _): ty) => Unsigned(address(p));
    }
    (G_SEXT a) => signed(a);
    (G_ZEXT a: i1 | i8) => Andi(a, (1 << ty(a).bits()) - 1);
    (G_ZEXT a) => Srli(Slli(a, spare(ty(a))), spare(ty(a)));
    for OP in [G_TRUNC, G_ANYEXT, G_PTRTOINT, G_INTTOPTR, G_FREEZE] {
        (OP a) => a;
    }
    (G_LOAD p _): i1 => Lbu(address(p));
    (G_STORE a: i1 p _) => Sb(address(p), Andi(a, 1));
    for (ty, Load, Store) in [
        (i8, Lb, Sb), (i16, Lh, Sh), (i32, Lw, Sw), (i64 | ptr, Ld, Sd), (f32, FloadS, FstoreS), (f64, FloadD, FstoreD),
    ] {
        (G_LOAD p _): ty => Load(address(p));
        (G_STORE a: ty p _) => Store(address(p), a);
    }
    (G_FENCE _) => Fence();

    // Addresses.
    (G_FRAME_INDEX slot) if alignment(slot) <= STACK.align as i32 => La(Address::new(Base::Slot(slot)));
    (G_FRAME_INDEX slot) =>
        And(La(Address::new(Base::Slot(slot)).plus(alignment(slot) - 1)), Li((-alignment(slot)).into()));
    (G_GLOBAL_VALUE symbol 0) if is_near(symbol) => La(Address::new(Base::Symbol(symbol)));
    (G_GLOBAL_VALUE symbol 0) => LoadGot(symbol);
    (G_GLOBAL_VALUE symbol offset) => Add(LoadGot(symbol), Li(offset));
    (G_EXTERNAL_SYMBOL name) => LoadGotExternal(name);
    (G_THREAD_LOCAL symbol) => ThreadLocal(symbol);

    // Floats.
    for (P, float, int) in [(S, f32, i32), (D, f64, i64)] {
        (G_FCONSTANT bits): float => FromBits~P(Li(bits.small().unwrap_or(0)));
        (G_IMPLICIT_DEF): float => FromBits~P(Li(0));
        (G_BITCAST a: int): float => FromBits~P(a);
        (G_BITCAST a: float): int => ToBits~P(a);
        for (OP, Op) in [
            (G_FADD, Fadd), (G_FSUB, Fsub), (G_FMUL, Fmul), (G_FDIV, Fdiv), (G_FMINNUM, Fmin), (G_FMAXNUM, Fmax),
            (G_FCOPYSIGN, Fsgnj),
        ] {
            (OP a b): float => Op~P(a, b);
        }
        (G_FNEG a): float => Fsgnjn~P(a, a);
        (G_FABS a): float => Fsgnjx~P(a, a);
        (G_FSQRT a): float => Fsqrt~P(a);
        (G_FMA a b c): float => Fmadd~P(a, b, c);
        (G_FMULADD a b c): float => Fmadd~P(a, b, c);

        // `fclass` has the same ten classes, with the NaNs last.
        (G_IS_FPCLASS x: float mask) => Snez(Andi(Fclass~P(x), i64::from(mask.bits() >> 2 | (mask.bits() & 3) << 8)));

        for (Int, ty) in [(W, i32), (L, i64)] {
            (G_SITOFP a: ty): float => From~Int~P(a);
            (G_UITOFP a: ty): float => From~Int~u~P(a);
            (G_FPTOSI a: float): ty => To~Int~P(a);
            (G_FPTOUI a: float): ty => To~Int~u~P(a);
        }
        for OP in [G_FCMP, G_FCMPS] {
            for (Ordered, Opposite, test) in [
                (Oeq, Une, Feq~P(a, b)), (Olt, Uge, Flt~P(a, b)), (Ole, Ugt, Fle~P(a, b)), (Ogt, Ule, Flt~P(b, a)),
                (Oge, Ult, Fle~P(b, a)), (One, Ueq, Or(Flt~P(a, b), Flt~P(b, a))),
                (Ord, Uno, And(Feq~P(a, a), Feq~P(b, b))),
            ] {
                (OP F::Ordered a: float b) => test;
                (OP F::Opposite a: float b) => Xori(test, 1);
            }
        }
    }
    for OP in [G_FCMP, G_FCMPS] {
        (OP p @ {F::False | F::True} _ _) => Li((p == F::True).into());
    }
    (G_FPEXT a) => Widen(a);
    (G_FPTRUNC a) => Narrow(a);
    (G_BITCAST a) => a;
    (G_IMPLICIT_DEF) => Li(0);

    // Control.
    (G_BR to) => J(to);
    (G_BRCOND (G_ICMP p a (const 0)) yes no) => BranchOnZero(p, signed(a), yes, no);
    (G_BRCOND (G_ICMP p a b) yes no) => Branch(p, signed(a), signed(b), yes, no);
    (G_BRCOND c yes no) => BranchOnZero(Ne, Andi(c, 1), yes, no);
    (G_BRJT index table) => JumpTable(index, table);
    (G_BRINDIRECT p targets) => Jr(p, targets);
    (G_UNREACHABLE) => Unreachable();
    (G_TRAP) => Unimp();
    (G_DEBUGTRAP) => Ebreak();
    (G_LANDINGPAD personality) => LandingPad(personality);
    (G_TYPE_ID symbol) => TypeNumber(symbol);
    (G_DYN_STACKALLOC size align) => Allocate(size, align);
    (G_STACKSAVE) => GetStack();
    (G_STACKRESTORE state) => SetStack(state);
    (G_ENTRY) => custom(calls::entry::<Lp64d>());
    (G_CALL callee _) => custom(calls::call::<Lp64d>(callee));
    (G_RETURN _) => custom(calls::ret::<Lp64d>());
    (G_VASTART list) => custom(abi::start_list(list));
}

/// How many bits of a register are above a value of `ty`.
fn spare(_: &Selector, ty: Type) -> i64 {
    (64 - ty.bits()).into()
}
