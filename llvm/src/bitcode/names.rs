//! The names that the numbers in records stand for. The translator and its table go by names.

use crate::translate::function::Convention;
use gisel::{AtomicOp, Flags, Location, Ordering, Result};
use std::sync::LazyLock;

/// The attributes, from number 1 on.
const ATTRIBUTES: &str = "\
    align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture noduplicate \
    noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned \
    returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory \
    uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null \
    convergent safestack argmemonly swiftself swifterror norecurse inaccessiblememonly \
    inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check \
    optforfuzzing shadowcallstack speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag \
    preallocated nomerge null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range \
    swiftasync nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign \
    allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable \
    sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures \
    dead_on_return sanitize_alloc_token nocreateundeforpoison";

pub fn attribute(number: u64) -> Option<&'static [u8]> {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| ATTRIBUTES.split(' ').collect());
    NAMES.get(number.checked_sub(1)? as usize).map(|name| name.as_bytes())
}

#[inline]
pub fn convention(number: u64, at: Location) -> Result<Convention> {
    let name = match number {
        0 => return Ok(Convention::default()),
        8 => "fastcc",
        9 => "coldcc",
        10 => "ghccc",
        13 => "anyregcc",
        14 => "preserve_mostcc",
        15 => "preserve_allcc",
        16 => "swiftcc",
        17 => "cxx_fast_tlscc",
        18 => "tailcc",
        19 => "cfguard_checkcc",
        20 => "swifttailcc",
        21 => "preserve_nonecc",
        64 => "x86_stdcallcc",
        65 => "x86_fastcallcc",
        70 => "x86_thiscallcc",
        75 => "spir_func",
        76 => "spir_kernel",
        77 => "intel_ocl_bicc",
        78 => "x86_64_sysvcc",
        79 => "win64cc",
        80 => "x86_vectorcallcc",
        83 => "x86_intrcc",
        92 => "x86_regcallcc",
        97 => "aarch64_vector_pcs",
        98 => "aarch64_sve_vector_pcs",
        107 => "graalcc",
        _ => &format!("cc{number}"),
    };
    Convention::named(name.as_bytes(), at)
}

/// The operations on two integers, and on two floats.
pub const INTEGER_OPERATIONS: [&str; 13] =
    ["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"];
pub const FLOAT_OPERATIONS: [&str; 7] = ["fadd", "fsub", "fmul", "", "fdiv", "", "frem"];

pub const CASTS: [&str; 14] = [
    "trunc",
    "zext",
    "sext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "fptrunc",
    "fpext",
    "ptrtoint",
    "inttoptr",
    "bitcast",
    "addrspacecast",
    "ptrtoaddr",
];

/// The number of the first comparison of integers. Those of floats start at 0.
pub const FIRST_INTEGER_PREDICATE: u64 = 32;

pub const ATOMIC_OPERATIONS: [AtomicOp; 21] = {
    use AtomicOp::*;
    [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, Umax, Umin, Fadd, Fsub, Fmax, Fmin, UincWrap, UdecWrap, UsubCond,
        UsubSat, Fmaximum, Fminimum,
    ]
};

/// The orderings, from number 1 on, which is `unordered`.
pub const ORDERINGS: [Ordering; 6] =
    [Ordering::Relaxed, Ordering::Relaxed, Ordering::Acquire, Ordering::Release, Ordering::AcqRel, Ordering::SeqCst];

/// The flags of fast math, and those of integers that wrap, from the lowest bit.
pub const FAST_MATH: [Flags; 8] =
    [Flags::FAST, Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN, Flags::REASSOC];
pub const WRAPPING: [Flags; 2] = [Flags::NUW, Flags::NSW];

/// Those of `meanings` whose `bits` are set.
#[inline]
pub fn flags(bits: u64, meanings: &[Flags]) -> Flags {
    if bits == 0 {
        return Flags::empty();
    }
    (0..).zip(meanings).filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, &flag)| flag).collect()
}
