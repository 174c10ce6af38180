//! The combiner of `-O2`: constant folding, and the driver of the generic rewrites.

mod branches;
mod classes;
mod gathers;
mod idioms;
mod integer;
mod offsets;
mod shuffles;
mod steps;
mod stores;
mod sums;
mod vector;
mod widths;
mod zeros;

use super::fold::evaluate;
use crate::analysis::cfg::Cfg;
use crate::dsl::{Field, Results, Step, Truth};
use crate::generic::*;
use crate::trace::{Cause, Firing};
use crate::{
    Attributes, Block, Builder, FpClass, Function, Inst, Opcode, Operand, Root, SelectRule, Tables, Type, Value,
};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

struct CombineRules {
    root: Root,
    rules: &'static [SelectRule],
    run: fn(&mut Combiner, Inst) -> Option<usize>,
}

/// Rules that undo each other would never end, so rewriting stops once it has made this many instructions, and this
/// many more for each that the function had.
const GROWTH: usize = 4096;
const GROWTH_FACTOR: usize = 64;

static SETS: [&[CombineRules]; 7] =
    [classes::RULES, gathers::RULES, integer::RULES, idioms::RULES, widths::RULES, shuffles::RULES, vector::RULES];

pub(crate) fn rules() -> impl Iterator<Item = (Root, &'static SelectRule)> {
    SETS.into_iter().flatten().flat_map(|set| set.rules.iter().map(|rule| (set.root, rule)))
}

/// The rules of each opcode, by its index.
static RULES: LazyLock<Vec<Vec<&CombineRules>>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for set in SETS.into_iter().flatten() {
        if let Root::Opcode(opcode) = set.root {
            table.resize(table.len().max(opcode.index() + 1), Vec::new());
            table[opcode.index()].push(set);
        }
    }
    table
});

struct Combiner<'a> {
    builder: Builder<'a>,
    tables: &'a Tables,
    /// The classes that each value may have, as far as the walk has come.
    classes: Vec<FpClass>,
    results: Vec<Value>,
    offsets: offsets::Recent,
    /// The mask that stands for each vector of conditions, where the target keeps those in ordinary lanes.
    masks: FxHashMap<Value, Value>,
    has_rewritten_vector: bool,
    trace: Option<&'a mut Vec<Firing>>,
}

impl<'a> std::ops::Deref for Combiner<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl std::ops::DerefMut for Combiner<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

pub(crate) fn run(function: &mut Function, tables: &Tables, cfg: &mut Cfg, trace: Option<&mut Vec<Firing>>) {
    let limit = GROWTH + GROWTH_FACTOR * function.inst_count();
    let (classes, results, offsets, masks) = Default::default();
    let builder = Builder::new(function);
    let mut combiner =
        Combiner { builder, tables, classes, results, offsets, masks, has_rewritten_vector: false, trace };
    let mut summed = Vec::new();
    if combiner.function.has_vectors() {
        cfg.post_order().iter().for_each(|&block| vector::widen_phis(&mut combiner, block));
    }
    for &block in cfg.post_order().iter().rev() {
        let mut done = None;
        combiner.offsets.clear();
        steps::merge(combiner.builder.function, block);
        while let Some(inst) = combiner.function.after(block, done) {
            if combiner.function.inst_count() > limit || !combiner.rewrite(block, inst) {
                combiner.analyse(inst);
                combiner.offsets.note(combiner.builder.function, inst);
                if combiner.function.opcode(inst) == G_VECREDUCE_ADD {
                    summed.extend(combiner.function.operands(inst)[0].value());
                }
                done = Some(inst);
                while let Some(last) = done.filter(|_| tables.branches.is_some())
                    && let Some(merged) = stores::merge(combiner.builder.function, block, last)
                {
                    done = Some(merged);
                }
            }
        }
    }
    if combiner.function.has_replaced {
        combiner.builder.function.apply_replacements();
    }
    if !summed.is_empty() {
        sums::run(&mut combiner, summed);
        combiner.has_rewritten_vector = true;
    }
    // The legalizer is spared what a vector no longer needs.
    if combiner.has_rewritten_vector {
        super::clean::remove_unused(function);
    }
    if tables.branches.is_some() {
        // A step that sinks past a call would keep a reference in a register there.
        if !function.attributes.contains(Attributes::STACK_MAPS) {
            cfg.post_order().iter().for_each(|&block| steps::sink(function, block));
        }
        if branches::run(function) {
            cfg.compute(function);
        }
    }
}

