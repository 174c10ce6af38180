//! Random graphs of blocks on the tiny target, against the checker alone.
//!
//! They have what a compiler seldom emits: empty and equal blocks, loops with several entries or no exit, phis and
//! copies between banks that share registers, any reserved registers, and constants that have constraints.

use crate::constraints::{USUAL, random_clobber};
use crate::functions::seeds;
use crate::tiny::{NAMES, Tiny};
use fastrand::Rng;
use gisel::Compiler;
use gisel_check::allocation;
use std::fmt::Write;

const MEMORY: &str = "m(f80)";
/// The banks and types of variables. The first variable is in a register, so that each step finds one.
const KINDS: [&str; 4] = ["v(f64)", "v(<2 x i64>)", "n(f32)", MEMORY];

#[derive(Clone, Copy, PartialEq)]
enum End {
    Leave,
    Jump,
    Repeat,
    Invoke,
    Switch,
    Dispatch,
}

struct Shape {
    end: End,
    successors: Vec<usize>,
}

fn shape(random: &mut Rng, at: usize, count: usize) -> Shape {
    let ends = [End::Jump, End::Jump, End::Jump, End::Repeat, End::Repeat, End::Invoke, End::Switch];
    let end = match random.u8(..12) {
        _ if at + 1 == count => End::Leave,
        0 => End::Dispatch,
        _ => ends[random.usize(..ends.len())],
    };
    let edges = match end {
        End::Leave => 0,
        End::Jump => 1,
        End::Repeat | End::Invoke => 2,
        End::Switch | End::Dispatch => random.usize(1..6),
    };
    let successor = |_| if random.bool() { random.usize(at + 1..count) } else { random.usize(1..count) };
    Shape { end, successors: (0..edges).map(successor).collect() }
}

/// A graph whose blocks can all be reached, in the order of a depth-first walk, with the successors renumbered.
fn graph(random: &mut Rng) -> Vec<Shape> {
    let count = random.usize(2..20);
    let all: Vec<Shape> = (0..count).map(|at| shape(random, at, count)).collect();
    let mut order = Vec::new();
    let mut pending = vec![0];
    while let Some(block) = pending.pop() {
        if !order.contains(&block) {
            order.push(block);
            pending.extend(&all[block].successors);
        }
    }
    let number = |block: &usize| order.iter().position(|own| own == block).unwrap();
    let renumbered =
        |shape: &Shape| Shape { end: shape.end, successors: shape.successors.iter().map(number).collect() };
    order.iter().map(|&block| renumbered(&all[block])).collect()
}

struct Generator<'a> {
    random: &'a mut Rng,
    kinds: Vec<&'static str>,
    /// The variables from this one on keep their first values.
    changing: usize,
    reserved: Vec<String>,
    /// The value that each variable has now.
    names: Vec<String>,
    values: usize,
}

