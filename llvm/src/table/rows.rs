//! The rows. Their names come from the LangRef, `Attributes.td`, `FixedMetadataKinds.def` and what clang and rustc
//! write.

use super::{Part, harmless, honoured, implicit, refused};
use crate::translate::attributes::{Effect as A, Facts, FunctionAttributes as F, Hook, SectionKind};
use crate::translate::parameters::{Effect as P, ParameterAttributes};
use crate::translate::settings::Flag;
use crate::translate::shader::{self, Attached};
use crate::translate::special::{self, ListKind, Role};
use crate::translate::symbol::Property;
use crate::translate::{debug, metadata};
use gisel::{Attributes, PassingFlags, Protections, Traits};

const CLOSED: &str = "Any other keyword is an error.";
const OPTIMIZER: &str = "It only informs or steers LLVM's optimizer.";
const INSTRUMENTED: &str = "LLVM's optimizer does the instrumenting, so the checks are in the instructions.";
const LINK_TIME: &str = "It is for link-time optimization, which takes bitcode and not objects.";
const OTHER_TARGET: &str = "It has a meaning only on other targets or in other object formats.";
const FOREIGN_HARDENING: &str = "the hardening of another target";

pub static KEYWORDS: Part<A> = Part::new(
    "Keyword attributes of functions and calls",
    "attribute",
    CLOSED,
    &[
        honoured("strictfp", "The function keeps the order and the exceptions of its floats.", A::Fact(Facts::STRICT)),
        honoured(
            "returns_twice",
            "A caller keeps its values where `longjmp` finds them.",
            A::Fact(Facts::RETURNS_TWICE),
        ),
        honoured(
            "readnone, readonly",
            "Loads pass a call of the function. One of a math function sets no `errno`, and becomes its opcode.",
            A::Fact(Facts::PURE),
        ),
        honoured("memory", "If it writes nothing, it is treated as `readonly`.", A::Memory(F::memory)),
        honoured("nobuiltin", "The call stays a call.", A::Fact(Facts::NO_BUILTIN)),
        honoured(
            "ssp",
            "A frame with a buffer or a dynamic allocation has a canary.",
            A::Fact(Facts::PROTECTS_BUFFERS),
        ),
        honoured("sspstrong", "A frame with any slot has a canary.", A::Fact(Facts::PROTECTS_SLOTS)),
        honoured("sspreq", "The frame has a canary.", A::Sets(Attributes::STACK_PROTECTOR)),
        honoured("noredzone", "Nothing is kept below the stack pointer.", A::Sets(Attributes::NOREDZONE)),
        honoured("noimplicitfloat", "Copies and fills use no vector register.", A::Sets(Attributes::NOIMPLICITFLOAT)),
        honoured("alignstack", "The prologue aligns the stack.", A::Number(F::align_stack)),
        honoured(
            "nocf_check",
            "A function gets no `endbr64`, and an indirect call gets `notrack`.",
            A::Fact(Facts::UNTRACKED),
        ),
        honoured("fn_ret_thunk_extern", "Returns jump to `__x86_return_thunk`.", A::Sets(Attributes::RETURN_THUNK)),
        honoured("nonlazybind", "Calls go through the GOT, and not the PLT.", A::Fact(Facts::NONLAZYBIND)),
        honoured("cold", "The function goes to `.text.unlikely.`, and a call of it is unlikely.", A::Fact(Facts::COLD)),
        honoured("hot", "The function goes to `.text.hot.`.", A::Fact(Facts::HOT)),
        implicit("uwtable", "Every function has an unwind table that is right at each instruction."),
        honoured("nounwind", "An invoke of the function becomes a call.", A::Trait(Traits::NOUNWIND)),
        implicit("nomerge, convergent", "No pass merges calls, or moves one to other paths."),
        honoured(
            "noduplicate",
            "The optimizer passes over a function that makes the call.",
            A::Fact(Facts::NO_DUPLICATE),
        ),
        honoured(
            "alwaysinline",
            "At `-O2` the function is inlined at any size. On a call it is a hint that is not followed.",
            A::Trait(Traits::ALWAYSINLINE),
        ),
        honoured("inlinehint", "The function is inlined up to twice the usual size.", A::Trait(Traits::INLINEHINT)),
        honoured("noinline", "The function, or the one call that has it, is not inlined.", A::Trait(Traits::NOINLINE)),
        honoured(
            "optnone",
            "The optimizer passes over the function, unless the module is a debug build, in which all have this.",
            A::Fact(Facts::OPTNONE),
        ),
        honoured("nofree, nosync", "They show that LLVM has optimized the function.", A::Fact(Facts::OPTIMIZED)),
        harmless(
            "allockind, allocsize, argmemonly, builtin, inaccessiblemem_or_argmemonly, \
             inaccessiblememonly, mustprogress, nocallback, nocreateundeforpoison, nodivergencesource, \
             norecurse, noreturn, null_pointer_is_valid, speculatable, vscale_range, \
             willreturn, writeonly, coro_elide_safe, coro_only_destroy_when_complete",
            OPTIMIZER,
        ),
        harmless("minsize, optsize, optdebug, optforfuzzing", "It trades speed for something else, as `-O` does."),
        harmless("jumptable", "LLVM's code generator does nothing for it."),
        harmless(
            "sanitize_address, sanitize_alloc_token, sanitize_hwaddress, sanitize_memory, \
             sanitize_numerical_stability, sanitize_realtime, sanitize_realtime_blocking, sanitize_realtime_unsafe, \
             sanitize_thread, sanitize_type",
            INSTRUMENTED,
        ),
        harmless(
            "disable_sanitizer_instrumentation, noprofile, nosanitize_bounds, nosanitize_coverage, skipprofile",
            "It turns off an instrumentation that the optimizer does.",
        ),
        honoured("naked", "The function is its assembly, with no frame.", A::Sets(Attributes::NAKED)),
        refused("safestack", "a second stack for buffers"),
        refused("shadowcallstack", "a shadow call stack"),
        refused("sanitize_memtag", "tagged memory"),
        refused("speculative_load_hardening", "speculative load hardening"),
        refused("presplitcoroutine", "the optimizer's splitting of a coroutine"),
        refused("preallocated", "arguments that are built in place"),
        refused("hybrid_patchable", "an ARM64EC thunk"),
    ],
);

