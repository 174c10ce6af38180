//! The combiner of `-O2`: constant folding, and the driver of the generic rewrites.

mod algebra;
mod branches;
mod carries;
mod classes;
mod compares;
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

use super::fold::Folder;
use crate::analysis::cfg::Cfg;
use crate::dsl::{Field, Properties, Results, Step, Truth};
use crate::generic::*;
use crate::trace::{Cause, Firing};
use crate::{
    Attributes, Block, Builder, Flags, FpClass, Function, Inst, Opcode, Operand, Root, SelectRule, Tables, Type, Value,
};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The rules of one `combine!` for one opcode, as a decision tree.
pub struct CombineRules {
    #[doc(hidden)]
    pub root: Root,
    #[doc(hidden)]
    pub rules: &'static [SelectRule],
    /// Returns the index of the rule that fired.
    #[doc(hidden)]
    pub run: fn(&mut Combiner, Inst) -> Option<usize>,
}

/// Rules that undo each other would never end, so rewriting stops once it has made this many instructions, and this
/// many more for each that the function had.
const GROWTH: usize = 4096;
const GROWTH_FACTOR: usize = 64;

/// The rules that prepare for the legalizer and the selector.
static FOR_SELECTION: [&[CombineRules]; 7] =
    [classes::RULES, gathers::RULES, carries::RULES, idioms::RULES, widths::RULES, shuffles::RULES, vector::RULES];
/// The rules that any other optimizer has applied already.
static CANONICAL: [&[CombineRules]; 2] = [algebra::RULES, compares::RULES];

/// All the rules of the framework, in the order in which they are tried.
pub(crate) fn sets() -> impl Iterator<Item = &'static CombineRules> {
    [integer::RULES].into_iter().chain(FOR_SELECTION).chain(CANONICAL).flatten()
}

/// Which of the framework's rules run. Those of a target or a plugin always do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repertoire {
    /// Those that simplify, during value numbering.
    Early,
    /// Those that come last ahead of the legalizer.
    Late,
    /// All, and what they make of constants is not folded. So the checker's proof holds for any constants.
    Unfolded,
}

/// The rules of each opcode, by its index.
type Index = Vec<Vec<&'static CombineRules>>;

fn index(sets: impl Iterator<Item = &'static CombineRules>) -> Index {
    let mut table = Vec::new();
    for set in sets {
        if let Root::Opcode(opcode) = set.root {
            table.resize(table.len().max(opcode.index() + 1), Vec::new());
            table[opcode.index()].push(set);
        }
    }
    table
}

impl Repertoire {
    fn rules(self) -> &'static Index {
        static EARLY: LazyLock<Index> =
            LazyLock::new(|| index(integer::RULES.iter().chain(CANONICAL.into_iter().flatten())));
        static LATE: LazyLock<Index> =
            LazyLock::new(|| index(integer::RULES.iter().chain(FOR_SELECTION.into_iter().flatten())));
        static ALL: LazyLock<Index> = LazyLock::new(|| index(sets()));
        match self {
            Repertoire::Early => &EARLY,
            Repertoire::Late => &LATE,
            Repertoire::Unfolded => &ALL,
        }
    }
}

/// What the guard and the right side of a rule of `combine!` work with: a builder that stands at the instruction.
pub struct Combiner<'a> {
    pub(super) builder: Builder<'a>,
    tables: &'a Tables,
    rules: &'static Index,
    pub(super) folder: &'a mut Folder,
    /// The instructions from this number on are not folded.
    unfolded: usize,
    /// Once the function has had this many instructions, nothing more is rewritten.
    limit: usize,
    /// The classes that each value may have, as far as the walk has come.
    classes: Vec<FpClass>,
    results: Vec<Value>,
    offsets: offsets::Recent,
    /// The mask that stands for each vector of conditions, where the target keeps those in ordinary lanes.
    masks: FxHashMap<Value, Value>,
    has_rewritten_vector: bool,
    pub(super) trace: Option<&'a mut Vec<Firing>>,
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

