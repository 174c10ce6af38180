//! Finding the first step that applies: the target's, then the framework's, then the declaration's default.

use super::implied::WHERE_SELECTED;
use crate::dsl::{Action, Declaration, FieldKind, Guard, Properties, Step};
use crate::generic::*;
use crate::lower::routines;
use crate::{Attributes, Flags, Function, Inst, Opcode, Source, Tables, Type, legalize};

legalize! {
    static DEFAULTS;

    // The runtime library divides and converts 32-, 64- and 128-bit integers. Wider ones are expanded.
    G_SDIV | G_UDIV | G_SREM | G_UREM => widen(i32, i64, i128);
    // Its conversions to i128 raise flags for exact results.
    G_FPTOSI | G_FPTOUI => widen[1](f32), widen(i32, i64, i128), lower(i128) if is_strict();
    G_SITOFP | G_UITOFP => widen(f32), widen[1](i32, i64, i128);
    G_FPOWI => widen[1](i32);
    // It has no routines for bf16, and only one that widens f16.
    G_FPEXT => lower((_, bf16)), libcall((f32, f16)), unsupported((f32, f16)), widen[1](f32);
    G_FPTRUNC => lower(bf16);
}

fn is_strict(query: &Query) -> bool {
    query.function.flags(query.inst).contains(Flags::STRICT)
}

/// What the legalizer would do with an instruction.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Decision {
    /// The action.
    pub action: Action,
    /// The rule, or the opcode's declaration for a default.
    pub source: &'static Source,
    #[doc(hidden)]
    pub step: Option<&'static Step>,
}

impl Decision {
    /// The decision to take `action` for `opcode` with no rule, as its declaration says.
    pub fn by_default(opcode: Opcode, action: Action) -> Decision {
        Decision { action, source: &opcode.declaration().source, step: None }
    }
}

impl Tables {
    /// The target's legalizer steps for `opcode`, in order, each with its rule.
    #[doc(hidden)]
    pub fn steps(&self, opcode: Opcode) -> impl Iterator<Item = Decision> {
        let steps = self.row(opcode).into_iter().flat_map(|row| &row.steps);
        steps.map(|&(step, source)| Decision { action: step.action, source, step: Some(step) })
    }

    /// The step that the legalizer takes first for `inst`.
    #[doc(hidden)]
    pub fn decide(&self, function: &Function, inst: Inst) -> Option<Decision> {
        Query::new(self, function, inst).decide()
    }
}

/// The instruction that a legalizer rule's guard is asked about.
pub struct Query<'a> {
    pub(super) tables: &'a Tables,
    pub(super) function: &'a Function,
    pub(super) inst: Inst,
    pub(super) opcode: Opcode,
    pub(super) types: [Type; 2],
}

