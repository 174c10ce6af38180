//! The machine instructions. A result has the type of its value, and the encoder declares that type.
//!
//! `d = Op(a, b) needs Capability` is one SPIR-V instruction. The rest name their sequences. A row that only one
//! environment allows has that as its feature.

#![allow(clippy::too_many_arguments, reason = "an image and its sampler are four operands")]

use crate::emit::{Row, access, control, images, kernel_images, sequences, spv};
use crate::features::{OPENCL, VULKAN};
use crate::meanings;
use gisel::dsl::{Field, FieldKind, RegisterClass};
use gisel::generic::{G_BUILD_VECTOR, G_SHUFFLE_VECTOR};
use gisel::{
    Align, AtomicOp, Bank, Block, FloatPredicate, IntPredicate, Operand, Ordering, RegisterSet, Slot, SymbolId, Type,
    Value, instructions,
};
use gisel_shader::opcodes::{MathOps, PackingOps};
use rspirv::spirv::{GlslStd450Op as Glsl, GroupOperation, Op as Code};

const CLUSTERED: u32 = GroupOperation::ClusteredReduce as u32;

/// There is no end of ids, so nothing is allocated.
pub static IDS: Bank = {
    let none = RegisterSet::of(&[]);
    Bank::new("id", Type::I32, none, none, [CopyObject::OPCODE, Load::OPCODE, Store::OPCODE])
};

/// A value in [`IDS`].
#[derive(Clone, Copy)]
pub struct Id(pub Value);

impl Field for Id {
    const KIND: FieldKind = FieldKind::Register(&IDS);
    type Given = Value;

    fn operand(value: Value) -> Operand {
        value.into()
    }

    fn read(operand: Operand) -> Id {
        Id(Value::read(operand))
    }
}

impl RegisterClass for Id {
    const BANK: &'static Bank = &IDS;
}