impl Combiner<'_> {
    fn rewrite(&mut self, block: Block, inst: Inst) -> bool {
        if self.function.has_replaced {
            self.builder.function.resolve_operands(inst);
        }
        self.builder.before(block, inst);
        self.results.clear();
        let opcode = self.function.opcode(inst);
        let first = self.function.inst_count();
        let (source, cause) = if evaluate(&mut self.builder, inst, &mut self.results).is_some() {
            (&opcode.declaration().source, Cause::Folding)
        } else if let Some(earlier) = self.offsets.same_as(self.builder.function, inst) {
            self.results.push(earlier);
            (&opcode.declaration().source, Cause::Folding)
        } else {
            let mut sets = RULES.get(opcode.index()).into_iter().flatten();
            let Some(rule) = sets.find_map(|set| Some(&set.rules[(set.run)(self, inst)?])) else { return false };
            (&rule.source, Cause::Rule)
        };
        let function = &mut *self.builder.function;
        if let Some(trace) = &mut self.trace {
            trace.push(Firing::new(function, inst, source, cause, first));
        }
        self.has_rewritten_vector |= function.type_parameters(inst).iter().any(|ty| ty.is_vector());
        function.remove(block, inst);
        for (at, &new) in function.result_range(inst).zip(&self.results) {
            function.replace(Value::read(function.pool[at]), new);
        }
        true
    }

    fn analyse(&mut self, inst: Inst) {
        let function = self.function();
        let (opcode, &[Operand::Value(result)]) = (function.opcode(inst), function.results(inst)) else { return };
        if function.ty(result).is_mask() {
            return vector::spread_after(self, inst);
        }
        if !function.ty(result).is_float() {
            return;
        }
        let values = function.operands(inst).iter().filter_map(|operand| operand.value());
        let classes = |x| match function.ty(x) {
            ty if ty.is_float() => classes::known(self, x),
            ty => crate::classes::of_int(ty, function.ty(result)),
        };
        let operands: Vec<FpClass> = values.map(classes).collect();
        let classes = opcode.declaration().classes.map_or(FpClass::all(), |transfer| transfer(&operands));
        self.classes.resize(self.function.value_count(), FpClass::all());
        self.classes[result.index()] = classes;
    }

    fn fold(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        self.function
            .definition(value)
            .filter(|&inst| self.function.opcode(inst) == opcode && !self.function.has_effects(inst))
    }

    fn is_legal(&self, opcode: Opcode, ty: Type) -> bool {
        let mut steps = self.tables.row(opcode).into_iter().flat_map(|row| &row.steps);
        self.tables.bank(ty).is_some() && steps.any(|(step, _)| step.is_legal_for([ty, Type::TOKEN]))
    }

    /// Whether this CPU may have `opcode` on a register of `bits` bits that has the lanes of `ty`.
    fn has_packed(&self, opcode: Opcode, ty: Type, bits: u32) -> bool {
        let register = ty.element().vector(bits / ty.bits());
        let may_serve = |step: &Step| {
            self.tables.register_types().any(|second| step.is_legal_for([register, second]))
                && step.guard.condition().on(self.tables.features) != Truth::No
        };
        let mut steps = self.tables.row(opcode).into_iter().flat_map(|row| &row.steps);
        register.total_bits() == bits && self.tables.bank(register).is_some() && steps.any(|(step, _)| may_serve(step))
    }

    fn conclude(&mut self, results: impl Results) {
        results.append_to(&mut self.results);
    }
}