impl<'a> Query<'a> {
    pub(crate) fn new(tables: &'a Tables, function: &'a Function, inst: Inst) -> Query<'a> {
        Query { tables, function, inst, opcode: function.opcode(inst), types: function.type_parameters(inst) }
    }

    /// Whether the CPU has all the features in `bits`.
    pub fn has(&self, bits: u64) -> bool {
        self.tables.features & bits == bits
    }

    /// The function.
    pub fn function(&self) -> &'a Function {
        self.function
    }

    /// The instruction.
    pub fn inst(&self) -> Inst {
        self.inst
    }

    /// The bank that holds values of `ty`, if it is a register type.
    pub fn bank(&self, ty: Type) -> Option<&'static crate::Bank> {
        self.tables.bank(ty)
    }

    /// Whether the code may read the FP exception flags or change the rounding mode.
    pub fn is_strict(&self) -> bool {
        self.function.attributes.contains(Attributes::STRICTFP)
            || self.function.flags(self.inst).contains(Flags::STRICT)
    }

    /// Whether the code may run in a mode that reads subnormal inputs as zero.
    pub fn may_flush_inputs(&self) -> bool {
        self.function.attributes.contains(Attributes::DAZ)
    }

    pub(super) fn has_register_types(&self) -> bool {
        let operands = self.function.results(self.inst).iter().chain(self.function.operands(self.inst));
        operands.filter_map(|operand| operand.value()).all(|value| self.tables.bank(self.function.ty(value)).is_some())
    }

    fn steps(&self) -> impl Iterator<Item = &'static Step> {
        self.tables.row(self.opcode).into_iter().flat_map(|row| &row.steps).map(|(step, _)| *step)
    }

    /// Why `step` does not decide the instruction.
    pub(crate) fn objection(&self, step: &Step) -> Option<&'static str> {
        Some(match step.action {
            _ if !step.accepts(self.types) => "it lists other types",
            Action::Legal if !self.has_register_types() => "a value has no bank",
            action if !self.applies(action) => {
                "it has nothing to do on these types, or the declaration does not say how"
            }
            _ if std::ptr::eq(step, &WHERE_SELECTED) && !self.allows(step) => "no selector rule takes the instruction",
            _ if !self.allows(step) => "its guard is false",
            _ => return None,
        })
    }

    pub(crate) fn decide(&self) -> Option<Decision> {
        let own = self.tables.row(self.opcode).into_iter().flat_map(|row| &row.steps).copied();
        let defaults = DEFAULTS.iter().filter(|rule| rule.opcodes.contains(&self.opcode));
        let defaults = defaults.flat_map(|rule| rule.steps.iter().map(|step| (step, &rule.source)));
        let mut same_everywhere = true;
        for (step, source) in own.chain(defaults) {
            if !(step.accepts(self.types) && self.applies(step.action)) {
                continue;
            }
            same_everywhere &= !matches!(step.guard, Guard::Site(..));
            if self.allows(step) {
                if same_everywhere && matches!(step.action, Action::Legal) && !self.has_arguments() {
                    self.tables.remember_legal(self.opcode, self.types);
                }
                return Some(Decision { action: step.action, source, step: Some(step) });
            }
        }
        let declaration = self.opcode.declaration();
        let is_routine = declaration.libm.or(declaration.runtime).is_some() || declaration.libcall.is_some();
        let promotions = [0, 1].map(|parameter| Action::Widen(parameter, &[Type::F32]));
        let promotions = promotions.into_iter().filter(|_| is_routine);
        let mut actions = promotions.chain([Action::Libcall, Action::Scalarize, Action::Lower]);
        let action = self.towards_legal_type().or_else(|| actions.find(|&action| self.applies(action)));
        action.map(|action| Decision::by_default(self.opcode, action))
    }

    /// Whether the declaration says how to compute the opcode without an instruction for it.
    pub(super) fn has_default(&self) -> bool {
        let Declaration { lower, eval, libm, runtime, libcall, .. } = *self.opcode.declaration();
        lower.or(eval).is_some() || self.has_libraries() && (libm.or(runtime).is_some() || libcall.is_some())
    }

    /// For a plugin's opcode that only its instructions can compute, the step to the nearest type that has one.
    fn towards_legal_type(&self) -> Option<Action> {
        static SCALARS: [Type; 6] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
        if !self.tables.row(self.opcode)?.is_added || self.has_default() {
            return None;
        }
        let legal = || SCALARS.iter().filter(|&&ty| self.is_legal_at([ty, self.types[1]]));
        let wider = legal().map(|ty| Action::Widen(0, std::slice::from_ref(ty)));
        let narrower = legal().rev().filter(|ty| ty.is_int()).map(|&word| Action::Narrow(0, word));
        [Action::More, Action::Fewer].into_iter().chain(wider).chain(narrower).find(|&action| self.applies(action))
    }

    /// Whether the instruction would be legal if it had these type parameters.
    fn is_legal_at(&self, types: [Type; 2]) -> bool {
        let query = Query { types, ..*self };
        let has_bank = |ty: Type| self.tables.bank(ty).is_some();
        let are_held = has_bank(types[0]) && (!types[1].is_vector() || has_bank(types[1]));
        are_held && self.steps().any(|step| step.is_legal_for(types) && query.allows(step))
    }

    /// Whether it takes or gives values of any type, of which its type parameters say nothing.
    fn has_arguments(&self) -> bool {
        let Declaration { results, operands, .. } = self.opcode.declaration();
        let mut fields = [results, operands].into_iter().flat_map(|own| own.fixed.iter().chain(own.repeated));
        fields.any(|field| matches!(field.1, FieldKind::Argument))
    }

    /// A target that cannot name a routine has none to call.
    fn has_libraries(&self) -> bool {
        self.tables.row(G_EXTERNAL_SYMBOL).is_some_and(|row| !row.select.is_empty())
    }

    fn allows(&self, step: &Step) -> bool {
        match step.guard {
            Guard::Always => true,
            Guard::Features(holds, _) | Guard::Site(holds, _) => holds(self),
        }
    }

    fn applies(&self, action: Action) -> bool {
        let declaration = self.opcode.declaration();
        let ty = self.types[0];
        let widens = declaration.widen.is_some() || !declaration.extensions.is_empty() || declaration.libm.is_some();
        match action {
            Action::Legal => self.has_register_types(),
            Action::Widen(parameter, to) => widens && self.wider(parameter, to).is_some(),
            Action::Narrow(parameter, word) => {
                let ty = self.types[parameter];
                declaration.narrow.is_some() && ty.is_int() && !ty.is_vector() && ty.bits() > word.bits()
            }
            Action::Fewer | Action::More => self.legal_lanes(action).is_some(),
            Action::Scalarize => self.opcode.is(Properties::LANEWISE) && ty.is_vector(),
            Action::Bitcast(to) => ty != to && ty.total_bits() == to.total_bits(),
            Action::Lower => declaration.lower.or(declaration.eval).is_some(),
            Action::Libcall if !self.has_libraries() => false,
            Action::Libcall if ty.is_vector() => self.vector_function().is_some(),
            Action::Libcall => {
                declaration.libcall.is_some()
                    || routines::name(self.opcode, self.types, self.tables.long_double).is_some()
            }
            Action::Pass(_) | Action::Custom(_) | Action::Unsupported => true,
        }
    }

    /// The first of `candidates` that is wider than the scalar type parameter, unless it is one of them already.
    pub(super) fn wider(&self, parameter: usize, candidates: &[Type]) -> Option<Type> {
        let ty = self.types[parameter];
        let same_kind =
            |wide: &Type| !ty.is_vector() && (ty.is_int() && wide.is_int() || ty.is_float() && wide.is_float());
        candidates.iter().copied().filter(same_kind).find(|wide| wide.bits() >= ty.bits()).filter(|&wide| wide != ty)
    }

    /// The nearest lane count, below or above the present one, at which the opcode is legal.
    pub(super) fn legal_lanes(&self, direction: Action) -> Option<u32> {
        let lanes = self.types[0].lanes();
        // A padding lane could raise an exception.
        let pads_safely =
            |count: &u32| lanes.is_multiple_of(*count) || !self.function.flags(self.inst).contains(Flags::STRICT);
        let is_legal = |&count: &u32| {
            self.is_legal_at(self.types.map(|ty| if ty.is_vector() { ty.element().vector(count) } else { ty }))
        };
        let counts = (1..=8).map(|power| 1 << power).filter(|_| lanes > 1 && self.opcode.is(Properties::LANEWISE));
        let mut counts = counts.filter(pads_safely).filter(is_legal);
        if matches!(direction, Action::Fewer) {
            counts.rfind(|&count| count < lanes)
        } else {
            counts.find(|&count| count > lanes)
        }
    }

    /// The narrowest routine of the vector library that holds all the lanes, or else its widest.
    pub(super) fn vector_function(&self) -> Option<(Type, &'a str)> {
        let ty = self.types[0];
        let usable = ty.lanes() > 1 && !self.function.flags(self.inst).contains(Flags::STRICT);
        let rows = self.tables.vector_functions.iter();
        let rows = rows.filter(|row| usable && row.0 == self.opcode && row.1.element() == ty.element());
        let best = rows.min_by_key(|row| (row.1.lanes() < ty.lanes(), row.1.lanes().abs_diff(ty.lanes())))?;
        Some((best.1, &best.2))
    }
}
