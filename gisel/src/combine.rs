//! The combiner of `-O2`: constant folding, and rewrites of floating-point class tests.

use crate::cfg::Cfg;
use crate::dsl::{Field, Properties, Results};
use crate::generic::*;
use crate::interpret::{Datum, Interpreter, Round, Status, float::class_of};
use crate::lower::fpclass;
use crate::*;

opcodes_derive::combine! {
    static RULES;

    // A class test reads through the operations that only touch the sign.
    (G_IS_FPCLASS (G_FNEG x) mask) => is_fpclass(x, mask.negated());
    (G_IS_FPCLASS (G_FABS x) mask) => is_fpclass(x, FpClass::before_fabs(mask));
    // What is known of the operand decides the test, or frees some classes to go either way.
    r @ (G_IS_FPCLASS x mask) if !known(x).intersects(mask) => int(ty(r), 0);
    r @ (G_IS_FPCLASS x mask) if mask.contains(known(x)) => int(ty(r), -1);
    (G_IS_FPCLASS x mask) if simplest(x, mask) != mask => is_fpclass(x, self::simplest(x, mask));

    // Tests of one value merge.
    (G_XOR (G_IS_FPCLASS x mask) (const -1)) => is_fpclass(x, !mask);
    for (OP, op) in [(G_AND, &), (G_OR, |), (G_XOR, ^)] {
        (OP (G_IS_FPCLASS x m) (G_IS_FPCLASS y n)) if x == y => is_fpclass(x, m op n);
        (OP (G_IS_FPCLASS x m) c @ (G_FCMP _ _ _)) if tests(c, x) => is_fpclass(x, m op self::classes_of_compare(c));
    }
    (G_SELECT (G_IS_FPCLASS x m) (const -1) (G_IS_FPCLASS y n)) if x == y => is_fpclass(x, m | n);
    (G_SELECT (G_IS_FPCLASS x m) (G_IS_FPCLASS y n) (const 0)) if x == y => is_fpclass(x, m & n);

    // A compare that is a class test becomes one if that saves the `fabs`, a conversion or a call.
    c @ (G_FCMP _ a @ (G_FABS _) _) if tests(c, a) => is_fpclass(a, self::classes_of_compare(c));
    c @ (G_FCMP _ a _) if tests(c, a) && !compares_natively(a) => is_fpclass(a, self::classes_of_compare(c));
}

struct CombineRules {
    opcode: Opcode,
    #[expect(dead_code, reason = "the macro records every rule's source")]
    rules: &'static [SelectRule],
    run: fn(&mut Combiner, Inst) -> Option<usize>,
}

struct Combiner<'a> {
    builder: Builder<'a>,
    tables: &'a Tables,
    /// The classes that each value may have, as far as the walk has come.
    classes: Vec<FpClass>,
    results: Vec<Value>,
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

pub(crate) fn run(function: &mut Function, tables: &Tables, cfg: &Cfg) {
    let mut combiner = Combiner { builder: Builder::new(function), tables, classes: Vec::new(), results: Vec::new() };
    for &block in cfg.post_order().iter().rev() {
        let mut done = None;
        while let Some(inst) = combiner.function.after(block, done) {
            if !combiner.rewrite(block, inst) {
                combiner.analyse(inst);
                done = Some(inst);
            }
        }
    }
    function.apply_replacements();
}