pub(crate) fn run(
    function: &mut Function,
    tables: &Tables,
    cfg: &mut Cfg,
    repertoire: Repertoire,
    folder: &mut Folder,
    trace: Option<&mut Vec<Firing>>,
) {
    let mut combiner = Combiner::new(function, tables, repertoire, folder, trace);
    let mut summed = Vec::new();
    if combiner.function.has_vectors() {
        cfg.post_order().iter().for_each(|&block| vector::widen_phis(&mut combiner, block));
    }
    for &block in cfg.post_order().iter().rev() {
        let mut done = None;
        combiner.offsets.clear();
        steps::merge(combiner.builder.function, block);
        while let Some(inst) = combiner.function.after(block, done) {
            if !combiner.rewrite(block, inst) {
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

impl<'a> Combiner<'a> {
    pub(super) fn new(
        function: &'a mut Function,
        tables: &'a Tables,
        repertoire: Repertoire,
        folder: &'a mut Folder,
        trace: Option<&'a mut Vec<Firing>>,
    ) -> Combiner<'a> {
        let count = function.inst_count();
        Combiner {
            builder: Builder::new(function),
            tables,
            rules: repertoire.rules(),
            folder,
            unfolded: if repertoire == Repertoire::Unfolded { count } else { usize::MAX },
            limit: GROWTH + GROWTH_FACTOR * count,
            classes: Vec::new(),
            results: Vec::new(),
            offsets: Default::default(),
            masks: Default::default(),
            has_rewritten_vector: false,
            trace,
        }
    }

    /// Replaces `inst` if it folds or a rule takes it, and tells whether it did.
    pub(super) fn rewrite(&mut self, block: Block, inst: Inst) -> bool {
        if self.function.inst_count() > self.limit {
            return false;
        } else if self.function.has_replaced {
            self.builder.function.resolve_operands(inst);
        }
        self.builder.before(block, inst);
        self.results.clear();
        let opcode = self.function.opcode(inst);
        let first = self.function.inst_count();
        let may_fold = inst.index() < self.unfolded;
        let (source, cause) = if may_fold && self.folder.fold(&mut self.builder, inst, &mut self.results).is_some() {
            (&opcode.declaration().source, Cause::Folding)
        } else if let Some(earlier) = self.offsets.same_as(self.builder.function, inst) {
            self.results.push(earlier);
            (&opcode.declaration().source, Cause::Folding)
        } else {
            let rule = if self.stands_for_constant(inst) { None } else { self.apply_rule(inst) };
            let Some(rule) = rule else { return false };
            self.builder.flags = Flags::empty();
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

    /// Whether `inst` is only there because it has not been folded. No rule sees it, since none would have.
    #[inline]
    fn stands_for_constant(&self, inst: Inst) -> bool {
        inst.index() >= self.unfolded && self.has_constant_operands(inst)
    }

    #[cold]
    fn has_constant_operands(&self, inst: Inst) -> bool {
        let function = self.function();
        let is_constant = |own: Inst| function.opcode(own).is(Properties::FLOATING) || self.stands_for_constant(own);
        let mut definitions = function.used_values(inst).map(|value| function.definition(function.resolve(value)));
        function.used_values(inst).next().is_some() && definitions.all(|own| own.is_some_and(is_constant))
    }

    #[inline]
    fn apply_rule(&mut self, inst: Inst) -> Option<&'static SelectRule> {
        let (opcode, tables, rules) = (self.function.opcode(inst), self.tables, self.rules);
        let mut first =
            |sets: &[&'static CombineRules]| sets.iter().find_map(|set| Some(&set.rules[(set.run)(self, inst)?]));
        let added = if tables.combiners.is_empty() { None } else { tables.row(opcode) };
        added.and_then(|row| first(&row.combine)).or_else(|| first(rules.get(opcode.index())?))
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

    /// The definition of `value`, if it has `opcode` and no effects.
    #[inline]
    pub fn fold(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        let inst = self.function.definition(value).filter(|&inst| self.function.opcode(inst) == opcode)?;
        (!self.function.has_effects(inst) && !self.stands_for_constant(inst)).then_some(inst)
    }

    /// The same as [`Combiner::fold`], since the combiner does not count uses.
    #[doc(hidden)]
    pub fn fold_shared(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        self.fold(value, opcode)
    }

    /// Whether the CPU has all the features in `bits`.
    pub fn has(&self, bits: u64) -> bool {
        self.tables.features & bits == bits
    }

    /// Whether some rule of the target calls `opcode` legal on `ty`.
    pub fn is_legal(&self, opcode: Opcode, ty: Type) -> bool {
        self.tables.may_be_legal(opcode, ty)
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

    #[doc(hidden)]
    pub fn conclude(&mut self, results: impl Results) {
        results.append_to(&mut self.results);
    }
}
