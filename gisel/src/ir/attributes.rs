//! What a function or a module asks of its code, beyond what its instructions compute.

use crate::{Align, Flags, enumeration};
use bitflags::bitflags;

bitflags! {
    /// What is true of a whole function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u32 {
        /// It takes a variable number of arguments.
        const VARIADIC = 1;
        /// It may read the FP exception flags or change the rounding mode.
        const STRICTFP = 1 << 1;
        /// It may run in a mode that reads subnormal inputs as zero.
        const DAZ = 1 << 2;
        /// It calls something that returns twice, such as `setjmp`.
        const SETJMP = 1 << 3;
        /// Its frame is in the chain of frame pointers.
        const FRAME_POINTER = 1 << 4;
        /// It checks a canary before it returns.
        const STACK_PROTECTOR = 1 << 5;
        /// It gives back all the general registers that it can, as LLVM's `preserve_mostcc` does.
        const PRESERVE_MOST = 1 << 6;
        /// It gives back the vector registers too, as LLVM's `preserve_allcc` does.
        const PRESERVE_ALL = 1 << 7;
        /// It gives back the registers that LLVM's `coldcc` does.
        const COLDCC = 1 << 8;
        /// It gives back every register that holds no result.
        const NO_CALLER_SAVED = 1 << 9;
        /// It uses float and vector registers only for values of those types.
        const NOIMPLICITFLOAT = 1 << 10;
        /// Its switches make no indirect jumps.
        const NO_JUMP_TABLES = 1 << 11;
        /// It keeps nothing below the stack pointer.
        const NOREDZONE = 1 << 12;
        /// It aligns the stack itself, since its caller may not have.
        const REALIGN = 1 << 13;
        /// It touches each page as the stack grows, so that it cannot skip a guard page.
        const PROBED = 1 << 14;
        /// No tracked indirect call reaches it, so [`Protections::BRANCHES`] needs no mark at its entry.
        const UNTRACKED = 1 << 15;
        /// It returns by jumping to the platform's return thunk.
        const RETURN_THUNK = 1 << 16;
        /// It calls `__fentry__` ahead of its prologue.
        const FENTRY = 1 << 17;
        /// Its first instruction is long enough to be overwritten by a short jump.
        const HOTPATCH = 1 << 18;
        /// It calls the routines of the platform's libraries with no lazy binding.
        const NOPLT = 1 << 19;
        /// Its machine instructions have their relaxed encodings, where their rows declare one. Selection sets this.
        const RELAXED = 1 << 20;
        /// It is its assembly and nothing else: it has no frame, and saves no register.
        const NAKED = 1 << 21;
        /// It has Microsoft's convention for x86-64, which C calls `ms_abi`.
        const WIN64 = 1 << 22;
        /// It gives back no register but the frame pointer, as LLVM's `preserve_nonecc` does.
        const PRESERVE_NONE = 1 << 23;
        /// It has pointers into address spaces that stand for segments. The target makes them plain ahead of all stages.
        const SEGMENTS = 1 << 24;
        /// It removes its own stack arguments, as LLVM's `tailcc` does, so it can make a tail call of any other that does.
        const TAILCC = 1 << 25;
        /// Some of its calls have roots. Compiling sets this.
        const STACK_MAPS = 1 << 26;
        /// Its canary is only for its slots and allocations, so it needs none once those are gone.
        const PROTECTS_SLOTS = 1 << 27;
        /// The optimizer turns none of its calls into a jump.
        const KEEPS_FRAME = 1 << 28;
        /// Another optimizer has seen it, so `-O2` runs only the combiner, unless it is told which passes to run.
        const OPTIMIZED = 1 << 29;
        /// It gets only the combiner in any case, and is never inlined.
        const OPTNONE = 1 << 30;
    }
}

/// The attributes that callers must know of, each with the flag that says so on a call.
const CALL_FLAGS: [(Attributes, Flags); 4] = [
    (Attributes::VARIADIC, Flags::VARIADIC),
    (Attributes::WIN64, Flags::WIN64),
    (Attributes::PRESERVE_NONE, Flags::PRESERVE_NONE),
    (Attributes::TAILCC, Flags::TAILCC),
];