instructions! {
    pub static ROWS: Row => spv!;

    // Values. Constants are declared once for the module, and take no room in a function.
    Constant(lanes: ..i64) -> (d: Id) { encode = sequences::constant(d, lanes), meaning = meanings::constant(lanes) }
    SpecConstant(id: u32, bits: i64) -> (d: Id) { encode = sequences::specialized(d, id, bits) }
    Undef() -> (d: Id) { encode = sequences::undefined(d), meaning = undefined(result_type()) }
    /// Forbids fusing and regrouping the operation that gives `x`.
    Unfused(x: Id) { writes, needs = VULKAN, encode = sequences::unfused(x), meaning = () }
    /// The same, and keeps NaNs, infinities and the signs of zeros.
    NoContraction(x: Id) { writes, needs = VULKAN, encode = sequences::precise(x), meaning = () }

    for (Op, result) in [
        (CopyObject, x), (Not, not(x)), (LogicalNot, not(x)), (FNegate, fneg(x)), (BitCount, ctpop(x)),
        (UConvert, resize(result_type(), x, false)),
        (SConvert, resize(result_type(), x, true)), (FConvert, meanings::convert(x)),
        (ConvertSToF, sitofp(result_type(), x)), (ConvertUToF, uitofp(result_type(), x)),
        (ConvertFToS, fptosi(result_type(), x)), (ConvertFToU, fptoui(result_type(), x)),
        (Bitcast, bitcast(result_type(), x)),
    ] {
        Op(x: Id) -> (d: Id) { encode(d = Op(x)), meaning = result }
    }
    for (Op, ENVIRONMENT, result) in [
        (BitReverse, VULKAN, bitreverse(x)), (IsFinite, OPENCL, isfinite(x)), (IsNormal, OPENCL, isnormal(x)),
        (ConvertPtrToU, OPENCL, ptrtoint(result_type(), x)), (ConvertUToPtr, OPENCL, inttoptr(result_type(), x)),
    ] {
        Op(x: Id) -> (d: Id) { needs = ENVIRONMENT, encode(d = Op(x)), meaning = result }
    }
    for (Op, test) in [(IsNan, isnan), (IsInf, isinf)] {
        Op(x: Id) -> (d: Id) { encode = sequences::class_test(Code::Op, d, x), meaning = test(x) }
    }
    for (Op, op) in [
        (IAdd, add), (ISub, sub), (IMul, mul), (UDiv, udiv), (SDiv, sdiv), (UMod, urem), (SRem, srem),
        (BitwiseAnd, and), (BitwiseOr, or), (BitwiseXor, xor), (ShiftLeftLogical, shl), (ShiftRightLogical, lshr),
        (ShiftRightArithmetic, ashr), (LogicalAnd, and), (LogicalOr, or), (LogicalNotEqual, xor), (FAdd, fadd),
        (FSub, fsub), (FMul, fmul), (FDiv, fdiv), (FRem, frem), (Dot, fdot), (VectorExtractDynamic, extract_vector_elt),
    ] {
        Op(a: Id, b: Id) -> (d: Id) { encode(d = Op(a, b)), meaning = op(a, b) }
    }
    for (Op, Order) in [
        (IEqual, Eq), (INotEqual, Ne), (UGreaterThan, Ugt), (UGreaterThanEqual, Uge), (ULessThan, Ult),
        (ULessThanEqual, Ule), (SGreaterThan, Sgt), (SGreaterThanEqual, Sge), (SLessThan, Slt), (SLessThanEqual, Sle),
    ] {
        Op(a: Id, b: Id) -> (d: Id) { encode(d = Op(a, b)), meaning = icmp(IntPredicate::Order, a, b) }
    }
    for (Op, Order) in [
        (FOrdEqual, Oeq), (FOrdGreaterThan, Ogt), (FOrdGreaterThanEqual, Oge), (FOrdLessThan, Olt),
        (FOrdLessThanEqual, Ole), (FOrdNotEqual, One), (FUnordEqual, Ueq),
        (FUnordGreaterThan, Ugt), (FUnordGreaterThanEqual, Uge), (FUnordLessThan, Ult), (FUnordLessThanEqual, Ule),
        (FUnordNotEqual, Une),
    ] {
        Op(a: Id, b: Id) -> (d: Id) { encode(d = Op(a, b)), meaning = fcmp(FloatPredicate::Order, a, b) }
    }
    for (Op, Order) in [(Ordered, Ord), (Unordered, Uno)] {
        Op(a: Id, b: Id) -> (d: Id) { needs = OPENCL, encode(d = Op(a, b)), meaning = fcmp(FloatPredicate::Order, a, b) }
    }
    Select(condition: Id, yes: Id, no: Id) -> (d: Id) {
        encode(d = Select(condition, yes, no)),
        meaning = select(condition, yes, no),
    }
    FMod(a: Id, b: Id) -> (d: Id) { encode(d = FMod(a, b)), meaning = floored_frem(a, b) }
    QuantizeToF16(x: Id) -> (d: Id) { needs = VULKAN, encode(d = QuantizeToF16(x)), meaning = quantize(x) }
    for (Op, op) in [(BitFieldUExtract, uextract), (BitFieldSExtract, sextract)] {
        Op(x: Id, offset: Id, count: Id) -> (d: Id) {
            needs = VULKAN,
            encode(d = Op(x, offset, count)),
            meaning = op(x, offset, count),
        }
    }
    BitFieldInsert(x: Id, field: Id, offset: Id, count: Id) -> (d: Id) {
        needs = VULKAN,
        encode(d = BitFieldInsert(x, field, offset, count)),
        meaning = insert_bits(x, field, offset, count),
    }
    /// The high half of `OpUMulExtended` or `OpSMulExtended`.
    MulHigh(signed: u8, a: Id, b: Id) -> (d: Id) {
        encode = sequences::high_product(signed != 0, d, a, b),
        meaning = if signed == 0 { umulh(a, b) } else { smulh(a, b) },
    }
    /// The conversion `op`, decorated with a rounding mode.
    Convert(op: u32, mode: u32, x: Id) -> (d: Id) { needs = OPENCL, encode = sequences::rounded(op, mode, d, x) }
    CompositeConstruct(lanes: ..Id) -> (d: Id) {
        encode(d = CompositeConstruct(..lanes)),
        meaning = build(G_BUILD_VECTOR, [result_type()], lanes)[0],
    }
    CompositeExtract(vector: Id, lane: u32) -> (d: Id) {
        encode(d = CompositeExtract(vector, lane)),
        meaning = lane(vector, lane),
    }
    CompositeInsert(x: Id, vector: Id, lane: u32) -> (d: Id) {
        encode(d = CompositeInsert(x, vector, lane)),
        meaning = insert_vector_elt(vector, x, int(Type::I32, lane.into())),
    }
    VectorShuffle(a: Id, b: Id, lanes: ..u32) -> (d: Id) {
        encode(d = VectorShuffle(a, b, ..lanes)),
        meaning = build(G_SHUFFLE_VECTOR, [result_type()], &[&[a.into(), b.into()], lanes].concat())[0],
    }

    // The environment's extended instructions: GLSL.std.450 or OpenCL.std.
    ExtInst1(number: u32, a: Id) -> (d: Id) {
        encode = sequences::extended(number, Some(d), [a]),
        meaning = meanings::extended(number, &[a]),
    }
    ExtInst2(number: u32, a: Id, b: Id) -> (d: Id) {
        encode = sequences::extended(number, Some(d), [a, b]),
        meaning = meanings::extended(number, &[a, b]),
    }
    ExtInst3(number: u32, a: Id, b: Id, c: Id) -> (d: Id) {
        encode = sequences::extended(number, Some(d), [a, b, c]),
        meaning = meanings::extended(number, &[a, b, c]),
    }
    ExtInst(number: u32, operands: ..Id) -> (d: Id) { writes, encode = sequences::extended(number, Some(d), operands) }
    ExtInstVoid(number: u32, operands: ..Id) { writes, encode = sequences::extended(number, None, operands) }

    // Pointers. OpenCL's all point to bytes, and each access casts its own.
    Address(variable: SymbolId, offset: i64) -> (d: Id) {
        encode = access::address(d, variable, offset),
        meaning = global_value(result_type(), variable, offset),
    }
    SlotAddress(slot: Slot) -> (d: Id) { encode = access::slot(d, slot), meaning = frame_index(result_type(), slot) }
    PtrAccessChain(a: Id, b: Id) -> (d: Id) { needs = OPENCL, encode(d = PtrAccessChain(a, b)), meaning = ptr_add(a, b) }
    Cast(pointer: Id) -> (d: Id) {
        needs = OPENCL,
        encode = access::cast(d, pointer),
        meaning = addrspace_cast(result_type(), pointer),
    }
    GenericCastToPtrExplicit(pointer: Id) -> (d: Id) { needs = OPENCL, encode = access::checked_cast(d, pointer) }
    /// `pointer`, whose atomics have the memory scope `scope`.
    Scoped(pointer: Id, scope: Id) -> (d: Id) { encode = access::scoped(d, pointer, scope), meaning = pointer }
    AccessChain(variable: SymbolId, indices: ..Id) -> (d: Id) { encode = access::chain(d, variable, indices) }
    /// A pointer into a block that has its members.
    MemberChain(variable: SymbolId, indices: ..Id) -> (d: Id) { encode = access::member(d, variable, indices) }
    /// A pointer to a scalar or a vector of an input or an output.
    PartChain(variable: SymbolId, part: u32) -> (d: Id) { encode = access::part(d, variable, part) }
    /// The variable that holds values of the type of `like` between blocks.
    Variable(number: u32, like: Id) -> (d: Id) { encode = access::numbered(d, number, like) }
    ArrayLength(buffer: SymbolId, which: Id) -> (d: Id) { needs = VULKAN, encode = access::length(d, buffer, which, 0) }
    MemberLength(buffer: SymbolId, which: Id, member: u32) -> (d: Id) {
        needs = VULKAN,
        encode = access::length(d, buffer, which, member),
    }
    BuiltIn(builtin: u32, axis: u8) -> (d: Id) { encode = access::builtin(d, builtin, axis) }

    // Memory. An alignment of 0 is none.
    Load(pointer: Id, volatile: u8, align: u32) -> (d: Id) {
        reads, writes,
        encode = access::load(d, pointer, volatile, align),
        meaning = load(result_type(), pointer, Align::ONE),
    }
    Store(pointer: Id, x: Id, volatile: u8, align: u32) {
        writes,
        encode = access::store(pointer, x, volatile, align),
        meaning = store(x, pointer, Align::ONE),
    }
    CopyMemorySized(to: Id, from: Id, size: Id) { writes, needs = OPENCL, encode(CopyMemorySized(to, from, size)) }
    for (Op, Update) in [
        (AtomicExchange, Xchg), (AtomicIAdd, Add), (AtomicISub, Sub), (AtomicAnd, And), (AtomicOr, Or),
        (AtomicXor, Xor), (AtomicSMax, Max), (AtomicSMin, Min), (AtomicUMax, Umax), (AtomicUMin, Umin),
    ] {
        Op(pointer: Id, semantics: u32, x: Id) -> (d: Id) {
            writes,
            encode = access::atomic(Code::Op, Some(d), pointer, &[semantics], &[x]),
            meaning = atomicrmw(AtomicOp::Update, pointer, x, Ordering::SeqCst),
        }
    }
    AtomicLoad(pointer: Id, semantics: u32) -> (d: Id) {
        writes,
        encode = access::atomic(Code::AtomicLoad, Some(d), pointer, &[semantics], &[]),
        meaning = load(result_type(), pointer, Align::ONE),
    }
    AtomicStore(pointer: Id, semantics: u32, x: Id) {
        writes,
        encode = access::atomic(Code::AtomicStore, None, pointer, &[semantics], &[x]),
        meaning = store(x, pointer, Align::ONE),
    }
    AtomicCompareExchange(pointer: Id, equal: u32, unequal: u32, new: Id, expected: Id) -> (d: Id) {
        writes,
        encode = access::atomic(Code::AtomicCompareExchange, Some(d), pointer, &[equal, unequal], &[new, expected]),
        meaning = atomic_cmpxchg(pointer, expected, new, Ordering::SeqCst).0,
    }
    ControlBarrier(execution: Id, memory: Id, semantics: Id) {
        writes,
        encode = control::barrier(execution, memory, semantics),
    }
    MemoryBarrier(memory: Id, semantics: Id) { writes, encode(MemoryBarrier(memory, semantics)), meaning = () }

    // Images. `which` picks one of an array.
    ImageRead(image: SymbolId, which: Id, position: Id, level: Id) -> (d: Id) {
        reads,
        encode = images::read(d, image, which, position, level),
    }
    ImageWrite(image: SymbolId, which: Id, position: Id, x: Id) {
        writes,
        encode = images::write(image, which, position, x),
    }
    ImageTexelPointer(image: SymbolId, which: Id, position: Id) -> (d: Id) {
        encode = images::pointer(d, image, which, position, None),
    }
    SamplePointer(image: SymbolId, which: Id, position: Id, sample: Id) -> (d: Id) {
        encode = images::pointer(d, image, which, position, Some(sample)),
    }
    /// The instruction `op`, whose image operands are the last of `operands`.
    ImageValue(
        op: u32, image: SymbolId, which: Id, sampler: SymbolId, other: Id, mask: u32, operands: ..Id,
    ) -> (d: Id) {
        writes,
        encode = images::access(op, &[d], [(image, which), (sampler, other)], mask, operands),
    }
    ImageSparse(
        op: u32, image: SymbolId, which: Id, sampler: SymbolId, other: Id, mask: u32, operands: ..Id,
    ) -> (d: Id, resident: Id) {
        writes,
        encode = images::access(op, &[d, resident], [(image, which), (sampler, other)], mask, operands),
    }
    ImageEffect(op: u32, image: SymbolId, which: Id, sampler: SymbolId, other: Id, mask: u32, operands: ..Id) {
        writes,
        encode = images::access(op, &[], [(image, which), (sampler, other)], mask, operands),
    }
    /// The same for OpenCL, where images and samplers are values.
    KernelImageValue(op: u32, mask: u32, operands: ..Id) -> (d: Id) {
        writes,
        needs = OPENCL,
        encode = kernel_images::access(op, Some(d), mask, operands),
    }
    KernelImageEffect(op: u32, mask: u32, operands: ..Id) {
        writes,
        needs = OPENCL,
        encode = kernel_images::access(op, None, mask, operands),
    }
    KernelSampler(bits: u32) -> (d: Id) { needs = OPENCL, encode = kernel_images::sampler(d, bits) }
    ImageQuerySize(image: SymbolId, which: Id) -> (d: Id) { encode = images::size(d, image, which) }
    ImageSampleImplicitLod(image: SymbolId, sampler: SymbolId, position: Id) -> (d: Id) {
        writes,
        needs = VULKAN,
        encode = images::sample(d, image, sampler, position, None),
    }
    ImageSampleExplicitLod(image: SymbolId, sampler: SymbolId, position: Id, level: Id) -> (d: Id) {
        reads,
        encode = images::sample(d, image, sampler, position, Some(level)),
    }

    // Fragments.
    for Op in [DPdx, DPdy, Fwidth] {
        Op(x: Id) -> (d: Id) { writes, needs = VULKAN, encode(d = Op(x) in Fragment) }
        for Grain in [Coarse, Fine] {
            Op~Grain(x: Id) -> (d: Id) {
                writes,
                needs = VULKAN,
                encode(d = Op~Grain(x) needs DerivativeControl in Fragment),
            }
        }
    }
    DemoteToHelperInvocation() {
        writes,
        needs = VULKAN,
        encode(DemoteToHelperInvocation() needs DemoteToHelperInvocation in Fragment),
    }
    IsHelperInvocationEXT() -> (d: Id) {
        reads,
        needs = VULKAN,
        encode(d = IsHelperInvocationEXT() needs DemoteToHelperInvocation in Fragment),
    }
    Kill() { terminator, needs = VULKAN, encode(Kill() in Fragment) }
    InterpolateAtCentroid(input: Id) -> (d: Id) {
        needs = VULKAN,
        encode = sequences::interpolate(Glsl::InterpolateAtCentroid, d, &[input]),
    }
    for Op in [InterpolateAtSample, InterpolateAtOffset] {
        Op(input: Id, at: Id) -> (d: Id) { needs = VULKAN, encode = sequences::interpolate(Glsl::Op, d, &[input, at]) }
    }

    // Waves, and OpenCL's groups.
    GroupNonUniformElect(scope: Id) -> (d: Id) { writes, encode(d = GroupNonUniformElect(scope) needs GroupNonUniform) }
    for (Op, Capability) in [(All, Vote), (Any, Vote), (Ballot, Ballot), (BroadcastFirst, Ballot)] {
        GroupNonUniform~Op(scope: Id, x: Id) -> (d: Id) {
            writes,
            encode(d = GroupNonUniform~Op(scope, x) needs GroupNonUniform~Capability),
        }
    }
    for (Op, Capability) in [(Shuffle, Shuffle), (QuadBroadcast, Quad), (QuadSwap, Quad)] {
        GroupNonUniform~Op(scope: Id, x: Id, lane: Id) -> (d: Id) {
            writes,
            encode(d = GroupNonUniform~Op(scope, x, lane) needs GroupNonUniform~Capability),
        }
    }
    for Op in [IAdd, FAdd, IMul, FMul, SMin, SMax, UMin, UMax, FMin, FMax, BitwiseAnd, BitwiseOr, BitwiseXor] {
        GroupNonUniform~Op(scope: Id, operation: u32, x: Id) -> (d: Id) {
            writes,
            encode(d = GroupNonUniform~Op(scope, operation, x) needs GroupNonUniformArithmetic),
        }
        Clustered~Op(scope: Id, x: Id, lanes: Id) -> (d: Id) {
            writes,
            encode(d = GroupNonUniform~Op(scope, CLUSTERED, x, lanes) needs GroupNonUniformClustered),
        }
    }
    Group(op: u32, scope: Id, operation: u32, x: Id) -> (d: Id) {
        writes,
        needs = OPENCL,
        encode = sequences::collective(op, d, scope, operation, x),
    }
    GroupBroadcast(scope: Id, x: Id, invocation: Id) -> (d: Id) {
        writes,
        needs = OPENCL,
        encode(d = GroupBroadcast(scope, x, invocation) needs Groups),
    }

    // Control.
    FunctionParameter() -> (d: Id) { writes, encode = control::parameter(d, None) }
    /// The address of a kernel's copy of a struct.
    ByValParameter(size: u32, align: u32) -> (d: Id) {
        writes,
        needs = OPENCL,
        encode = control::parameter(d, Some((size, align))),
    }
    FunctionCall(callee: SymbolId, arguments: ..Id) -> (d: Id) {
        writes,
        encode = control::call(Some(d), callee, arguments),
        meaning = {
            let values: Vec<Value> = arguments.iter().map(|&own| Value::read(own)).collect();
            call(address_of(callee), &values, &[result_type()])
        },
    }
    FunctionCallVoid(callee: SymbolId, arguments: ..Id) { writes, encode = control::call(None, callee, arguments) }
    LoopMerge(merge: Block, next: Block) { writes, encode = control::merge(&[merge, next]) }
    SelectionMerge(merge: Block) { writes, encode = control::merge(&[merge]) }
    /// One case of the `Switch` that ends the block.
    SwitchCase(key: i64, to: Block) { writes, encode = control::case(key, to) }
    /// Its cases stand ahead of it, and `targets` repeats their blocks.
    Switch(x: Id, default: Block, targets: ..Block) { terminator, encode = control::switch(x, default) }
    Branch(to: Block) { terminator, encode(Branch(to)), meaning = br(to) }
    BranchConditional(condition: Id, yes: Block, no: Block) {
        terminator,
        encode(BranchConditional(condition, yes, no)),
        meaning = brcond(condition, yes, no),
    }
    Return() { terminator, encode(Return()) }
    ReturnValue(x: Id) { terminator, encode(ReturnValue(x)) }
    Unreachable() { terminator, encode(Unreachable()) }
}
