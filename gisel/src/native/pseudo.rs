//! The machine instructions that are the same on every target, since they have no bytes of their own.
//!
//! A target adds [`opcodes`] to its vocabulary. One that has exceptions also adds [`EXCEPTIONS`] to its tables, and
//! selects `G_LANDINGPAD` and `G_TYPE_ID` itself, because their results are in its registers. One that has trap codes adds
//! [`TRAPS`], and selects `G_TRAP_IF` itself, because it knows its conditions.

use super::emit::Emit;
use super::{Clause, Mark};
use crate::dsl::Properties;
use crate::generic::{G_CATCH, G_CATCH_ALL, G_CLEANUP, G_FAULT_END, G_FAULT_START, G_FILTER, G_INVOKE, G_TRAP_WITH};
use crate::{Block, Error, Inst, Opcode, Operand, SymbolId, TrapCode, instructions, select};

/// What a pseudo-instruction leaves in the code.
enum Effect {
    Nothing,
    Jump(Block),
    Clause(Clause),
    Trap(TrapCode),
    Faults(Option<TrapCode>),
}

type Row = (Opcode, fn(&mut Effect, &[Operand], &[Operand]));

macro_rules! effect {
    ($out:ident; $effect:expr) => {
        *$out = $effect
    };
}

mod rows {
    use super::{Block, Clause, Effect, Row, SymbolId, TrapCode, instructions};

    instructions! {
        pub static ROWS: Row => effect!;

        /// Defines the parameters that arrive in registers.
        Parameters() {
            writes,
            variadic,
            encode(Effect::Nothing),
            meaning = function().parameters().collect::<Vec<_>>(),
        }
        /// Goes to `normal`. The last call of its block unwinds to `unwind`.
        Invoke(normal: Block, unwind: Block) { terminator, encode(Effect::Jump(normal)) }
        /// A clause that catches the type which `symbol` describes.
        Catch(symbol: SymbolId) { frame, writes, encode(Effect::Clause(Clause::Catch(Some(symbol)))) }
        /// A clause that catches any type.
        CatchAll() { frame, writes, encode(Effect::Clause(Clause::Catch(None))) }
        /// A clause that catches all but the `allowed` types.
        Filter(allowed: ..SymbolId) { frame, writes, encode(Effect::Clause(Clause::Filter(allowed.collect()))) }
        /// A clause that enters the pad for any exception that passes through.
        Cleanup() { frame, writes, encode(Effect::Clause(Clause::Cleanup)) }
        /// The target's instruction that traps, with `code`.
        TrapWith(code: TrapCode) { terminator, cold, traps, encode(Effect::Trap(code)) }
        /// Gives `code` to the faults of what follows.
        FaultStart(code: TrapCode) { writes, traps, faults, encode(Effect::Faults(Some(code))) }
        /// Ends that.
        FaultEnd() { writes, traps, faults, encode(Effect::Faults(None)) }
    }
}

#[doc(hidden)]
pub use rows::Invoke;
use rows::{Catch, CatchAll, Cleanup, Filter, ROWS, TrapWith};
pub(super) use rows::{FaultEnd, FaultStart, Parameters};

select! {
    /// The rules that select an invoke and the clauses of a landing pad.
    pub static EXCEPTIONS;

    (G_INVOKE normal unwind) => Invoke(normal, unwind);
    (G_CATCH symbol) => Catch(symbol);
    (G_CATCH_ALL) => CatchAll();
    (G_FILTER allowed) => Filter(allowed);
    (G_CLEANUP) => Cleanup();
}

select! {
    /// The rules that select a trap with a code, and the ends of what may fault with one.
    pub static TRAPS;

    (G_TRAP_WITH code) => TrapWith(code);
    (G_FAULT_START code) => FaultStart(code);
    (G_FAULT_END) => FaultEnd();
}

/// The opcodes of the pseudo-instructions.
pub fn opcodes() -> impl Iterator<Item = Opcode> {
    ROWS.iter().map(|row| row.0)
}

/// Encodes `inst`, which is none of the target's own.
#[inline(never)]
pub(super) fn encode<'a, E: Emit<'a>>(e: &mut E, inst: Inst) {
    match effect_of(e.function, inst) {
        Some(Effect::Nothing) => {}
        Some(Effect::Jump(to)) => e.jump(to),
        Some(Effect::Trap(code)) => e.trap_with(code),
        Some(Effect::Faults(code)) => e.out.mark(Mark::Trap(code)),
        Some(Effect::Clause(clause)) => {
            let block = e.block;
            let result = e.out.clause(block, clause);
            e.check(result);
        }
        None => {
            let opcode = e.function.opcode(inst);
            let error = Error::invalid(format!("{opcode} is no instruction of {}", E::TARGET));
            let help = "a plugin passes the table of its instructions to `Plugin::with_instructions`";
            e.fail(if opcode.is(Properties::MACHINE) { error.with_help(help) } else { error });
        }
    }
}

fn effect_of(function: &crate::Function, inst: Inst) -> Option<Effect> {
    let (_, describe) = ROWS.iter().find(|row| row.0 == function.opcode(inst))?;
    let mut effect = Effect::Nothing;
    describe(&mut effect, function.results(inst), function.operands(inst));
    Some(effect)
}