pub static STRINGS: Part<A> = Part::new(
    "Quoted attributes of functions, calls and variables",
    "attribute",
    "Front ends may make up others, which are harmless: LLVM's code generator does not read them either.",
    &[
        honoured(
            "target-features",
            "The features below choose the instructions and the convention.",
            A::String(F::features),
        ),
        honoured("target-cpu", "On x86-64 it gives the features of that CPU.", A::String(F::cpu)),
        honoured(
            "min-legal-vector-width",
            "Up to 256, it lets x86-64 leave the ZMM registers alone if the function prefers that.",
            A::String(F::needed_width),
        ),
        honoured(
            "prefer-vector-width",
            "It says whether the function prefers that. Otherwise its `target-cpu` decides.",
            A::String(F::preferred_width),
        ),
        honoured(
            "tune-cpu",
            "If it is not the `target-cpu`, that CPU's preference does not count.",
            A::String(F::tuning),
        ),
        honoured("use-soft-float", "It is the feature `+soft-float`.", A::String(F::soft_float)),
        honoured("denormal-fp-math, denormal-fp-math-f32", "Class tests stay right with DAZ.", A::String(F::denormals)),
        honoured("frame-pointer", "Any value but `none` keeps a frame pointer.", A::String(F::frame_pointer)),
        honoured("disable-tail-calls", "Only `musttail` calls become jumps.", A::Fact(Facts::KEEPS_FRAMES)),
        honoured(
            "no-builtins",
            "Calls stay calls. So they do with any `no-builtin-NAME`.",
            A::Fact(Facts::NO_BUILTINS),
        ),
        honoured("no-jump-tables", "Switches become comparisons.", A::Sets(Attributes::NO_JUMP_TABLES)),
        honoured("stackrealign", "The prologue aligns the stack.", A::Sets(Attributes::REALIGN)),
        honoured("stack-protector-buffer-size", "It is the size of a buffer for `ssp`.", A::Number(F::buffer_size)),
        honoured(
            "probe-stack",
            "`inline-asm` and `__rust_probestack` get probes in line. Any other routine is refused.",
            A::String(F::probe_stack),
        ),
        honoured("stack-probe-size", "It is the distance between probes.", A::Number(F::probe_size)),
        honoured("zero-call-used-regs", "Those registers are cleared ahead of each return.", A::String(F::zeroed)),
        honoured(
            "no_caller_saved_registers",
            "The function preserves every register.",
            A::Sets(Attributes::NO_CALLER_SAVED),
        ),
        honoured("fentry-call", "The function calls `__fentry__` ahead of its prologue.", A::Sets(Attributes::FENTRY)),
        honoured(
            "instrument-function-entry, instrument-function-entry-inlined",
            "The function starts with a call of `mcount` or of `__cyg_profile_func_enter`.",
            A::String(|all, name| all.hook(Hook::Entry, name)),
        ),
        honoured(
            "instrument-function-exit, instrument-function-exit-inlined",
            "The function calls `__cyg_profile_func_exit` ahead of each return.",
            A::String(|all, name| all.hook(Hook::Exit, name)),
        ),
        honoured("patchable-function-entry", "That many no-operations follow the entry.", A::Number(F::entry_nops)),
        honoured(
            "patchable-function-prefix",
            "That many no-operations come ahead of the entry.",
            A::Number(F::prefix_nops),
        ),
        honoured(
            "patchable-function-entry-section",
            "That section lists the places of the no-operations.",
            A::String(F::patch_section),
        ),
        honoured("patchable-function", "The first instruction has at least two bytes.", A::String(F::hotpatch)),
        honoured("trap-func-name", "The trap is a call of that function.", A::String(F::trap_function)),
        honoured("dontcall-error", "A call of the function is an error.", A::String(F::forbid_calls)),
        honoured(
            "implicit-section-name",
            "The function goes to that section.",
            A::String(|all, name| all.section(SectionKind::Code, name)),
        ),
        honoured(
            "bss-section",
            "Zeros go to that section.",
            A::String(|all, name| all.section(SectionKind::Zeros, name)),
        ),
        honoured(
            "data-section",
            "Variables go to that section.",
            A::String(|all, name| all.section(SectionKind::Variables, name)),
        ),
        honoured(
            "rodata-section",
            "Constants go to that section.",
            A::String(|all, name| all.section(SectionKind::Constants, name)),
        ),
        honoured(
            "relro-section",
            "Constants with addresses go to that section.",
            A::String(|all, name| all.section(SectionKind::Addresses, name)),
        ),
        implicit("indirect-tls-seg-refs", "Thread-local variables are never addressed through the segment."),
        honoured("hlsl.shader", "The function is an entry point of that stage.", A::String(F::shader_stage)),
        honoured("hlsl.numthreads", "It is the size of the entry point's workgroup.", A::String(F::threads)),
        honoured("hlsl.wavesize", "It is the number of lanes in the entry point's waves.", A::String(F::wave_size)),
        honoured(
            "enable-maximal-reconvergence",
            "The entry point asks for Vulkan's maximal reconvergence.",
            A::String(F::maximal_reconvergence),
        ),
        harmless("reciprocal-estimates, align-loops", "It only tunes speed."),
        harmless(
            "approx-func-fp-math, less-precise-fpmad, no-infs-fp-math, no-nans-fp-math, no-signed-zeros-fp-math, \
             no-trapping-math, unsafe-fp-math",
            "It allows less exact floats than the code has.",
        ),
        harmless("no-realign-stack, no-stack-arg-probe", "It allows leaving out what is never wrong to do."),
        harmless("dontcall-warn, warn-stack-size", "It asks for a warning, and changes no code."),
        harmless(
            "alloc-family, alloc-variant-zeroed, cfi-canonical-jump-table, hwasan-abi, inline-max-stacksize, \
             modular-format, no-inline-line-tables, no-prototype, nooutline, profile-sample-accurate, \
             sample-profile-suffix-elision-policy, thunk, uniform-work-group-size, use-sample-profile, \
             vector-function-abi-variant, hlsl.export",
            OPTIMIZER,
        ),
        harmless(
            "xray-ignore-loops, xray-log-args, xray-skip-entry, xray-skip-exit",
            "It only qualifies a request for XRay.",
        ),
        honoured(
            "function-instrument",
            "`xray-never` asks for nothing. `xray-always` is refused.",
            A::Only("xray-never"),
        ),
        refused("xray-instruction-threshold", "XRay's sleds"),
        refused("split-stack", "a segmented stack"),
        refused("no_callee_saved_registers", "a convention that preserves no register"),
        refused("mnop-mcount, mrecord-mcount", "the tracing of another target"),
        refused(
            "allow_direct_access_in_hot_patch_function, loader-replaceable, marked_for_windows_hot_patching",
            "patching by the Windows loader",
        ),
        honoured("sign-return-address", "`none` asks for nothing. Other values are refused.", A::Only("none")),
        honoured("branch-target-enforcement", "`false` asks for nothing. Other values are refused.", A::Only("false")),
        refused(
            "aarch64-jump-table-hardening, branch-protection-pauth-lr, guarded-control-stack, hw-shadow-stack, \
             ptrauth-auth-traps, ptrauth-calls, ptrauth-indirect-gotos, ptrauth-returns",
            FOREIGN_HARDENING,
        ),
        refused("interrupt, signal", "an interrupt handler"),
    ],
);

