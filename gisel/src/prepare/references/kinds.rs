//! Which values are references, and which are computed from them.

use crate::dsl::{Field, Properties};
use crate::generic::{G_COPY, G_FREEZE, G_IMPLICIT_DEF, G_INTTOPTR, G_MARK_REFERENCE, G_PHI, G_PTRTOINT, G_SELECT};
use crate::optimize::edit::instructions;
use crate::{Builder, Function, Inst, Value};

/// An integer with fewer bits than this holds no address.
const MIN_ADDRESS_BITS: u32 = 32;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    /// It stays as it is when objects move.
    #[default]
    Plain,
    /// It is marked, or it only passes on a reference.
    Reference,
    /// It is a pointer that is computed from references, or a step on the way to one.
    Derived,
    /// It is a phi of such a value, which can neither be computed again nor be shown to the collector.
    Merged,
}

/// The instructions that use each value, in the order of the values.
struct Users(Vec<(Value, Inst)>);

impl Users {
    /// Adds to `members` the results of the users that `follows` accepts, of any member in `pending` or found so.
    fn close(&self, f: &Function, members: &mut [bool], mut pending: Vec<Value>, follows: impl Fn(Inst) -> bool) {
        while let Some(value) = pending.pop() {
            let first = self.0.partition_point(|own| own.0 < value);
            for &(_, user) in self.0[first..].iter().take_while(|own| own.0 == value) {
                if follows(user) && !std::mem::replace(&mut members[f.result(user).index()], true) {
                    pending.push(f.result(user));
                }
            }
        }
    }
}

/// Whether the result of `inst` has all the bits of one of its operands.
fn passes_on(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    let [to, from] = function.type_parameters(inst);
    let is_cast = (opcode == G_PTRTOINT || opcode == G_INTTOPTR) && to.bits() == from.bits();
    is_cast || [G_PHI, G_SELECT, G_COPY, G_FREEZE].contains(&opcode)
}

/// Whether an address may go through `inst`, which then is a phi of pointers or can be repeated anywhere.
fn may_compute_address(function: &Function, inst: Inst) -> bool {
    let (opcode, ty) = (function.opcode(inst), function.ty(function.result(inst)));
    if opcode == G_PHI {
        return ty.is_pointer();
    }
    !function.has_effects(inst) && !opcode.is(Properties::READS) && !ty.is_float() && ty.bits() >= MIN_ADDRESS_BITS
}

/// The kind of each value. It removes the marks.
pub fn classify(function: &mut Function) -> Vec<Kind> {
    let mut marked = Vec::new();
    let mut users = Vec::new();
    for (block, inst) in instructions(function) {
        if function.opcode(inst) == G_MARK_REFERENCE {
            marked.extend(function.operands(inst)[0].value().filter(|&own| function.floating(own).is_none()));
            function.remove(block, inst);
        } else if function.results(inst).len() == 1 {
            users.extend(function.operands(inst).iter().filter_map(|own| Some((own.value()?, inst))));
        }
    }
    users.sort_unstable();
    let kinds = kinds_from(function, &Users(users), &marked);
    make_undefined_null(function, &kinds);
    kinds
}

fn kinds_from(f: &Function, users: &Users, marked: &[Value]) -> Vec<Kind> {
    let members_of = |set: &[bool]| (0..).zip(set).filter(|own| *own.1).map(|own| Value(own.0)).collect::<Vec<_>>();
    let mut is_marked = vec![false; f.value_count()];
    for value in marked {
        is_marked[value.index()] = true;
    }
    let mut is_passed = is_marked.clone();
    users.close(f, &mut is_passed, marked.to_vec(), |user| passes_on(f, user));
    let mut is_computed = is_passed.clone();
    users.close(f, &mut is_computed, members_of(&is_passed), |user| may_compute_address(f, user));

    // What passes on both a reference and a derived pointer is no reference after all.
    let mut is_derived: Vec<bool> = (0..f.value_count())
        .map(|at| is_computed[at] && !is_passed[at] && f.ty(Value(at as u32)).is_pointer())
        .collect();
    let pointers = members_of(&is_derived);
    users.close(f, &mut is_derived, pointers, |user| {
        let at = f.result(user).index();
        is_passed[at] && !is_marked[at] && passes_on(f, user)
    });

    let mut kinds: Vec<Kind> = is_passed.iter().map(|&own| if own { Kind::Reference } else { Kind::Plain }).collect();
    // The numbers that go into a reference or a derived pointer may be addresses, so they are derived too.
    let mut pending = [members_of(&is_derived), members_of(&is_passed)].concat();
    while let Some(value) = pending.pop() {
        let Some(inst) = f.definition(value) else { continue };
        let is_phi = f.opcode(inst) == G_PHI;
        if is_derived[value.index()] {
            kinds[value.index()] = if is_phi { Kind::Merged } else { Kind::Derived };
        }
        let steps = f.operands(inst).iter().filter_map(|own| own.value());
        for step in steps.filter(|_| is_phi || may_compute_address(f, inst)) {
            let at = step.index();
            if is_computed[at] && !is_passed[at] && !std::mem::replace(&mut is_derived[at], true) {
                pending.push(step);
            }
        }
    }
    kinds
}

/// The collector reads a reference even on a path where the program would not, so it must have a value there.
fn make_undefined_null(function: &mut Function, kinds: &[Kind]) {
    let b = &mut Builder::new(function);
    for (value, _) in (0..).map(Value).zip(kinds).filter(|own| *own.1 == Kind::Reference) {
        let Some(inst) = b.function.definition(value).filter(|&inst| passes_on(b.function, inst)) else { continue };
        for at in b.function.operand_range(inst) {
            let input = b.function.pool[at];
            if input.value().and_then(|own| b.function.defining_opcode(own)) == Some(G_IMPLICIT_DEF) {
                b.function.pool[at] = b.int(b.ty(Value::read(input)), 0).into();
            }
        }
    }
}
