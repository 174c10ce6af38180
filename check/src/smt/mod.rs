//! Proofs that a rewritten instance leaves the same memory as the original, for every content of its buffer.
//!
//! The original runs twice, with every unspecified bit clear and then set, and a bit in which the runs differ is free.
//! In the rewritten one the solver chooses the unspecified bits.

mod execute;
mod lanes;
mod solver;
mod terms;

pub use solver::Solver;

use crate::instance::{Instance, Role};
use execute::{Executor, Path};
use gisel::Function;
use solver::Answer;
use terms::{Term, Terms};

pub enum Proof {
    Holds,
    /// A counterexample.
    Fails(String),
    TimedOut,
    /// Why there is no formula.
    Impossible(String),
}

struct Run {
    paths: Vec<Path>,
    fault: Term,
}

impl Run {
    fn new(terms: &mut Terms, function: &Function, buffer: Term, unspecified: Option<bool>) -> Result<Run, String> {
        let (never, condition) = (terms.constant(1, false), terms.constant(1, true));
        let mut executor = Executor { terms, unspecified, fault: never, steps: 0 };
        let paths = executor.run(function, &[vec![(buffer, never)]], Path { condition, stores: Vec::new() })?;
        Ok(Run { paths: paths.into_iter().map(|path| path.0).collect(), fault: executor.fault })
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

pub fn prove(solver: &mut Solver, instance: &Instance, rewritten: &Function) -> std::io::Result<Proof> {
    let t = &mut Terms::default();
    let buffer = t.variable("buffer".into(), 64);
    let runs = [(&instance.function, Some(false)), (&instance.function, Some(true)), (rewritten, None)];
    let runs = match runs.map(|(function, unspecified)| Run::new(t, function, buffer, unspecified)) {
        [Ok(clear), Ok(set), Ok(after)] => [clear, set, after],
        [Err(reason), ..] | [_, Err(reason), _] | [.., Err(reason)] => return Ok(Proof::Impossible(reason)),
    };
    let mut written: Vec<Term> =
        runs.iter().flat_map(|run| &run.paths).flat_map(|path| &path.stores).map(|own| own.0).collect();
    written.retain(|&address| !t.base(address).is_some_and(|base| base.0.starts_with("slot")));
    written.sort_unstable();
    written.dedup();
    let mut wrong = runs[2].fault;
    for address in written {
        let [clear, set, after] = runs.each_ref().map(|run| run.read(t, address, 1));
        let free = t.apply("bvxor", clear, set);
        let changed = t.apply("bvxor", clear, after);
        let zero = t.constant(8, 0u8);
        let bound = t.not(free);
        let changed = t.and(changed, bound);
        let differs = t.differs(changed, zero);
        wrong = t.or(wrong, differs);
    }
    let is_defined = t.not(runs[0].fault);
    let goal = t.and(is_defined, wrong);
    if t.is_zero(goal) {
        return Ok(Proof::Holds);
    }

    let before = Path { condition: goal, stores: Vec::new() };
    let mut shown = vec![runs[2].fault];
    for cell in &instance.cells {
        let address = t.offset(buffer, cell.offset as u64);
        let bytes = cell.bytes as u32;
        shown.extend([
            before.read(t, address, bytes),
            runs[0].read(t, address, bytes),
            runs[2].read(t, address, bytes),
        ]);
    }
    // The values are only worth their cost once there is a counterexample.
    let mut answer = solver.satisfy(&t.query(goal, &[]), 0)?;
    let is_wrong = matches!(answer, Answer::Model(_));
    if is_wrong {
        answer = solver.satisfy(&t.query(goal, &shown), shown.len())?;
    }
    Ok(match answer {
        Answer::Never => Proof::Holds,
        Answer::GaveUp if is_wrong => Proof::Fails("it is wrong, for values that the solver did not find again".into()),
        Answer::GaveUp => Proof::TimedOut,
        Answer::Model(values) => {
            let mut buffers = [(); 3].map(|()| vec![0; instance.size]);
            for (cell, values) in instance.cells.iter().zip(values[1..].chunks(3)) {
                for (buffer, bits) in buffers.iter_mut().zip(values) {
                    cell.write(buffer, bits);
                }
            }
            let [input, expected, actual] = &buffers;
            let outcome = match values[0].bit(0) {
                true => "the behaviour becomes undefined".into(),
                false => instance.difference(expected, actual, |cell| cell.role != Role::Input),
            };
            Proof::Fails(format!("with {}: {outcome}", instance.inputs(input)))
        }
    })
}
