//! The function that calls one overload. It reads each lane of the operands from a cell of `%in`, and writes each lane
//! of the results to a cell of `%out`. Pointers point into the rest of `%out`.

use crate::signatures::{Intrinsic, Overload, Type};
use std::fmt::Write;

/// A cell has an i128, and then a double.
pub const CELL: usize = 32;
pub const CELLS: usize = 32;
/// The room for what each pointer operand points to.
const MEMORY: usize = 128;
pub const OUTPUT: usize = CELL * CELLS + 8 * MEMORY;

struct Caller<'a> {
    name: &'a str,
    text: String,
    values: usize,
    cells: usize,
}

impl Caller<'_> {
    fn value(&mut self, instruction: String) -> String {
        self.values += 1;
        writeln!(self.text, "%v{} = {instruction}", self.values).unwrap();
        format!("%v{}", self.values)
    }

    fn address(&mut self, buffer: &str, offset: usize) -> String {
        self.value(format!("getelementptr i8, ptr {buffer}, i64 {offset}"))
    }

    /// A lane of the parameter at `position`, within the range where the intrinsic has one defined result.
    fn lane(&mut self, ty: &Type, position: usize, lane: usize) -> String {
        let (element, name) = (&ty.element, self.name);
        if element == "ptr" {
            return self.address("%out", CELL * CELLS + MEMORY * position + 16 * lane);
        }
        self.cells += 1;
        let cell = self.address("%in", CELL * self.cells + if ty.is_float() { 16 } else { 0 });
        let Some(bits) = ty.bits() else {
            let mut x = self.value(format!("load double, ptr {cell}, align 1"));
            if name.ends_with("fptosi")
                || name.ends_with("fptoui")
                || name.ends_with("lrint")
                || name.ends_with("lround")
            {
                let is_in_range =
                    self.value(format!("fcmp oge double {x}, {}", if name.ends_with("ui") { "0.0" } else { "-99.0" }));
                let is_finite = self.value(format!("fcmp olt double {x}, 99.0"));
                let is_defined = self.value(format!("and i1 {is_in_range}, {is_finite}"));
                x = self.value(format!("select i1 {is_defined}, double {x}, double 2.5"));
            }
            return match &**element {
                "double" => x,
                "float" | "half" => self.value(format!("fptrunc double {x} to {element}")),
                _ => self.value(format!("fpext double {x} to {element}")),
            };
        };
        let whole = self.value(format!("load i128, ptr {cell}, align 1"));
        let whole = match position {
            1 if name.ends_with("shl.sat") => self.value(format!("and i128 {whole}, {}", (1 << bits.ilog2()) - 1)),
            // The divisor is positive, so the quotient fits.
            1 if name.contains("div.fix") => {
                let small = self.value(format!("and i128 {whole}, 63"));
                self.value(format!("or i128 {small}, 1"))
            }
            1 if name.ends_with("powi") || name.ends_with("ldexp") => self.value(format!("ashr i128 {whole}, 125")),
            1.. if name.starts_with("llvm.mem") || name.ends_with("relative") => {
                self.value(format!("and i128 {whole}, 60"))
            }
            _ => whole,
        };
        if bits == 128 { whole } else { self.value(format!("trunc i128 {whole} to {element}")) }
    }

    fn operand(&mut self, ty: &Type, position: usize) -> String {
        let Some(lanes) = ty.lanes else { return self.lane(ty, position, 0) };
        (0..lanes).fold("poison".into(), |vector, at| {
            let lane = self.lane(ty, position, at);
            self.value(format!("insertelement {ty} {vector}, {} {lane}, i32 {at}", ty.element))
        })
    }

    fn store(&mut self, ty: &Type, value: &str) {
        let element = &ty.element;
        for at in 0..ty.lanes.unwrap_or(1) {
            let mut lane = value.to_owned();
            if ty.lanes.is_some() {
                lane = self.value(format!("extractelement {ty} {value}, i32 {at}"));
            }
            self.cells += 1;
            let cell = self.address("%out", CELL * self.cells);
            // Neither the bits of a NaN nor those that pad an integer are specified.
            let stored = if ty.is_float() {
                let is_nan = self.value(format!("fcmp uno {element} {lane}, {lane}"));
                writeln!(self.text, "store i1 {is_nan}, ptr {cell}").unwrap();
                format!(
                    "{element} {}",
                    self.value(format!("select i1 {is_nan}, {element} zeroinitializer, {element} {lane}"))
                )
            } else if ty.bits().is_some_and(|bits| bits < 128) {
                format!("i128 {}", self.value(format!("zext {element} {lane} to i128")))
            } else {
                format!("{element} {lane}")
            };
            let cell = self.address(&cell, 16);
            writeln!(self.text, "store {stored}, ptr {cell}, align 1").unwrap();
        }
    }
}

/// The metadata argument that has `after` others behind it.
fn metadata(name: &str, after: usize) -> &'static str {
    match after {
        _ if !name.contains("constrained") => "!{}",
        0 => "!\"fpexcept.strict\"",
        _ if name.contains("fcmp") => "!\"ult\"",
        _ => "!\"round.dynamic\"",
    }
}

pub fn define(function: &str, intrinsic: &Intrinsic, overload: &Overload) -> String {
    let (name, Overload { results, parameters }) = (&*intrinsic.name, overload);
    let mut caller = Caller { name, text: String::new(), values: 0, cells: 0 };
    let argument = |(position, ty): (usize, &Type)| match &*ty.element {
        "metadata" => format!("metadata {}", metadata(name, parameters.len() - 1 - position)),
        "token" => "token poison".into(),
        _ if intrinsic.immediates.contains(&position) && name.ends_with("fpclass") => format!("{ty} 267"),
        _ if intrinsic.immediates.contains(&position) => format!("{ty} zeroinitializer"),
        _ => format!("{ty} {}", caller.operand(ty, position)),
    };
    let arguments = parameters.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ");
    let attribute = if name.contains("constrained") { "strictfp" } else { "" };
    let call = format!("@{name}({arguments}) {attribute}");
    caller.cells = 0;
    match &results[..] {
        [] => writeln!(caller.text, "call void {call}").unwrap(),
        [ty] => {
            let result = caller.value(format!("call {ty} {call}"));
            caller.store(ty, &result);
        }
        _ => {
            let tuple = format!("{{ {} }}", results.iter().map(Type::to_string).collect::<Vec<_>>().join(", "));
            let all = caller.value(format!("call {tuple} {call}"));
            for (at, ty) in results.iter().enumerate() {
                let result = caller.value(format!("extractvalue {tuple} {all}, {at}"));
                caller.store(ty, &result);
            }
        }
    }
    format!("define void @{function}(ptr %in, ptr %out) {attribute} {{\n{}ret void\n}}\n", caller.text)
}
