//! Where an invocation stands in its grid and its wave, and how invocations meet.
//!
//! An operation whose result depends on which invocations run it together is convergent. It is declared `writes`,
//! so that no pass moves, merges, repeats or folds it.

use gisel::dsl::Properties;
use gisel::{Builder, IntPredicate, Opcode, Type, Value, emit, enumeration, opcodes};

enumeration! {
    /// The memory that a barrier orders.
    Memory { Workgroup, Device, All }
}

enumeration! {
    /// The invocations that an atomic access or a fence synchronizes with, by LLVM's names.
    SyncScope { SingleThread, Subgroup, Workgroup, Device, System }
}

enumeration! {
    /// How the values of lanes are combined. `Min` and `Max` take integers as signed, and pass over a NaN.
    Fold { Sum, Product, Min, Max, Umin, Umax, And, Or, Xor }
}

enumeration! {
    /// Which of the active lanes count: all, those up to this one, or those below it.
    Scan { Reduce, Inclusive, Exclusive }
}

enumeration! {
    /// Another lane of the same quad: the one beside, the one above or below, or the one diagonally opposite.
    Neighbour { Across, Down, Diagonal }
}

/// Whether the result of `opcode` depends on which lanes of a wave run it together.
pub fn joins_lanes(opcode: Opcode) -> bool {
    let has_result = !opcode.declaration().results.fixed.is_empty();
    opcode.is(Properties::WRITES) && has_result && opcode != G_CONVERGENCE_LOOP && INVOCATION.contains(&opcode)
}