pub static PARAMETERS: Part<P> = Part::new(
    "Attributes of parameters and results",
    "attribute",
    CLOSED,
    &[
        honoured("signext", "The integer is extended with its sign.", P::Flag(PassingFlags::SIGNEXT)),
        honoured("zeroext", "The integer is extended with zeros.", P::Flag(PassingFlags::ZEROEXT)),
        honoured("sret", "The function also returns the pointer.", P::Flag(PassingFlags::SRET)),
        honoured("nest", "The value is in the register of the static chain.", P::Flag(PassingFlags::NEST)),
        honoured("byval", "The memory is copied to the stack.", P::Type(ParameterAttributes::by_value)),
        honoured("align", "It aligns the copy of a `byval` argument.", P::Align(ParameterAttributes::align)),
        honoured(
            "alignstack",
            "It aligns that copy, whatever `align` says.",
            P::Align(ParameterAttributes::align_stack),
        ),
        harmless("inreg, noext, byref", "It changes nothing in the System V convention."),
        honoured(
            "elementtype",
            "Inline assembly writes no more than this to an output, even if a wider input is tied to it.",
            P::AnyType(ParameterAttributes::point_to),
        ),
        harmless("immarg", "It repeats what the instruction shows."),
        harmless("nofpclass", "It is a promise of fast math, which never removes a class test."),
        harmless(
            "allocalign, allocptr, captures, dead_on_return, dead_on_unwind, dereferenceable, dereferenceable_or_null, \
             initializes, noalias, nocapture, nofree, nonnull, noundef, range, readnone, readonly, returned, writable, \
             writeonly",
            OPTIMIZER,
        ),
        refused("inalloca, preallocated", "arguments that are built in place"),
        refused("swiftasync, swifterror, swiftself", "Swift's convention"),
    ],
);

