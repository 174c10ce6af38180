//! `gisel explain`: what became of each instruction of the input, and by which rules.

use crate::input::Input;
use crate::target::Backend;
use gisel::dsl::{Action, Properties};
use gisel::inspect::{Cause, Firing, Trace};
use gisel::*;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// The text for each place in the input, by function.
type Places = BTreeMap<(SymbolId, Option<usize>), String>;

#[derive(Default)]
struct Story {
    places: Places,
    /// The instructions that the legalizer left, each with its text.
    legal: Vec<(SymbolId, Location, Inst, String)>,
}

/// The explanation, as far as compiling got, and the error that ended it.
pub fn explain<T: Backend>(
    compiler: Compiler<T>,
    program: &dyn Program,
    input: &Input,
    only: Option<&str>,
) -> (String, Result<()>) {
    let (module, mut program) = (program.module(), Without { program, broken: Vec::new() });
    let (story, outcome) = loop {
        let story = Mutex::new(Story::default());
        let note = |trace: Trace| {
            if only.is_none_or(|name| trace.module[trace.symbol].name() == name.as_bytes()) {
                story.lock().unwrap_or_else(PoisonError::into_inner).add(&trace, compiler.target().vocabulary());
            }
        };
        let outcome = T::run_until(compiler.threads(1).traced(&note), &program, Stage::Select).map(drop);
        let other =
            outcome.as_ref().err().and_then(Error::function).filter(|&name| only.is_some_and(|own| own != name));
        match other.and_then(|name| module.find(name)).filter(|id| !program.broken.contains(id)) {
            Some(id) => program.broken.push(id),
            None => break (story.into_inner().unwrap_or_else(PoisonError::into_inner), outcome),
        }
    };
    let starts: Vec<usize> = gisel::text::line_starts(&input.text).collect();
    let (mut text, mut last) = (String::new(), None);
    for ((symbol, offset), steps) in story.places {
        if last.replace(symbol) != Some(symbol) {
            text += &format!("function @{}\n", String::from_utf8_lossy(module[symbol].name()));
        }
        text += &match offset.map(|offset| starts.partition_point(|&start| start <= offset)) {
            Some(line) => {
                let source = &input.text[starts[line - 1]..starts.get(line).map_or(input.text.len(), |&next| next)];
                format!("\n{}:{line}: {}\n{steps}", input.path.display(), String::from_utf8_lossy(source).trim())
            }
            None => format!("\nwhat has no place in the input:\n{steps}"),
        };
    }
    (text, outcome)
}

impl Story {
    fn add(&mut self, trace: &Trace, vocabulary: &Vocabulary) {
        let (function, stage) = (trace.function, trace.stage);
        let show = |inst| text::instruction(trace.module, vocabulary, function, inst);
        // The selector goes backwards, and the tables that a rule calls fire before it ends.
        let mut groups: Vec<&[Firing]> =
            trace.firings.split_inclusive(|firing| !matches!(firing.cause, Cause::Table)).collect();
        if stage == Stage::Select {
            groups.reverse();
            let selected: std::collections::HashSet<Inst> = trace.firings.iter().map(|firing| firing.inst).collect();
            let is_done = !function.insts(Function::ENTRY).any(|inst| function.opcode(inst) == generic::G_ENTRY);
            for (symbol, location, inst, text) in self.legal.extract_if(.., |own| own.0 == trace.symbol) {
                if is_done && !selected.contains(&inst) {
                    *self.places.entry((symbol, location.offset())).or_default() +=
                        &format!("  {stage:<9}{text}\n           folded into its user, or unused\n");
                }
            }
        }
        for (firing, tables) in groups.into_iter().filter_map(<[Firing]>::split_last) {
            let (inst, location) = (firing.inst, function.location(firing.inst));
            let text = self.places.entry((trace.symbol, location.offset())).or_default();
            *text += &format!("  {stage:<9}{}\n", show(inst));
            for own in [firing].into_iter().chain(tables) {
                let by =
                    if own.source == &function.opcode(inst).declaration().source { "as declared at" } else { "at" };
                *text += &format!("           {} {by} {}\n", own.cause, own.source);
            }
            let is_shown = |&made: &Inst| stage != Stage::Select || !function.opcode(made).is(Properties::FLOATING);
            firing.made().filter(is_shown).for_each(|made| *text += &format!("           => {}\n", show(made)));
            if matches!(firing.cause, Cause::Step(Action::Legal | Action::Pass(_)))
                && firing.made().len() == 0
                && function.opcode(inst) != generic::G_PHI
            {
                self.legal.push((trace.symbol, location, inst, show(inst)));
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
