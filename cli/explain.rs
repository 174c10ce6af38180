//! `gisel explain`: what became of each instruction of the input, and by which rules.

use crate::target::Backend;
use gisel::dsl::{Action, Properties};
use gisel::generic::{G_ENTRY, G_PHI};
use gisel::inspect::{Cause, Firing, Trace};
use gisel::{
    BodyReader, Builder, Compiler, Error, Function, Inst, Location, Module, Program, Result, Stage, SymbolId,
    Vocabulary, text,
};
use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// The text for each place in the input, by function.
type Places = BTreeMap<(SymbolId, Option<usize>), String>;

/// An instruction that the legalizer has left as it is.
struct Legal {
    symbol: SymbolId,
    location: Location,
    inst: Inst,
    text: String,
}

#[derive(Default)]
struct Explanation {
    places: Places,
    legal: Vec<Legal>,
}

/// What `gisel explain` prints for `program`, as far as compiling got, and the error that ended it.
///
/// `source` is the text or the SPIR-V module that the program was read from, and `path` names it. A program from the
/// builder has an empty one. With `only`, just that function is explained.
pub fn explain<T: Backend>(
    compiler: Compiler<T>,
    program: &dyn Program,
    path: impl AsRef<Path>,
    source: &[u8],
    only: Option<&str>,
) -> (String, Result<()>) {
    let (explanation, outcome) = trace(compiler, program, only);
    (render(explanation.places, program.module(), path.as_ref(), source), outcome)
}

/// Compiles `program` as far as selection. A function that fails is left out and the compile starts again, unless it is
/// one that is to be explained.
fn trace<T: Backend>(compiler: Compiler<T>, program: &dyn Program, only: Option<&str>) -> (Explanation, Result<()>) {
    let module = program.module();
    let mut program = Without { program, broken: Vec::new() };
    loop {
        let explanation = Mutex::new(Explanation::default());
        let note = |trace: Trace| {
            if only.is_none_or(|name| trace.module[trace.symbol].name() == name.as_bytes()) {
                explanation.lock().unwrap_or_else(PoisonError::into_inner).add(&trace, compiler.target().vocabulary());
            }
        };
        let error = T::run_until(compiler.threads(1).traced(&note), &program, Stage::Select).err();
        let other = error.as_ref().and_then(Error::function).filter(|&name| only.is_some_and(|own| own != name));
        match other.and_then(|name| module.find(name)).filter(|id| !program.broken.contains(id)) {
            Some(id) => program.broken.push(id),
            None => {
                return (explanation.into_inner().unwrap_or_else(PoisonError::into_inner), error.map_or(Ok(()), Err));
            }
        }
    }
}

/// The steps of each place, under its line of `source`.
fn render(places: Places, module: &Module, path: &Path, source: &[u8]) -> String {
    let starts: Vec<usize> = text::line_starts(source).collect();
    let mut text = String::new();
    let mut current = None;
    for ((symbol, offset), steps) in places {
        if current != Some(symbol) {
            text += &format!("function @{}\n", String::from_utf8_lossy(module[symbol].name()));
            current = Some(symbol);
        }
        text += &match offset
            .filter(|&offset| offset < source.len())
            .map(|offset| starts.partition_point(|&start| start <= offset))
        {
            Some(_)
                if let Some(place) = offset.and_then(|at| gisel_spirv_reader::describe(source, Location::at(at))) =>
            {
                format!("\n{}, {place}\n{steps}", path.display())
            }
            Some(_) if let Some(offset) = offset.filter(|_| gisel_llvm::is_bitcode(source)) => {
                format!("\n{}, byte {offset}\n{steps}", path.display())
            }
            Some(line) => {
                let source = &source[starts[line - 1]..starts.get(line).map_or(source.len(), |&next| next)];
                format!("\n{}:{line}: {}\n{steps}", path.display(), String::from_utf8_lossy(source).trim())
            }
            None => format!("\nwhat has no place in the input:\n{steps}"),
        };
    }
    text
}

impl Explanation {
    fn add(&mut self, trace: &Trace, vocabulary: &Vocabulary) {
        let Trace { function, stage, .. } = *trace;
        let show = |inst| text::instruction(trace.module, vocabulary, function, inst);
        // The selector goes backwards, and the tables that a rule calls fire before it ends.
        let mut groups: Vec<&[Firing]> =
            trace.firings.split_inclusive(|firing| !matches!(firing.cause, Cause::Table)).collect();
        if stage == Stage::Select {
            groups.reverse();
            let selected: HashSet<Inst> = trace.firings.iter().map(|firing| firing.inst).collect();
            let is_done = !function.insts(Function::ENTRY).any(|inst| function.opcode(inst) == G_ENTRY);
            for Legal { symbol, location, inst, text } in self.legal.extract_if(.., |own| own.symbol == trace.symbol) {
                if is_done && !selected.contains(&inst) {
                    *self.places.entry((symbol, location.offset())).or_default() +=
                        &format!("  {stage:<9}{text}\n           folded into its user, or unused\n");
                }
            }
        }
        for (firing, tables) in groups.into_iter().filter_map(<[Firing]>::split_last) {
            let inst = firing.inst;
            let location = function.origin(function.location(inst));
            let text = self.places.entry((trace.symbol, location.offset())).or_default();
            *text += &format!("  {stage:<9}{}\n", show(inst));
            for own in [firing].into_iter().chain(tables) {
                let by =
                    if own.source == &function.opcode(inst).declaration().source { "as declared at" } else { "at" };
                *text += &format!("           {} {by} {}\n", own.cause, own.source);
            }
            let is_shown = |&made: &Inst| stage != Stage::Select || !function.opcode(made).is(Properties::FLOATING);
            for made in firing.made().filter(is_shown) {
                *text += &format!("           => {}\n", show(made));
            }
            if matches!(firing.cause, Cause::Step(Action::Legal | Action::Pass(_)))
                && firing.made().len() == 0
                && function.opcode(inst) != G_PHI
            {
                self.legal.push(Legal { symbol: trace.symbol, location, inst, text: show(inst) });
            }
        }
    }
}

/// A program in which the functions that do not compile are empty, so that another one can be explained.
struct Without<'a> {
    program: &'a dyn Program,
    broken: Vec<SymbolId>,
}

impl Program for Without<'_> {
    fn module(&self) -> &Module {
        self.program.module()
    }

    fn bodies(&self) -> BodyReader<'_> {
        let mut read = self.program.bodies();
        Box::new(move |id, function| {
            if !self.broken.contains(&id) {
                return read(id, function);
            }
            *function = Function::new(&[], &[]);
            Builder::new(function).ret(&[]);
            Ok(())
        })
    }
}
