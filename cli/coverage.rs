//! `gisel coverage`: how a target takes each opcode at each type, and which of its rules some programs never use.

use crate::target::Backend;
use gisel::dsl::Properties;
use gisel::inspect::{self, Support, Trace};
use gisel::*;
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

impl<'a> Coverage<'a> {
    /// With `combines`, the combiner's rules count too.
    pub fn new(target: &'a dyn Target, combines: bool) -> Result<Coverage<'a>> {
        let mut opcodes: Vec<Opcode> =
            target.vocabulary().opcodes().filter(|own| !own.is(Properties::MACHINE)).collect();
        opcodes.sort_by_key(|opcode| opcode.name());
        Ok(Coverage { target, tables: target.tables("")?, opcodes, fired: None, combines })
    }

    pub fn add<T: Backend>(&mut self, compiler: Compiler<T>, program: &impl Program) -> Result<()> {
        let fired = Mutex::new(self.fired.get_or_insert_default());
        let note = |trace: Trace| {
            fired.lock().unwrap_or_else(PoisonError::into_inner).extend(trace.firings.iter().map(|own| own.source))
        };
        T::run_until(compiler.traced(&note), program, Stage::Select).map(drop)
    }

    /// How many rules there are, and those that never fired, each with its stage.
    fn unused(&self) -> Option<(usize, Vec<(Stage, &'static Source)>)> {
        let combines = inspect::combines().filter(|_| self.combines).map(|rule| (Stage::Combine, &rule.1.source));
        let steps = self
            .opcodes
            .iter()
            .flat_map(|&opcode| self.tables.steps(opcode))
            .map(|step| (Stage::Legalize, step.source));
        let patterns = self.tables.select_rules().map(|rule| (Stage::Select, &rule.1.source));
        let (fired, mut rules): (_, Vec<_>) = (self.fired.as_ref()?, combines.chain(steps).chain(patterns).collect());
        rules.sort_by_key(|&(stage, source)| (stage, source.file, source.line, source.text));
        rules.dedup();
        Some((rules.len(), rules.into_iter().filter(|rule| !fired.contains(rule.1)).collect()))
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut row = |first: &str, cells: Vec<String>| {
            text += (format!("{first:<26}") + &cells.iter().map(|cell| format!("{cell:<13}")).collect::<String>())
                .trim_end();
            text.push('\n');
        };
        for types in TABLES {
            row(self.target.name(), types.iter().map(|&ty| heading(ty)).collect());
            for &opcode in &self.opcodes {
                let cells: Vec<_> = types.iter().map(|&ty| self.tables.support(opcode, ty)).collect();
                if cells.iter().any(Option::is_some) {
                    row(opcode.name(), cells.into_iter().map(|cell| cell.map_or("-".into(), word)).collect());
                }
            }
            row("", Vec::new());
        }
        if let Some((count, unused)) = self.unused() {
            text += &format!("{} of {count} rules never fired:\n", unused.len());
            text.extend(unused.iter().map(|(stage, source)| format!("{stage:<9}{source}\n")));
        }
        text
    }

    pub fn json(&self) -> String {
        let row = |&opcode: &Opcode| {
            let cell = |ty: Type| Some((heading(ty), word(self.tables.support(opcode, ty)?).into()));
            (
                opcode.name().to_owned(),
                serde_json::Value::Object(TABLES.concat().into_iter().filter_map(cell).collect()),
            )
        };
        let mut all = json!({ "target": self.target.name(), "opcodes": serde_json::Map::from_iter(self.opcodes.iter().map(row)) });
        if let Some((count, unused)) = self.unused() {
            let rule = |(stage, Source { file, line, text }): (Stage, &Source)| json!({ "stage": stage.to_string(), "file": file, "line": line, "text": text });
            (all["rules"], all["never_fired"]) = (count.into(), unused.into_iter().map(rule).collect());
        }
        format!("{all:#}\n")
    }
}
