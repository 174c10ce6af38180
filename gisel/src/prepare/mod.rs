//! What a verified function goes through ahead of all stages, if it has what only a front end writes: variables, marks of
//! references, or a limit on its stack. Afterwards each of those is plain generic code, which no later pass can break.

mod references;

use crate::analysis::cfg::Cfg;
use crate::analysis::dominators::Dominators;
use crate::dsl::{Field, Properties};
use crate::generic::{G_DYN_STACKALLOC, G_STACK_LIMIT};
use crate::optimize::edit::instructions;
use crate::optimize::ssa::{self, Construction, Unset};
use crate::{Align, Builder, Function, Inst, IntPredicate, Result, Stage, TrapCode, Type, Value, emit};
use rustc_hash::FxHashSet;

/// A reference cannot fall back on a slot, so its function may have this many times as many phis as another.
const REFERENCE_BUDGET_FACTOR: usize = 16;
/// What a dynamic allocation may take beyond its size and its alignment, and what a leaf keeps below the stack pointer.
const ALLOCATION_SLACK: i64 = 256;

/// Whether [`run`] has anything to do.
#[inline]
pub(crate) fn is_needed(function: &Function) -> bool {
    function.stage == Stage::Read
        && (function.may_have(Properties::VARIABLE | Properties::MARKER) || stack_limit(function).is_some())
}

/// Prepares `function`, whose CFG is `cfg`, and keeps that current.
pub(crate) fn run(function: &mut Function, cfg: &mut Cfg) -> Result<()> {
    function.remove_variables()?;
    cfg.compute(function);
    if function.may_have(Properties::MARKER) {
        references::run(function, cfg)?;
    }
    if let Some(limit) = stack_limit(function) {
        check_allocations(function, limit);
    }
    Ok(())
}

impl Function {
    /// Turns the variables of this function, which is verified, into phis. [`Module::define`](crate::Module::define)
    /// and the compiler do that by themselves, and a pass that reads text may need it earlier.
    pub fn remove_variables(&mut self) -> Result<()> {
        if !has_variables(self) {
            return Ok(());
        }
        let mut cfg = Cfg::default();
        cfg.compute(self);
        let dominators = Dominators::new(&cfg);
        variables(self, &mut cfg, &dominators, &mut Construction::default())
    }
}

pub(crate) fn has_variables(function: &Function) -> bool {
    function.stage == Stage::Read && function.may_have(Properties::VARIABLE)
}

/// Turns variables into phis, or into slots where the phis would be too many.
pub(crate) fn variables(
    function: &mut Function,
    cfg: &mut Cfg,
    dominators: &Dominators,
    construction: &mut Construction,
) -> Result<()> {
    if cfg.post_order().len() < function.block_count() {
        cfg.clear_unreachable(function);
        cfg.compute(function);
    }
    let has_references = function.may_have(Properties::MARKER);
    let budget = ssa::linear_budget(function) * if has_references { REFERENCE_BUDGET_FACTOR } else { 1 };
    if !construction.run(function, cfg, dominators, budget, Unset::Zero)? {
        if has_references {
            return Err(references::too_large("the phis of its variables"));
        }
        start_as_zeros(function);
        ssa::to_slots(function);
    }
    function.properties -= Properties::VARIABLE;
    function.variables.clear();
    Ok(())
}

/// Sets each variable to zero in the entry block, ahead of its first access.
fn start_as_zeros(function: &mut Function) {
    let is_access = |&inst: &Inst| ssa::access(function, inst).is_some();
    let first_access = function.insts(Function::ENTRY).find(is_access);
    let mut seen = FxHashSet::default();
    let mut b = Builder::new(function);
    b.reopen(Function::ENTRY);
    b.before = first_access.or(b.before);
    for (_, inst) in instructions(b.function) {
        if let Some((variable, _)) = ssa::access(b.function, inst).filter(|own| seen.insert(own.0)) {
            let [ty, _] = b.function.type_parameters(inst);
            emit!(b, set(int(ty, 0), variable));
        }
    }
}

#[inline]
fn stack_limit(function: &Function) -> Option<Inst> {
    function.next(function.first(Function::ENTRY)?).filter(|&second| function.opcode(second) == G_STACK_LIMIT)
}

/// The prologue checks only the fixed frame against `limit`, so each dynamic allocation gets a check of its own.
fn check_allocations(function: &mut Function, limit: Inst) {
    let (base, offset): (Value, i64) =
        (Field::read(function.operands(limit)[0]), Field::read(function.operands(limit)[1]));
    let b = &mut Builder::new(function);
    for (block, inst) in instructions(b.function) {
        if b.function.opcode(inst) != G_DYN_STACKALLOC {
            continue;
        }
        let (size, align) = G_DYN_STACKALLOC::operands(b.function, inst, false);
        b.before(block, inst);
        let lowest = emit!(b, load(Type::I64, ptr_add(base, int(Type::I64, offset)), Align::ONE));
        let room = emit!(b, usubsat(ptrtoint(Type::I64, stacksave()), lowest));
        let needed = emit!(b, uaddsat(resize(Type::I64, size, false), i64::from(align.bytes()) + ALLOCATION_SLACK));
        emit!(b, trap_if(icmp(IntPredicate::Ult, room, needed), TrapCode::STACK_OVERFLOW));
    }
}