impl Combiner<'_> {
    fn rewrite(&mut self, block: Block, inst: Inst) -> bool {
        self.builder.function.resolve_operands(inst);
        let (opcode, location) = (self.function.opcode(inst), self.function.location(inst));
        (self.builder.block, self.builder.before, self.builder.location) = (block, Some(inst), location);
        self.results.clear();
        if self.evaluate(inst).is_none()
            && !RULES.iter().any(|set| set.opcode == opcode && (set.run)(self, inst).is_some())
        {
            return false;
        }
        let function = &mut *self.builder.function;
        function.remove(block, inst);
        function
            .result_range(inst)
            .zip(&self.results)
            .for_each(|(at, &new)| function.replace(Value::read(function.pool[at]), new));
        true
    }

    /// Folds an instruction whose operands are constants, unless its result could depend on the FP environment.
    fn evaluate(&mut self, inst: Inst) -> Option<()> {
        let function = self.function();
        let (opcode, strict) = (function.opcode(inst), function.flags(inst).contains(Flags::STRICT));
        let is_constant =
            |value| function.floating(value).is_some_and(|c| [G_CONSTANT, G_FCONSTANT].contains(&function.opcode(c)));
        let mut values = function.operands(inst).iter().filter_map(|operand| operand.value()).peekable();
        let impure = Properties::READS | Properties::WRITES | Properties::TERMINATOR | Properties::OPAQUE;
        let may_flush = opcode.is(Properties::STRICT) && function.attributes.contains(Attributes::DAZ);
        if opcode.is(impure) || opcode == G_PHI || may_flush || values.peek().is_none() || !values.all(is_constant) {
            return None;
        }
        let module = Module::new();
        let mut interpreter = Interpreter::new(&module);
        let results = interpreter.fold(function, inst).ok()?;
        let mut depends_on = |rounding| {
            interpreter.rounding = rounding;
            interpreter.fold(function, inst).ok().as_ref() != Some(&results) || interpreter.status != Status::OK
        };
        if strict && [Round::TowardNegative, Round::TowardPositive].into_iter().any(&mut depends_on) {
            return None;
        }
        let typed = |(&result, datum): (&Operand, Datum)| {
            let ty = function.ty(Value::read(result));
            Some((ty, datum.bits(ty)?))
        };
        let constants: Vec<_> = function.results(inst).iter().zip(results).map(typed).collect::<Option<_>>()?;
        self.results.extend(constants.iter().map(|(ty, bits)| self.builder.bits(*ty, bits)));
        Some(())
    }

    fn analyse(&mut self, inst: Inst) {
        let function = self.function();
        let (opcode, &[Operand::Value(result)]) = (function.opcode(inst), function.results(inst)) else { return };
        if !function.ty(result).is_float() {
            return;
        }
        let values = function.operands(inst).iter().filter_map(|operand| operand.value());
        let classes = |x| match function.ty(x) {
            ty if ty.is_float() => known(self, x),
            ty => classes::of_int(ty, function.ty(result)),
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

    fn conclude(&mut self, results: impl Results) {
        results.append_to(&mut self.results);
    }
}

impl FpClass {
    /// The classes of `x` for which `fabs(x)` is in `mask`.
    fn before_fabs(mask: FpClass) -> FpClass {
        let reached = mask - FpClass::NEGATIVE;
        reached | reached.negated()
    }
}

fn known(c: &Combiner, x: Value) -> FpClass {
    match c.function.constant_bits(x) {
        Some(bits) => Datum::new(c.ty(x), bits).0.iter().flatten().map(|lane| class_of(c.ty(x), lane)).collect(),
        None => c.classes.get(x.index()).copied().unwrap_or(FpClass::all()),
    }
}

/// The cheapest mask that agrees with `mask` on the classes that `x` may have.
fn simplest(c: &Combiner, x: Value, mask: FpClass) -> FpClass {
    let (needed, free) = (mask & known(c, x), !known(c, x));
    let candidates = [mask, needed, needed | free, needed | free & FpClass::NAN, needed | free & needed.negated()];
    candidates.into_iter().min_by_key(|&candidate| fpclass::effort(candidate)).unwrap_or(mask)
}

fn compares_natively(c: &Combiner, x: Value) -> bool {
    let (ty, steps) = (c.ty(x).element(), c.tables.row(G_FCMP).into_iter().flat_map(|row| &row.steps));
    c.tables.bank(ty).is_some() && steps.into_iter().any(|(step, _)| step.is_legal_for([ty, Type::TOKEN]))
}

/// The classes of its first operand for which the compare `value` holds, if the class alone decides it.
fn as_class_test(c: &Combiner, value: Value) -> Option<(Value, FpClass)> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let (predicate, x, y) = G_FCMP::operands(c.function, c.fold(value, G_FCMP)?, false);
    let (ty, flushes) = (c.ty(x), c.function.attributes.contains(Attributes::DAZ));
    let format = ty.format();
    let least_normal = 1u128 << format.exponent_shift() | u128::from(format.stores_leading_bit()) << 63;
    let is_least_normal = c
        .function
        .constant_bits(y)
        .is_some_and(|bits| Datum::new(ty, bits).0.iter().all(|lane| *lane == Some(least_normal.into())));
    let (below, equal) = match c.function.floating(y).map(|_| known(c, y)) {
        _ if x == y => (FpClass::empty(), !FpClass::NAN),
        Some(FpClass::POSITIVE_INFINITY) => (FpClass::FINITE | FpClass::NEGATIVE, FpClass::POSITIVE_INFINITY),
        Some(FpClass::NEGATIVE_INFINITY) => (FpClass::empty(), FpClass::NEGATIVE_INFINITY),
        Some(zero) if FpClass::ZERO.contains(zero) && !flushes => (FpClass::NEGATIVE - FpClass::ZERO, FpClass::ZERO),
        _ if is_least_normal && predicate.accepts(Some(Equal)) == predicate.accepts(Some(Greater)) => {
            (FpClass::NEGATIVE | FpClass::ZERO | FpClass::SUBNORMAL, FpClass::empty())
        }
        _ => return None,
    };
    let outcomes = [
        (None, FpClass::NAN),
        (Some(Less), below),
        (Some(Equal), equal),
        (Some(Greater), !(FpClass::NAN | below | equal)),
    ];
    Some((x, outcomes.into_iter().filter(|outcome| predicate.accepts(outcome.0)).map(|outcome| outcome.1).collect()))
}

fn tests(c: &Combiner, compare: Value, x: Value) -> bool {
    as_class_test(c, compare).is_some_and(|test| test.0 == x)
}

fn classes_of_compare(c: &Combiner, compare: Value) -> FpClass {
    as_class_test(c, compare).map_or(FpClass::empty(), |test| test.1)
}
