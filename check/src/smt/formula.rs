//! The conditions under which a rewritten instance leaves other memory than the original.
//!
//! The original runs twice, with every unspecified bit clear and then set, and a bit in which the runs differ is free.
//! In the rewritten one the solver chooses the unspecified bits.

use super::evaluate::{Model, NEAREST};
use super::execute::{Executor, Path};
use super::terms::{Node, Term, Terms};
use super::{Obligation, Symbols};
use crate::instance::{Cell, Instance, Precision, Role};
use gisel::{FpClass, Function, Type};
use rustc_hash::FxHashMap;

const MODES: [&str; 4] = ["towards zero", "to the nearest", "up", "down"];

pub struct Run {
    paths: Vec<Path>,
    /// When its behaviour is undefined.
    pub fault: Term,
}

impl Run {
    /// The run of no instruction.
    pub fn empty(terms: &mut Terms) -> Run {
        Run { paths: vec![Path { condition: terms.truth(true), stores: Vec::new() }], fault: terms.truth(false) }
    }

    fn read(&self, terms: &mut Terms, address: Term, bytes: u32) -> Term {
        let mut found = None;
        for path in &self.paths {
            let own = path.read(terms, address, bytes);
            found = Some(found.map_or(own, |other| terms.choose(path.condition, own, other)));
        }
        found.unwrap_or_else(|| terms.fresh(8 * bytes))
    }
}

pub struct Formula<'a> {
    instance: &'a Instance,
    buffer: Term,
    rounding: Term,
    pub clear: Run,
    pub set: Run,
    pub after: Run,
    /// The types of the unknowns that are operands or their lanes.
    pub operands: FxHashMap<Term, Type>,
}

