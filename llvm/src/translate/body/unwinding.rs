//! `invoke`, `landingpad` and `resume`.

use super::{Body, Local};
use crate::translate::types::Ty;
use gisel::generic::{G_CALL, G_FILTER};
use gisel::{Block, Error, Flags, Inst, Location, Operand, Result, SymbolId, Type, Value, emit};

/// The type ID of a catch of everything.
const CATCH_ALL_ID: i64 = 1;

/// An `invoke` whose call is being translated.
pub struct Invoke {
    block: Block,
    /// The instruction ahead of the call.
    previous: Option<Inst>,
}

pub enum Clause {
    Cleanup,
    /// A catch of the type that a symbol describes, or else of everything.
    Catch(Option<SymbolId>),
    Filter(Vec<SymbolId>),
}

impl Body<'_> {
    /// Starts an `invoke`. Its call follows like any other, and then [`Body::invoke`].
    pub fn start_invoke(&self) -> Invoke {
        let block = self.b.current_block();
        Invoke { block, previous: self.b.function().last(block) }
    }

    pub fn invoke(&mut self, invoke: Invoke, normal: Block, unwind: Block) {
        let b = &mut self.b;
        let last = b.function().last(invoke.block);
        if last != invoke.previous && last.is_some_and(|last| b.function().opcode(last) == G_CALL) {
            self.with_flags(Flags::LIKELY, |b| b.invoke(normal, unwind));
        } else {
            // An intrinsic throws nothing, but the phis of the pad still name this block.
            emit!(b, brcond(int(Type::I1, 1), normal, unwind));
        }
    }

    /// A landing pad, whose clauses follow.
    pub fn landing_pad(&mut self, ty: &Ty, at: Location) -> Result<Local> {
        let Some(personality) = self.personality else {
            return Err(Error::invalid("a function with a landing pad needs a personality").at(at));
        };
        if self.leaf_types(ty)? != [Type::PTR, Type::I32] {
            return Err(Error::unsupported("a landing pad must give `{ ptr, i32 }`").at(at));
        }
        let (exception, selector) = self.b.landingpad(personality);
        Ok(self.aggregate(&[exception, selector]))
    }

    pub fn add_clause(&mut self, clause: Clause) {
        match clause {
            Clause::Cleanup => self.b.cleanup(),
            Clause::Catch(Some(symbol)) => self.b.catch(symbol),
            Clause::Catch(None) => self.b.catch_all(),
            Clause::Filter(allowed) => {
                let operands: Vec<Operand> = allowed.into_iter().map(Operand::Symbol).collect();
                self.b.push(G_FILTER, &[], &operands);
            }
        }
    }

    /// Gives `None` unless `caught` holds an exception.
    pub fn resume(&mut self, caught: Local) -> Option<()> {
        let exception = *self.values(caught).first()?;
        self.b.resume(exception);
        self.b.unreachable();
        Some(())
    }

    /// `llvm.eh.typeid.for`, whose argument is a symbol or null.
    pub(super) fn type_id(&mut self, description: Value) -> Value {
        let function = self.b.function();
        match function.floating(description).and_then(|inst| function.operands(inst).first()) {
            Some(&Operand::Symbol(symbol)) => self.b.type_id(symbol),
            Some(Operand::Immediate(0)) => self.b.int(Type::I32, CATCH_ALL_ID),
            _ => self.b.fail(Error::invalid("`llvm.eh.typeid.for` needs a symbol")),
        }
    }
}
