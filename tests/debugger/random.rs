//! Random C functions whose variables have values that nothing else has by chance.

use fastrand::Rng;
use std::fmt::Write;

const TYPES: [&str; 5] = ["unsigned long", "unsigned long", "long", "unsigned", "int"];
const OPERATORS: [&str; 5] = ["+", "-", "^", "* 0x9e3779b97f4a7c15 +", "/ 8 + 77777777777 *"];
const HELPERS: usize = 3;

/// With `TRACE`, the program prints each value that a variable gets.
const HEADER: &str = r#"
#ifdef TRACE
#include <stdio.h>
#define SET(v) printf((__typeof__(v))-1 < 0 ? #v " = %ld\n" : #v " = %lu\n", (long)v)
#else
#define SET(v)
#endif
__attribute__((noinline)) void stop(void) {
  __asm__ volatile("xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi; xor %%edi, %%edi; xor %%r8d, %%r8d"
                   ::: "rcx", "rdx", "rsi", "rdi", "r8", "memory");
}
volatile unsigned long source = 0x1234567887654321, sink;
"#;

struct Generator {
    random: Rng,
    text: String,
    /// The variables in scope, and how many there have been.
    visible: Vec<String>,
    count: usize,
    /// How many functions may be called.
    callees: usize,
}

impl Generator {
    fn variable(&mut self) -> String {
        self.random.choice(&self.visible).unwrap().clone()
    }

    fn expression(&mut self) -> String {
        let [x, y] = [(); 2].map(|()| self.variable());
        match self.random.u8(..10) {
            0 => format!("source + {x}"),
            1 => format!("{x} + {}ul", self.random.u32(..)),
            2 => format!("{}ul", self.random.u64(..)),
            3 => format!("{x} < {y} ? {x} : {y} + 1ul"),
            4 if self.callees > 0 => format!("f{}({x}, {y})", self.random.usize(..self.callees)),
            _ => format!("(unsigned long){x} {} {y}", self.random.choice(OPERATORS).unwrap()),
        }
    }

    fn name(&mut self) -> String {
        self.count += 1;
        self.visible.push(format!("v{}", self.count));
        format!("v{}", self.count)
    }

    /// The declarations come first, so that no stop sees a variable that has no value yet.
    fn block(&mut self, depth: u32, variables: usize) {
        let outer = self.visible.len();
        let callees = std::mem::take(&mut self.callees);
        for _ in 0..variables {
            let (ty, value, name) = (self.random.choice(TYPES).unwrap(), self.expression(), self.name());
            writeln!(self.text, "{ty} {name} = {value}; SET({name});").unwrap();
        }
        self.callees = callees;
        for _ in 0..self.random.usize(3..7) {
            self.statement(depth);
        }
        for name in self.visible.split_off(outer).into_iter().filter(|_| self.random.bool()) {
            writeln!(self.text, "sink = {name};").unwrap();
        }
    }

    fn statement(&mut self, depth: u32) {
        let (name, value) = (self.variable(), self.expression());
        match self.random.u8(..if depth == 0 { 5 } else { 8 }) {
            0 => self.text += "stop();\n",
            1..5 => writeln!(self.text, "{name} = {value}; SET({name});").unwrap(),
            5 => {
                writeln!(self.text, "for (volatile int round = 0; round < 2; round++) {{").unwrap();
                self.block(depth - 1, 2);
                self.text += "}\n";
            }
            _ => {
                writeln!(self.text, "if ({name} & 16) {{").unwrap();
                self.block(depth - 1, 1);
                self.text += "} else {\n";
                self.block(depth - 1, 1);
                self.text += "}\n";
            }
        }
    }
}

pub fn program(seed: u64) -> String {
    let mut g =
        Generator { random: Rng::with_seed(seed), text: HEADER.into(), visible: Vec::new(), count: 0, callees: 0 };
    for number in 0..=HELPERS {
        g.visible.clear();
        let [x, y] = [(); 2].map(|()| g.name());
        let attribute = if number % 2 == 0 { "always_inline" } else { "noinline" };
        writeln!(g.text, "static __attribute__(({attribute})) long f{number}(long {x}, unsigned {y}) {{").unwrap();
        writeln!(g.text, "SET({x}); SET({y});").unwrap();
        g.callees = number;
        if number == HELPERS {
            g.block(2, 16)
        } else {
            g.block(1, 3)
        }
        writeln!(g.text, "stop();\nsink = {x};\nreturn {y};\n}}").unwrap();
    }
    g.text + &format!("int main(void) {{ sink = f{HELPERS}(source, source >> 9); }}\n")
}