pub static CONVENTIONS: Part<Attributes> = Part::new(
    "Calling conventions",
    "calling convention",
    "Any other convention is an error.",
    &[
        implicit("ccc, fastcc, x86_64_sysvcc", "It is the System V convention."),
        honoured("coldcc", "The function preserves all registers but `rax` and its results.", Attributes::COLDCC),
        honoured(
            "preserve_mostcc",
            "The function preserves the general registers but `r11` and its results.",
            Attributes::PRESERVE_MOST,
        ),
        honoured("preserve_allcc", "The function preserves the vector registers as well.", Attributes::PRESERVE_ALL),
        honoured(
            "preserve_nonecc",
            "The function preserves only `rbp`, and takes up to twelve integers in registers.",
            Attributes::PRESERVE_NONE,
        ),
        honoured(
            "tailcc",
            "The function removes its own stack arguments, so its tail calls may have any others.",
            Attributes::TAILCC,
        ),
        honoured("win64cc", "It is Microsoft's convention, which C calls `ms_abi`.", Attributes::WIN64),
        implicit("spir_func, spir_kernel", "It is a function or a kernel of OpenCL."),
        refused(
            "anyregcc, cfguard_checkcc, cxx_fast_tlscc, ghccc, graalcc, hhvmcc, intel_ocl_bicc, swiftcc, \
             swifttailcc, webkit_jscc, x86_fastcallcc, x86_intrcc, x86_regcallcc, x86_stdcallcc, \
             x86_thiscallcc, x86_vectorcallcc",
            "a convention of another language or platform",
        ),
    ],
);

