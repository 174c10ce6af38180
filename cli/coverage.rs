//! `gisel coverage`: how a target takes each opcode at each type, and which of its rules some programs never use.

use crate::target::Backend;
use gisel::dsl::Properties;
use gisel::inspect::{Support, Trace};
use gisel::{Compiler, Opcode, Program, Result, Source, Stage, Tables, Target, Type};
use serde_json::json;
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

/// The columns of each table. The token stands for an opcode that has no type parameter.
const TABLES: [&[Type]; 4] = [
    &[Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::I128, Type::PTR],
    &Type::FLOATS,
    &[
        Type::I8.vector(16),
        Type::I32.vector(4),
        Type::I64.vector(2),
        Type::F32.vector(3),
        Type::F32.vector(4),
        Type::F64.vector(2),
    ],
    &[Type::TOKEN],
];

const NAME_WIDTH: usize = 26;
const CELL_WIDTH: usize = 13;

/// What `gisel coverage` prints: how a target takes each opcode at each type, and which rules some programs never use.
pub struct Coverage<'a> {
    target: &'a dyn Target,
    tables: std::sync::Arc<Tables>,
    opcodes: Vec<Opcode>,
    /// What has fired, once there has been a program.
    fired: Option<HashSet<&'static Source>>,
    combines: bool,
}

fn word(support: Support) -> String {
    format!("{support:?}").to_lowercase()
}

fn heading(ty: Type) -> String {
    if ty == Type::TOKEN { "any".into() } else { ty.to_string() }
}

fn text_row(name: &str, cells: impl Iterator<Item = String>) -> String {
    let cells: String = cells.map(|cell| format!("{cell:<CELL_WIDTH$}")).collect();
    format!("{name:<NAME_WIDTH$}{cells}").trim_end().to_owned() + "\n"
}

fn json_rule((stage, source): (Stage, &Source)) -> serde_json::Value {
    json!({ "stage": stage.to_string(), "file": source.file, "line": source.line, "text": source.text })
}

impl<'a> Coverage<'a> {
    /// The coverage of `target`, with the features that it gives every function. With `combines`, the
    /// combiner's rules count too.
    pub fn new(target: &'a dyn Target, combines: bool) -> Result<Coverage<'a>> {
        let mut opcodes: Vec<Opcode> =
            target.vocabulary().opcodes().filter(|own| !own.is(Properties::MACHINE)).collect();
        opcodes.sort_by_key(|opcode| opcode.name());
        Ok(Coverage { target, tables: target.tables("")?, opcodes, fired: None, combines })
    }

    /// Compiles `program` as far as selection, and notes the rules that fire.
    pub fn add<T: Backend>(&mut self, compiler: Compiler<T>, program: &impl Program) -> Result<()> {
        let fired = Mutex::new(self.fired.get_or_insert_default());
        let note = |trace: Trace| {
            fired.lock().unwrap_or_else(PoisonError::into_inner).extend(trace.firings.iter().map(|own| own.source))
        };
        T::run_until(compiler.traced(&note), program, Stage::Select)?;
        Ok(())
    }

    /// How many rules there are, and those that never fired, each with its stage.
    fn unused(&self) -> Option<(usize, Vec<(Stage, &'static Source)>)> {
        let combines =
            self.tables.combine_rules().filter(|_| self.combines).map(|rule| (Stage::Combine, &rule.1.source));
        let steps = self
            .opcodes
            .iter()
            .flat_map(|&opcode| self.tables.steps(opcode))
            .map(|step| (Stage::Legalize, step.source));
        let patterns = self.tables.select_rules().map(|rule| (Stage::Select, &rule.1.source));
        let fired = self.fired.as_ref()?;
        let mut rules: Vec<_> = combines.chain(steps).chain(patterns).collect();
        rules.sort_by_key(|&(stage, source)| (stage, source.file, source.line, source.text));
        rules.dedup();
        Some((rules.len(), rules.into_iter().filter(|rule| !fired.contains(rule.1)).collect()))
    }

    /// The report as tables.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for types in TABLES {
            text += &text_row(self.target.name(), types.iter().map(|&ty| heading(ty)));
            for &opcode in &self.opcodes {
                let cells: Vec<_> = types.iter().map(|&ty| self.tables.support(opcode, ty)).collect();
                if cells.iter().any(Option::is_some) {
                    text += &text_row(opcode.name(), cells.into_iter().map(|cell| cell.map_or("-".into(), word)));
                }
            }
            text.push('\n');
        }
        if let Some((count, unused)) = self.unused() {
            text += &format!("{} of {count} rules never fired:\n", unused.len());
            text.extend(unused.iter().map(|(stage, source)| format!("{stage:<9}{source}\n")));
        }
        text
    }

    /// The report as JSON.
    pub fn json(&self) -> String {
        let mut opcodes = serde_json::Map::new();
        for &opcode in &self.opcodes {
            let cell = |ty: Type| Some((heading(ty), word(self.tables.support(opcode, ty)?).into()));
            let cells = TABLES.concat().into_iter().filter_map(cell).collect();
            opcodes.insert(opcode.name().to_owned(), serde_json::Value::Object(cells));
        }
        let mut all = json!({ "target": self.target.name(), "opcodes": opcodes });
        if let Some((count, unused)) = self.unused() {
            all["rules"] = count.into();
            all["never_fired"] = unused.into_iter().map(json_rule).collect();
        }
        format!("{all:#}\n")
    }
}
