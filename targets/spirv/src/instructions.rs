//! The machine instructions. A result has the type of its value, and the encoder declares that type.
//!
//! `d = Op(a, b) needs Capability` is one SPIR-V instruction. The rest name their sequences.

use crate::emit::{Row, access, control, images, sequences, spv};
use gisel::dsl::{Field, FieldKind, RegisterClass};
use gisel::{Bank, Block, Operand, RegisterSet, Slot, SymbolId, Type, Value, instructions};
use rspirv::spirv::Op as Code;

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
    Constant(lanes: ..i64) -> (d: Id) { encode = sequences::constant(d, lanes) }
    SpecConstant(id: u32, bits: i64) -> (d: Id) { encode = sequences::specialized(d, id, bits) }
    Undef() -> (d: Id) { encode = sequences::undefined(d) }
    /// Forbids fusing and regrouping the operation that gives `x`.
    NoContraction(x: Id) { writes, encode = sequences::precise(x) }

    for Op in [
        CopyObject, Not, LogicalNot, FNegate, BitCount, BitReverse, UConvert, SConvert, FConvert, ConvertSToF, ConvertUToF,
        ConvertFToS, ConvertFToU, Bitcast, ConvertPtrToU, ConvertUToPtr, IsFinite, IsNormal,
    ] {
        Op(x: Id) -> (d: Id) { encode(d = Op(x)) }
    }
    for Op in [IsNan, IsInf] {
        Op(x: Id) -> (d: Id) { encode = sequences::class_test(Code::Op, d, x) }
    }
    for Op in [
        IAdd, ISub, IMul, UDiv, SDiv, UMod, SRem, BitwiseAnd, BitwiseOr, BitwiseXor, ShiftLeftLogical, ShiftRightLogical,
        ShiftRightArithmetic, LogicalAnd, LogicalOr, LogicalNotEqual, FAdd, FSub, FMul, FDiv, FRem, Dot,
        IEqual, INotEqual, UGreaterThan, UGreaterThanEqual, ULessThan, ULessThanEqual, SGreaterThan, SGreaterThanEqual,
        SLessThan, SLessThanEqual, FOrdEqual, FOrdGreaterThan, FOrdGreaterThanEqual, FOrdLessThan, FOrdLessThanEqual,
        FOrdNotEqual, Ordered, Unordered, FUnordEqual, FUnordGreaterThan, FUnordGreaterThanEqual, FUnordLessThan,
        FUnordLessThanEqual, FUnordNotEqual, VectorExtractDynamic, PtrAccessChain,
    ] {
        Op(a: Id, b: Id) -> (d: Id) { encode(d = Op(a, b)) }
    }
    Select(condition: Id, yes: Id, no: Id) -> (d: Id) { encode(d = Select(condition, yes, no)) }
    /// The high half of `OpUMulExtended` or `OpSMulExtended`.
    MulHigh(signed: u8, a: Id, b: Id) -> (d: Id) { encode = sequences::high_product(signed != 0, d, a, b) }
    /// The conversion `op`, decorated with a rounding mode.
    Convert(op: u32, mode: u32, x: Id) -> (d: Id) { encode = sequences::rounded(op, mode, d, x) }
    CompositeConstruct(lanes: ..Id) -> (d: Id) { encode(d = CompositeConstruct(..lanes)) }
    CompositeExtract(vector: Id, lane: u32) -> (d: Id) { encode(d = CompositeExtract(vector, lane)) }
    CompositeInsert(x: Id, vector: Id, lane: u32) -> (d: Id) { encode(d = CompositeInsert(x, vector, lane)) }
    VectorShuffle(a: Id, b: Id, lanes: ..u32) -> (d: Id) { encode(d = VectorShuffle(a, b, ..lanes)) }

    // The environment's extended instructions: GLSL.std.450 or OpenCL.std.
    ExtInst1(number: u32, a: Id) -> (d: Id) { encode = sequences::extended(number, Some(d), [a]) }
    ExtInst2(number: u32, a: Id, b: Id) -> (d: Id) { encode = sequences::extended(number, Some(d), [a, b]) }
    ExtInst3(number: u32, a: Id, b: Id, c: Id) -> (d: Id) { encode = sequences::extended(number, Some(d), [a, b, c]) }
    ExtInst(number: u32, operands: ..Id) -> (d: Id) { writes, encode = sequences::extended(number, Some(d), operands) }
    ExtInstVoid(number: u32, operands: ..Id) { writes, encode = sequences::extended(number, None, operands) }

    // Pointers. OpenCL's all point to bytes, and each access casts its own.
    Address(variable: SymbolId, offset: i64) -> (d: Id) { encode = access::address(d, variable, offset) }
    SlotAddress(slot: Slot) -> (d: Id) { encode = access::slot(d, slot) }
    Cast(pointer: Id) -> (d: Id) { encode = access::cast(d, pointer) }
    GenericCastToPtrExplicit(pointer: Id) -> (d: Id) { encode = access::checked_cast(d, pointer) }
    AccessChain(variable: SymbolId, indices: ..Id) -> (d: Id) { encode = access::chain(d, variable, indices) }
    /// The variable that holds values of the type of `like` between blocks.
    Variable(number: u32, like: Id) -> (d: Id) { encode = access::numbered(d, number, like) }
    ArrayLength(buffer: SymbolId, which: Id) -> (d: Id) { encode = access::length(d, buffer, which) }
    BuiltIn(builtin: u32, axis: u8) -> (d: Id) { encode = access::builtin(d, builtin, axis) }

    // Memory. An alignment of 0 is none.
    Load(pointer: Id, volatile: u8, align: u32) -> (d: Id) { reads, writes, encode = access::load(d, pointer, volatile, align) }
    Store(pointer: Id, x: Id, volatile: u8, align: u32) { writes, encode = access::store(pointer, x, volatile, align) }
    CopyMemorySized(to: Id, from: Id, size: Id) { writes, encode(CopyMemorySized(to, from, size)) }
    for Op in [
        AtomicExchange, AtomicIAdd, AtomicISub, AtomicAnd, AtomicOr, AtomicXor, AtomicSMax, AtomicSMin, AtomicUMax, AtomicUMin,
    ] {
        Op(pointer: Id, semantics: u32, x: Id) -> (d: Id) {
            writes, encode = access::atomic(Code::Op, Some(d), pointer, &[semantics], &[x]),
        }
    }
    AtomicLoad(pointer: Id, semantics: u32) -> (d: Id) {
        writes, encode = access::atomic(Code::AtomicLoad, Some(d), pointer, &[semantics], &[]),
    }
    AtomicStore(pointer: Id, semantics: u32, x: Id) {
        writes, encode = access::atomic(Code::AtomicStore, None, pointer, &[semantics], &[x]),
    }
    AtomicCompareExchange(pointer: Id, equal: u32, unequal: u32, new: Id, expected: Id) -> (d: Id) {
        writes,
        encode = access::atomic(Code::AtomicCompareExchange, Some(d), pointer, &[equal, unequal], &[new, expected]),
    }
    ControlBarrier(execution: Id, memory: Id, semantics: Id) {
        writes, encode(ControlBarrier(execution, memory, semantics) in Compute),
    }
    MemoryBarrier(memory: Id, semantics: Id) { writes, encode(MemoryBarrier(memory, semantics)) }

    // Images. `which` picks one of an array.
    ImageRead(image: SymbolId, which: Id, position: Id, level: Id) -> (d: Id) {
        reads, encode = images::read(d, image, which, position, level),
    }
    ImageWrite(image: SymbolId, which: Id, position: Id, x: Id) { writes, encode = images::write(image, which, position, x) }
    ImageTexelPointer(image: SymbolId, which: Id, position: Id) -> (d: Id) {
        encode = images::pointer(d, image, which, position),
    }
    ImageQuerySize(image: SymbolId, which: Id) -> (d: Id) { encode = images::size(d, image, which) }
    ImageSampleImplicitLod(image: SymbolId, sampler: SymbolId, position: Id) -> (d: Id) {
        writes, encode = images::sample(d, image, sampler, position, None),
    }
    ImageSampleExplicitLod(image: SymbolId, sampler: SymbolId, position: Id, level: Id) -> (d: Id) {
        reads, encode = images::sample(d, image, sampler, position, Some(level)),
    }

    // Fragments.
    for Op in [DPdx, DPdy] {
        Op(x: Id) -> (d: Id) { writes, encode(d = Op(x) in Fragment) }
        Op~Coarse(x: Id) -> (d: Id) { writes, encode(d = Op~Coarse(x) needs DerivativeControl in Fragment) }
        Op~Fine(x: Id) -> (d: Id) { writes, encode(d = Op~Fine(x) needs DerivativeControl in Fragment) }
    }
    DemoteToHelperInvocation() { writes, encode(DemoteToHelperInvocation() needs DemoteToHelperInvocation in Fragment) }

    // Waves, and OpenCL's groups.
    GroupNonUniformElect(scope: Id) -> (d: Id) { writes, encode(d = GroupNonUniformElect(scope) needs GroupNonUniform) }
    for (Op, Capability) in [(All, Vote), (Any, Vote), (Ballot, Ballot)] {
        GroupNonUniform~Op(scope: Id, x: Id) -> (d: Id) {
            writes, encode(d = GroupNonUniform~Op(scope, x) needs GroupNonUniform~Capability),
        }
    }
    GroupNonUniformShuffle(scope: Id, x: Id, lane: Id) -> (d: Id) {
        writes, encode(d = GroupNonUniformShuffle(scope, x, lane) needs GroupNonUniformShuffle),
    }
    for Op in [IAdd, FAdd, SMin, SMax, UMin, UMax, FMin, FMax] {
        GroupNonUniform~Op(scope: Id, operation: u32, x: Id) -> (d: Id) {
            writes, encode(d = GroupNonUniform~Op(scope, operation, x) needs GroupNonUniformArithmetic),
        }
    }
    Group(op: u32, scope: Id, operation: u32, x: Id) -> (d: Id) {
        writes, encode = sequences::collective(op, d, scope, operation, x),
    }
    GroupBroadcast(scope: Id, x: Id, invocation: Id) -> (d: Id) {
        writes, encode(d = GroupBroadcast(scope, x, invocation) needs Groups),
    }

    // Control.
    FunctionParameter() -> (d: Id) { writes, encode = control::parameter(d, None) }
    /// The address of a kernel's copy of a struct.
    ByValParameter(size: u32, align: u32) -> (d: Id) { writes, encode = control::parameter(d, Some((size, align))) }
    FunctionCall(callee: SymbolId, arguments: ..Id) -> (d: Id) { writes, encode = control::call(Some(d), callee, arguments) }
    FunctionCallVoid(callee: SymbolId, arguments: ..Id) { writes, encode = control::call(None, callee, arguments) }
    LoopMerge(merge: Block, next: Block) { writes, encode = control::merge(&[merge, next]) }
    SelectionMerge(merge: Block) { writes, encode = control::merge(&[merge]) }
    /// One case of the `Switch` that ends the block.
    SwitchCase(key: i64, to: Block) { writes, encode = control::case(key, to) }
    /// Its cases stand ahead of it, and `targets` repeats their blocks.
    Switch(x: Id, default: Block, targets: ..Block) { terminator, encode = control::switch(x, default) }
    Branch(to: Block) { terminator, encode(Branch(to)) }
    BranchConditional(condition: Id, yes: Block, no: Block) { terminator, encode(BranchConditional(condition, yes, no)) }
    Return() { terminator, encode(Return()) }
    ReturnValue(x: Id) { terminator, encode(ReturnValue(x)) }
    Unreachable() { terminator, encode(Unreachable()) }
}