impl Generator<'_> {
    fn fresh(&mut self) -> String {
        self.values += 1;
        format!("%x{}", self.values)
    }

    /// The value of a variable that is in memory or is not.
    fn pick(&mut self, in_memory: bool) -> Option<String> {
        let fitting: Vec<usize> = (0..self.kinds.len()).filter(|&at| (self.kinds[at] == MEMORY) == in_memory).collect();
        self.random.choice(fitting).map(|at| self.names[at].clone())
    }

    /// The text of one instruction, which may give the variable `at` a new value.
    fn step(&mut self, at: usize) -> String {
        let name = self.fresh();
        let result = format!("{name}:{}", self.kinds[at]);
        let [a, b, c] = [(); 3].map(|()| self.pick(false).unwrap());
        let number = self.random.u8(..3);
        let line = match (self.kinds[at] == MEMORY, self.random.u8(..20)) {
            (_, 0) => format!("Call {a} in $v0, {b} in $v2, {c} in $v1, {USUAL}"),
            (_, 1) => format!("Call {a} in $v5, {}, {}", random_clobber(self.random), random_clobber(self.random)),
            (_, 2) => "CallUsual".into(),
            (_, 3) => format!("Compare {a}, {b}"),
            (true, 4..7) => format!("{result} = Load80 [literal.{number}]"),
            (true, 7..10) => format!("{result} = Extend {a}"),
            (true, 10..13) => format!("{result} = G_COPY {}", self.pick(true).unwrap()),
            (true, 13..16) => format!("{result} = Early80 {}, {a}", self.pick(true).unwrap()),
            (true, _) => format!("{result} = Add80 {}, {}", self.names[at].clone(), self.pick(true).unwrap()),
            (false, 4 | 5) => format!("{result} = Set {number}"),
            (false, 6) => format!("{result} in $v1 = SetFixed {number}"),
            (false, 7) => format!("{result} = LoadClobbering [literal.{number}]"),
            (false, 8 | 9) => format!("{result} = G_COPY {a}"),
            (false, 10) => format!("{result} = SubEarly {a}, {b}"),
            (false, 11) => format!("{result} = SubTied {a}, {b}"),
            (false, 12) => format!("{result} in $v0 = SubFixed {a} in $v1, {b}"),
            (false, 13) => format!("{result} in $v0 = SubTiedFixed {a}, {b}"),
            (false, 14) => format!("{result}, {}:v(f64) = Exchange {a}, {b}", self.fresh()),
            (false, 15) => format!("{result} = Mix {a}, [{b} + {c} * 2]"),
            (false, 16) if let Some(wide) = self.pick(true) => format!("{result} = Round {wide}"),
            (false, 17) if self.kinds[at].starts_with('n') => format!("{result} = Reinterpret {a}"),
            (false, _) => format!("{result} = Add {a}, {b}"),
        };
        let defines = line.starts_with('%');
        if self.reserved.iter().any(|register| line.contains(&format!("in {register}"))) {
            return String::new();
        } else if defines && at < self.changing {
            self.names[at] = name;
        }
        line + "\n"
    }

    fn end(&mut self, shape: &Shape) -> String {
        let targets: Vec<String> = shape.successors.iter().map(|to| format!("bb.{to}")).collect();
        let targets = targets.join(", ");
        match shape.end {
            End::Jump => format!("Jump {targets}\n"),
            End::Repeat => format!("Repeat {targets}\n"),
            End::Invoke => format!("CallUsual\nInvoke {targets}\n"),
            End::Switch => format!("Switch {}, {targets}\n", self.pick(false).unwrap()),
            End::Dispatch => format!("Dispatch {}, {targets}\n", self.pick(false).unwrap()),
            End::Leave => {
                let output = |(name, &kind): (&String, _)| match kind {
                    MEMORY => format!("Store80 [slot.0], {name}\n"),
                    _ => format!("Output 0, {name}\n"),
                };
                self.names.iter().zip(&self.kinds).map(output).collect::<String>() + "Leave\n"
            }
        }
    }

    /// The text of the blocks.
    fn blocks(&mut self, graph: &[Shape]) -> String {
        let predecessors = |to| (0..graph.len()).filter(move |&from| graph[from].successors.contains(&to));
        let mut phis: Vec<Vec<String>> = Vec::new();
        let mut bodies = Vec::new();
        let mut live_out: Vec<Vec<String>> = Vec::new();
        for (at, shape) in graph.iter().enumerate() {
            let mut body = String::new();
            let mut own_phis = Vec::new();
            match predecessors(at).collect::<Vec<_>>()[..] {
                [] => body = self.entry(),
                [only] if self.random.u8(..8) > 0 => self.names = live_out[only].clone(),
                _ => {
                    own_phis = (0..self.changing).map(|_| self.fresh()).collect();
                    self.names[..self.changing].clone_from_slice(&own_phis);
                }
            }
            let most_steps = [0, 1, 8][self.random.usize(..3)];
            for _ in 0..self.random.usize(..=most_steps) {
                let variable = self.random.usize(..self.changing.max(1));
                body += &self.step(variable);
            }
            bodies.push(body + &self.end(shape));
            phis.push(own_phis);
            live_out.push(self.names.clone());
        }
        let mut text = String::new();
        for (at, body) in bodies.iter().enumerate() {
            writeln!(text, "bb.{at}:").unwrap();
            for (variable, phi) in phis[at].iter().enumerate() {
                let mut input = |from: usize| {
                    self.names = live_out[from].clone();
                    let other = self.pick(self.kinds[variable] == MEMORY).filter(|_| self.random.u8(..4) == 0);
                    format!("{}, bb.{from}", other.as_ref().unwrap_or(&self.names[variable]))
                };
                let inputs: Vec<String> = predecessors(at).map(&mut input).collect();
                writeln!(text, "{phi}:{} = G_PHI {}", self.kinds[variable], inputs.join(", ")).unwrap();
            }
            text += body;
        }
        text
    }

    fn entry(&mut self) -> String {
        self.names = (0..self.kinds.len()).map(|_| self.fresh()).collect();
        let define = |(name, &kind): (&String, _)| match kind {
            MEMORY => format!("{name}:{kind} = Load80 [slot.0]\n"),
            _ => format!("{name}:{kind} = Input 0\n"),
        };
        self.names.iter().zip(&self.kinds).map(define).collect()
    }
}

fn source(random: &mut Rng) -> String {
    let graph = graph(random);
    let variety = random.usize(1..=KINDS.len());
    let kinds: Vec<_> = (0..random.usize(1..14)).map(|at| KINDS[random.usize(..variety.min(at + 1))]).collect();
    let changing = random.usize(..=kinds.len());
    let reserved: Vec<_> = (0..random.usize(..3)).map(|_| format!("${}", random.choice(NAMES).unwrap())).collect();
    let attributes = if random.u8(..10) == 0 { "setjmp" } else { "" };
    let mut head = format!("frame outgoing 0 align 0 writes () reserves ({})\n", reserved.join(", "));
    head += "slot.0 = f80, align 16\n";
    for number in 0..3 {
        writeln!(head, "literal.{number} = \"constant number{number}\"").unwrap();
    }
    let mut labels = String::new();
    for at in 0..graph.len() {
        if graph.iter().any(|shape| shape.end == End::Dispatch && shape.successors.contains(&at)) {
            writeln!(labels, "label @label{at} internal").unwrap();
            writeln!(head, "label @label{at} = bb.{at}").unwrap();
        }
    }
    let blocks = Generator { random, kinds, changing, reserved, names: Vec::new(), values: 0 }.blocks(&graph);
    format!("{labels}function @f -> () {attributes} after select {{\n{head}{blocks}}}")
}

#[test]
fn the_checker_accepts_both_allocators() {
    let target = Tiny::new();
    let mut failures = Vec::new();
    for seed in seeds(8000) {
        let source = source(&mut Rng::with_seed(seed));
        let module = target.parse_module(&source);
        for optimize in [false, true] {
            let outcome = match allocation::check(Compiler::new(&target).optimize(optimize), &module) {
                Ok(report) if report.faults().is_empty() && report.functions() == 1 => continue,
                Ok(report) => report.to_string(),
                Err(error) => error.to_string(),
            };
            failures.push(format!("seed {seed}, optimize {optimize}:\n{source}\n{outcome}"));
        }
    }
    if let Some(shortest) = failures.iter().min_by_key(|failure| failure.len()) {
        panic!("{} are wrong, and the shortest has {shortest}", failures.len());
    }
}
