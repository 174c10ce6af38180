//! Addresses and places, loads and stores, atomics, barriers and images.

use super::{listed, word};
use crate::features::*;
use crate::instructions::*;
use crate::opcodes::*;
use gisel::generic::*;
use gisel::{AtomicOp, Flags, Opcode, Operand, Ordering, Selector, SymbolId, Value, select};
use gisel_shader::opcodes::*;
use gisel_shader::{ResourceKind, Storage};
use rspirv::spirv::{MemorySemantics as Semantics, Scope};

select! {
    pub static RULES;

    (G_GLOBAL_VALUE variable offset) => Address(variable, offset);
    (G_FRAME_INDEX slot) => SlotAddress(slot);
    (G_PTR_ADD base offset) => PtrAccessChain(base, offset);
    (G_ADDRSPACE_CAST pointer) => Cast(pointer);
    (G_CHECKED_CAST pointer) => GenericCastToPtrExplicit(pointer);

    (G_LOAD pointer align) => Load(pointer, volatile(), align.bytes());
    (G_STORE x pointer align) => Store(pointer, x, volatile(), align.bytes());
    (G_COPY_BYTES to from size) => CopyMemorySized(to.0, from.0, size.0);
    (G_READ variable which index _ _) => Load(place(variable, which, index), volatile(), 0);
    (G_WRITE x variable which index _ _) => Store(place(variable, which, index), x, volatile(), 0);
    (G_INPUT variable) => Load(whole(variable), 0, 0);
    (G_OUTPUT x variable) => Store(whole(variable), x, 0, 0);
    (G_INPUT_PART variable part) => Load(PartChain(variable, part), 0, 0);
    (G_OUTPUT_PART x variable part) => Store(PartChain(variable, part), x, 0, 0);
    (G_INPUT_AT_CENTROID variable part) => InterpolateAtCentroid(PartChain(variable, part));
    (G_INPUT_AT_SAMPLE variable part sample) => InterpolateAtSample(PartChain(variable, part), sample);
    (G_INPUT_AT_OFFSET variable part offset) => InterpolateAtOffset(PartChain(variable, part), offset);
    (G_MEMBER_READ variable indices) => Load(MemberChain(variable, indices), volatile(), 0);
    (G_MEMBER_WRITE x variable indices) => Store(MemberChain(variable, indices), x, volatile(), 0);
    (G_MEMBER_LENGTH buffer which member) => MemberLength(buffer, which, member);
    r @ (G_GET number) => Load(Variable(number, undefined(r)), 0, 0);
    (G_SET x number) => Store(Variable(number, x), x, 0, 0);
    (G_LENGTH buffer which) if is(buffer, ResourceKind::Typed) => ImageQuerySize(buffer, which);
    (G_LENGTH buffer which) => ArrayLength(buffer, which);

    for (Update, Op) in [
        (Xchg, Exchange), (Add, IAdd), (Sub, ISub), (And, And), (Or, Or), (Xor, Xor), (Max, SMax), (Min, SMin),
        (Umax, UMax), (Umin, UMin),
    ] {
        (G_ATOMICRMW AtomicOp::Update pointer x order) => Atomic~Op(pointer, semantics(order), x);
        (G_UPDATE AtomicOp::Update variable which index _ x order) =>
            Atomic~Op(place(variable, which, index), semantics(order), x);
        (G_MEMBER_UPDATE AtomicOp::Update x order variable indices) =>
            Atomic~Op(MemberChain(variable, indices), semantics(order), x);
        (G_TEXEL_UPDATE image which position sample AtomicOp::Update x order) =>
            Atomic~Op(SamplePointer(image, which, position, sample), semantics(order), x);
    }
    (G_ATOMIC_LOAD pointer order) => AtomicLoad(pointer, semantics(reading(order)));
    (G_ATOMIC_STORE x pointer order) => AtomicStore(pointer, semantics(writing(order)), x);
    (G_ATOMIC_CMPXCHG pointer expected new order) => {
        let old = AtomicCompareExchange(pointer, semantics(order), semantics(reading(order)), new, expected);
        (old, IEqual(old, expected))
    };
    (G_EXCHANGE variable which index _ expected new order) => {
        let pointer = place(variable, which, index);
        AtomicCompareExchange(pointer, semantics(order), semantics(Ordering::Relaxed), new, expected)
    };
    (G_MEMBER_EXCHANGE expected new order variable indices) => {
        let pointer = MemberChain(variable, indices);
        AtomicCompareExchange(pointer, semantics(order), semantics(Ordering::Relaxed), new, expected)
    };
    (G_TEXEL_EXCHANGE image which position sample expected new order) => {
        let pointer = SamplePointer(image, which, position, sample);
        AtomicCompareExchange(pointer, semantics(order), semantics(Ordering::Relaxed), new, expected)
    };

    (G_SCOPED pointer scope) => Scoped(pointer, scope);
    (G_MEMORY_BARRIER scope bits) => MemoryBarrier(scope, bits);
    (G_CONTROL_BARRIER execution scope bits) => ControlBarrier(word(execution), scope, bits);
    (G_FENCE Ordering::Relaxed) => ();
    (G_FENCE order) => MemoryBarrier(word(Scope::Device as u32), word(semantics(order)));
    (G_GROUP_FENCE memory) =>
        MemoryBarrier(word(Scope::Workgroup as u32), word(semantics_for(Ordering::SeqCst, memory)));
    (G_BARRIER Memory::Workgroup) => barrier(Scope::Workgroup, Scope::Workgroup, Memory::Workgroup);
    (G_BARRIER memory) if VULKAN => barrier(Scope::Workgroup, Scope::Device, memory);
    (G_BARRIER memory) => barrier(Scope::Workgroup, Scope::Workgroup, memory);
    (G_WAVE_BARRIER) => barrier(Scope::Subgroup, Scope::Subgroup, Memory::All);

    (G_BUFFER_TEXEL buffer which index) => ImageRead(buffer, which, index, word(0));
    (G_SET_BUFFER_TEXEL x buffer which index) => ImageWrite(buffer, which, index, x);
    (G_TEXEL texture position level) => ImageRead(texture, word(0), position, level);
    (G_SET_TEXEL x texture position) => ImageWrite(texture, word(0), position, x);
    (G_SAMPLE texture sampler position) => ImageSampleImplicitLod(texture, sampler, position);
    (G_SAMPLE_LEVEL texture sampler position level) => ImageSampleExplicitLod(texture, sampler, position, level);
    (G_IMAGE _ _ _ _ _ _ _) => custom(by_results(&[ImageEffect::OPCODE, ImageValue::OPCODE, ImageSparse::OPCODE]));
    (G_KERNEL_IMAGE _ _ _) => custom(by_results(&[KernelImageEffect::OPCODE, KernelImageValue::OPCODE]));
    (G_KERNEL_SAMPLER bits) => KernelSampler(bits);
}

