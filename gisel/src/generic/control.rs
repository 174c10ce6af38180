//! Constants, SSA plumbing, branches and calls.

use crate::dsl::{Argument, Number, Split};
use crate::interpret::{flow, memory};
use crate::lower::switch;
use crate::{Block, Builder, Constant, External, SymbolId, TrapCode, Type, opcodes};

opcodes! {
    pub(crate) static CONTROL: impl Builder;

    /// The integer, pointer or vector of them that has `bits`.
    G_CONSTANT<T: Int | Pointer>(bits: Constant) -> T {
        floating,
        builder = none,
        execute = flow::constant,
        known_bits = constant(T, bits),
    }
    /// The float or vector of floats that has `bits`.
    G_FCONSTANT<F: Float>(bits: Constant) -> F { floating, builder = none, execute = flow::constant }
    /// Some value of the type.
    G_IMPLICIT_DEF<T: Any>() -> T { floating, builder = undefined, execute = flow::undefined }
    /// `x`.
    G_COPY<T: Any>(x: T) -> T { llvm = "llvm.ssa.copy", eval = x }
    /// `x`, with some value in place of poison.
    G_FREEZE<T: Any>(x: T) -> T { total, llvm = "freeze", execute = flow::freeze, split = Split::EachPart }
    /// Whether the optimizer finds `x` to be a constant.
    G_IS_CONSTANT(_x: i64) -> i1 { opaque, query, lower = int(Type::I1, 0) }
    /// The value that is paired with the block that control came from.
    G_PHI<T: Any>(incoming: ..(T, Block)) -> T { execute = flow::phi, split = Split::Phi }
    /// The value of a numbered variable of the function, which is zero until it is set.
    G_GET<T: Any>(variable: u32) -> T { variable, reads, execute = flow::get }
    /// Gives a numbered variable of the function its value. Each get and set of one variable has the same type.
    G_SET<T: Any>(value: T, variable: u32) { variable, writes, execute = flow::set }
    /// Says that `value` is a reference, which a collector may find and change during any call that it outlives.
    G_MARK_REFERENCE<T: Int | Pointer + Scalar>(value: T) {
        marker,
        writes,
        require(T.bits() == 32 || T.bits() == 64, "a reference has 32 or 64 bits"),
        execute = memory::nothing,
    }

    /// Goes to `target`.
    G_BR(target: Block) { terminator, execute = flow::branch }
    /// Goes to `yes` if `condition` holds, and else to `no`.
    G_BRCOND(condition: i1, yes: Block, no: Block) { terminator, execute = flow::branch_if }
    /// Goes to the block of the first case that equals `value`, or else to `default`.
    G_SWITCH<T: Int + Scalar>(value: T, default: Block, cases: ..(Constant, Block)) {
        terminator,
        execute = flow::switch,
        lower = switch::to_tables_and_tests(value, default, cases),
    }
    /// Goes to the block at `index`, which is in range.
    G_BRJT(index: i64, table: ..Block) { terminator, execute = flow::jump_table }
    /// Goes to the block whose label is at `address`, which is one of `targets`.
    G_BRINDIRECT(address: ptr, targets: ..Block) { terminator, execute = flow::branch_indirect }
    /// Is never reached.
    G_UNREACHABLE() { terminator, execute = flow::trap }
    /// Stops the program.
    G_TRAP() { writes, llvm = "llvm.trap", execute = flow::trap }
    /// Stops the program, and tells a signal handler which `kind` of check failed, if the target has a way to.
    G_UBSANTRAP(kind: u8) { writes, llvm = "llvm.ubsantrap", execute = flow::trap, lower = trap() }
    /// Stops the program with `code`.
    G_TRAP_WITH(code: TrapCode) { terminator, execute = flow::trap_with }
    /// Stops the program with `code` if `condition` holds.
    G_TRAP_IF(condition: i1, code: TrapCode) { writes, spares_memory, execute = flow::trap_if }
    /// Gives `code` to the faults of what runs from here up to a `G_FAULT_END`.
    G_FAULT_START(code: TrapCode) { writes, spares_memory, execute = flow::fault_start }
    /// Ends what a `G_FAULT_START` began.
    G_FAULT_END() { writes, spares_memory, execute = flow::fault_end }
    /// Keeps the frame above the address in the word at `base` plus `offset`, or traps. It follows the `G_ENTRY`.
    G_STACK_LIMIT(base: ptr, offset: Number) { frame, writes, builder = none, execute = memory::nothing }
    /// Stops in the debugger.
    G_DEBUGTRAP() { writes, llvm = "llvm.debugtrap", execute = flow::trap }
    /// The current rounding mode, as C's `FLT_ROUNDS` numbers it.
    G_GET_ROUNDING() -> i32 { reads, writes, llvm = "llvm.get.rounding", execute = flow::rounding }

    /// The parameters. It is the first instruction of every function.
    G_ENTRY() -> ..Argument { writes, execute = flow::entry }
    /// Calls `callee`.
    G_CALL(callee: ptr, arguments: ..Argument) -> ..Argument { reads, writes, execute = flow::call }
    /// Returns `values`.
    G_RETURN(values: ..Argument) { terminator, execute = flow::ret }
    /// Runs the target's assembly `text`, whose operands LLVM's `constraints` describe. `intel` has bit 0 for Intel
    /// syntax in place of AT&T's, and bit 1 if the text needs a stack that is aligned for a call. With labels
    /// among its constraints, its last result is the number of the one that it has gone to, from 1, or else 0.
    G_INLINE_ASM(text: External, constraints: External, intel: u8, arguments: ..Argument) -> ..Argument {
        opaque,
        reads,
        writes,
    }

    /// Goes to `normal`, or to the landing pad of `unwind` if the call just before it throws.
    G_INVOKE(normal: Block, unwind: Block) { terminator, execute = flow::branch }
    /// The exception, and the selector of the clause that wants it. It starts its block, and its clauses follow.
    G_LANDINGPAD(personality: SymbolId) -> (ptr, i32) { opaque, frame, reads, writes }
    /// A clause that catches the type which `symbol` describes. Its selector is that of `G_TYPE_ID`.
    G_CATCH(symbol: SymbolId) { opaque, writes }
    /// A clause that catches any type, with the selector 1.
    G_CATCH_ALL() { opaque, writes }
    /// A clause that catches all but the `allowed` types, with a negative selector.
    G_FILTER(allowed: ..SymbolId) { opaque, writes }
    /// A clause that enters the pad for any exception that passes through, with the selector 0.
    G_CLEANUP() { opaque, writes }
    /// The selector of the type that `symbol` describes, in this function.
    G_TYPE_ID(symbol: SymbolId) -> i32 { opaque }
    /// Goes on unwinding with an `exception` that a landing pad gave. It does not return.
    G_RESUME(exception: ptr) { opaque, writes, lower = { libcall("_Unwind_Resume", &[exception], &[]); } }
}