impl<'a> Formula<'a> {
    /// `original` is one reading of the instance. The error says why there is no formula.
    pub fn new(
        terms: &mut Terms,
        obligation: &Obligation<'a>,
        original: &Function,
        takes_liberties: bool,
    ) -> Result<Formula<'a>, String> {
        let &Obligation { instance, rewritten, symbols, .. } = obligation;
        let buffer = terms.object("buffer");
        let mut operands = symbols.variables.clone();
        terms.contents.clear();
        for cell in instance.cells.iter().filter(|cell| cell.role != Role::Output) {
            name_contents(terms, buffer, cell, &mut operands);
        }
        let rounding = match obligation.has_rounding_modes && instance.reads_rounding_mode() {
            true => terms.variable("the rounding mode".into(), 2),
            false => terms.constant(2, NEAREST),
        };
        let mut run = |function: &Function, symbols, unspecified: Option<bool>| {
            let never = terms.truth(false);
            let path = Path { condition: terms.truth(true), stores: Vec::new() };
            let takes_liberties = takes_liberties && unspecified.is_some();
            let mut executor =
                Executor { terms, unspecified, symbols, rounding, takes_liberties, fault: never, depth: 0 };
            let paths = executor.run(function, &[vec![(buffer, never)]], path)?;
            Ok::<_, String>(Run { paths: paths.into_iter().map(|path| path.0).collect(), fault: executor.fault })
        };
        let after = run(rewritten, &symbols.rewritten, None)?;
        let clear = run(original, &symbols.original, Some(false))?;
        let set = run(original, &symbols.original, Some(true))?;
        Ok(Formula { instance, buffer, rounding, clear, set, after, operands })
    }

    /// The ways to be wrong: one for each lane of a vector, and one for all the rest.
    pub fn goals(&self, terms: &mut Terms, symbols: &Symbols) -> Vec<Term> {
        let runs = [&self.clear, &self.set, &self.after];
        let mut written: Vec<Term> =
            runs.iter().flat_map(|run| &run.paths).flat_map(|path| &path.stores).map(|own| own.0).collect();
        written.retain(|&address| !terms.base(address).is_some_and(|base| base.0.starts_with("slot")));
        written.sort_unstable();
        written.dedup();
        let mut goals = vec![self.after.fault];
        for cell in self.instance.cells.iter().filter(|cell| cell.ty.bits() % 8 == 0) {
            let ty = cell.ty.element();
            for lane in 0..cell.ty.lanes() {
                let address = terms.offset(self.buffer, cell.offset as u64 + u64::from(lane * ty.bytes()));
                let bytes: Vec<Term> = (0..ty.bytes()).map(|at| terms.offset(address, at.into())).collect();
                written.retain(|own| !bytes.contains(own));
                let differs = self.differs(terms, address, ty);
                match cell.ty.is_vector() {
                    true => goals.push(differs),
                    false => goals[0] = terms.or(goals[0], differs),
                }
            }
        }
        for address in written {
            let differs = self.differs(terms, address, Type::I8);
            goals[0] = terms.or(goals[0], differs);
        }
        let is_defined = terms.not(self.clear.fault);
        let premise = symbols.assumed.map_or(is_defined, |assumed| terms.and(assumed, is_defined));
        let complete = |goal| {
            let goal = terms.and(premise, goal);
            self.with_contents(terms, goal)
        };
        goals.into_iter().map(complete).collect()
    }

    fn differs(&self, terms: &mut Terms, address: Term, ty: Type) -> Term {
        let [clear, set, after] = [&self.clear, &self.set, &self.after].map(|run| run.read(terms, address, ty.bytes()));
        let free = terms.apply("bvxor", clear, set);
        let bound = terms.not(free);
        let changed = terms.apply("bvxor", clear, after);
        let changed = terms.and(changed, bound);
        let differs = match terms.is_zero(free) {
            true => terms.differs(clear, after),
            false => {
                let zero = terms.constant(ty.bits(), 0u8);
                terms.differs(changed, zero)
            }
        };
        if !ty.is_float() || self.instance.precision == Precision::Bits {
            return differs;
        }
        let [was_nan, is_nan] = [clear, after].map(|x| terms.is_in(ty, x, FpClass::NAN));
        let both = terms.and(was_nan, is_nan);
        let counts = terms.not(both);
        terms.and(differs, counts)
    }

    /// Ties the names of the buffer's bytes to memory, if `goal` reads the buffer at an address that is not constant.
    fn with_contents(&self, terms: &mut Terms, goal: Term) -> Term {
        let reads: Vec<Term> =
            terms.parts(&[goal]).into_iter().filter(|&own| terms.reads_through_pointer(own)).collect();
        if !terms.parts(&reads).contains(&self.buffer) {
            return goal;
        }
        terms.contents.clone().into_iter().fold(goal, |all, (address, byte)| {
            let read = terms.add_node(Node::Memory(address), 8);
            let is_same = terms.test("=", read, byte);
            terms.and(all, is_same)
        })
    }

    /// What `cell` holds after `run`.
    pub fn contents(&self, terms: &mut Terms, run: &Run, cell: &Cell) -> Term {
        let address = terms.offset(self.buffer, cell.offset as u64);
        run.read(terms, address, cell.bytes as u32)
    }

    /// The buffer after `run`, with the operands of `model`.
    pub fn buffer(&self, terms: &mut Terms, run: &Run, model: &Model) -> Vec<u8> {
        let mut buffer = vec![0; self.instance.size];
        for cell in &self.instance.cells {
            let contents = self.contents(terms, run, cell);
            cell.write(&mut buffer, &terms.evaluate(contents, model).unwrap_or_default());
        }
        buffer
    }

    /// The operands of `model`, and what goes wrong with them.
    pub fn counterexample(&self, terms: &mut Terms, model: &Model) -> String {
        let before = Run::empty(terms);
        let [input, expected, actual] = [&before, &self.clear, &self.after].map(|run| self.buffer(terms, run, model));
        let outcome = match terms.holds(self.after.fault, model) {
            true => "the behaviour becomes undefined".into(),
            false => self.instance.difference(&expected, &actual, |cell| cell.role != Role::Input),
        };
        let mode =
            terms.evaluate(self.rounding, model).and_then(|mode| u8::try_from(mode).ok()).filter(|&own| own != NEAREST);
        let mode = mode.map(|own| format!(", rounding {}", MODES[usize::from(own)])).unwrap_or_default();
        format!("with {}{mode}: {outcome}", self.instance.inputs(&input))
    }
}

/// Gives each lane of `cell` an unknown of its own, and one more to the bits above them.
fn name_contents(terms: &mut Terms, buffer: Term, cell: &Cell, operands: &mut FxHashMap<Term, Type>) {
    let ty = cell.ty.element();
    let mut parts = Vec::new();
    for lane in 0..cell.ty.lanes() {
        let unknown = terms.variable(format!("lane {lane} at {}", cell.offset), ty.bits());
        operands.insert(unknown, ty);
        parts.push(unknown);
    }
    let rest = 8 * cell.bytes as u32 - cell.ty.total_bits();
    parts.extend((rest > 0).then(|| terms.variable(format!("the rest at {}", cell.offset), rest)));
    let whole = parts[1..].iter().fold(parts[0], |low, &high| terms.join(high, low));
    for at in 0..cell.bytes as u32 {
        let address = terms.offset(buffer, cell.offset as u64 + u64::from(at));
        let byte = terms.slice(whole, 8 * at, 8);
        terms.contents.insert(address, byte);
    }
}
