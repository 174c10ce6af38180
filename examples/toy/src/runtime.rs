//! What compiled code needs of its host: the callbacks, their context, and the codes of its traps.

use crate::heap::Heap;
use crate::value::{self, NIL, Word};
use gisel::TrapCode;
use gisel_x86_64::Linker;
use std::io::Write;

pub const NOT_A_NUMBER: TrapCode = TrapCode(1);
pub const NOT_AN_ARRAY: TrapCode = TrapCode(2);
pub const OUT_OF_BOUNDS: TrapCode = TrapCode(3);
pub const DIVISION_BY_ZERO: TrapCode = TrapCode(4);
pub const NO_MEMORY: TrapCode = TrapCode(5);

pub const ALLOCATE: &str = "toy.allocate";
pub const COLLECT: &str = "toy.collect";
pub const PRINT: &str = "toy.print";

/// Arrays may contain themselves, so only this many of them are shown in one value.
const MAX_SHOWN: u32 = 100;

/// What a trap means, for the codes that have a place in the program.
pub fn explain(code: TrapCode) -> &'static str {
    match code {
        NOT_A_NUMBER => "this needs a number",
        NOT_AN_ARRAY => "this needs an array",
        OUT_OF_BOUNDS => "the index is out of bounds",
        DIVISION_BY_ZERO => "this divides by zero",
        NO_MEMORY => "there is no room for an array of this length",
        TrapCode::STACK_OVERFLOW => "the calls are nested too deeply",
        _ => "the program has stopped",
    }
}

/// The first parameter of every function and callback.
pub struct Context {
    pub stack_limit: usize,
    pub heap: Heap,
}

impl Context {
    pub fn show(&self, word: Word) -> String {
        let mut budget = MAX_SHOWN;
        self.show_within(word, &mut budget)
    }

    fn show_within(&self, word: Word, budget: &mut u32) -> String {
        match value::as_number(word) {
            Some(number) => number.to_string(),
            None if word == NIL => "nil".into(),
            None if *budget == 0 => "[...]".into(),
            None => {
                *budget -= 1;
                let elements = self.heap.elements(word).iter().map(|&element| self.show_within(element, budget));
                format!("[{}]", elements.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

extern "C" fn allocate(context: &mut Context, length: usize) -> Word {
    context.heap.allocate(length)
}

extern "C" fn collect(context: &mut Context, _: Word) -> Word {
    context.heap.collect(0);
    NIL
}

extern "C" fn print(context: &mut Context, word: Word) -> Word {
    if writeln!(std::io::stdout(), "{}", context.show(word)).is_err() {
        std::process::exit(1);
    }
    if context.heap.is_stressed() {
        context.heap.collect(0);
    }
    NIL
}

/// A linker that knows the callbacks. Each takes the context and a word, and returns a word.
pub fn linker() -> Linker {
    let mut linker = Linker::new();
    linker.define(ALLOCATE, allocate as *const ());
    linker.define(COLLECT, collect as *const ());
    linker.define(PRINT, print as *const ());
    linker
}