/// Adds the one of `opcodes` that has as many results as the instruction being selected, with the same operands.
fn by_results(s: &mut Selector, opcodes: &[Opcode]) {
    let plain = |&operand: &Operand| operand.value().map_or(operand, Operand::Value);
    let results: Vec<Operand> = s.function().results(s.inst()).iter().map(plain).collect();
    let operands: Vec<Operand> = s.function().operands(s.inst()).iter().map(plain).collect();
    s.push(opcodes[results.len().min(opcodes.len() - 1)], &results, &operands);
}

fn volatile(s: &Selector) -> u8 {
    s.function().flags(s.inst()).contains(Flags::VOLATILE).into()
}

fn undefined(s: &mut Selector, like: Value) -> Value {
    let ty = s.ty(like);
    s.undefined(ty)
}

fn is(s: &Selector, variable: SymbolId, kind: ResourceKind) -> bool {
    matches!(Storage::of(&s.module()[variable]), Ok(Storage::Resource(resource)) if resource.kind == kind)
}

fn whole(s: &mut Selector, variable: SymbolId) -> Value {
    listed(s, AccessChain::OPCODE, &[Operand::Symbol(variable)])
}

/// A pointer to element `index` of a flat variable. Buffers and push constants are blocks around their arrays, and a
/// uniform buffer has rows of four words.
fn place(s: &mut Selector, variable: SymbolId, which: Value, index: Value) -> Value {
    let mut operands = vec![Operand::Symbol(variable), index.into()];
    let storage = Storage::of(&s.module()[variable]);
    if let Ok(Storage::Push) = storage {
        operands.insert(1, word(s, 0).into());
    } else if let Ok(Storage::Resource(resource)) = storage {
        let zero = word(s, 0);
        let two = word(s, 2);
        let three = word(s, 3);
        let inside = match (resource.kind, s.function().small_constant(index)) {
            (ResourceKind::Typed, _) => return ImageTexelPointer(s, variable, which, index),
            (ResourceKind::Uniform, Some(known)) => vec![zero, word(s, known as u32 / 4), word(s, known as u32 % 4)],
            (ResourceKind::Uniform, None) => vec![zero, ShiftRightLogical(s, index, two), BitwiseAnd(s, index, three)],
            _ => vec![zero, index],
        };
        operands.splice(1.., (resource.count != 1).then_some(which).into_iter().chain(inside).map(Operand::Value));
    }
    listed(s, AccessChain::OPCODE, &operands)
}

/// The part of `order` that a load can have.
fn reading(_: &Selector, order: Ordering) -> Ordering {
    use Ordering::*;
    [Relaxed, Acquire, Relaxed, Acquire, SeqCst][order as usize]
}

/// The part of `order` that a store can have.
fn writing(_: &Selector, order: Ordering) -> Ordering {
    use Ordering::*;
    [Relaxed, Relaxed, Release, Release, SeqCst][order as usize]
}

/// The bits for `order` on `memory`. Vulkan has no sequential consistency.
fn semantics_for(s: &Selector, order: Ordering, memory: Memory) -> u32 {
    let (strongest, device) = match s.has(VULKAN.bits()) {
        true => (Semantics::ACQUIRE_RELEASE, Semantics::UNIFORM_MEMORY | Semantics::IMAGE_MEMORY),
        false => (Semantics::SEQUENTIALLY_CONSISTENT, Semantics::CROSS_WORKGROUP_MEMORY),
    };
    let classes = [Semantics::WORKGROUP_MEMORY, device, Semantics::WORKGROUP_MEMORY | device][memory as usize];
    let orders = [Semantics::ACQUIRE, Semantics::RELEASE, Semantics::ACQUIRE_RELEASE, strongest];
    (order as usize).checked_sub(1).map_or(0, |at| (orders[at] | classes).bits())
}

fn semantics(s: &Selector, order: Ordering) -> u32 {
    semantics_for(s, order, Memory::All)
}

fn barrier(s: &mut Selector, execution: Scope, visibility: Scope, memory: Memory) {
    let words = [execution as u32, visibility as u32, semantics_for(s, Ordering::SeqCst, memory)];
    let [execution, visibility, semantics] = words.map(|number| word(s, number));
    ControlBarrier(s, execution, visibility, semantics);
}