pub static PROPERTIES: Part<Property> = Part::new(
    "Properties of symbols",
    "property",
    CLOSED,
    &[
        implicit(
            "external, extern_weak, internal, private, weak, weak_odr, linkonce, linkonce_odr, common, \
             available_externally, default, hidden, protected, dso_local, dso_preemptable",
            "They give the binding and the visibility, and say what may be inlined and what may be left out.",
        ),
        implicit(
            "thread_local",
            "`initialexec` and `localexec` get their own sequences. The others get the general one.",
        ),
        honoured("align", "The symbol is aligned.", Property::Align),
        honoured(
            "section",
            "It goes to that section, whose type and flags follow from its name and contents.",
            Property::Section,
        ),
        honoured(
            "comdat",
            "Its section is in that group. ELF has only `any` and `nodeduplicate`. With the other kinds the linker keeps the first copy, and fails if those of a variable differ in size.",
            Property::Comdat,
        ),
        honoured(
            "code_model",
            "A `large` variable goes to a large section, and is reached through the GOT.",
            Property::CodeModel,
        ),
        honoured(
            "addrspace",
            "The shader targets read it. On x86-64, any use of such a pointer is refused.",
            Property::AddressSpace,
        ),
        implicit("personality", "It is the routine of the function's landing pads."),
        harmless("unnamed_addr", "It allows equal constants to share an address, which they need not."),
        honoured("local_unnamed_addr", "It shows that LLVM has optimized the function.", Property::LocalAddress),
        implicit("externally_initialized", "No load is folded from its initializer."),
        harmless("dllimport, dllexport", OTHER_TARGET),
        harmless("no_sanitize_address, no_sanitize_hwaddress, sanitize_address_dyninit", INSTRUMENTED),
        refused("sanitize_memtag", "tagged memory"),
        refused("partition", "a partition of the program"),
        refused("gc", "a garbage collector"),
        refused("prefix, prologue", "data around a function's entry"),
    ],
);

pub static BUNDLES: Part<()> = Part::new(
    "Operand bundles",
    "operand bundle",
    "Any other bundle is refused, unless it is on `llvm.assume`, where it only informs the optimizer.",
    &[
        implicit("convergencectrl", "The shader targets keep the convergence of the call."),
        refused("kcfi", "a check of the callee's type"),
        refused("cfguardtarget, ptrauth", FOREIGN_HARDENING),
        refused("deopt, gc-live, gc-transition", "a statepoint"),
        refused("funclet", "Windows exception handling"),
    ],
);