opcodes! {
    /// The opcodes of this family.
    pub static INVOCATION: trait InvocationOps;

    for (OP, doc_text, spirv, dxil) in [
        (G_THREAD_ID, "The invocation's position in the grid.", "llvm.spv.thread.id", "llvm.dx.thread.id"),
        (G_GROUP_ID, "The position of the invocation's workgroup.", "llvm.spv.group.id", "llvm.dx.group.id"),
        (
            G_LOCAL_ID,
            "The invocation's position in its workgroup.",
            "llvm.spv.thread.id.in.group",
            "llvm.dx.thread.id.in.group"
        ),
    ] {
        #[doc = doc_text]
        OP<T: Int + Scalar>(axis: u8) -> T { opaque, llvm(spirv, dxil), require(axis < 3, "the axis is 0, 1 or 2") }
    }

    for (OP, doc_text, spirv) in [
        (G_GROUP_COUNT, "How many workgroups the grid has.", "llvm.spv.num.workgroups"),
        (G_GROUP_SIZE, "How many invocations a workgroup has.", "llvm.spv.workgroup.size"),
        (G_GRID_SIZE, "How many invocations the grid has.", "llvm.spv.global.size"),
        (G_GRID_OFFSET, "The position of the grid's first invocation.", "llvm.spv.global.offset"),
    ] {
        #[doc = doc_text]
        OP<T: Int + Scalar>(axis: u8) -> T { opaque, llvm = spirv, require(axis < 3, "the axis is 0, 1 or 2") }
    }

    /// The invocation's position in its workgroup, as one number.
    G_LOCAL_INDEX() -> i32 {
        opaque,
        llvm("llvm.spv.flattened.thread.id.in.group", "llvm.dx.flattened.thread.id.in.group"),
    }

    /// Vulkan's specialization constant `id`. It is the constant `default` unless the pipeline gives it a value.
    G_SPECIALIZED<T: Int | Float + Scalar>(id: u32, default: T) -> T { opaque }

    /// Waits for the whole workgroup, and makes its writes to `memory` visible to it.
    G_BARRIER(memory: Memory) { opaque, reads, writes }

    /// Waits for the whole wave, and makes its writes visible to it.
    G_WAVE_BARRIER() { opaque, reads, writes }

    /// Orders the accesses to `memory` as the rest of the workgroup sees them, and waits for no one.
    G_GROUP_FENCE(memory: Memory) { opaque, reads, writes }

    /// Gives the next atomic access or fence of this block its scope, which is otherwise the device.
    G_SYNC_SCOPE(scope: SyncScope) { opaque, writes, llvm = "syncscope" }

    /// HLSL's `GroupMemoryBarrierWithGroupSync`.
    G_GROUP_SYNC() {
        reads, writes,
        eval = barrier(Memory::Workgroup),
        llvm("llvm.spv.group.memory.barrier.with.group.sync", "llvm.dx.group.memory.barrier.with.group.sync"),
    }

    /// The invocation's position in its wave.
    G_LANE_INDEX() -> i32 {
        opaque,
        llvm("llvm.spv.subgroup.local.invocation.id", "__hlsl_wave_get_lane_index", "llvm.dx.wave.getlaneindex"),
    }

    /// The position of the invocation's wave in its workgroup.
    G_WAVE_INDEX() -> i32 { opaque, llvm = "llvm.spv.subgroup.id" }

    /// How many waves the workgroup has.
    G_WAVE_COUNT() -> i32 { opaque, llvm = "llvm.spv.num.subgroups" }

    /// How many lanes a wave has.
    G_LANE_COUNT() -> i32 {
        opaque,
        llvm("llvm.spv.wave.get.lane.count", "llvm.spv.subgroup.size", "llvm.dx.wave.get.lane.count"),
    }

    /// Whether this is the first active lane.
    G_WAVE_IS_FIRST() -> i1 { opaque, writes, llvm("llvm.spv.wave.is.first.lane", "llvm.dx.wave.is.first.lane") }

    /// Whether `x` holds in all active lanes.
    G_WAVE_ALL(x: i1) -> i1 { opaque, writes, llvm("llvm.spv.wave.all", "llvm.dx.wave.all") }

    /// Whether `x` holds in any active lane.
    G_WAVE_ANY(x: i1) -> i1 { opaque, writes, llvm("llvm.spv.wave.any", "llvm.dx.wave.any") }

    /// In how many active lanes `x` holds.
    G_WAVE_COUNT_BITS(x: i1) -> i32 {
        opaque, writes,
        llvm("llvm.spv.wave.active.countbits", "llvm.dx.wave.active.countbits"),
    }

    /// One bit for each active lane in which `x` holds.
    G_WAVE_BALLOT(x: i1) -> v4i32 { opaque, writes, llvm("llvm.spv.wave.ballot", "llvm.dx.wave.ballot") }

    /// The ballot that has the bit of each lane below `count`.
    G_LANES_BELOW(count: i32) -> v4i32 { eval = self::mask_below(count) }

    /// The `x` of another lane.
    G_WAVE_READ<T: Int | Float>(x: T, lane: i32) -> T {
        opaque, writes,
        llvm("llvm.spv.wave.readlane", "llvm.dx.wave.readlane"),
        widen(Any, Any),
    }

    /// The `x` of the first active lane.
    G_WAVE_FIRST<T: Int | Float>(x: T) -> T { lanewise, opaque, writes, widen(Any) }

    /// The `x` of a lane of the same quad, whose number from 0 to 3 is the same in all four.
    G_QUAD_READ<T: Int | Float>(x: T, lane: i32) -> T { opaque, writes, widen(Any, Any) }

    /// The `x` of a neighbour in the same quad.
    G_QUAD_SWAP<T: Int | Float>(x: T, neighbour: Neighbour) -> T { lanewise, opaque, writes, widen(Any, Any) }

    /// The `x` of the lanes that `scan` names, combined by `how`. A `cluster` other than 0 cuts the wave into runs of
    /// so many lanes.
    G_WAVE_FOLD<T: Int | Float>(x: T, how: Fold, scan: Scan, cluster: u32) -> T {
        lanewise, opaque, writes,
        require(
            (T.is_int() || how <= Fold::Max) && (cluster == 0 || cluster.is_power_of_two() && scan == Scan::Reduce),
            "floats have no bits and no unsigned order, and a cluster is a power of two that is reduced",
        ),
    }

    /// The sum of `x` over the active lanes.
    G_WAVE_SUM<T: Int | Float>(x: T) -> T {
        lanewise, opaque, writes,
        widen(Any),
        llvm("llvm.spv.wave.reduce.sum", "llvm.dx.wave.reduce.sum", "llvm.dx.wave.reduce.usum"),
    }

    for (OP, Extension, spirv, dxil) in [
        (G_WAVE_MIN, Sign, "llvm.spv.wave.reduce.min", "llvm.dx.wave.reduce.min"),
        (G_WAVE_MAX, Sign, "llvm.spv.wave.reduce.max", "llvm.dx.wave.reduce.max"),
        (G_WAVE_UMIN, Zero, "llvm.spv.wave.reduce.umin", "llvm.dx.wave.reduce.umin"),
        (G_WAVE_UMAX, Zero, "llvm.spv.wave.reduce.umax", "llvm.dx.wave.reduce.umax"),
    ] {
        /// The least or the greatest `x` of the active lanes. Integers are signed, unless the name has a U.
        OP<T: Int | Float>(x: T) -> T { lanewise, opaque, writes, llvm(spirv, dxil), widen(Extension) }
    }

    /// A convergence token that ties nothing to a loop.
    G_CONVERGENCE_ENTRY() -> i32 {
        llvm("llvm.experimental.convergence.entry", "llvm.experimental.convergence.anchor"),
        eval = int(Type::I32, 0),
    }

    /// The convergence token of one iteration of the loop whose header this is in.
    G_CONVERGENCE_LOOP() -> i32 { opaque, writes, llvm = "llvm.experimental.convergence.loop" }

    /// Says that this block is part of the iteration of `token`, even if control can only leave the loop from here.
    G_CONVERGE(token: i32) { opaque, writes, llvm = "convergencectrl" }
}

fn mask_below(b: &mut Builder, count: Value) -> Value {
    let word = |first: i32| {
        let bits = emit!(b, smax(sub(count, first), 0));
        emit!(b, select(icmp(IntPredicate::Ult, bits, 32), not(shl(int(Type::I32, -1), and(bits, 31))), -1))
    };
    let words = [0, 32, 64, 96].map(word);
    b.build_vector(&words)
}

/// Lowers a [`G_WAVE_READ`] or a [`G_QUAD_READ`] of a vector to one for each of its lanes.
#[doc(hidden)]
pub fn read_each_lane(b: &mut gisel::Builder, inst: gisel::Inst, _: Type, results: &mut Vec<gisel::Value>) {
    let opcode = b.function().opcode(inst);
    let (x, from) = G_WAVE_READ::operands(b.function(), inst, false);
    let lanes = b.lanes(x).into_iter().map(|lane| b.build(opcode, [b.ty(lane)], &[lane.into(), from.into()])[0]);
    let lanes: Vec<_> = lanes.collect();
    results.push(b.build_vector(&lanes));
}