impl Attributes {
    /// Those that only the target can carry out, and that it must [accept](crate::native::NativeTarget::accept).
    pub const REQUESTS: Attributes = Attributes::PRESERVE_ALL
        .union(Attributes::COLDCC)
        .union(Attributes::NO_CALLER_SAVED)
        .union(Attributes::NOREDZONE)
        .union(Attributes::REALIGN)
        .union(Attributes::PROBED)
        .union(Attributes::RETURN_THUNK)
        .union(Attributes::FENTRY)
        .union(Attributes::HOTPATCH)
        .union(Attributes::NAKED)
        .union(Attributes::WIN64)
        .union(Attributes::PRESERVE_NONE)
        .union(Attributes::TAILCC);

    /// The flags that a call of a function with these attributes needs. To a caller, a convention that only gives back
    /// more registers is the usual one.
    #[inline]
    pub fn call_flags(self) -> Flags {
        let pairs = CALL_FLAGS.iter().filter(|pair| self.contains(pair.0));
        pairs.fold(Flags::empty(), |all, pair| all | pair.1)
    }

    /// The way back from [`Attributes::call_flags`].
    pub fn of_callee(flags: Flags) -> Attributes {
        let pairs = CALL_FLAGS.iter().filter(|pair| flags.contains(pair.1));
        pairs.fold(Attributes::empty(), |all, pair| all | pair.0)
    }
}

bitflags! {
    /// What the optimizer is told of a symbol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// The function is inlined whatever its size.
        const ALWAYSINLINE = 1;
        /// It is never inlined.
        const NOINLINE = 1 << 1;
        /// It is inlined up to a larger size than others.
        const INLINEHINT = 1 << 2;
        /// A call of it seldom runs.
        const COLD = 1 << 3;
        /// No exception leaves it.
        const NOUNWIND = 1 << 4;
        /// It writes no memory that its caller can see.
        const READONLY = 1 << 5;
        /// Every definition that could take the place of this one means the same.
        const ODR = 1 << 6;
        /// Each module that needs it has a definition, so this one may go if nothing here refers to it.
        const DISCARDABLE = 1 << 7;
        /// Something that the optimizer cannot see may refer to it, or change it.
        const USED = 1 << 8;
        /// It is imported, and the [`Program`](crate::Program) may have a copy of its body for inlining.
        const AVAILABLE = 1 << 9;
    }
}

bitflags! {
    /// What the optimizer may do throughout a module.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Liberties: u8 {
        /// It may rely on the definition of an external symbol, although another shared object could replace that.
        const OWN_DEFINITIONS = 1;
        /// It may turn a call that a return follows into a jump.
        const TAIL_CALLS = 1 << 1;
    }
}

bitflags! {
    /// The checks of control flow that a whole module is ready for, and that its object file announces.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Protections: u8 {
        /// Every target of an indirect branch is marked.
        const BRANCHES = 1;
        /// Calls and returns pair up, as a shadow stack needs.
        const RETURNS = 1 << 1;
    }
}

bitflags! {
    /// Which of the registers that a function may overwrite are cleared when it returns.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ZeroedRegisters: u8 {
        /// The general registers.
        const GENERAL = 1;
        /// All the others.
        const FLOAT = 1 << 1;
        /// Of those, only the ones that the function uses.
        const USED = 1 << 2;
        /// Of those, only the ones that can hold arguments.
        const ARGUMENTS = 1 << 3;
    }
}

enumeration! {
    /// How code reaches a thread-local variable, from the most general way to the fastest.
    TlsModel { GeneralDynamic, LocalDynamic, InitialExec, LocalExec }
}

/// Where the value of a stack canary comes from. What is `None` is as the platform has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackGuard {
    /// Whether it is a global variable, and not a word of each thread.
    pub is_global: bool,
    /// The register that the thread's word is measured from.
    pub register: Option<Box<str>>,
    /// The distance from there.
    pub offset: Option<i32>,
    /// The symbol that stands for the variable, or for that distance.
    pub symbol: Option<Box<str>>,
}

/// The requests of a function that have a value. Few functions have any, so they are kept apart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The alignment of the stack at calls, in place of the ABI's.
    pub stack_align: Option<Align>,
    /// The size of the stack's guard region, in place of one page.
    pub probe_size: Option<u32>,
    /// The source of its canary.
    pub guard: StackGuard,
    /// The registers that it clears when it returns.
    pub zeroed: ZeroedRegisters,
    /// How many no-operations stand ahead of its entry, for a tracer to overwrite.
    pub prefix_nops: u16,
    /// How many follow its entry.
    pub entry_nops: u16,
    /// The section that lists where those start, in place of `__patchable_function_entries`.
    pub patch_section: Option<Box<[u8]>>,
    /// The bytes right ahead of its entry, such as the type that a sanitizer checks at indirect calls.
    pub prefix: Box<[u8]>,
}