pub static FLAGS: Part<Flag> = Part::new(
    "Module flags",
    "module flag",
    "A flag whose value is 0 asks for nothing. Front ends may make up others, which are harmless: LLVM's code \
     generator does not read them either.",
    &[
        honoured(
            "cf-protection-branch",
            "The targets of indirect branches get `endbr64`, and the object's note says IBT.",
            Flag::Protects(Protections::BRANCHES),
        ),
        honoured("cf-protection-return", "The object's note says SHSTK.", Flag::Protects(Protections::RETURNS)),
        honoured("indirect_branch_cs_prefix", "Branches to thunks have a `cs` prefix.", Flag::CsPrefix),
        honoured("RtLibUseGOT", "Calls of library routines go through the GOT.", Flag::NoPlt),
        honoured(
            "Code Model",
            "`medium` puts large data in large sections. `large` reaches every symbol through the GOT, which like the \
             unwind tables stays within 2 GiB of the code. `kernel` needs no GOT, and has its canary in `gs`.",
            Flag::CodeModel,
        ),
        honoured("Large Data Threshold", "It is the size of large data.", Flag::LargeData),
        honoured("override-stack-alignment", "It is the alignment of the stack at calls.", Flag::StackAlign),
        honoured("stack-protector-guard", "The canary comes from the thread or from a variable.", Flag::Guard),
        honoured("stack-protector-guard-reg", "It comes from `fs` or `gs`.", Flag::GuardRegister),
        honoured("stack-protector-guard-offset", "It lies at that offset.", Flag::GuardOffset),
        honoured("stack-protector-guard-symbol", "It lies at that symbol.", Flag::GuardSymbol),
        harmless(
            "PIC Level, PIE Level, direct-access-external-data",
            "The code is position-independent, and the linker relaxes the accesses that need not be.",
        ),
        honoured("SemanticInterposition", "No function that could be replaced is inlined.", Flag::Interposition),
        harmless(
            "frame-pointer, function_return_thunk_extern, probe-stack, stack-probe-size, uwtable",
            "It is the default for functions that the optimizer adds, and each function has its own attribute.",
        ),
        harmless("SkipRaxSetup", "It allows leaving out what is never wrong to do."),
        harmless("CG Profile, ProfileSummary, CSProfileSummary", "It only suggests an order for the code."),
        honoured(
            "Debug Info Version",
            "Debug information of version 3 becomes DWARF. LLVM drops any other too.",
            Flag::DebugVersion,
        ),
        honoured("Dwarf Version", "It picks version 5, or else version 4.", Flag::DwarfVersion),
        honoured("DWARF64", "The offsets in DWARF have 64 bits.", Flag::Dwarf64),
        implicit("debug-info-assignment-tracking", "A variable is in memory for as long as its stores are in place."),
        harmless("CodeView, CodeViewGHash", OTHER_TARGET),
        harmless(
            "CFI Canonical Jump Tables, Cross-DSO CFI, EnableSplitLTOUnit, LTOPostLink, ThinLTO, UnifiedLTO, \
             Unique Source File Identifier, Virtual Function Elim, cfi-normalize-integers",
            LINK_TIME,
        ),
        harmless(
            "EnableValueProfiling, MemProfProfileFilename, alloc-token-extended, alloc-token-fast-abi, \
             alloc-token-max, alloc-token-mode, nosanitize_address, nosanitize_dataflow, nosanitize_hwaddress, \
             nosanitize_memory, nosanitize_thread",
            INSTRUMENTED,
        ),
        harmless(
            "MaxTLSAlign, StrictVTablePointers, StrictVTablePointersRequirement, openmp, openmp-device, wchar_size",
            OPTIMIZER,
        ),
        harmless(
            "NumRegisterParameters, SDK Version, min_enum_size, ms-kernel, target-abi, eh-asynch, \
             import-call-optimization, winx64-eh-unwindv2",
            OTHER_TARGET,
        ),
        harmless(
            "dx.allresourcesbound, dx.disable_optimizations, dx.nativelowprec, dx.resmayalias",
            "A shader's flags follow from its code, and make no promise that it does not.",
        ),
        harmless("kcfi-arity, kcfi-hash, kcfi-offset", "It only qualifies `kcfi`."),
        refused("kcfi", "the kernel's checks of indirect calls"),
        refused("Objective-C Image Info Section", "the image information of Objective-C"),
        refused(
            "branch-target-enforcement, branch-protection-pauth-lr, cfguard, ehcontguard, guarded-control-stack, \
             ptrauth-elf-got, ptrauth-sign-personality, sign-return-address",
            FOREIGN_HARDENING,
        ),
    ],
);

pub static KINDS: Part<metadata::Effect> = Part::new(
    "Kinds of metadata",
    "metadata",
    "Front ends may make up others, which are harmless: LLVM's code generator does not read them either.",
    &[
        implicit("prof", "Lopsided branch weights steer the layout of blocks."),
        honoured("associated", "The section is kept and dropped with that of the other symbol.", metadata::associated),
        honoured("exclude", "The linker leaves the section out.", metadata::exclude),
        honoured("func_sanitize", "The function's type stands ahead of its entry.", metadata::func_sanitize),
        honoured("section_prefix", "A function goes to `.text.hot.` or its like.", metadata::section_prefix),
        honoured(
            "spirv.Decorations",
            "It gives the place of a shader's input or output. Anywhere but on a variable it is refused.",
            shader::decorations,
        ),
        honoured("reqd_work_group_size", "It is the size of the kernel's workgroup.", |translator, _, id, node| {
            translator.attach(id, Attached::Threads, node)
        }),
        honoured(
            "work_group_size_hint",
            "It is the likely size of the kernel's workgroup.",
            |translator, _, id, node| translator.attach(id, Attached::ThreadsHint, node),
        ),
        honoured("vec_type_hint", "It is the type that the kernel mostly works in.", |translator, _, id, node| {
            translator.attach(id, Attached::VectorHint, node)
        }),
        honoured(
            "intel_reqd_sub_group_size",
            "It is the size of the kernel's subgroups.",
            |translator, _, id, node| translator.attach(id, Attached::WaveSize, node),
        ),
        honoured("dbg", "It describes a function, a variable or an instruction to a debugger.", debug::attach),
        implicit("DIAssignID", "It says that the store of an assignment is still in place."),
        harmless("heapallocsite", OTHER_TARGET),
        harmless("srcloc", "It only serves the front end's messages."),
        harmless("absolute_symbol", "The address of an import is loaded from the GOT, so it may be any number."),
        harmless("nontemporal, unpredictable, make.implicit, hlsl.controlflow.hint", "It is a hint about speed."),
        harmless("stack-protector, fpmath, mmra", "It allows leaving out what is never wrong to do."),
        harmless("type, callee_type, vcall_visibility", LINK_TIME),
        harmless("nosanitize, alloc_token, PGOFuncName, PGOName, guid", INSTRUMENTED),
        harmless(
            "alias.scope, align, annotation, callback, callees, callsite, captures, coro.outside.frame, \
             dereferenceable, dereferenceable_or_null, invariant.group, invariant.load, irr_loop, llvm.access.group, \
             llvm.loop, llvm.mem.parallel_loop_access, memprof, noalias, noalias.addrspace, nofree, nonnull, noundef, \
             range, tbaa, tbaa.struct",
            OPTIMIZER,
        ),
        harmless("implicit.ref, llvm.preserve.access.index", OTHER_TARGET),
        harmless(
            "kernel_arg_access_qual, kernel_arg_addr_space, kernel_arg_base_type, kernel_arg_name, kernel_arg_type, \
             kernel_arg_type_qual",
            "It repeats the kernel's signature in the source.",
        ),
        refused("kcfi_type", "the kernel's checks of indirect calls"),
        refused("pcsections", "a table of the addresses of instructions"),
        refused("spirv.ParameterDecorations", "decorations of parameters"),
    ],
);

pub static NAMED: Part<metadata::NamedEffect> = Part::new(
    "Named metadata",
    "metadata",
    "Any other name is a front end's own, and harmless: LLVM's code generator does not read it either.",
    &[
        implicit("llvm.module.flags", "The flags above apply."),
        honoured("llvm.dependent-libraries", "The libraries are named in `.deplibs`.", special::dependent_libraries),
        honoured("llvm.linker.options", "The options are in `.linker-options`.", special::linker_options),
        honoured("llvm.commandline", "The command line is in `.GCC.command.line`.", special::command_line),
        honoured("llvm.ident", "The tools are named in `.comment`.", special::producers),
        honoured("hlsl.cbs", "It gives the members of cbuffers.", shader::cbuffers),
        honoured("dx.rootsignatures", "It gives the root signatures of entry points.", shader::root_signatures),
        honoured("llvm.dbg.cu", "These are the compile units of the DWARF.", debug::units),
        harmless("llvm.debugify, llvm.mir.debugify", "It serves LLVM's own tests of debug information."),
        harmless("llvm.stats", "It only describes the tools that made the module."),
        harmless("llvm.named.register.rsp, llvm.named.register.rbp", "It only repeats an operand of an intrinsic."),
        harmless("llvm.asan.globals, llvm.gcov, llvm.tysan.globals", INSTRUMENTED),
        harmless("llvm.embedded.objects, llvm.errno.tbaa, llvm.offloading.symbols", OPTIMIZER),
        harmless(
            "dx.valver, opencl.compiler.options, opencl.cxx.version, opencl.enable.FP_CONTRACT, opencl.ocl.version, \
             opencl.spir.version, opencl.used.extensions, opencl.used.optional.core.features, spirv.Source",
            "It describes the source of a shader, or allows more than the code does.",
        ),
        refused("llvm.pseudo_probe_desc", "a table of pseudo probes"),
        refused("spirv.ExecutionMode, spirv.MemoryModel", "modes that only SPIR-V's own translator writes"),
    ],
);

pub static SPECIAL: Part<Role> = Part::new(
    "Special variables",
    "special variable",
    "Any other `appending` variable is an error. A variable in the section `llvm.metadata` is left out.",
    &[
        honoured(
            "llvm.global_ctors",
            "The functions go to `.init_array` by priority, each in the group of its key.",
            Role::List(ListKind::Constructors),
        ),
        honoured(
            "llvm.global_dtors",
            "The functions go to `.fini_array` in the same way.",
            Role::List(ListKind::Destructors),
        ),
        honoured("llvm.used", "The linker keeps these symbols.", Role::List(ListKind::Used)),
        honoured("llvm.embedded.module, llvm.embedded.object, llvm.cmdline", "It is data in its section.", Role::Data),
        honoured(
            "llvm.compiler.used",
            "These definitions are not left out, and may be called indirectly.",
            Role::List(ListKind::CompilerUsed),
        ),
        harmless("llvm.global.annotations", OPTIMIZER),
    ],
);
